//! Lets a source's new CIs join those of other layers, but only by values that tell them apart.

use foldhash::HashMap;

use crate::model::{Candidate, Comparison, Given, IdMethod, Name, Record, ValueType, is_meaningless};

const ANY_CASE: Comparison = Comparison { case_insensitive: true, ignore_placeholders: true };

/// Adds to each candidate's ID method a search `inOtherLayers` by each of its `names`, in order.
///
/// A value is passed over if it means nothing, or if two candidates or two CIs have it: clones share
/// names and serial numbers, and a wrong merge is worse than a duplicate.
pub fn join_other_layers<'a>(candidates: impl IntoIterator<Item = (&'a mut Candidate, &'a [Name])>) {
    let candidates: Vec<_> = candidates.into_iter().filter(|(_, names)| !names.is_empty()).collect();
    let mut uses: HashMap<(&str, String), usize> = HashMap::default();
    for (candidate, names) in &candidates {
        for key in names.iter().filter_map(|name| meaningful(&candidate.attributes.valid, name)) {
            *uses.entry(key).or_default() += 1;
        }
    }
    for (candidate, names) in candidates {
        let record = &candidate.attributes.valid;
        let unique = names.iter().filter_map(|name| meaningful(record, name)).filter(|key| uses[key] == 1);
        let joins = unique.map(|(name, text)| {
            let mut method = IdMethod::Attribute(vec![name.into()], ANY_CASE);
            if name == "hostname" && has_domain(record) {
                method = IdMethod::Except(Box::new([method, in_some_domain(&text)]));
            }
            IdMethod::OnlyIfUnique(Box::new(IdMethod::InOtherLayers(Box::new(method))))
        });
        candidate.id_method = IdMethod::Union([candidate.id_method.clone()].into_iter().chain(joins).collect());
    }
}

fn meaningful<'a>(record: &Record, name: &'a str) -> Option<(&'a str, String)> {
    let items: Vec<&str> = record.get(name)?.items().collect();
    (!items.is_empty() && !items.iter().copied().any(is_meaningless)).then(|| (name, items.join("\n").to_lowercase()))
}

fn has_domain(record: &Record) -> bool {
    meaningful(record, "fqdn").is_some_and(|(_, fqdn)| fqdn.contains('.'))
}

/// The CIs whose `fqdn` says more than that host name. `db.test` must not join `db.prod` as `db`.
fn in_some_domain(hostname: &str) -> IdMethod {
    let how = Comparison { ignore_placeholders: false, ..ANY_CASE };
    let fqdn = |text| IdMethod::Data(vec![("fqdn".into(), Given::new("fqdn", ValueType::Text, false, &[text]))], how);
    let says_nothing = IdMethod::Union([hostname, "localhost", "localhost.localdomain"].map(fqdn).into());
    IdMethod::Except(Box::new([IdMethod::AttributeExists(vec!["fqdn".into()]), says_nothing]))
}
