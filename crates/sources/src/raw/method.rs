//! ID methods in the raw JSON spelling.

use std::fmt;
use std::marker::PhantomData;

use itertools::{Either, Itertools};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer, StrDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use stratigraph_model::{Comparison, Direction, IdMethod, Name, parse_variant};
use strum::{IntoStaticStr, VariantArray};

use super::RawAttribute;
use super::any_case::deserialize_in_any_case;
use super::lenient::{OwnedScalar, Strays};

#[derive(Deserialize)]
#[serde(try_from = "RawMethod<'de>")]
pub struct ReadMethod(pub IdMethod, pub Strays);

/// The fields of all kinds of method, because the type may come last.
#[derive(Deserialize)]
#[serde(remote = "Self", rename_all = "camelCase", expecting = r#"an ID method: an object with a "type""#)]
struct RawMethod<'a> {
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(rename = "$type")]
    dotnet_kind: Option<String>,
    #[serde(borrow)]
    attributes: Option<Vec<ObjectOr<RawAttribute<'a>, Name>>>,
    #[serde(borrow)]
    attribute: Option<RawAttribute<'a>>,
    modifiers: Option<RawModifiers>,
    #[serde(rename = "tempID")]
    temp_id: Option<Name>,
    #[serde(rename = "predicateID")]
    predicate: Option<Name>,
    outgoing_relation: Option<bool>,
    id: Option<Name>,
    value: Option<OwnedScalar>,
    inner: Option<ObjectOr<Box<ReadMethod>, Vec<ReadMethod>>>,
    #[serde(flatten)]
    strays: Strays,
}

#[derive(Default, Deserialize)]
#[serde(remote = "Self", rename_all = "camelCase", expecting = "an object of modifiers")]
struct RawModifiers {
    case_insensitive: Option<bool>,
    ignore_placeholders: Option<bool>,
    #[serde(flatten)]
    strays: Strays,
}

deserialize_in_any_case!(RawMethod<'a>, RawModifiers);

#[derive(Clone, Copy, VariantArray, IntoStaticStr)]
enum Kind {
    ByData,
    ByAttribute,
    ByAttributeExists,
    ByItem,
    #[strum(serialize = "ByRelatedTempID")]
    ByRelatedTempId,
    #[strum(serialize = "ByTemporaryCIID")]
    ByTemporaryCiId,
    #[strum(serialize = "ByTempID")]
    ByTempId,
    #[strum(serialize = "ByID")]
    ById,
    ByUnion,
    ByIntersect,
    InOtherLayers,
    OnlyIfUnique,
    Except,
}

impl TryFrom<RawMethod<'_>> for ReadMethod {
    type Error = String;

    fn try_from(raw: RawMethod) -> Result<Self, String> {
        let mut strays = raw.strays;
        let full_name = need(raw.kind.or(raw.dotnet_kind), "type")?;
        let class = full_name.split(',').next().unwrap_or_default().trim();
        let name = class.rsplit('.').next().unwrap_or_default();
        let kind = parse_variant::<Kind>(name.strip_prefix("InboundIDMethod").unwrap_or(name))?;

        let has_attributes = raw.attributes.is_some() || raw.attribute.is_some();
        let listed = raw.attributes.into_iter().flatten().map(|each| each.0).chain(raw.attribute.map(Either::Left));
        let (given, names): (Vec<RawAttribute>, Vec<Name>) = listed.partition_map(|each| each);
        let modifiers = raw.modifiers.unwrap_or_default();
        let how = Comparison {
            case_insensitive: modifiers.case_insensitive.unwrap_or(false),
            ignore_placeholders: strays.absorb(modifiers.strays, modifiers.ignore_placeholders.unwrap_or(false)),
        };
        let mut open = |ReadMethod(method, theirs)| strays.absorb(theirs, method);

        let method = match (kind, raw.inner.map(|inner| inner.0)) {
            (Kind::ByData | Kind::ByAttribute | Kind::ByAttributeExists, _) if !has_attributes => {
                need(None, "attributes")?
            }
            (Kind::ByAttributeExists, _) if given.is_empty() => IdMethod::AttributeExists(names),
            (Kind::ByAttributeExists, _) => return Err(r#""attributes" must be a list of names"#.to_owned()),
            // omnikeeper's manual and its clients use these two names the opposite way round.
            (Kind::ByData | Kind::ByAttribute, _) if given.is_empty() => IdMethod::Attribute(names, how),
            (Kind::ByData | Kind::ByAttribute, _) if names.is_empty() => {
                IdMethod::Data(given.into_iter().map(|each| each.into_given(&mut strays)).try_collect()?, how)
            }
            (Kind::ByData | Kind::ByAttribute, _) => {
                return Err(r#""attributes" mixes names with values; use ByIntersect for both"#.to_owned());
            }
            (Kind::ByItem, _) => IdMethod::HasItem {
                name: names.into_iter().exactly_one().map_err(|_| r#""attributes" must be a list of one name"#)?,
                item: need(raw.value, "value")?.0,
            },
            (Kind::ByRelatedTempId, _) => IdMethod::Related {
                temp_id: need(raw.temp_id, "tempID")?,
                predicate: need(raw.predicate, "predicateID")?,
                direction: if need(raw.outgoing_relation, "outgoingRelation")? {
                    Direction::Outgoing
                } else {
                    Direction::Incoming
                },
            },
            (Kind::ByTemporaryCiId | Kind::ByTempId, _) => IdMethod::TempId(need(raw.temp_id, "tempID")?),
            (Kind::ById, _) => IdMethod::Ci(need(raw.id, "id")?),
            (Kind::ByUnion, Some(Either::Right(list))) => IdMethod::Union(list.into_iter().map(open).collect()),
            (Kind::ByIntersect, Some(Either::Right(list))) => IdMethod::Intersect(list.into_iter().map(open).collect()),
            (Kind::ByUnion | Kind::ByIntersect, _) => return Err(r#""inner" must be a list of ID methods"#.to_owned()),
            (Kind::InOtherLayers, Some(Either::Left(one))) => IdMethod::InOtherLayers(Box::new(open(*one))),
            (Kind::OnlyIfUnique, Some(Either::Left(one))) => IdMethod::OnlyIfUnique(Box::new(open(*one))),
            (Kind::Except, inner) => {
                let pair = inner.and_then(Either::right).and_then(|list| list.into_iter().map(open).collect_array());
                IdMethod::Except(Box::new(pair.ok_or(r#""inner" must be a list of two ID methods"#)?))
            }
            (Kind::InOtherLayers | Kind::OnlyIfUnique, _) => return Err(r#""inner" must be one ID method"#.to_owned()),
        };
        Ok(Self(method, strays))
    }
}

fn need<T>(field: Option<T>, name: &str) -> Result<T, String> {
    field.ok_or_else(|| format!("the field {name:?} is missing"))
}

/// An object, or else a string or a list. An untagged enum would lose the place of an error.
struct ObjectOr<O, T>(Either<O, T>);

struct ObjectOrVisitor<O, T>(PhantomData<(O, T)>);

impl<'de, O: Deserialize<'de>, T: Deserialize<'de>> Deserialize<'de> for ObjectOr<O, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ObjectOrVisitor(PhantomData)).map(Self)
    }
}

impl<'de, O: Deserialize<'de>, T: Deserialize<'de>> Visitor<'de> for ObjectOrVisitor<O, T> {
    type Value = Either<O, T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a name, an object or a list")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        O::deserialize(MapAccessDeserializer::new(map)).map(Either::Left)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        T::deserialize(SeqAccessDeserializer::new(list)).map(Either::Right)
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<Self::Value, E> {
        T::deserialize(StrDeserializer::new(text)).map(Either::Right)
    }
}
