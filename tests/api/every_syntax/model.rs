//! A random fleet, a random question, and the answer found the plain way.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

pub const KINDS: [&str; 3] = ["Host", "Package", "Team"];
const CIS: usize = 24;

pub struct Field {
    pub name: &'static str,
    pub kind: &'static str,
    pub is_list: bool,
    /// In ascending order, so the model compares positions in this list.
    pub values: &'static [&'static str],
}

pub const FIELDS: [Field; 5] = [
    Field { name: "cores", kind: "Int", is_list: false, values: &["-3", "2", "8", "16"] },
    Field { name: "ram", kind: "String", is_list: false, values: &["0.25", "0.5", "8", "16", "128"] },
    Field { name: "bought", kind: "String", is_list: false, values: &["2027-03-01", "1 June 2028", "2.1.2029"] },
    Field { name: "tags", kind: "String", is_list: true, values: &["a-9", "A-10", "b 2", "web"] },
    Field { name: "version", kind: "Version", is_list: false, values: &["1.9", "1.10", "2.0-rc.1", "2.0"] },
];

/// The fields that can be summed up come first.
pub const SUMMABLE: usize = 2;

pub struct Relation {
    pub of: &'static str,
    pub name: &'static str,
    pub predicate: &'static str,
    pub direction: &'static str,
    pub kind: &'static str,
}

pub const RELATIONS: [Relation; 5] = [
    Relation { of: "Host", name: "packages", predicate: "has", direction: "OUTGOING", kind: "Package" },
    Relation { of: "Host", name: "teams", predicate: "owned_by", direction: "OUTGOING", kind: "Team" },
    Relation { of: "Package", name: "hosts", predicate: "has", direction: "INCOMING", kind: "Host" },
    Relation { of: "Package", name: "teams", predicate: "owned_by", direction: "OUTGOING", kind: "Team" },
    Relation { of: "Team", name: "hosts", predicate: "owned_by", direction: "INCOMING", kind: "Host" },
];

pub struct Ci {
    pub kind: &'static str,
    /// For each field, positions among its values.
    pub values: Vec<Vec<usize>>,
    /// The second layer knows it too.
    pub is_watched: bool,
}

pub struct Fleet {
    pub cis: Vec<Ci>,
    pub edges: BTreeSet<(usize, &'static str, usize)>,
}

/// What one CI must be. Its related CIs are spoken of once for each relation.
#[derive(Clone, Debug, Default)]
pub struct Wanted {
    pub tests: Vec<Test>,
    pub related: BTreeMap<usize, Wanted>,
}

#[derive(Clone, Copy, Debug)]
pub enum Test {
    Compare { field: usize, operator: &'static str, value: usize },
    Missing { field: usize },
    MoreThan { relation: usize, count: usize },
}

/// A field of the CIs to which some relations lead.
#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    pub relations: Vec<usize>,
    pub field: usize,
}

#[derive(Debug)]
pub struct Question {
    pub kind: &'static str,
    /// With it, the index can name the CIs, and a server without a cache loads only those.
    pub name: Option<usize>,
    pub wanted: Wanted,
    /// It has one test, at the end of one path.
    pub unwanted: Option<Wanted>,
    pub is_watched: Option<bool>,
    pub order: Path,
    pub is_descending: bool,
    pub keys: Vec<Path>,
    pub sum: Path,
}

/// The CI at the end of each start of a path.
type Row = BTreeMap<Vec<usize>, Option<usize>>;
pub type Groups = BTreeMap<Vec<Option<&'static str>>, (usize, Option<f64>)>;

impl Fleet {
    pub fn random(rng: &mut StdRng) -> Self {
        let mut values = |field: &Field| {
            let count = if field.is_list { rng.random_range(0..3) } else { usize::from(rng.random_bool(0.8)) };
            (0..count).map(|_| rng.random_range(0..field.values.len())).collect()
        };
        let ci = |n: usize| Ci {
            kind: KINDS[n % 3],
            values: FIELDS.iter().map(&mut values).collect(),
            is_watched: n % 5 < 3,
        };
        let cis = (0..CIS).map(ci).collect();
        let all = (0..CIS).cartesian_product(["has", "owned_by"]).cartesian_product(0..CIS);
        let edges = all.map(|((from, predicate), to)| (from, predicate, to)).filter(|(from, _, to)| from != to);
        Self { cis, edges: edges.filter(|_| rng.random_bool(0.2)).collect() }
    }

    fn ends(&self, ci: usize, relation: usize) -> Vec<usize> {
        let Relation { predicate, direction, kind, .. } = RELATIONS[relation];
        let edge = |end| if direction == "OUTGOING" { (ci, predicate, end) } else { (end, predicate, ci) };
        (0..CIS).filter(|end| self.cis[*end].kind == kind && self.edges.contains(&edge(*end))).collect()
    }

    fn meets(&self, ci: usize, wanted: &Wanted) -> bool {
        let holds = |test: &Test| match *test {
            Test::Compare { field, operator, value } => {
                let mut items = self.cis[ci].values[field].iter().copied();
                match operator {
                    "=" => items.contains(&value),
                    "!=" => !items.contains(&value),
                    "<" => items.any(|item| item < value),
                    _ => items.any(|item| item >= value),
                }
            }
            Test::Missing { field } => self.cis[ci].values[field].is_empty(),
            Test::MoreThan { relation, count } => self.ends(ci, relation).len() > count,
        };
        let has_end =
            |(relation, inner): (&usize, &Wanted)| self.ends(ci, *relation).iter().any(|end| self.meets(*end, inner));
        wanted.tests.iter().all(holds) && wanted.related.iter().all(has_end)
    }

    /// The left join of a CI with the ends of these paths, as far as those are what the question wants.
    fn rows(&self, ci: usize, wanted: &Wanted, paths: &[&Path]) -> Vec<Row> {
        let starts = paths.iter().flat_map(|path| (1..=path.relations.len()).map(|length| &path.relations[..length]));
        let mut rows = vec![Row::from([(Vec::new(), Some(ci))])];
        for start in starts.collect::<BTreeSet<_>>() {
            let (relation, before) = start.split_last().unwrap();
            let wanted = start.iter().try_fold(wanted, |wanted, relation| wanted.related.get(relation));
            let widen = |row: Row| {
                let ends = row[before].into_iter().flat_map(|from| self.ends(from, *relation));
                let ends = ends.filter(|end| wanted.is_none_or(|wanted| self.meets(*end, wanted)));
                let with = |end| row.clone().into_iter().chain([(start.to_vec(), end)]).collect();
                ends.map(Some).pad_using(1, |_| None).map(with).collect_vec()
            };
            rows = rows.into_iter().flat_map(widen).collect();
        }
        rows
    }

    fn items(&self, row: &Row, path: &Path) -> &[usize] {
        row[&path.relations].map_or(&[], |ci| &self.cis[ci].values[path.field])
    }

    /// In the question's order.
    pub fn answer(&self, question: &Question) -> Vec<usize> {
        let passes = |ci: &usize| {
            self.cis[*ci].kind == question.kind
                && question.name.is_none_or(|name| name == ci / 6)
                && self.meets(*ci, &question.wanted)
                && question.unwanted.as_ref().is_none_or(|unwanted| !self.meets(*ci, unwanted))
                && question.is_watched.is_none_or(|is_watched| self.cis[*ci].is_watched == is_watched)
        };
        let place = |ci: &usize| {
            let rows = self.rows(*ci, &question.wanted, &[&question.order]);
            let firsts = rows.iter().filter_map(|row| self.items(row, &question.order).first());
            firsts.map(|first| if question.is_descending { 100 - first } else { *first }).min().unwrap_or(usize::MAX)
        };
        (0..CIS).filter(passes).sorted_by_key(place).collect()
    }

    pub fn groups(&self, question: &Question) -> Groups {
        let paths = question.keys.iter().chain([&question.sum]).collect_vec();
        let mut groups = Groups::new();
        for ci in self.answer(question) {
            // The ways by which the path of the sum leads to its ends.
            let mut ways: BTreeMap<_, BTreeSet<Vec<usize>>> = BTreeMap::new();
            for row in self.rows(ci, &question.wanted, &paths) {
                let texts = |path: &Path| {
                    let texts = self.items(&row, path).iter().map(|item| Some(FIELDS[path.field].values[*item]));
                    texts.pad_using(1, |_| None).collect_vec()
                };
                for key in question.keys.iter().map(texts).multi_cartesian_product() {
                    let path = &question.sum.relations;
                    let way: Option<Vec<usize>> = (0..=path.len()).map(|length| row[&path[..length]]).collect();
                    ways.entry(key).or_default().extend(way);
                }
            }
            for (key, ways) in ways {
                let (count, sum) = groups.entry(key).or_default();
                *count += 1;
                for item in ways.iter().flat_map(|way| &self.cis[*way.last().unwrap()].values[question.sum.field]) {
                    *sum.get_or_insert(0.0) += FIELDS[question.sum.field].values[*item].parse::<f64>().unwrap();
                }
            }
        }
        groups
    }
}

impl Question {
    pub fn random(rng: &mut StdRng) -> Self {
        let kind = *KINDS.choose(rng).unwrap();
        let has_paths = rng.random();
        let path = |rng: &mut StdRng, fields: usize| {
            let length = if has_paths { rng.random_range(0..3) } else { 0 };
            Path { relations: random_relations(rng, kind, length), field: rng.random_range(0..fields) }
        };
        let unwanted = |rng: &mut StdRng| {
            let last = Wanted { tests: vec![random_comparison(rng, &["=", "<"])], ..Wanted::default() };
            let before = |inner, relation| Wanted { related: [(relation, inner)].into(), ..Wanted::default() };
            path(rng, 1).relations.into_iter().rev().fold(last, before)
        };
        Self {
            kind,
            name: rng.random_bool(0.3).then(|| rng.random_range(0..CIS / 6)),
            wanted: Wanted::random(rng, kind, 0),
            unwanted: rng.random_bool(0.3).then(|| unwanted(rng)),
            is_watched: rng.random_bool(0.2).then(|| rng.random()),
            order: path(rng, FIELDS.len()),
            is_descending: rng.random(),
            keys: (0..rng.random_range(1..3)).map(|_| path(rng, FIELDS.len())).dedup().collect(),
            sum: path(rng, SUMMABLE),
        }
    }
}

impl Wanted {
    fn random(rng: &mut StdRng, kind: &str, depth: usize) -> Self {
        let mut wanted = Self::default();
        // A denial speaks of one related CI only beside a condition that chooses it.
        wanted.tests.extend((depth > 0).then(|| random_comparison(rng, &["<", ">=", ">="])));
        match rng.random_range(0..8) {
            0 | 1 => wanted.tests.push(random_comparison(rng, &["=", "!=", "<", ">="])),
            2 => wanted.tests.push(Test::Missing { field: rng.random_range(0..FIELDS.len()) }),
            3 => wanted
                .tests
                .push(Test::MoreThan { relation: random_relations(rng, kind, 1)[0], count: rng.random_range(0..3) }),
            _ => {}
        }
        while depth < 3 && rng.random_bool(0.35) {
            let relation = random_relations(rng, kind, 1)[0];
            wanted.related.insert(relation, Self::random(rng, RELATIONS[relation].kind, depth + 1));
        }
        wanted
    }
}

fn random_comparison(rng: &mut StdRng, operators: &[&'static str]) -> Test {
    let field = rng.random_range(0..FIELDS.len());
    let value = rng.random_range(0..FIELDS[field].values.len());
    Test::Compare { field, operator: operators.choose(rng).unwrap(), value }
}

fn random_relations(rng: &mut StdRng, mut kind: &str, length: usize) -> Vec<usize> {
    let step = |_| {
        let relation = *RELATIONS.iter().positions(|relation| relation.of == kind).collect_vec().choose(rng).unwrap();
        kind = RELATIONS[relation].kind;
        relation
    };
    (0..length).map(step).collect()
}
