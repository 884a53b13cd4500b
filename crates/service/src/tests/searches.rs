//! Filters, orders, groups and walks against a plain model, with the cache and without it.

use std::cmp::Reverse;

use serde_json::json;

use super::*;

/// A random filter, and the CIs of the picture that pass it, found the plain way.
fn random_filter(rng: &mut StdRng, picture: &Picture, depth: usize) -> (Where, BTreeSet<CiId>) {
    let passing = |test: &dyn Fn(CiId, &Record, &Relations) -> bool| {
        picture
            .iter()
            .filter(|(ci, (record, edges))| test(**ci, record, edges))
            .map(|(ci, _)| *ci)
            .collect::<BTreeSet<_>>()
    };
    let name = pick(rng, &["name", "serial", "site"]);
    let text = pick(rng, &["m", "n", "M"]);
    let having = |conditions: serde_json::Value, test: &dyn Fn(&str) -> bool| {
        let filter = serde_json::from_value(conditions).unwrap();
        let cis = passing(&|_, record, _| record.get(name).is_some_and(|value| value.items().any(test)));
        (Where::Attribute(Box::new(filter)), cis)
    };
    let inner = |rng: &mut StdRng| -> (Vec<_>, Vec<_>) {
        (0..rng.random_range(0..4)).map(|_| random_filter(rng, picture, depth + 1)).unzip()
    };
    match rng.random_range(0..if depth < 3 { 12 } else { 6 }) {
        0 => having(json!({"name": name}), &|_| true),
        1 => having(json!({"name": name, "equals": text}), &|item| item == text),
        2 => having(json!({"name": name, "equals": text, "caseInsensitive": true}), &|item| {
            item.eq_ignore_ascii_case(text)
        }),
        3 => having(json!({"name": name, "contains": "m", "lte": text}), &|item| item == "m"),
        4 => (
            Where::Text("n".to_owned()),
            passing(&|_, record, _| record.iter().any(|(_, it)| it.items().contains("n"))),
        ),
        5 => {
            let ids: BTreeSet<CiId> = picture.keys().copied().filter(|_| rng.random()).collect();
            (Where::Ids(ids.iter().copied().chain([CiId(1)]).collect()), ids)
        }
        6 | 7 => {
            let (filters, sets) = inner(rng);
            (Where::And(filters), passing(&|ci, _, _| sets.iter().all(|set| set.contains(&ci))))
        }
        8 => {
            let (filters, sets) = inner(rng);
            (Where::Or(filters), sets.into_iter().flatten().collect())
        }
        9 => {
            let (filter, set) = random_filter(rng, picture, depth + 1);
            (Where::Not(Box::new(filter)), passing(&|ci, _, _| !set.contains(&ci)))
        }
        _ => {
            let predicate = pick(rng, &[None, Some("has")]);
            let direction = pick(rng, &[None, Some(Direction::Outgoing), Some(Direction::Incoming)]);
            let (other, others) = rng.random_bool(0.7).then(|| random_filter(rng, picture, depth + 1)).unzip();
            let cis = passing(&|ci, _, edges| {
                let edges = edges.keys().filter(|edge| predicate.is_none_or(|it| edge.predicate() == it));
                let mut ends = edges.flat_map(|edge| Direction::each(direction).map(|way| edge.ends(way)));
                ends.any(|(own, other)| own == ci && others.as_ref().is_none_or(|set| set.contains(&other)))
            });
            (
                Where::Relation {
                    predicate: predicate.map(str::to_owned),
                    direction: direction
                        .map(|it| if it == Direction::Outgoing { Way::Outgoing } else { Way::Incoming }),
                    other: other.map(Box::new),
                },
                cis,
            )
        }
    }
}

/// Whether at least half of an attribute's distinct texts are numbers. Each has one digit or one letter.
fn holds_numbers(picture: &Picture, name: &str) -> bool {
    let texts = picture.values().filter_map(|(record, _)| record.get(name)).filter(|it| it.kind == ValueType::Text);
    let (numbers, words): (Vec<_>, Vec<_>) =
        texts.unique().flat_map(Value::items).partition(|it| it.parse::<u8>().is_ok());
    !numbers.is_empty() && numbers.len() >= words.len()
}

/// Whether it compares as text, which comes after numbers, and its text.
fn sort_key(picture: &Picture, ci: CiId, name: &str) -> Option<(bool, String)> {
    let value = picture[&ci].0.get(name)?;
    let item = value.items().next()?;
    let is_number = value.kind == ValueType::Integer || item.parse::<u8>().is_ok() && holds_numbers(picture, name);
    Some((!is_number, item.to_lowercase()))
}

/// Asks each of the servers in turn for a page.
async fn all_pages(servers: &[Service], view: &Arc<View>, question: &Question) -> Vec<CiId> {
    let mut found = Vec::<CiCursor>::new();
    for service in servers.iter().cycle() {
        let after = found.last().map(|cursor| cursor.to_string().parse().unwrap());
        let viewer = service.session(Caller::admin("test")).viewer();
        let Listing { items: page, total } =
            viewer.search(Arc::clone(view), question, Page { after, limit: 3 }).await.unwrap();
        found.extend(page.iter().map(|(cursor, _)| cursor.clone()));
        if page.len() < 3 {
            assert_eq!(total, found.len(), "{question:?}");
            break;
        }
    }
    found.iter().map(|cursor| cursor.ci).collect()
}

#[tokio::test]
async fn filters_and_orders_give_what_a_plain_model_gives() {
    for seed in 0..4 {
        let mut story = Story::new(seed).await;
        let mut servers = story.servers().await;
        for _ in 0..75 {
            let (view, picture) = story.view().await;
            let (filter, passing) = random_filter(&mut story.rng, &picture, 0);
            let key = |ci: &CiId, name| sort_key(&picture, *ci, name);
            let mut expected = Vec::from_iter(passing);
            let mut order = Vec::new();
            if story.rng.random() {
                let is_odd =
                    |ci: &CiId| holds_numbers(&picture, "site") && key(ci, "site").is_some_and(|(is_text, _)| is_text);
                let by_site = |ci: &CiId| (key(ci, "site").is_none(), is_odd(ci), Reverse(key(ci, "site")));
                expected.sort_by_key(|ci| (by_site(ci), key(ci, "serial").is_none(), key(ci, "serial")));
                order = Vec::from(
                    [("site", true), ("serial", false)]
                        .map(|(name, is_descending)| Order { by: Subject::attribute(name), is_descending }),
                );
            }
            let question = Question { order, ..Question::of(filter) };
            servers.rotate_left(1);
            assert_eq!(all_pages(&servers, &view, &question).await, expected, "seed {seed}: {question:?}");
        }
    }
}

#[tokio::test]
async fn groups_give_what_a_plain_model_gives() {
    let mut story = Story::new(5).await;
    for service in story.servers().await.iter().cycle().take(45) {
        let (view, picture) = story.view().await;
        let (filter, passing) = random_filter(&mut story.rng, &picture, 2);
        let items = |ci: &CiId, name| {
            let items = picture[ci].0.get(name).into_iter().flat_map(|value| value.items());
            items.unique().map(|item| Some(item.to_owned())).pad_using(1, |_| None).collect_vec()
        };
        let expected =
            passing.iter().flat_map(|ci| items(ci, "site").into_iter().cartesian_product(items(ci, "serial"))).counts();
        let by = ["site", "serial"].map(Subject::attribute).into();
        let groups = Some(Groups { by, sums: vec![], extremes: vec![], order: vec![Order::LARGEST_FIRST] });
        let viewer = service.session(Caller::admin("test")).viewer();
        let groups = viewer.groups(&view, &Question { groups, ..Question::of(filter) }, Page::ALL).await.unwrap().items;
        assert!(groups.is_sorted_by_key(|group| Reverse(group.count)));
        let key =
            |group: &Group| group.key.iter().map(|it| Some(it.as_ref()?.values.concat())).collect_tuple().unwrap();
        assert_eq!(expected, groups.iter().map(|group| (key(group), group.count)).collect());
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
                let edges = depths.keys().flat_map(|ci| picture[ci].1.keys().map(move |edge| (*ci, edge)));
                let ways = edges
                    .cartesian_product(follow)
                    .filter(|((ci, edge), (it, way))| edge.predicate() == *it && edge.ends(*way).0 == *ci);
                for other in ways.map(|((_, edge), (_, way))| edge.ends(*way).1).collect_vec() {
                    depths.entry(other).or_insert(depth);
                }
            }
            let expected = depths.iter().filter(|(ci, _)| **ci != start && passing.contains(ci));
            let expected = expected.map(|(ci, depth)| (*depth, *ci)).sorted().collect_vec();

            let follow =
                follow.iter().map(|(it, way)| Follow { predicate: Some(it.to_string()), direction: Some(*way) });
            let walk =
                Walk { start, ways: Ways { follow: follow.collect(), links: Vec::new() }, depth: 3, impact: None };
            let viewer = service.session(Caller::admin("test")).viewer();
            for goal in picture.keys().take(5) {
                let path = viewer.shortest_path(&view, walk.clone(), *goal).await.unwrap();
                assert_eq!(path.map(|path| path.len()), depths.get(goal).copied(), "seed {seed}");
            }
            let reached = viewer.reach(&view, walk, filter, Page::ALL).await.unwrap().reached.items;
            assert_eq!(reached.iter().map(|it| (it.depth, it.ci.id())).collect_vec(), expected, "seed {seed}");
        }
    }
}
