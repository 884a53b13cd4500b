//! A CI's place in a sorted list.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use stratigraph_model::{CiId, ValueType};

use crate::compare::MAX_SORTED_CHARACTERS;
use crate::question::CompareAs;

/// It has the values too, so that it holds when the CI changes or goes, and on any server.
#[derive(Clone, Debug, PartialEq)]
pub struct CiCursor {
    /// One for each part of the order. Those that are missing at the end count as `None`.
    pub marks: Vec<Option<Mark>>,
    pub ci: CiId,
}

/// The item by which a CI was sorted. It is not its key, as a write between two pages may change how text is ordered.
#[derive(Clone, Debug, PartialEq)]
pub struct Mark {
    /// One that compares as the item's own does.
    pub(crate) kind: ValueType,
    pub(crate) text: String,
}

const LETTERS: [(&str, ValueType); 3] = [("n", ValueType::Double), ("t", ValueType::Date), ("s", ValueType::Text)];

impl Mark {
    pub(crate) fn new(kind: ValueType, item: &str) -> Self {
        let kind = match CompareAs::of_type(kind) {
            Some(CompareAs::Number) => ValueType::Double,
            Some(_) => ValueType::Date,
            None => ValueType::Text,
        };
        Self { kind, text: item.chars().take(MAX_SORTED_CHARACTERS).collect() }
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (letter, _) = LETTERS.iter().find(|(_, kind)| *kind == self.kind).ok_or(fmt::Error)?;
        write!(f, "{letter}:{}", self.text)
    }
}

impl FromStr for Mark {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (given, text) = text.split_once(':').ok_or(())?;
        let (_, kind) = LETTERS.iter().find(|(letter, _)| *letter == given).ok_or(())?;
        Ok(Self::new(*kind, text))
    }
}

/// The CI's key, and after a colon its one mark, or a JSON list of several.
impl fmt::Display for CiCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let given = self.marks.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        match &self.marks[..given] {
            [] => write!(f, "{}", self.ci.0),
            [Some(only)] => write!(f, "{}:{only}", self.ci.0),
            several => {
                let texts: serde_json::Value = several.iter().map(|it| it.as_ref().map(Mark::to_string)).collect();
                write!(f, "{}:{texts}", self.ci.0)
            }
        }
    }
}

impl FromStr for CiCursor {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (ci, texts) = match text.split_once(':') {
            None => (text, Vec::new()),
            Some((ci, list)) if list.starts_with('[') => (ci, serde_json::from_str(list).map_err(drop)?),
            Some((ci, only)) => (ci, vec![Some(only.to_owned())]),
        };
        let mut marks: Vec<Option<Mark>> =
            texts.iter().map(|text| text.as_deref().map(str::parse).transpose()).try_collect()?;
        while marks.pop_if(|mark| mark.is_none()).is_some() {}
        Ok(Self { marks, ci: CiId(ci.parse().map_err(drop)?) })
    }
}
