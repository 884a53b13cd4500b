//! Several layers read as one.

use smallvec::SmallVec;

use super::{Layer, LayerKey, Record, Revision, Time, Value, visible_value};

/// Layers in order of precedence, each at some revision.
#[derive(Clone, Debug, Default)]
pub struct View {
    pub layers: Vec<ViewLayer>,
    /// The moment that was asked for, if any. It counts even if no layer has changed since.
    pub as_of: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ViewLayer {
    pub key: LayerKey,
    /// The revision to read, if it is not the latest.
    pub past: Option<Revision>,
}

/// A record, and for each of its attributes the revision that wrote it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stamped {
    pub record: Record,
    pub revisions: Vec<Revision>,
}

/// What each layer of a view says about one CI or one relation, in the view's order.
#[derive(Clone, Debug, Default)]
pub struct CiState {
    pub layers: SmallVec<[(LayerKey, Record); 2]>,
}

impl View {
    pub fn present<'a>(layers: impl IntoIterator<Item = &'a Layer>) -> Self {
        Self { layers: layers.into_iter().map(|layer| ViewLayer { key: layer.key, past: None }).collect(), as_of: None }
    }

    /// One layer as it was after a revision.
    pub fn of_revision(key: LayerKey, revision: Revision) -> Self {
        Self { layers: vec![ViewLayer { key, past: Some(revision) }], as_of: None }
    }

    pub fn keys(&self) -> impl Iterator<Item = LayerKey> {
        self.layers.iter().map(|layer| layer.key)
    }

    /// The revision at which it reads one of its layers.
    pub fn revision_of(&self, layer: &Layer) -> Revision {
        self.layers.iter().find(|it| it.key == layer.key).and_then(|it| it.past).unwrap_or(layer.revision)
    }

    /// The layers that are not read as they are now, each with the revision that is.
    pub fn past_revisions(&self) -> impl Iterator<Item = (LayerKey, Revision)> {
        self.layers.iter().filter_map(|layer| Some((layer.key, layer.past?)))
    }

    /// Whether each layer is read as it is now.
    pub fn is_present(&self) -> bool {
        self.layers.iter().all(|layer| layer.past.is_none())
    }
}

impl Stamped {
    pub fn iter(&self) -> impl Iterator<Item = (&str, Value<'_>, Revision)> {
        self.record.iter().zip(&self.revisions).map(|((name, value), revision)| (name, value, *revision))
    }

    /// Writes `after` over this. Returns the result, and the attributes that it changed or removed.
    pub fn replace(&self, after: &Record, revision: Revision) -> (Self, Self) {
        if self.record.is_empty() {
            return (Self { record: after.clone(), revisions: vec![revision; after.iter().count()] }, Self::default());
        }
        let mut old = self.iter().peekable();
        let mut revisions = Vec::new();
        let mut replaced = Vec::new();
        for (name, value) in after.iter() {
            while let Some(removed) = old.next_if(|(each, ..)| *each < name) {
                replaced.push(removed);
            }
            match old.next_if(|(each, ..)| *each == name) {
                Some((_, same, since)) if same == value => revisions.push(since),
                changed => {
                    replaced.extend(changed);
                    revisions.push(revision);
                }
            }
        }
        (Self { record: after.clone(), revisions }, replaced.into_iter().chain(old).collect())
    }

    /// Only the attributes that were written by that revision.
    pub fn written_by(self, revision: Revision) -> Self {
        match self.revisions.iter().all(|since| *since <= revision) {
            true => self,
            false => self.iter().filter(|(.., since)| *since <= revision).collect(),
        }
    }

    /// Adds the attributes of `other`, which has none of the same names.
    pub fn with(&self, other: &Self) -> Self {
        itertools::merge_join_by(self.iter(), other.iter(), |a, b| a.0.cmp(b.0)).map(|pair| pair.into_right()).collect()
    }

    /// The reverse of [`Self::replace`].
    pub fn undo(&self, revision: Revision, replaced: &Self) -> Self {
        let older = self.iter().filter(|(.., since)| *since != revision);
        itertools::merge_join_by(older, replaced.iter(), |a, b| a.0.cmp(b.0)).map(|pair| pair.into_right()).collect()
    }
}

impl<'a> FromIterator<(&'a str, Value<'a>, Revision)> for Stamped {
    fn from_iter<I: IntoIterator<Item = (&'a str, Value<'a>, Revision)>>(sorted: I) -> Self {
        let mut revisions = Vec::new();
        let record = Record::from_sorted(sorted.into_iter().map(|(name, value, revision)| {
            revisions.push(revision);
            (name, value)
        }));
        Self { record, revisions }
    }
}

impl CiState {
    pub fn records(&self) -> impl Iterator<Item = &Record> + Clone {
        self.layers.iter().map(|(_, record)| record)
    }

    pub fn layered_records(&self) -> impl Iterator<Item = (LayerKey, &Record)> {
        self.layers.iter().map(|(layer, record)| (*layer, record))
    }

    /// The winning value, unless it is a mask.
    pub fn get(&self, name: &str) -> Option<Value<'_>> {
        visible_value(self.records(), name)
    }

    pub fn display_name(&self) -> Option<&str> {
        self.get(super::DISPLAY_NAME)?.items().next()
    }
}
