//! Lets a source's new CIs join those of other layers, but only by values that tell them apart.

use foldhash::HashMap;

use crate::model::{Candidate, Comparison, IdMethod, Name, Record, is_placeholder};

const ANY_CASE: Comparison = Comparison { case_insensitive: true, ignore_placeholders: true };

/// Adds to each candidate's ID method a search `inOtherLayers` by each of its `names`, in order.
///
/// A value is passed over if it means nothing or if two candidates have it: clones share names and
/// serial numbers, and a wrong merge is worse than a duplicate.
pub fn join_other_layers<'a>(candidates: impl IntoIterator<Item = (&'a mut Candidate, &'a [Name])>) {
    let candidates: Vec<_> = candidates.into_iter().filter(|(_, names)| !names.is_empty()).collect();
    let mut uses: HashMap<(&str, String), usize> = HashMap::default();
    for (candidate, names) in &candidates {
        for key in names.iter().filter_map(|name| meaningful(&candidate.attributes.valid, name)) {
            *uses.entry(key).or_default() += 1;
        }
    }
    for (candidate, names) in candidates {
        let is_unique =
            |name: &&'a Name| meaningful(&candidate.attributes.valid, name).is_some_and(|key| uses[&key] == 1);
        let by = |name: &Name| IdMethod::InOtherLayers(Box::new(IdMethod::Attribute(vec![name.clone()], ANY_CASE)));
        let joins = names.iter().filter(is_unique).map(by);
        candidate.id_method = IdMethod::Union([candidate.id_method.clone()].into_iter().chain(joins).collect());
    }
}

/// Whether a value names no machine in particular.
pub fn is_meaningless(text: &str) -> bool {
    let first_label = text.trim().split('.').next().unwrap_or_default();
    is_placeholder(text)
        || ["localhost", "localhost4", "localhost6", "ip6-localhost", "(none)"]
            .iter()
            .any(|it| first_label.eq_ignore_ascii_case(it))
        || text.ends_with(".in-addr.arpa")
        || text.ends_with(".ip6.arpa")
}

fn meaningful<'a>(record: &Record, name: &'a str) -> Option<(&'a str, String)> {
    let items: Vec<&str> = record.get(name)?.items().collect();
    (!items.is_empty() && !items.iter().copied().any(is_meaningless)).then(|| (name, items.join("\n").to_lowercase()))
}
