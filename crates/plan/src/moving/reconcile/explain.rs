//! Says by names why records come together, why they part, and what is left in doubt.

use itertools::Itertools;
use stratigraph_model::{CiId, quoted};

use super::groups::{Bond, Groups, Objection};
use super::inventory::{Entry, Inventory, SharedValue};

/// One CI as it will be.
pub struct Regrouping {
    pub ci: CiId,
    pub is_new: bool,
    pub records: Vec<RegroupedRecord>,
    pub evidence: Vec<String>,
}

pub struct RegroupedRecord {
    pub layer: String,
    pub name: Option<String>,
    /// Where it was.
    pub ci: CiId,
}

/// A value that leads from one CI to another, and was not followed.
pub struct Doubt {
    pub message: String,
    /// Where the two records were.
    pub cis: [CiId; 2],
}

pub fn regrouping(groups: &Groups, group: usize, ci: CiId, is_new: bool) -> Regrouping {
    let inventory = groups.inventory;
    let entries = groups.entries(group).sorted_by_key(|entry| entry.age()).collect_vec();
    let record = |entry: &&Entry| RegroupedRecord {
        layer: inventory.layers[entry.layer].layer.id.clone(),
        name: entry.record.display_name().map(str::to_owned),
        ci: entry.ci,
    };
    let mut evidence = links(inventory, &entries);
    evidence.extend(entries.iter().filter(|entry| entry.ci != ci).filter_map(|entry| parting(groups, group, entry)));
    Regrouping { ci, is_new, records: entries.iter().map(record).collect(), evidence }
}

/// For each record, the strongest value that it shares with one on another CI.
fn links(inventory: &Inventory, entries: &[&Entry]) -> Vec<String> {
    let senders = |value: u32| {
        entries.iter().filter(move |entry| entry.values.iter().any(|held| held.value == value && held.is_sent))
    };
    let strongest = |entry: &&Entry| {
        let sent = entry.values.iter().filter(|held| held.is_sent).map(|held| held.value);
        let linking = sent.filter(|value| senders(*value).any(|other| other.ci != entry.ci));
        linking.min_by_key(|value| inventory.values[*value as usize].rank)
    };
    let describe = |value: u32| {
        let layers = senders(value).map(|entry| &inventory.layers[entry.layer].layer.id).join(" and ");
        format!("{layers} have {}.", value_name(inventory, &inventory.values[value as usize]))
    };
    entries.iter().filter_map(strongest).sorted_unstable().dedup().map(describe).collect()
}

/// Why the record leaves another one that was on its CI.
fn parting(groups: &Groups, group: usize, entry: &Entry) -> Option<String> {
    let inventory = groups.inventory;
    let ci = inventory.cis.binary_search_by_key(&entry.ci, |entries| inventory.entries[entries.start].ci).ok()?;
    let left = inventory.cis[ci].clone().find(|other| groups.group_of(*other) != group)?;
    let other = groups.group_of(left);
    let difference = groups.contradiction(group, other, Bond::Ci).map(Objection::Keys);
    let cause = match difference.or_else(|| groups.objection(group, other, Bond::Ci)) {
        Some(objection) => cause(inventory, objection),
        None => "what they have in common fits another record as well".to_owned(),
    };
    let others = groups.entries(other).map(|it| name(inventory, it)).join(" and ");
    let manual = inventory.layers.iter().filter(|it| it.layer.settings.is_manual && it.records.contains_key(&entry.ci));
    let corrections =
        manual.map(|it| format!(" The corrections in {} stay with the ID {}; check them.", it.layer.id, entry.ci));
    Some(format!("{} parts from {others}, as {cause}.{}", name(inventory, entry), corrections.collect::<String>()))
}

/// One for each pair of CIs, by its strongest value.
pub fn doubts(groups: &Groups) -> Vec<Doubt> {
    let inventory = groups.inventory;
    let mut doubts = Vec::new();
    let mut reported = foldhash::HashSet::default();
    for value in inventory.sent_values() {
        // A few holders are enough to show a doubt, and many would make this slow.
        let bystander = value.bystanders.first().copied();
        let holders = value.senders.iter().copied().take(inventory.layers.len() + 1).chain(bystander);
        for [a, b] in holders.array_combinations() {
            let ours = groups.group_of(a);
            let theirs = groups.group_of(b);
            let cause = match groups.objection(ours, theirs, Bond::Value(value)) {
                // A source that lists both knows that they are two things.
                Some(Objection::SameLayer(_)) => continue,
                Some(objection) => cause(inventory, objection),
                None if bystander == Some(b) => "the second was not sent with that key under match".to_owned(),
                None => "another record has that value too".to_owned(),
            };
            if reported.insert((ours.min(theirs), ours.max(theirs))) {
                let [a, b] = [a, b].map(|entry| &inventory.entries[entry]);
                let first = name(inventory, a);
                let second = name(inventory, b);
                let value = value_name(inventory, value);
                let message = format!("{first} and {second} have {value}, but stay apart, as {cause}.");
                doubts.push(Doubt { message, cis: [a.ci, b.ci] });
            }
        }
    }
    doubts
}

fn cause(inventory: &Inventory, objection: Objection) -> String {
    let layer = |position: usize| &inventory.layers[position].layer.id;
    match objection {
        Objection::SameLayer(position) => format!("{} has a record for each", layer(position)),
        Objection::Keys(contradiction) => contradiction.to_string(),
        Objection::PartedByHand => "they were parted by hand".to_owned(),
        Objection::Corrections(position) => format!("their corrections in {} differ", layer(position)),
    }
}

fn name(inventory: &Inventory, entry: &Entry) -> String {
    let name = entry.record.display_name().map_or_else(|| entry.ci.to_string(), quoted);
    format!("{name} of {}", inventory.layers[entry.layer].layer.id)
}

fn value_name(inventory: &Inventory, value: &SharedValue) -> String {
    format!("the {} {}", inventory.keys[usize::from(value.key)], quoted(&value.text))
}
