//! Finds the targets of mapped relationships: among the job's entities, in other layers, or as stubs of our own.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use itertools::Itertools;

use super::upload::Mapping;
use crate::model::{
    AttributesBuilder, Candidate, Comparison, Given, IdMethod, NoTargetHandling, Record, SameTargetHandling, Value,
    ValueType,
};
use crate::sources::entities::{CLASS, IDENTITY, MAPPED_BY};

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
        let sought = filters
            .iter()
            .map(|it| it.iter().map(|(name, value)| format!("{name:?}={:?}", value.items().format(","))).join(" "));
        let temp_id = format!("{}target {}", if is_created { "" } else { "existing " }, sought.format(" or "));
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
        let mut indexes: HashMap<Vec<String>, HashMap<Record, Vec<&Candidate>>> = HashMap::default();
        let mut listed = |filter: &Record| {
            let names = filter.iter().map(|(name, _)| name.to_owned()).collect();
            let index = indexes.entry(names).or_insert_with_key(|names| index_by(entities, names));
            let mut alike = index.get(&without_classes(filter))?.iter();
            let found =
                alike.find(|entity| classes(filter).all(|class| classes(&entity.attributes.valid).contains(class)));
            found.map(|entity| entity.temp_id.as_str())
        };
        let candidates = self.0.into_iter().map(|(temp_id, target)| {
            let (method, record) = match target.filters.iter().find_map(&mut listed) {
                Some(entity) => (IdMethod::TempId(entity.into()), target.record),
                None => (target.method(partial_types), target.stub()),
            };
            // A target that is not created leaves no trace, or it would find that after its CI is gone.
            let (valid, no_target) = if target.is_created {
                (record, NoTargetHandling::CreateNew)
            } else {
                (Record::default(), NoTargetHandling::Drop)
            };
            let candidate = Candidate::new(&temp_id, method, valid.into());
            Candidate { same_target: SameTargetHandling::Merge, no_target, ..candidate }
        });
        candidates.collect()
    }
}

impl Target {
    /// Stored entities are left out: this job has other values for them, or removes them.
    fn method(&self, partial_types: &[String]) -> IdMethod {
        let is_stub = || IdMethod::AttributeExists(vec![MAPPED_BY.into()]);
        let mut methods = self.filters.iter().map(|it| IdMethod::Intersect(vec![by_data(it), is_stub()])).collect_vec();
        methods.extend(self.filters.iter().map(|it| IdMethod::InOtherLayers(Box::new(by_data(it)))));
        // But one with this very type and key is the target, unless it goes and the target would not stand in for it.
        let is_kept = self
            .record
            .get("_type")
            .is_some_and(|kind| kind.items().any(|kind| partial_types.iter().any(|it| it == kind)));
        methods.extend(select(&self.record, &IDENTITY).filter(|_| self.is_created || is_kept).as_ref().map(by_data));
        // Without a usable filter it could never be found again, and this method makes that an issue.
        if self.filters.is_empty() { IdMethod::by(&["targetFilterKeys"]) } else { IdMethod::Union(methods) }
    }

    fn stub(&self) -> Record {
        let (mut mark, types) = (AttributesBuilder::default(), self.relationship_types.iter().collect_vec());
        mark.add(MAPPED_BY, ValueType::Text, types.len() > 1, &types);
        Record::overlay([&mark.finish().valid, &self.record])
    }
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
    let given = others.iter().map(|attribute| (attribute.0.into(), Given::Valid(Record::from_sorted([attribute]))));
    let equal = (!others.is_empty()).then(|| IdMethod::Data(given.collect(), Comparison::default()));
    let has_classes = classes(filter).map(|class| IdMethod::HasItem { name: CLASS.into(), item: class.into() });
    IdMethod::Intersect(equal.into_iter().chain(has_classes).collect())
}
