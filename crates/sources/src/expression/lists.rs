//! The functions for lists that every expression has, besides those of JMESPath. Each gives null for null.

use std::collections::BTreeMap;

use itertools::Itertools;
use jmespath::{Context, Rcvar, Runtime, Variable};

use super::meter::reserve;
use crate::measure::OBJECT_BYTES;
use crate::strings::{Outcome, failure, scalar};

struct Function {
    name: &'static str,
    /// The list counts too.
    arity: usize,
    /// It gets the list's items, and the name of a field if it takes one.
    call: fn(&[Rcvar], &str) -> Outcome<Variable>,
}

const FUNCTIONS: [Function; 4] = [
    Function { name: "from_items", arity: 1, call: |items, _| from_items(items) },
    Function { name: "distinct", arity: 1, call: |items, _| distinct(items) },
    Function { name: "descendants", arity: 2, call: |items, field| Ok(descendants(items, field)) },
    Function { name: "unnest", arity: 2, call: unnest },
];

pub fn register(runtime: &mut Runtime) {
    for function in FUNCTIONS {
        let name = function.name;
        let call = move |arguments: &[Rcvar], context: &mut Context| {
            function.apply(arguments).map(Rcvar::new).map_err(|cause| failure(name, &cause, context))
        };
        runtime.register_function(name, Box::new(call));
    }
}

impl Function {
    fn apply(&self, arguments: &[Rcvar]) -> Outcome<Variable> {
        if arguments.len() != self.arity {
            return Err(format!("it takes {} arguments", self.arity));
        }
        let field = arguments.get(1).map(|field| scalar(field)).transpose()?.unwrap_or_default();
        match &*arguments[0] {
            Variable::Null => Ok(Variable::Null),
            Variable::Array(items) => (self.call)(items, &field),
            other => Err(format!("it needs a list, and got the type {}", other.get_type())),
        }
    }
}

/// `[['a', 1]]` is `{a: 1}`.
fn from_items(pairs: &[Rcvar]) -> Outcome<Variable> {
    let field = |pair: &Rcvar| match pair.as_array().map(Vec::as_slice) {
        Some([name, value]) => Ok((scalar(name)?.into_owned(), Rcvar::clone(value))),
        _ => Err("each item must be a list of a name and a value".to_owned()),
    };
    pairs.iter().map(field).collect::<Outcome<_>>().map(Variable::Object)
}

/// A source that lists the same values in another order has not changed.
fn distinct(items: &[Rcvar]) -> Outcome<Variable> {
    let by_text: BTreeMap<_, _> = items.iter().map(|item| scalar(item).map(|text| (text, item))).try_collect()?;
    let filled = by_text.into_iter().filter(|(text, _)| !text.is_empty());
    Ok(Variable::Array(filled.map(|(_, item)| Rcvar::clone(item)).collect()))
}

/// The items, and those in their list `field`, and so on down.
fn descendants(items: &[Rcvar], field: &str) -> Variable {
    let mut all = items.to_vec();
    let mut visited = 0;
    while let Some(inner) = all.get(visited).map(|item| item.get_field(field)) {
        all.extend(inner.as_array().into_iter().flatten().cloned());
        visited += 1;
    }
    Variable::Array(all)
}

/// The objects in each item's list `field`, each with the other fields of that item under its own.
fn unnest(items: &[Rcvar], field: &str) -> Outcome<Variable> {
    let mut all = Vec::new();
    for outer in items.iter().filter_map(|item| item.as_object()) {
        let listed = outer.get(field).and_then(|list| list.as_array()).into_iter().flatten();
        for inner in listed.filter_map(|item| item.as_object()) {
            let fields = outer.iter().filter(|(name, _)| *name != field).chain(inner);
            reserve(fields.clone().map(|(name, _)| OBJECT_BYTES + name.len()).sum())?;
            let fields = fields.map(|(name, value)| (name.clone(), Rcvar::clone(value)));
            all.push(Rcvar::new(Variable::Object(fields.collect())));
        }
    }
    Ok(Variable::Array(all))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::expression::{Expression, searchable};

    #[test]
    fn each_function_does_its_job_and_keeps_null() {
        let data = json!({
            "tags": [{"Key": "b", "Value": "1"}, {"Key": "a", "Value": ""}],
            "tree": [{"n": 1, "in": [{"n": 2, "in": [{"n": 3}]}]}, {"n": 4, "m": 5, "in": [{"n": 6}, {}]}],
        });
        for (text, expected) in [
            ("from_items(tags[].[Key, Value])", r#"{"a":"","b":"1"}"#),
            ("distinct(['b', none, '', 'a', 'b'])", r#"["a","b"]"#),
            ("sort(descendants(tree, 'in')[].n)", "[1,2,3,4,6]"),
            ("unnest(tree[1:], 'in')", r#"[{"m":5,"n":6},{"m":5,"n":4}]"#),
            ("[from_items(no), distinct(no), descendants(no, 'a'), unnest(no, 'a')]", "[null,null,null,null]"),
        ] {
            let value = Expression::new(text).unwrap().evaluate(&searchable(&data).unwrap());
            assert_eq!(value.unwrap().to_string(), expected);
        }
    }
}
