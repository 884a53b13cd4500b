//! The names that a kind has in the typed API. No two kinds may share one.

use strum::VariantArray;

use super::KindRelation;
use crate::FieldType;
use crate::question::NODE;

/// The types that the typed API has with any kinds, besides each field type and its filter.
const FIXED_TYPES: [&str; 9] =
    ["Query", "Mutation", "Subscription", "ID", "AsOf", "PageInfo", "Origin", "_Any", "_Service"];
/// The field of `Query` that lists the kinds.
const FIXED_ROOT_FIELD: &str = "kinds";
/// What a kind's types are called after it.
const SUFFIXES: [&str; 16] = [
    "",
    "Connection",
    "Edge",
    "Filter",
    "RelationFilter",
    "Order",
    "Field",
    "CountedRelation",
    "Input",
    "GroupBy",
    "Group",
    "GroupConnection",
    "GroupEdge",
    "GroupKey",
    "Sums",
    "Extremes",
];
/// Every type or filter has these, and the last three cannot be values of an enum.
pub const RESERVED_FIELDS: [&str; 9] = ["id", "ciID", "origin", "and", "or", "not", "true", "false", "null"];
/// What the types of a relation with fields are called after it.
const EDGE_SUFFIXES: [&str; 4] = ["Connection", "Edge", "EdgeFilter", "RelationFilter"];
/// Every edge has these.
pub const RESERVED_EDGE_FIELDS: [&str; 3] = ["cursor", "key", NODE];

#[derive(Clone)]
pub struct Names {
    /// `Host`
    pub kind: String,
    /// `host`
    pub one: String,
    /// `hosts`
    pub list: String,
    /// `hostGroups`
    pub groups: String,
    /// `createHost`
    pub create: String,
    /// `updateHost`
    pub update: String,
}

impl Names {
    pub fn new(kind: &str, plural: Option<&str>) -> Self {
        let one = lower_start(kind);
        Self {
            kind: kind.to_owned(),
            list: plural.map_or_else(|| plural_of(&one), str::to_owned),
            groups: format!("{one}Groups"),
            create: format!("create{kind}"),
            update: format!("update{kind}"),
            one,
        }
    }

    /// One of its types, such as `HostFilter`.
    pub fn with(&self, suffix: &str) -> String {
        debug_assert!(SUFFIXES.contains(&suffix), "a clash with {suffix} would go unnoticed");
        format!("{}{suffix}", self.kind)
    }

    /// One of the types of a relation with fields, such as `HostPackagesEdge`.
    pub fn of_relation(&self, relation: &str, suffix: &str) -> String {
        debug_assert!(EDGE_SUFFIXES.contains(&suffix), "a clash with {suffix} would go unnoticed");
        let (first, rest) = relation.split_at(1);
        format!("{}{}{rest}{suffix}", self.kind, first.to_ascii_uppercase())
    }

    /// All that it takes, each with what it is.
    pub(super) fn taken(&self, relations: &[KindRelation]) -> impl Iterator<Item = String> {
        let with_fields = relations.iter().filter(|relation| !relation.fields.is_empty());
        let of_edges = with_fields.flat_map(|it| EDGE_SUFFIXES.map(|suffix| self.of_relation(&it.name, suffix)));
        let types = SUFFIXES.iter().map(|suffix| self.with(suffix)).chain(of_edges);
        let types = types.map(|name| format!("the type {name}"));
        types.chain([&self.one, &self.list, &self.groups].map(|name| format!("the field {name}")))
    }

    /// As [`Self::taken`], for what no kind may take.
    pub(super) fn fixed() -> impl Iterator<Item = String> {
        let scalars =
            FieldType::VARIANTS.iter().map(<&str>::from).flat_map(|name| [name.to_owned(), format!("{name}Filter")]);
        let types = scalars.chain(FIXED_TYPES.map(str::to_owned)).map(|name| format!("the type {name}"));
        types.chain([format!("the field {FIXED_ROOT_FIELD}")])
    }
}

/// The field that has the fields of a relation with `one`, such as `ownerEdge`.
pub fn edge_field_name(relation: &str) -> String {
    format!("{relation}Edge")
}

pub fn is_graphql_name(text: &str) -> bool {
    let is_sound = text.len() <= 100 && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    is_sound && text.starts_with(|first: char| first.is_ascii_alphabetic())
}

/// `Host` gives `host`, `VM` gives `vm`, and `IPAddress` gives `ipAddress`.
pub fn lower_start(name: &str) -> String {
    let capitals = name.bytes().take_while(u8::is_ascii_uppercase).count();
    let starts_a_word = capitals > 1 && name[capitals..].starts_with(|next: char| next.is_ascii_lowercase());
    let (start, rest) = name.split_at(capitals - usize::from(starts_a_word));
    start.to_ascii_lowercase() + rest
}

pub fn plural_of(word: &str) -> String {
    match word.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
        _ if ["s", "x", "z", "ch", "sh"].iter().any(|ending| word.ends_with(ending)) => format!("{word}es"),
        _ => format!("{word}s"),
    }
}
