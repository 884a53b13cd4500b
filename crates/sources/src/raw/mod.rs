//! The raw JSON payload, in omnikeeper's spelling and in those that people really write.

mod any_case;
mod coverage;
mod lenient;
mod method;
#[cfg(test)]
mod tests;
mod word;
mod write;

use std::collections::BTreeSet;
use std::marker::PhantomData;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;
use smallvec::SmallVec;
use stratigraph_model::{
    AttributesBuilder, Candidate, Coverage, DuplicateRelationHandling, Error, Extent, Given, Mappings, Name,
    NoTargetHandling, Payload, REQUEST_GUARDS, Relation, Result, Safeguards, SameTargetHandling, SameTempIdHandling,
    Scope, SourceIssue, Time, ValueType, quoted,
};
use stratigraph_text::read_json;

use self::any_case::deserialize_in_any_case;
use self::coverage::{RawKeep, RawScope};
use self::lenient::{Scalar, Strays};
use self::method::ReadMethod;
pub use self::word::Word;
pub use self::write::write;
use super::skim::{self, Document, Item};

pub fn read_bytes(bytes: &[u8]) -> Result<Payload> {
    skim::read::<RawPayload>(bytes)
}

pub fn read(text: &str) -> Result<Payload> {
    read_bytes(text.as_bytes())
}

impl Document for RawPayload {
    type Item = ReadCandidate;
    type Finished = Payload;

    fn parse(text: &str) -> Result<Self> {
        read_json(text, PhantomData)
    }

    fn stand_in(temp_id: &str) -> String {
        json!({"tempID": temp_id, "idMethod": {"type": "ByID", "id": ""}}).to_string()
    }

    fn put_back(mut self, temp_id: &str, items: Vec<ReadCandidate>) -> Option<Self> {
        let list = self.cis.as_mut().filter(|list| list.first().is_some_and(|first| first.0.temp_id == temp_id))?;
        list.splice(..1, items);
        Some(self)
    }

    fn finish(self) -> Result<Payload> {
        let Self { cis, relations, source_issues, mut strays, .. } = self;
        strays.refuse_guards(REQUEST_GUARDS).map_err(Error::invalid)?;
        let Some(cis) = cis else {
            let found = strays.first().map(|name| format!(", but there is {}", quoted(name))).unwrap_or_default();
            return Err(Error::invalid(format_args!(
                r#"the field "cis" is missing{found}; "cis": [] empties a layer"#
            )));
        };
        strays.refuse_without("relations", &relations).map_err(Error::invalid)?;

        let cis = cis.into_iter().map(|ReadCandidate(candidate, theirs)| strays.absorb(theirs, candidate)).collect();
        let relations =
            relations.into_iter().flatten().map(|ReadRelation(it, theirs)| strays.absorb(theirs, it)).collect();
        let mut source_issues: Vec<SourceIssue> = source_issues
            .into_iter()
            .flatten()
            .map(|RawIssue { subject, message }| SourceIssue { subject, message })
            .collect();
        source_issues.extend(strays.into_iter().collect::<BTreeSet<_>>().into_iter().map(|name| SourceIssue {
            message: format!(
                "The payload has the unknown field {}, which was ignored. Check its spelling.",
                quoted(&name)
            ),
            subject: name,
        }));
        let coverage = Coverage {
            extent: Extent::new(self.scope.map(Scope::from), self.patch == Some(true))?,
            gaps: self.keep.map(RawKeep::into_gaps).unwrap_or_default(),
        };
        let safeguards = Safeguards {
            dry_run: self.dry_run == Some(true),
            strict: self.strict == Some(true),
            max_removal_percent: self.max_removal_percent,
            write_layer: self.write_layer,
        };
        let cis = Arc::new(cis);
        let relations = Arc::new(relations);
        let mappings = self.field_mappings.unwrap_or_default();
        Ok(Payload { cis, relations, coverage, mappings, observed_at: self.observed_at, source_issues, safeguards })
    }
}

#[derive(Deserialize)]
#[serde(remote = "Self", rename_all = "camelCase", expecting = r#"an object with "cis""#)]
pub struct RawPayload {
    cis: Option<Vec<ReadCandidate>>,
    #[serde(default, deserialize_with = "lenient::list_or_null")]
    relations: Option<Vec<ReadRelation>>,
    keep: Option<RawKeep>,
    /// `stratigraph run` sends these.
    field_mappings: Option<Mappings>,
    scope: Option<RawScope>,
    patch: Option<bool>,
    observed_at: Option<Time>,
    dry_run: Option<bool>,
    strict: Option<bool>,
    max_removal_percent: Option<f64>,
    #[serde(alias = "writeLayerID")]
    write_layer: Option<String>,
    source_issues: Option<Vec<RawIssue>>,
    #[serde(flatten)]
    strays: Strays,
}

/// Each candidate is converted as soon as it is read, so that only one is ever held in both forms.
#[derive(Deserialize)]
#[serde(try_from = "RawCandidate<'de>")]
pub struct ReadCandidate(Candidate, Strays);

impl From<Candidate> for ReadCandidate {
    fn from(candidate: Candidate) -> Self {
        Self(candidate, Strays::default())
    }
}

impl Item for ReadCandidate {
    fn as_candidate(&mut self) -> Option<&mut Candidate> {
        let Self(candidate, strays) = self;
        strays.first().is_none().then_some(candidate)
    }
}

#[derive(Deserialize)]
#[serde(remote = "Self", rename_all = "camelCase", expecting = "a candidate")]
struct RawCandidate<'a> {
    #[serde(rename = "tempID")]
    temp_id: Name,
    id_method: ReadMethod,
    #[serde(rename = "sameTempIDHandling")]
    same_temp_id: Option<Word<SameTempIdHandling>>,
    #[serde(rename = "sameTargetCIHandling")]
    same_target: Option<Word<SameTargetHandling>>,
    #[serde(rename = "noFoundTargetCIHandling")]
    no_target: Option<Word<NoTargetHandling>>,
    #[serde(borrow, default, deserialize_with = "lenient::list_or_null")]
    attributes: Option<Vec<RawAttribute<'a>>>,
    #[serde(rename = "match")]
    keys: Option<Vec<Name>>,
    keep_attributes: Option<Vec<Name>>,
    keep_relations: Option<Vec<Name>>,
    keep_children: Option<Vec<Name>>,
    remove: Option<bool>,
    #[serde(flatten)]
    strays: Strays,
}

#[derive(Deserialize)]
#[serde(remote = "Self", expecting = "an attribute")]
struct RawAttribute<'a> {
    name: Name,
    #[serde(borrow, default, deserialize_with = "lenient::present")]
    value: Option<Option<RawValue<'a>>>,
    #[serde(flatten)]
    strays: Strays,
}

#[derive(Deserialize)]
#[serde(remote = "Self", rename_all = "camelCase", expecting = r#"a value: an object with "type" and "values""#)]
struct RawValue<'a> {
    #[serde(rename = "type")]
    kind: Option<Word<ValueType>>,
    is_array: Option<bool>,
    #[serde(borrow)]
    values: Option<SmallVec<[Scalar<'a>; 1]>>,
    #[serde(flatten)]
    strays: Strays,
}

#[derive(Deserialize)]
#[serde(try_from = "RawRelation<'de>")]
struct ReadRelation(Relation, Strays);

#[derive(Deserialize)]
#[serde(remote = "Self", rename_all = "camelCase", expecting = "a relation")]
struct RawRelation<'a> {
    from: Name,
    predicate: Name,
    to: Name,
    key: Option<Name>,
    #[serde(borrow, default, deserialize_with = "lenient::list_or_null")]
    attributes: Option<Vec<RawAttribute<'a>>>,
    keep_attributes: Option<Vec<Name>>,
    duplicate_relation_handling: Option<Word<DuplicateRelationHandling>>,
    mask: Option<bool>,
    remove: Option<bool>,
    #[serde(flatten)]
    strays: Strays,
}

#[derive(Deserialize)]
#[serde(remote = "Self")]
struct RawIssue {
    subject: String,
    message: String,
}

deserialize_in_any_case!(RawPayload, RawCandidate<'a>, RawAttribute<'a>, RawValue<'a>, RawRelation<'a>, RawIssue);

/// A value's type, whether it is an array, and its texts.
type ValueParts<'v, 'a> = (ValueType, bool, &'v [Scalar<'a>]);

impl<'a> RawAttribute<'a> {
    /// Hands its unknown fields to `strays`.
    fn open(&mut self, strays: &mut Strays) -> Result<(&str, Option<ValueParts<'_, 'a>>), String> {
        self.strays.refuse_without("value", &self.value)?;
        strays.absorb(std::mem::take(&mut self.strays), ());
        let Some(Some(value)) = &mut self.value else { return Ok((&self.name, None)) };
        value.strays.refuse_without("type", &value.kind)?;
        strays.absorb(std::mem::take(&mut value.strays), ());
        let kind = Word::or_default(value.kind);
        let texts = match &value.values {
            Some(texts) => texts.as_slice(),
            None if kind == ValueType::Mask => &[],
            None => return Err(r#"its value lacks the field "values""#.to_owned()),
        };
        Ok((&self.name, Some((kind, value.is_array.unwrap_or(false), texts))))
    }

    fn into_given(mut self, strays: &mut Strays) -> Result<(Name, Given), String> {
        let (name, value) = self.open(strays)?;
        Ok((name.into(), value.map_or(Given::Null, |(kind, is_array, texts)| Given::new(name, kind, is_array, texts))))
    }
}

impl TryFrom<RawCandidate<'_>> for ReadCandidate {
    type Error = String;

    fn try_from(raw: RawCandidate) -> Result<Self, String> {
        let RawCandidate { id_method: ReadMethod(id_method, method_strays), attributes, mut strays, .. } = raw;
        let mut builder = read_attributes(attributes, raw.keep_attributes, &mut strays)?;
        raw.keep_relations.iter().flatten().for_each(|predicate| builder.keep_relations(predicate));
        raw.keep_children.iter().flatten().for_each(|predicate| builder.keep_children(predicate));
        let candidate = Candidate {
            temp_id: raw.temp_id,
            id_method: strays.absorb(method_strays, id_method),
            keys: raw.keys.unwrap_or_default().into(),
            same_temp_id: Word::or_default(raw.same_temp_id),
            same_target: Word::or_default(raw.same_target),
            no_target: Word::or_default(raw.no_target),
            attributes: builder.finish(),
            is_removal: raw.remove == Some(true),
            seen_at: None,
            read_from: None,
        };
        Ok(Self(candidate, strays))
    }
}

impl TryFrom<RawRelation<'_>> for ReadRelation {
    type Error = String;

    fn try_from(raw: RawRelation) -> Result<Self, String> {
        let RawRelation { key, attributes, keep_attributes, mut strays, .. } = raw;
        let mut relation = Relation {
            from: raw.from,
            predicate: raw.predicate,
            to: raw.to,
            duplicate: Word::or_default(raw.duplicate_relation_handling),
            is_mask: raw.mask == Some(true),
            is_removal: raw.remove == Some(true),
            details: None,
        };
        if key.is_some() || attributes.is_some() || keep_attributes.is_some() {
            let attributes = read_attributes(attributes.or(Some(Vec::new())), keep_attributes, &mut strays)?.finish();
            relation = relation.with_details(&key.unwrap_or_default(), attributes);
        }
        Ok(Self(relation, strays))
    }
}

/// `strays` are the unknown fields of their candidate or relation, and get those of the attributes too.
fn read_attributes(
    given: Option<Vec<RawAttribute>>,
    kept: Option<Vec<Name>>,
    strays: &mut Strays,
) -> Result<AttributesBuilder, String> {
    strays.refuse_without("attributes", &given)?;
    let mut given = given.unwrap_or_default();
    let mut builder = AttributesBuilder::with_capacity(given.len());
    for (i, attribute) in given.iter_mut().enumerate() {
        match attribute.open(strays).map_err(|cause| format!("attributes[{i}]: {cause}"))? {
            (name, Some((kind, is_array, texts))) => builder.add(name, kind, is_array, texts),
            (name, None) => builder.add_null(name),
        }
    }
    kept.iter().flatten().for_each(|name| builder.keep(name));
    Ok(builder)
}
