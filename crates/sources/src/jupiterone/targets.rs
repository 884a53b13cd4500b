//! Finds the targets of mapped relationships: among the job's entities, in other layers, or as stubs of our own.
//!
//! A mapped relationship describes its far end instead of naming it, as in "the entity whose `_class` is `User` and
//! whose `email` is this". Each such description becomes one more candidate. If an entity of the job fits it, the
//! candidate shares that entity's CI. Otherwise it looks in the other layers, and leaves a stub with what it knows.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use itertools::Itertools;
use stratigraph_model::{
    AttributesBuilder, Candidate, Comparison, Given, IdMethod, NoTargetHandling, Record, SameTargetHandling, Value,
    ValueType,
};

use super::upload::Mapping;
use crate::entities::{CLASS, IDENTITY, MAPPED_BY};

/// By tempID, which is the same for all relationships that seek a target alike.
#[derive(Default)]
pub struct Targets(BTreeMap<String, Target>);

struct Target {
    /// The alternatives by which it is sought, each as the attributes that must agree.
    filters: Vec<Record>,
    /// Whether it is created if it is not found.
    is_created: bool,
    record: Record,
    relationship_types: BTreeSet<String>,
}

impl Targets {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Gives the target's tempID.
    pub fn add(&mut self, layer: &str, mapping: &Mapping, relationship_type: &str) -> String {
        let target = &mapping.target_entity;
        let record = target.rest.attributes(layer, target.kind.as_deref(), target.key.as_deref()).finish().valid;
        let filters = match &mapping.target_filter_keys {
            Some(filters) => filters.iter().filter_map(|names| select(&record, names.all())).collect_vec(),
            None => Vec::from_iter(select(&record, &["_type", "_key"])),
        };
        let is_created = mapping.skip_target_creation != Some(true);
        let sought = filters.iter().map(describe).join(" or ");
        let temp_id = format!("{}target {sought}", if is_created { "" } else { "existing " });
        let new = Target { filters, is_created, record: record.clone(), relationship_types: BTreeSet::new() };
        let target = self.0.entry(temp_id.clone()).or_insert(new);
        // Uploads come in any order, so of two descriptions it is not the first that counts.
        if record.packed() > target.record.packed() {
            target.record = record;
        }
        target.relationship_types.insert(relationship_type.to_owned());
        temp_id
    }

    /// They go after `entities`, and so override none of their values.
    pub fn into_candidates(self, entities: &[Candidate], partial_types: &[String]) -> Vec<Candidate> {
        let mut entities = Entities { all: entities, indexes: HashMap::default() };
        let candidates = self.0.into_iter().map(|(temp_id, target)| {
            let entity = target.filters.iter().find_map(|filter| entities.find(filter));
            let method = match entity {
                Some(entity) => IdMethod::TempId(entity.temp_id.clone()),
                None => target.method(partial_types),
            };
            let no_target = if target.is_created { NoTargetHandling::CreateNew } else { NoTargetHandling::Drop };
            let record = match entity {
                // A target that is not created leaves no trace, or it would find that after its CI is gone.
                _ if !target.is_created => Record::default(),
                Some(_) => target.record,
                None => target.stub(),
            };
            let candidate = Candidate::new(&temp_id, method, record.into());
            Candidate { same_target: SameTargetHandling::Merge, no_target, ..candidate }
        });
        candidates.collect()
    }
}

/// The job's own entities.
struct Entities<'a> {
    all: &'a [Candidate],
    /// An index for each set of attribute names that a filter has had so far.
    indexes: HashMap<Vec<String>, HashMap<Record, Vec<&'a Candidate>>>,
}

impl<'a> Entities<'a> {
    /// The first that has the filter's values, and each of its classes.
    fn find(&mut self, filter: &Record) -> Option<&'a Candidate> {
        let names = filter.iter().map(|(name, _)| name.to_owned()).collect();
        let index = self.indexes.entry(names).or_insert_with_key(|names| index_by(self.all, names));
        let has_the_classes =
            |entity: &&Candidate| classes(filter).all(|class| classes(&entity.attributes.valid).contains(class));
        index.get(&without_classes(filter))?.iter().copied().find(has_the_classes)
    }
}

impl Target {
    /// It looks for a stub from an earlier job, and then in the other layers. The layer's stored entities are left
    /// out, because this job has other values for them, or removes them.
    fn method(&self, partial_types: &[String]) -> IdMethod {
        if self.filters.is_empty() {
            // It could never be found again. No target has this attribute, so the method raises an issue.
            return IdMethod::by(&["targetFilterKeys"]);
        }
        let is_stub = || IdMethod::AttributeExists(vec![MAPPED_BY.into()]);
        let stubs = self.filters.iter().map(|filter| IdMethod::Intersect(vec![by_data(filter), is_stub()]));
        let in_other_layers = self.filters.iter().map(|filter| IdMethod::InOtherLayers(Box::new(by_data(filter))));
        let mut methods = stubs.chain(in_other_layers).collect_vec();

        // A stored entity with this very type and key is the target too, as long as its CI stays in the layer. It
        // does if the job read its type only in part, or if the target leaves a stub there.
        let mut types = self.record.get("_type").into_iter().flat_map(Value::items);
        let is_kept = types.any(|kind| partial_types.iter().any(|partial| partial == kind));
        if (self.is_created || is_kept)
            && let Some(identity) = select(&self.record, &IDENTITY)
        {
            methods.push(by_data(&identity));
        }
        IdMethod::Union(methods)
    }

    /// Its record, marked with the types of the relationships that made it.
    fn stub(&self) -> Record {
        let mut mark = AttributesBuilder::default();
        let types = self.relationship_types.iter().collect_vec();
        mark.add(MAPPED_BY, ValueType::Text, types.len() > 1, &types);
        Record::overlay([&mark.finish().valid, &self.record])
    }
}

/// As in `"_key"="a" "_type"="user"`.
fn describe(filter: &Record) -> String {
    filter.iter().map(|(name, value)| format!("{name:?}={:?}", value.items().format(","))).join(" ")
}

/// Those attributes, if the record has them all.
fn select(record: &Record, names: &[impl AsRef<str>]) -> Option<Record> {
    let has_all = !names.is_empty() && names.iter().all(|name| record.get(name.as_ref()).is_some());
    has_all.then(|| record.only(|name, _| names.iter().any(|wanted| wanted.as_ref() == name)))
}

/// The entities that have these attributes, by their values of all but `_class`.
fn index_by<'a>(entities: &'a [Candidate], names: &[String]) -> HashMap<Record, Vec<&'a Candidate>> {
    let mut index: HashMap<Record, Vec<&Candidate>> = HashMap::default();
    for entity in entities {
        if let Some(values) = select(&entity.attributes.valid, names) {
            index.entry(without_classes(&values)).or_default().push(entity);
        }
    }
    index
}

/// An entity may have several classes, and a filter finds it by any of them.
fn classes(record: &Record) -> impl Iterator<Item = &str> {
    record.get(CLASS).into_iter().flat_map(Value::items)
}

fn without_classes(record: &Record) -> Record {
    record.only(|name, _| name != CLASS)
}

fn by_data(filter: &Record) -> IdMethod {
    let others = without_classes(filter);
    let given = others.iter().map(|(name, value)| (name.into(), Given::Valid(Record::from_sorted([(name, value)]))));
    let equal = (!others.is_empty()).then(|| IdMethod::Data(given.collect(), Comparison::default()));
    let has_classes = classes(filter).map(|class| IdMethod::HasItem { name: CLASS.into(), item: class.into() });
    IdMethod::Intersect(equal.into_iter().chain(has_classes).collect())
}
