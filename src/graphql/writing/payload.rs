//! The input types of a payload's candidates and relations.
//!
//! Each is read by async-graphql where it stands in a query, and by serde where it is in a variable.

use async_graphql::{InputObject, OneofObject};
use serde::Deserialize;
use stratigraph_model::{AttributesBuilder, Candidate, Comparison, Given, IdMethod, Relation};

use super::input::{Text, Texts, deserialize_from_object, list, optional_list};
use crate::graphql::enums::{
    Direction, DuplicateRelationHandling, NoTargetHandling, SameTargetHandling, SameTempIdHandling, ValueType,
};

/// One thing that a source knows, and how to find its CI.
#[derive(InputObject, Deserialize)]
#[serde(remote = "Self", rename_all = "camelCase", deny_unknown_fields)]
pub struct CandidateInput {
    /// Names the candidate for relations and ID methods. It means nothing outside this payload.
    #[graphql(name = "tempID")]
    #[serde(rename = "tempID")]
    pub temp_id: Text,
    /// How it finds its CI.
    id_method: IdMethodInput,
    /// Its keys: names of its own attributes, strongest first. If its ID method finds nothing, it joins the one CI
    /// that has its value of a key, unless the other keys speak against that. It may move when its keys change.
    #[graphql(name = "match")]
    #[serde(rename = "match")]
    keys: Option<Texts>,
    /// What happens if an earlier candidate has its tempID.
    #[graphql(name = "sameTempIDHandling", default)]
    #[serde(rename = "sameTempIDHandling", default)]
    same_temp_id: SameTempIdHandling,
    /// What happens if an earlier candidate has its CI.
    #[graphql(name = "sameTargetCIHandling", default)]
    #[serde(rename = "sameTargetCIHandling", default)]
    same_target: SameTargetHandling,
    /// What happens if it finds no CI.
    #[graphql(name = "noFoundTargetCIHandling", default)]
    #[serde(rename = "noFoundTargetCIHandling", default)]
    no_target: NoTargetHandling,
    /// All that the source knows about it. `__name` is the CI's display name.
    #[graphql(default)]
    #[serde(default, deserialize_with = "list")]
    attributes: Vec<AttributeInput>,
    /// The attributes that the source could not read. They stay as stored.
    keep_attributes: Option<Texts>,
    /// The predicates of its relations that the source could not read. They stay, unless their other end goes.
    keep_relations: Option<Texts>,
    /// The predicates that lead to its children, which the source could not list. The stored children stay with
    /// their relations, and so do their own children by the same predicates.
    keep_children: Option<Texts>,
    /// In a patch: removes its CI from the layer, with its relations.
    remove: Option<bool>,
}

/// How a candidate finds its CI. A method yields a list of CIs, and the first is the target.
#[derive(OneofObject, Deserialize)]
#[graphql(name = "IDMethodInput")]
#[serde(remote = "Self", rename_all = "camelCase")]
enum IdMethodInput {
    /// CIs that have these attributes with the candidate's own values.
    ByAttribute(ByAttributeInput),
    /// CIs that have these attributes with the values given here.
    ByData(ByDataInput),
    /// CIs that have these attributes, whatever their values.
    ByAttributeExists(ByAttributeExistsInput),
    /// CIs whose attribute is a text, or an array that has it.
    ByItem(ByItemInput),
    /// CIs that are related to the CI of an earlier candidate.
    #[graphql(name = "byRelatedTempID")]
    #[serde(rename = "byRelatedTempID")]
    ByRelatedTempId(ByRelatedTempIdInput),
    /// The CI of the earlier candidate with this tempID.
    #[graphql(name = "byTempID")]
    #[serde(rename = "byTempID")]
    ByTempId(Text),
    /// The CI with this ID, if there is one. If the database never had it, a new CI takes that ID.
    #[graphql(name = "byID")]
    #[serde(rename = "byID")]
    ById(Text),
    /// What the first method finds, then what the second finds, and so on.
    ByUnion(#[serde(deserialize_with = "list")] Vec<IdMethodInput>),
    /// CIs that every method finds, in the order of the first.
    ByIntersect(#[serde(deserialize_with = "list")] Vec<IdMethodInput>),
    /// What the method finds, without the CIs that have attributes in the write layer.
    InOtherLayers(Box<IdMethodInput>),
    /// What the method finds if that is exactly one CI, and otherwise nothing.
    OnlyIfUnique(Box<IdMethodInput>),
    /// What one method finds and another does not.
    Except(Box<ExceptInput>),
}

/// Matches by the candidate's own values.
#[derive(InputObject, Deserialize)]
#[serde(remote = "Self", rename_all = "camelCase", deny_unknown_fields)]
struct ByAttributeInput {
    /// The attributes that must all agree.
    names: Texts,
    /// Compares in lower case.
    #[graphql(default)]
    #[serde(default)]
    case_insensitive: bool,
    /// Makes the method unusable if a value is a placeholder, such as `unknown` or `00:00:00`.
    #[graphql(default)]
    #[serde(default)]
    ignore_placeholders: bool,
}

/// Matches by values that the candidate need not write.
#[derive(InputObject, Deserialize)]
#[serde(remote = "Self", rename_all = "camelCase", deny_unknown_fields)]
struct ByDataInput {
    /// The attributes that a CI must all have. A null value finds nothing.
    #[serde(deserialize_with = "list")]
    attributes: Vec<AttributeInput>,
    /// Compares in lower case.
    #[graphql(default)]
    #[serde(default)]
    case_insensitive: bool,
    /// Makes the method unusable if a value is a placeholder, such as `unknown` or `00:00:00`.
    #[graphql(default)]
    #[serde(default)]
    ignore_placeholders: bool,
}

/// Matches by the presence of attributes.
#[derive(InputObject, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
struct ByAttributeExistsInput {
    /// The attributes that a CI must all have.
    names: Texts,
}

/// Matches by one item of an array.
#[derive(InputObject, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
struct ByItemInput {
    /// The attribute's name.
    name: Text,
    /// The text that it is, or has.
    item: Text,
}

/// Matches by one method, unless another matches too.
#[derive(InputObject, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
struct ExceptInput {
    /// Finds the CIs.
    method: IdMethodInput,
    /// Finds those to leave out.
    without: IdMethodInput,
}

/// Matches by a relation to the CI of an earlier candidate.
#[derive(InputObject, Deserialize)]
#[graphql(name = "ByRelatedTempIDInput")]
#[serde(remote = "Self", deny_unknown_fields)]
struct ByRelatedTempIdInput {
    /// The earlier candidate.
    #[graphql(name = "tempID")]
    #[serde(rename = "tempID")]
    temp_id: Text,
    /// The relation's predicate.
    predicate: Text,
    /// Seen from the CI that is sought: a host's interface has an `INCOMING` relation from the host.
    direction: Direction,
}

/// A name and its value.
#[derive(InputObject, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct AttributeInput {
    /// Any text but the empty one.
    name: Text,
    /// Null means that there is no such attribute. A patch removes it.
    value: Option<ValueInput>,
}

/// A value, as text.
#[derive(InputObject, Deserialize)]
#[serde(remote = "Self", rename_all = "camelCase", deny_unknown_fields)]
pub struct ValueInput {
    /// How to read the texts.
    #[graphql(name = "type", default)]
    #[serde(rename = "type", default)]
    kind: ValueType,
    /// Whether it is a list.
    #[graphql(default)]
    #[serde(default)]
    is_array: bool,
    /// Exactly one text for a scalar; any number for an array.
    values: Texts,
}

/// A relation between two candidates.
#[derive(InputObject, Deserialize)]
#[serde(remote = "Self", rename_all = "camelCase", deny_unknown_fields)]
pub struct RelationInput {
    /// The tempID at which it starts.
    pub from: Text,
    /// What it says, in `a-z`, `0-9`, `_` and `.`.
    predicate: Text,
    /// The tempID at which it ends.
    to: Text,
    /// Tells it from other relations with the same ends and predicate. It has at most 512 bytes.
    key: Option<Text>,
    /// All that the source knows about the relation itself, such as a rule's ports.
    #[serde(default, deserialize_with = "optional_list")]
    attributes: Option<Vec<AttributeInput>>,
    /// The attributes that the source could not read. They stay as stored.
    keep_attributes: Option<Texts>,
    /// What happens if it repeats an earlier relation.
    #[graphql(default)]
    #[serde(default)]
    duplicate_relation_handling: DuplicateRelationHandling,
    /// Hides this relation in lower layers, in place of stating it. Without a key, it hides those of all keys.
    mask: Option<bool>,
    /// In a patch: removes it from the layer.
    remove: Option<bool>,
}

deserialize_from_object!(
    CandidateInput,
    ByAttributeInput,
    ByDataInput,
    ByAttributeExistsInput,
    ByItemInput,
    ExceptInput,
    ByRelatedTempIdInput,
    AttributeInput,
    ValueInput,
    RelationInput;
    one of IdMethodInput
);

impl From<CandidateInput> for Candidate {
    fn from(input: CandidateInput) -> Self {
        let mut attributes = AttributeInput::gather(&input.attributes, input.keep_attributes.as_ref());
        input.keep_relations.iter().flat_map(|it| &it.0).for_each(|predicate| attributes.keep_relations(predicate));
        input.keep_children.iter().flat_map(|it| &it.0).for_each(|predicate| attributes.keep_children(predicate));
        Self {
            temp_id: input.temp_id.0,
            id_method: input.id_method.into(),
            keys: input.keys.map(|names| names.0.into_boxed_slice()).unwrap_or_default(),
            same_temp_id: input.same_temp_id.into(),
            same_target: input.same_target.into(),
            no_target: input.no_target.into(),
            attributes: attributes.finish(),
            is_removal: input.remove == Some(true),
            seen_at: None,
            read_from: None,
        }
    }
}

impl From<IdMethodInput> for IdMethod {
    fn from(input: IdMethodInput) -> Self {
        match input {
            IdMethodInput::ByAttribute(ByAttributeInput { names, case_insensitive, ignore_placeholders }) => {
                Self::Attribute(names.0.into_vec(), Comparison { case_insensitive, ignore_placeholders })
            }
            IdMethodInput::ByData(ByDataInput { attributes, case_insensitive, ignore_placeholders }) => {
                let given = attributes.into_iter().map(|AttributeInput { name, value }| {
                    let value = value.map_or(Given::Null, |value| value.given_as(&name.0));
                    (name.0, value)
                });
                Self::Data(given.collect(), Comparison { case_insensitive, ignore_placeholders })
            }
            IdMethodInput::ByAttributeExists(input) => Self::AttributeExists(input.names.0.into_vec()),
            IdMethodInput::ByRelatedTempId(ByRelatedTempIdInput { temp_id, predicate, direction }) => {
                Self::Related { temp_id: temp_id.0, predicate: predicate.0, direction: direction.into() }
            }
            IdMethodInput::ByItem(ByItemInput { name, item }) => Self::HasItem { name: name.0, item: item.0 },
            IdMethodInput::Except(pair) => Self::Except(Box::new([pair.method.into(), pair.without.into()])),
            IdMethodInput::ByTempId(temp_id) => Self::TempId(temp_id.0),
            IdMethodInput::ById(id) => Self::Ci(id.0),
            IdMethodInput::ByUnion(inner) => Self::Union(inner.into_iter().map(Self::from).collect()),
            IdMethodInput::ByIntersect(inner) => Self::Intersect(inner.into_iter().map(Self::from).collect()),
            IdMethodInput::OnlyIfUnique(inner) => Self::OnlyIfUnique(Box::new((*inner).into())),
            IdMethodInput::InOtherLayers(inner) => Self::InOtherLayers(Box::new((*inner).into())),
        }
    }
}

impl AttributeInput {
    pub fn gather(given: &[Self], kept: Option<&Texts>) -> AttributesBuilder {
        let mut attributes = AttributesBuilder::with_capacity(given.len());
        for Self { name, value } in given {
            match value {
                Some(value) => attributes.add(&name.0, value.kind.into(), value.is_array, &value.values.0),
                None => attributes.add_null(&name.0),
            }
        }
        kept.iter().flat_map(|names| &names.0).for_each(|name| attributes.keep(name));
        attributes
    }
}

impl ValueInput {
    pub fn given_as(&self, name: &str) -> Given {
        Given::new(name, self.kind.into(), self.is_array, &self.values.0)
    }
}

impl From<RelationInput> for Relation {
    fn from(input: RelationInput) -> Self {
        let relation = Self {
            from: input.from.0,
            predicate: input.predicate.0,
            to: input.to.0,
            duplicate: input.duplicate_relation_handling.into(),
            is_mask: input.mask == Some(true),
            is_removal: input.remove == Some(true),
            details: None,
        };
        let given = input.attributes.unwrap_or_default();
        if input.key.is_none() && given.is_empty() && input.keep_attributes.is_none() {
            return relation;
        }
        let attributes = AttributeInput::gather(&given, input.keep_attributes.as_ref()).finish();
        relation.with_details(input.key.as_ref().map_or("", |key| &key.0), attributes)
    }
}
