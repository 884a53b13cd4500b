//! What holds for a source that agrees with itself, however it is cut into scopes.

use std::collections::BTreeSet;

use itertools::Itertools;
use rand::prelude::*;
use stratigraph_model::{Content, Payload};

use crate::testing::*;

const SITES: [&str; 3] = ["a", "b", "c"];

/// Hosts in sites, which use packages that have no site, and call hosts of any site.
struct Source {
    hosts: Vec<Host>,
}

struct Host {
    name: String,
    site: &'static str,
    attributes: String,
    packages: Vec<String>,
    calls: Vec<usize>,
}

impl Source {
    /// The names recur between calls, so hosts come, go, change and move.
    fn random(rng: &mut StdRng) -> Self {
        let numbers = (0..9).filter(|_| rng.random_bool(0.7)).collect_vec();
        let hosts = numbers.iter().map(|number| Host {
            name: format!("h{number}"),
            site: pick(rng, &SITES),
            attributes: pick(rng, &["", "os=1", "os=2 rack=4"]).to_owned(),
            packages: (0..4).filter(|_| rng.random_bool(0.2)).map(|number| format!("p{number}")).collect(),
            calls: (0..numbers.len()).filter(|_| rng.random_bool(0.15)).collect(),
        });
        Self { hosts: hosts.collect() }
    }

    /// The hosts of these sites, with their packages, and references to the other hosts that they call.
    fn payload(&self, sites: &[&str]) -> Payload {
        let own = self.hosts.iter().filter(|host| sites.contains(&host.site)).collect_vec();
        let called = own.iter().flat_map(|host| &host.calls).map(|position| &self.hosts[*position]);
        let hosts = own.iter().map(|it| ci(&it.name, &format!("name={} site={} {}", it.name, it.site, it.attributes)));
        let references = called.map(|it| ci(&it.name, &format!("name={} site={}", it.name, it.site)));
        let packages = own.iter().flat_map(|host| &host.packages).map(|name| ci(name, &format!("name={name}")));

        let mut relations = Vec::new();
        for host in &own {
            relations.extend(host.packages.iter().map(|package| format!("{package} is_on {}", host.name)));
            relations.extend(host.calls.iter().map(|other| format!("{} calls {}", host.name, self.hosts[*other].name)));
        }
        let cis = hosts.chain(references).chain(packages).unique_by(|it| it.temp_id.clone());
        payload(cis, &relations.iter().map(String::as_str).collect_vec())
    }
}

/// The layer with names in place of IDs.
fn without_ids(content: &Content) -> BTreeSet<String> {
    let name = |ci| content.record(ci).scalar("name").map(str::to_owned);
    let edges = content
        .edges
        .iter()
        .map(|(edge, it)| format!("{:?} {} {:?} {it:?}", name(edge.from), edge.name, name(edge.to)));
    content.records.values().map(|record| format!("{record:?}")).chain(edges).collect()
}

#[test]
fn scopes_in_any_order_give_the_layer_that_a_whole_ingest_gives_and_then_rest() {
    for seed in 0..300 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let mut whole = World::default();
        let mut scoped = World::default();
        for _ in 0..4 {
            let source = Source::random(rng);
            whole.ingest(&source.payload(&SITES));
            let mut sites = SITES;
            sites.shuffle(rng);
            for part in sites.chunks(rng.random_range(1..=2)) {
                let payload = source.payload(part).scoped(part);
                assert_eq!(scoped.ingest(&payload).issues, [], "seed {seed}");
                assert!(scoped.ingest(&payload).delta.is_empty(), "seed {seed}");
            }
            assert_eq!(without_ids(&scoped.content("a")), without_ids(&whole.content("a")), "seed {seed}");
            for site in SITES {
                assert!(scoped.ingest(&source.payload(&[site]).scoped(&[site])).delta.is_empty(), "seed {seed}");
            }
        }
    }
}
