//! How large a set of kinds may be. Every server compiles them all, and makes a schema of them for any caller.
//!
//! Only kinds that are being saved are measured, so stored ones always open.

use foldhash::HashSet;
use stratigraph_model::{Code, Error, MAX_NAME_BYTES, Result, check_length};

use super::spec::{KindSpec, Specs};
use crate::question::Where;

/// A field takes up to 10 kB of the typed schema.
const MAX_FIELDS_OF_ALL: usize = 25_000;
/// A compiled pattern takes up to 1 MiB.
const MAX_PATTERNS: usize = 200;
/// With YAML's aliases written out.
const MAX_STORED_BYTES: usize = 16 << 20;

pub fn check(specs: &Specs) -> Result<()> {
    let fields: usize = specs.values().map(|spec| fields_in_schema(spec, specs)).sum();
    if fields > MAX_FIELDS_OF_ALL {
        return Err(too_many(format_args!(
            "{MAX_FIELDS_OF_ALL} fields and relations, where a relation with `one` also counts the fields of its kind"
        )));
    }
    let mut patterns = HashSet::default();
    let mut stored_bytes = 0;
    for (name, spec) in specs {
        let mut names = spec.fields.keys().chain(spec.relations.keys()).chain(&spec.plural).chain([name]);
        names.try_for_each(|name| check_length(name, MAX_NAME_BYTES))?;
        patterns.extend(patterns_of(spec));
        stored_bytes += serde_json::to_vec(spec).map_err(Error::internal)?.len();
    }
    if patterns.len() > MAX_PATTERNS {
        return Err(too_many(format_args!("{MAX_PATTERNS} different patterns")));
    }
    if stored_bytes > MAX_STORED_BYTES {
        return Err(too_many("16 MiB"));
    }
    Ok(())
}

/// Groups can go by each field of the CI to which a `one` relation leads.
fn fields_in_schema(spec: &KindSpec, specs: &Specs) -> usize {
    let targets = spec.relations.values().filter(|it| it.one).filter_map(|it| specs.get(&it.kind));
    // A relation with fields has four types of its own.
    let of_edges = spec.relations.values().filter(|it| !it.fields.is_empty()).map(|it| 4 + it.fields.len());
    spec.fields.len()
        + spec.relations.len()
        + of_edges.sum::<usize>()
        + targets.map(|target| target.fields.len()).sum::<usize>()
}

fn patterns_of(spec: &KindSpec) -> Vec<String> {
    let fields = spec.fields.values().chain(spec.relations.values().flat_map(|relation| relation.fields.values()));
    let mut patterns: Vec<String> = fields.filter_map(|field| field.pattern.clone()).collect();
    for part in spec.filter.all() {
        if let Where::Attribute(attribute) = part {
            patterns.extend(attribute.matches.iter().map(|pattern| pattern.0.clone()));
        }
    }
    patterns
}

fn too_many(limit: impl std::fmt::Display) -> Error {
    Error::new(Code::LimitExceeded, format_args!("all kinds together may have at most {limit}"))
}
