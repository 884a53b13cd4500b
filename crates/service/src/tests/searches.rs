//! Filters, orders, groups and walks against a plain model, with the cache and without it.

use std::cmp::Reverse;
use std::ops::Bound::Included;

use super::*;

/// A random filter, and the CIs of the picture that pass it, found the plain way.
fn random_filter(rng: &mut StdRng, picture: &Picture, depth: usize) -> (Filter, BTreeSet<CiId>) {
    let passing = |test: &dyn Fn(CiId, &Record, &BTreeSet<Edge>) -> bool| {
        picture
            .iter()
            .filter(|(ci, (record, edges))| test(**ci, record, edges))
            .map(|(ci, _)| *ci)
            .collect::<BTreeSet<_>>()
    };
    let name = pick(rng, &["name", "serial", "site"]);
    let text = pick(rng, &["m", "n", "M"]);
    let having = |ignores_case, conditions, test: &dyn Fn(&str) -> bool| {
        let filter = AttributeFilter { of: Selector::of(name), ignores_case, conditions };
        let cis = passing(&|_, record, _| record.get(name).is_some_and(|value| value.items().any(test)));
        (Filter::Attribute(Box::new(filter)), cis)
    };
    let inner = |rng: &mut StdRng| -> (Vec<_>, Vec<_>) {
        (0..rng.random_range(0..4)).map(|_| random_filter(rng, picture, depth + 1)).unzip()
    };
    match rng.random_range(0..if depth < 3 { 12 } else { 6 }) {
        0 => having(false, vec![], &|_| true),
        1 => having(false, vec![Condition::OneOf(vec![text.into()])], &|item| item == text),
        2 => having(true, vec![Condition::OneOf(vec![text.into()])], &|item| item.eq_ignore_ascii_case(text)),
        3 => having(false, vec![Condition::Contains("m".into()), Condition::Below(Included(text.into()))], &|item| {
            item == "m" && item <= text
        }),
        4 => (
            Filter::Text("n".to_owned()),
            passing(&|_, record, _| record.iter().any(|(_, it)| it.items().contains("n"))),
        ),
        5 => {
            let ids: BTreeSet<CiId> = picture.keys().copied().filter(|_| rng.random()).collect();
            (Filter::Ids(ids.iter().copied().chain([CiId(1)]).collect()), ids)
        }
        6 | 7 => {
            let (filters, sets) = inner(rng);
            (Filter::And(filters), passing(&|ci, _, _| sets.iter().all(|set| set.contains(&ci))))
        }
        8 => {
            let (filters, sets) = inner(rng);
            (Filter::Or(filters), sets.into_iter().flatten().collect())
        }
        9 => {
            let (filter, set) = random_filter(rng, picture, depth + 1);
            (Filter::Not(Box::new(filter)), passing(&|ci, _, _| !set.contains(&ci)))
        }
        _ => {
            let predicate = pick(rng, &[None, Some("has")]);
            let direction = pick(rng, &[None, Some(Direction::Outgoing), Some(Direction::Incoming)]);
            let (other, others) = rng.random_bool(0.7).then(|| random_filter(rng, picture, depth + 1)).unzip();
            let cis = passing(&|ci, _, edges| {
                let edges = edges.iter().filter(|edge| predicate.is_none_or(|it| edge.predicate == it));
                let mut ends = edges.flat_map(|edge| Direction::each(direction).map(|way| edge.ends(way)));
                ends.any(|(own, other)| own == ci && others.as_ref().is_none_or(|set| set.contains(&other)))
            });
            (
                Filter::Relation {
                    follow: Follow { predicate: predicate.map(str::to_owned), direction },
                    other: other.map(Box::new),
                },
                cis,
            )
        }
    }
}

/// By chance, a view may have only numbers under a name that the filter compares with text.
fn unless_unfit<T>(outcome: Result<T>) -> Option<T> {
    match outcome {
        Err(error) if error.cause == Cause::IncomparableBound => None,
        outcome => Some(outcome.unwrap()),
    }
}

/// Asks each of the servers in turn for a page.
async fn all_pages(servers: &[Service], view: &Arc<View>, search: &Search) -> Option<Vec<CiId>> {
    let mut found = Vec::<CiCursor>::new();
    for service in servers.iter().cycle() {
        let after = found.last().map(|cursor| cursor.to_string().parse().unwrap());
        let viewer = service.session(Caller::admin("test")).viewer();
        let Listing { items: page, total } =
            unless_unfit(viewer.search(Arc::clone(view), search.clone(), Page { after, limit: 3 }).await)?;
        found.extend(page.iter().map(|(cursor, _)| cursor.clone()));
        if page.len() < 3 {
            assert_eq!(total, found.len(), "{search:?}");
            break;
        }
    }
    Some(found.iter().map(|cursor| cursor.ci).collect())
}

#[tokio::test]
async fn filters_and_orders_give_what_a_plain_model_gives() {
    for seed in 0..4 {
        let mut story = Story::new(seed).await;
        let mut servers = story.servers().await;
        for _ in 0..75 {
            let (view, picture) = story.view().await;
            let (filter, passing) = random_filter(&mut story.rng, &picture, 0);
            let key = |ci: &CiId, name| picture[ci].0.get(name).and_then(|value| SortKey::of(value, None));
            let mut expected = Vec::from_iter(passing);
            let mut order = Vec::new();
            if story.rng.random() {
                expected.sort_by_key(|ci| (Reverse(key(ci, "site")), key(ci, "serial").is_none(), key(ci, "serial")));
                order = Vec::from(
                    [("site", true), ("serial", false)]
                        .map(|(name, is_descending)| Order { by: Selector::of(name), is_descending }),
                );
            }
            let search = Search { filter: Some(filter), order };
            servers.rotate_left(1);
            let found = all_pages(&servers, &view, &search).await;
            assert!(found.is_none_or(|found| found == expected), "seed {seed}: {search:?}");
        }
    }
}

#[tokio::test]
async fn groups_give_what_a_plain_model_gives() {
    let mut story = Story::new(5).await;
    for service in story.servers().await.iter().cycle().take(45) {
        let (view, picture) = story.view().await;
        let (filter, passing) = random_filter(&mut story.rng, &picture, 2);
        let by = vec![Selector::of("site"), Selector::of("serial")];
        let key = |ci: &CiId| {
            format!("{:?}", by.iter().map(|it| picture[ci].0.get(&it.name).map(OwnedValue::from)).collect_vec())
        };
        let expected = passing.iter().counts_by(key);
        let grouping = Grouping {
            filter: Some(filter),
            by: by.into_iter().map(|selector| GroupKey { selector, through: None }).collect(),
            of: vec![],
            is_largest_first: true,
        };
        let viewer = service.session(Caller::admin("test")).viewer();
        let Some(Listing { items: groups, .. }) = unless_unfit(viewer.groups(&view, grouping, Page::ALL).await) else {
            continue;
        };
        assert!(groups.is_sorted_by_key(|group| Reverse(group.count)));
        assert_eq!(expected, groups.iter().map(|group| (format!("{:?}", group.key), group.count)).collect());
    }
}

#[tokio::test]
async fn walks_give_what_a_plain_model_gives() {
    for seed in 0..3 {
        let mut story = Story::new(seed).await;
        for service in story.servers().await.iter().cycle().take(45) {
            let (view, picture) = story.view().await;
            let Some(start) = picture.keys().copied().choose(&mut story.rng) else { continue };
            let (filter, passing) = random_filter(&mut story.rng, &picture, 2);
            let follow = [("has", Direction::Outgoing), ("runs_on", Direction::Incoming), ("has", Direction::Incoming)];
            let follow = &follow[..story.rng.random_range(1..=3)];

            let mut depths = BTreeMap::from([(start, 0)]);
            for depth in 1..=3 {
                let edges = depths.keys().flat_map(|ci| picture[ci].1.iter().map(move |edge| (*ci, edge)));
                let ways = edges
                    .cartesian_product(follow)
                    .filter(|((ci, edge), (it, way))| edge.predicate == it && edge.ends(*way).0 == *ci);
                for other in ways.map(|((_, edge), (_, way))| edge.ends(*way).1).collect_vec() {
                    depths.entry(other).or_insert(depth);
                }
            }
            let expected = depths.iter().filter(|(ci, _)| **ci != start && passing.contains(ci));
            let expected = expected.map(|(ci, depth)| (*depth, *ci)).sorted().collect_vec();

            let follow =
                follow.iter().map(|(it, way)| Follow { predicate: Some(it.to_string()), direction: Some(*way) });
            let walk = Walk { start, follow: follow.collect(), depth: 3 };
            let viewer = service.session(Caller::admin("test")).viewer();
            for goal in picture.keys().take(5) {
                let path = viewer.shortest_path(&view, walk.clone(), *goal).await.unwrap();
                assert_eq!(path.map(|path| path.len()), depths.get(goal).copied(), "seed {seed}");
            }
            let Some(Listing { items: reached, .. }) =
                unless_unfit(viewer.reach(&view, walk, Some(filter), Page::ALL).await)
            else {
                continue;
            };
            assert_eq!(reached.iter().map(|it| (it.depth, it.ci.id())).collect_vec(), expected, "seed {seed}");
        }
    }
}
