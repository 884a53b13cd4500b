//! Writes the payload of an integration, a context or an export as raw JSON, which reads back as the same payload.

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Value as Json, json};
use stratigraph_model::{
    Attributes, Candidate, Comparison, Coverage, Direction, Extent, Flaw, Given, IdMethod, Kept, Payload, Relation,
    Value,
};

/// One candidate or relation a line, so that two files can be compared.
pub fn write(payload: &Payload) -> serde_json::Result<Vec<u8>> {
    let mut json = b"{\"cis\": [".to_vec();
    write_lines(&mut json, payload.cis.iter().map(Raw))?;
    json.extend(b"],\n\"relations\": [");
    write_lines(&mut json, payload.relations.iter().map(Raw))?;
    json.push(b']');
    let Payload { coverage: Coverage { extent, gaps }, mappings, source_issues, .. } = payload;
    let mut add_field = |name: &str, value: Json| json.extend(format!(",\n\"{name}\": {value}").bytes());
    match extent {
        Extent::Whole => {}
        Extent::Scope(scope) => add_field("scope", json!({"attribute": scope.attribute, "values": scope.values})),
        Extent::Patch => add_field("patch", json!(true)),
    }
    if let Some(time) = payload.observed_at {
        add_field("observedAt", json!(time));
    }
    let cis = gaps.iter().filter_map(|gap| gap.part.cis());
    let cis: Vec<Json> = cis.map(|(attribute, values)| json!({"attribute": attribute, "values": values})).collect();
    let predicates: Vec<&str> = gaps.iter().filter_map(|gap| gap.part.predicate()).collect();
    if !cis.is_empty() || !predicates.is_empty() {
        let mut keep = json!({"cis": cis, "predicates": predicates});
        if gaps.iter().all(|gap| gap.is_intended) {
            keep["intended"] = json!(true);
        }
        add_field("keep", keep);
    }
    if !mappings.by_type.is_empty() {
        add_field("fieldMappings", json!(mappings));
    }
    if !source_issues.is_empty() {
        json.extend(b",\n\"sourceIssues\": [");
        write_lines(&mut json, source_issues.iter().map(|it| json!({"subject": it.subject, "message": it.message})))?;
        json.push(b']');
    }
    json.extend(b"}\n");
    Ok(json)
}

fn write_lines(json: &mut Vec<u8>, items: impl Iterator<Item = impl Serialize>) -> serde_json::Result<()> {
    for (position, item) in items.enumerate() {
        json.extend(if position == 0 { "\n" } else { ",\n" }.bytes());
        serde_json::to_writer(&mut *json, &item)?;
    }
    Ok(())
}

struct Raw<T>(T);

#[derive(serde::Serialize)]
struct Attribute<'a> {
    name: &'a str,
    value: Option<AttributeValue<'a>>,
}

#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct AttributeValue<'a> {
    #[serde(rename = "type")]
    kind: &'static str,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_array: bool,
    values: Vec<&'a str>,
}

impl<'a> Attribute<'a> {
    fn of((name, value): (&'a str, Value<'a>)) -> Self {
        let value =
            AttributeValue { kind: value.kind.into(), is_array: value.is_array, values: value.items().collect() };
        Self { name, value: Some(value) }
    }

    /// The faulty text is gone by now, but a scalar without a value is invalid too.
    fn invalid(name: &'a str) -> Self {
        Self { name, value: Some(AttributeValue { kind: "Text", is_array: false, values: Vec::new() }) }
    }
}

impl Serialize for Raw<&Candidate> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Candidate {
            temp_id,
            id_method,
            keys,
            same_temp_id,
            same_target,
            no_target,
            attributes,
            is_removal,
            seen_at: _,
            read_from: _,
        } = self.0;
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("tempID", temp_id)?;
        map.serialize_entry("idMethod", &method(id_method))?;
        if !keys.is_empty() {
            map.serialize_entry("match", keys)?;
        }
        unless_default(&mut map, "sameTempIDHandling", *same_temp_id)?;
        unless_default(&mut map, "sameTargetCIHandling", *same_target)?;
        unless_default(&mut map, "noFoundTargetCIHandling", *no_target)?;
        write_attributes(&mut map, attributes)?;
        if *is_removal {
            map.serialize_entry("remove", &true)?;
        }
        map.end()
    }
}

impl Serialize for Raw<&Relation> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        for (name, text) in [("from", &self.0.from), ("predicate", &self.0.predicate), ("to", &self.0.to)] {
            map.serialize_entry(name, text)?;
        }
        if let Some(key) = self.0.key() {
            map.serialize_entry("key", key)?;
        }
        if let Some(attributes) = self.0.attributes() {
            write_attributes(&mut map, attributes)?;
        }
        unless_default(&mut map, "duplicateRelationHandling", self.0.duplicate)?;
        if self.0.is_mask {
            map.serialize_entry("mask", &true)?;
        }
        if self.0.is_removal {
            map.serialize_entry("remove", &true)?;
        }
        map.end()
    }
}

fn write_attributes<M: SerializeMap>(map: &mut M, attributes: &Attributes) -> Result<(), M::Error> {
    let flawed = attributes.flaws.iter().map(|flaw| match flaw {
        Flaw::Unnamed(_) => Attribute::invalid(""),
        Flaw::Repeated(name) | Flaw::Invalid { name, .. } => Attribute::invalid(name),
    });
    let nulls = attributes.nulls.iter().map(|name| Attribute { name, value: None });
    let all: Vec<Attribute> = attributes.valid.iter().map(Attribute::of).chain(flawed).chain(nulls).collect();
    map.serialize_entry("attributes", &all)?;

    let Kept { attributes, relations, children, .. } = attributes.kept();
    let lists = [("keepAttributes", attributes), ("keepRelations", relations), ("keepChildren", children)];
    lists
        .into_iter()
        .filter(|(_, names)| !names.is_empty())
        .try_for_each(|(field, names)| map.serialize_entry(field, names))
}

fn unless_default<M, T>(map: &mut M, name: &str, word: T) -> Result<(), M::Error>
where
    M: SerializeMap,
    T: Default + PartialEq + Into<&'static str>,
{
    if word == T::default() { Ok(()) } else { map.serialize_entry(name, word.into()) }
}

fn method(id_method: &IdMethod) -> Json {
    let compared = |attributes: Json, how: &Comparison| {
        let mut method = json!({"type": "ByData", "attributes": attributes});
        if *how != Comparison::default() {
            method["modifiers"] =
                json!({"caseInsensitive": how.case_insensitive, "ignorePlaceholders": how.ignore_placeholders});
        }
        method
    };
    match id_method {
        IdMethod::Attribute(names, how) => compared(json!(names), how),
        IdMethod::Data(given, how) => {
            let attributes = given.iter().map(|(name, given)| match given {
                Given::Valid(record) => json!(record.iter().next().map(Attribute::of)),
                Given::Invalid(_) => json!(Attribute::invalid(name)),
                Given::Null => json!(Attribute { name, value: None }),
            });
            compared(attributes.collect(), how)
        }
        IdMethod::AttributeExists(names) => json!({"type": "ByAttributeExists", "attributes": names}),
        IdMethod::Related { temp_id, predicate, direction } => json!({
            "type": "ByRelatedTempID",
            "tempID": temp_id,
            "predicateID": predicate,
            "outgoingRelation": *direction == Direction::Outgoing,
        }),
        IdMethod::HasItem { name, item } => json!({"type": "ByItem", "attributes": [name], "value": item}),
        IdMethod::TempId(temp_id) => json!({"type": "ByTempID", "tempID": temp_id}),
        IdMethod::Ci(id) => json!({"type": "ByID", "id": id}),
        IdMethod::Union(inner) => json!({"type": "ByUnion", "inner": inner.iter().map(method).collect::<Json>()}),
        IdMethod::Intersect(inner) => {
            json!({"type": "ByIntersect", "inner": inner.iter().map(method).collect::<Json>()})
        }
        IdMethod::Except(pair) => json!({"type": "Except", "inner": pair.each_ref().map(method)}),
        IdMethod::OnlyIfUnique(inner) => json!({"type": "OnlyIfUnique", "inner": method(inner)}),
        IdMethod::InOtherLayers(inner) => json!({"type": "InOtherLayers", "inner": method(inner)}),
    }
}
