//! The functions for text that every expression has, besides those of JMESPath.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use fancy_regex::{Regex, RegexBuilder};
use foldhash::HashMap;
use jmespath::{Context, ErrorReason, JmespathError, Rcvar, Runtime, Variable};
use serde::Serialize;
use stratigraph_model::quoted;

use super::expression::meter::reserve;
use super::measure::{Tree, VALUE_BYTES};
use super::mend::mend_json;
use super::vocabulary::{self, OsRelease, Purl};

const MAX_PATTERN_BYTES: usize = 4096;
/// A pattern is compiled under the first of these limits that it fits, and counts with that.
const COMPILED_PATTERN_BYTES: [usize; 2] = [512 << 10, 10 << 20];
const MAX_BACKTRACKING: usize = 1_000_000;
const MAX_CACHED_PATTERN_BYTES: usize = 64 << 20;
/// No attribute can be larger.
const MAX_REPLACED_BYTES: usize = 16 << 20;

/// A function's result, or why it has none.
pub type Outcome<T = Rcvar> = Result<T, String>;

struct Function {
    name: &'static str,
    arity: usize,
    /// A null as the first argument gives null, so that a missing field stays missing.
    keeps_null: bool,
    call: fn(&[Cow<str>]) -> Outcome,
}

const FUNCTIONS: [Function; 16] = [
    Function { name: "lower", arity: 1, keeps_null: true, call: |it| Ok(string(it[0].to_lowercase())) },
    Function { name: "upper", arity: 1, keeps_null: true, call: |it| Ok(string(it[0].to_uppercase())) },
    Function { name: "trim", arity: 1, keeps_null: true, call: |it| Ok(string(it[0].trim())) },
    Function { name: "split", arity: 2, keeps_null: true, call: |it| split(&it[0], &it[1]) },
    Function { name: "replace", arity: 3, keeps_null: true, call: |it| replace(&it[0], &it[1], &it[2]) },
    Function { name: "from_json", arity: 1, keeps_null: true, call: |it| from_json(&it[0]) },
    Function { name: "regexIsMatch", arity: 2, keeps_null: false, call: |it| is_match(&it[0], &it[1]) },
    Function { name: "regexMatch", arity: 2, keeps_null: false, call: |it| groups(&it[0], &it[1]) },
    Function { name: "has_flag", arity: 2, keeps_null: true, call: |it| has_flag(&it[0], &it[1]) },
    Function { name: "hostname", arity: 1, keeps_null: true, call: |it| value(vocabulary::hostname(&it[0])) },
    Function { name: "fqdn", arity: 1, keeps_null: true, call: |it| value(vocabulary::fqdn(&it[0])) },
    Function { name: "image_ref", arity: 1, keeps_null: true, call: |it| value(vocabulary::image_ref(&it[0])) },
    Function { name: "mebibytes", arity: 1, keeps_null: true, call: |it| value(vocabulary::mebibytes(&it[0])) },
    Function { name: "os_release", arity: 2, keeps_null: true, call: |it| value(OsRelease::of(&it[0], &it[1])) },
    Function { name: "purl", arity: 1, keeps_null: true, call: |it| purl(Purl::parse(&it[0])) },
    Function {
        name: "purl_of",
        arity: 4,
        keeps_null: true,
        call: |it| purl(Purl::new(&it[0], &it[1], &it[2], &it[3])),
    },
];

#[derive(Default)]
struct Patterns {
    by_text: HashMap<String, Arc<Regex>>,
    bytes: usize,
}

static PATTERNS: LazyLock<Mutex<Patterns>> = LazyLock::new(Mutex::default);

pub fn register(runtime: &mut Runtime) {
    for function in FUNCTIONS {
        let name = function.name;
        let call = move |arguments: &[Rcvar], context: &mut Context| {
            function.apply(arguments).map_err(|cause| failure(name, &cause, context))
        };
        runtime.register_function(name, Box::new(call));
    }
}

pub fn failure(function: &str, cause: &str, context: &Context) -> JmespathError {
    JmespathError::from_ctx(context, ErrorReason::Parse(format!("{function}: {cause}")))
}

impl Function {
    fn apply(&self, arguments: &[Rcvar]) -> Outcome {
        if arguments.len() != self.arity {
            return Err(format!("it takes {} arguments", self.arity));
        }
        if self.keeps_null && arguments[0].is_null() {
            return Ok(Rcvar::clone(&arguments[0]));
        }
        (self.call)(&arguments.iter().map(|argument| scalar(argument)).collect::<Outcome<Vec<_>>>()?)
    }
}

/// Where a string is expected, any scalar or a list of one will do, and null is the empty one.
pub fn scalar(value: &Variable) -> Outcome<Cow<'_, str>> {
    match value {
        Variable::String(text) => Ok(text.into()),
        Variable::Null => Ok("".into()),
        Variable::Bool(flag) => Ok(flag.to_string().into()),
        Variable::Number(number) => Ok(number.to_string().into()),
        Variable::Array(items) if items.len() == 1 => scalar(&items[0]),
        other => Err(format!("it got an {} where it needs a string", other.get_type())),
    }
}

pub fn string(text: impl Into<String>) -> Rcvar {
    Rcvar::new(Variable::String(text.into()))
}

fn value(value: impl Serialize) -> Outcome {
    Variable::from_serializable(value).map(Rcvar::new).map_err(|error| error.to_string())
}

fn purl(purl: Option<Purl>) -> Outcome {
    value(purl.map(|purl| purl.to_string()))
}

fn has_flag(flags: &str, flag: &str) -> Outcome {
    let number = |text: &str| text.parse::<i64>().map_err(|_| format!("{} is no whole number", quoted(text)));
    value(number(flags)? & number(flag)? != 0)
}

fn strings<'a>(texts: impl IntoIterator<Item = &'a str>) -> Outcome {
    let counted = texts.into_iter().map(|text| reserve(VALUE_BYTES + text.len()).map(|()| string(text)));
    Ok(Rcvar::new(Variable::Array(counted.collect::<Outcome<_>>()?)))
}

fn split(text: &str, separator: &str) -> Outcome {
    match (text, separator) {
        (_, "") => Err("the separator is empty".to_owned()),
        ("", _) => strings([]),
        _ => strings(text.split(separator)),
    }
}

pub fn replace(text: &str, old: &str, new: &str) -> Outcome {
    if old.is_empty() {
        return Err("the text to replace is empty".to_owned());
    }
    let growth = text.matches(old).count().saturating_mul(new.len().saturating_sub(old.len()));
    reserve(growth)?;
    if growth > MAX_REPLACED_BYTES {
        return Err("the text would grow by more than 16 MiB".to_owned());
    }
    Ok(string(text.replace(old, new)))
}

fn from_json(text: &str) -> Outcome {
    reserve(Tree::of_json(text).bytes())?;
    serde_json::from_str(&mend_json(text)).map_err(|error| format!("{} is no JSON: {error}", quoted(text)))
}

fn is_match(pattern: &str, text: &str) -> Outcome {
    let is_match = with_pattern(pattern, |regex| regex.is_match(text).map_err(|error| error.to_string()))?;
    Ok(Rcvar::new(Variable::Bool(is_match)))
}

/// The match and its groups, or one empty string.
fn groups(pattern: &str, text: &str) -> Outcome {
    with_pattern(pattern, |regex| match regex.captures(text).map_err(|error| error.to_string())? {
        Some(groups) => strings(groups.iter().map(|group| group.map_or("", |found| found.as_str()))),
        None => strings([""]),
    })
}

fn with_pattern<T>(pattern: &str, search: impl FnOnce(&Regex) -> Outcome<T>) -> Outcome<T> {
    if pattern.len() > MAX_PATTERN_BYTES {
        return Err(format!("the pattern is longer than {MAX_PATTERN_BYTES} bytes"));
    }
    // A search can take long, so each is a moment to look at the budget.
    reserve(0)?;
    let patterns = || PATTERNS.lock().unwrap_or_else(PoisonError::into_inner);
    let known = patterns().by_text.get(pattern).cloned();
    let regex = match known {
        Some(regex) => regex,
        None => {
            let (regex, bytes) = compile(pattern)?;
            patterns().keep(pattern, regex, bytes)
        }
    };
    search(&regex)
}

/// Also gives the memory that it counts with.
fn compile(pattern: &str) -> Outcome<(Regex, usize)> {
    let within = |bytes: usize| {
        let built = RegexBuilder::new(pattern).backtrack_limit(MAX_BACKTRACKING).delegate_size_limit(bytes).build();
        built.map(|regex| (regex, bytes)).map_err(|error| format!("{}: {error}", quoted(pattern)))
    };
    let [small, large] = COMPILED_PATTERN_BYTES;
    within(small).or_else(|_| within(large))
}

impl Patterns {
    fn keep(&mut self, text: &str, regex: Regex, bytes: usize) -> Arc<Regex> {
        if self.bytes + bytes > MAX_CACHED_PATTERN_BYTES {
            *self = Self::default();
        }
        self.bytes += bytes;
        Arc::clone(self.by_text.entry(text.to_owned()).or_insert(Arc::new(regex)))
    }
}
