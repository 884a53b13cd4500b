use std::cmp::{Ordering, Reverse};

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
    let (name, text) = (pick(rng, &["name", "serial", "site"]), pick(rng, &["m", "n", "M"]));
    let having = |filter: AttributeFilter, test: &dyn Fn(&str) -> bool| {
        let cis = passing(&|_, record, _| record.get(name).is_some_and(|value| value.items().any(test)));
        (Filter::Attribute(Box::new(filter)), cis)
    };
    let inner = |rng: &mut StdRng| -> (Vec<_>, Vec<_>) {
        (0..rng.random_range(0..4)).map(|_| random_filter(rng, picture, depth + 1)).unzip()
    };
    match rng.random_range(0..if depth < 3 { 12 } else { 6 }) {
        0 => having(AttributeFilter::new(name, false), &|_| true),
        1 => having(AttributeFilter::new(name, false).one_of(&[text.to_owned()]), &|item| item == text),
        2 => {
            having(AttributeFilter::new(name, true).one_of(&[text.to_owned()]), &|item| item.eq_ignore_ascii_case(text))
        }
        3 => having(AttributeFilter::new(name, false).containing("m").bounded(Ordering::Less, text), &|item| {
            item == "m" && item < text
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
            (Filter::Relation { predicate: predicate.map(str::to_owned), direction, other: other.map(Box::new) }, cis)
        }
    }
}

#[tokio::test]
async fn filters_and_orders_give_what_a_plain_model_gives() {
    for seed in 0..4 {
        let mut story = Story::new(seed).await;
        'filters: for _ in 0..50 {
            let (view, picture) = story.view().await;
            let (filter, passing) = random_filter(&mut story.rng, &picture, 0);
            let (mut expected, is_ordered) = (Vec::from_iter(passing), story.rng.random());
            if is_ordered {
                expected.sort_by_key(|ci| Reverse(picture[ci].0.get("site").and_then(SortKey::of)));
            }
            let order = is_ordered.then(|| Order { attribute: "site".to_owned(), is_descending: true });
            let (search, session, mut found) =
                (Search { filter: Some(filter), order }, story.test.session(), Vec::<CiCursor>::new());
            loop {
                let after = found.last().map(|cursor| cursor.to_string().parse().unwrap());
                let (page, total) = match session.search(Arc::clone(&view), &search, after.as_ref(), 4).await {
                    // By chance, a view has only numbers under a name that the filter compares with text.
                    Err(error) if error.message.contains("cannot be compared") => continue 'filters,
                    found => found.unwrap(),
                };
                found.extend(page.iter().map(|(cursor, _)| cursor.clone()));
                if page.len() < 4 {
                    break assert_eq!(total, expected.len(), "seed {seed}: {:?}", search.filter);
                }
            }
            assert_eq!(found.iter().map(|it| it.ci).collect_vec(), expected, "seed {seed}: {:?}", search.filter);
        }
    }
}

type Facts = BTreeSet<String>;

fn facts(picture: &Picture) -> Facts {
    let attributes = picture.iter().flat_map(|(ci, (record, _))| {
        record.iter().map(move |(name, value)| format!("{ci} {name} {:?}", OwnedValue::from(value)))
    });
    attributes.chain(picture.values().flat_map(|(_, edges)| edges).map(|edge| format!("{edge:?}"))).collect()
}

/// Each change must find the fact that it removes, and not the one that it adds.
fn replay(facts: &mut Facts, change: &ChangeItem) {
    let (gone, come) = match change {
        ChangeItem::Attribute { ci, name, before, after, .. } => {
            [before, after].map(|value| value.as_ref().map(|value| format!("{ci} {name} {value:?}"))).into()
        }
        ChangeItem::Relation { kind: ChangeKind::Removed, edge, .. } => (Some(format!("{edge:?}")), None),
        ChangeItem::Relation { edge, .. } => (None, Some(format!("{edge:?}"))),
    };
    assert!(
        gone != come && gone.is_none_or(|fact| facts.remove(&fact)) && come.is_none_or(|fact| facts.insert(fact)),
        "{change:?}"
    );
}

#[tokio::test]
async fn a_diff_turns_one_view_into_the_other() {
    for seed in 0..4 {
        let mut story = Story::new(seed).await;
        for _ in 0..15 {
            let ((from, before), (to, after)) = (story.view().await, story.view().await);
            let (changes, total) = story.test.session().diff(&from, &to, 0, 1000).await.unwrap();
            let mut replayed = facts(&before);
            changes.iter().for_each(|change| replay(&mut replayed, change));
            assert_eq!((replayed, total), (facts(&after), changes.len()), "seed {seed}");
        }
    }
}

#[tokio::test]
async fn a_cis_history_is_its_share_of_all_changesets() {
    let story = Story::new(9).await;
    let (session, mut expected) = (story.test.session(), BTreeMap::<CiId, Vec<_>>::new());
    for (changeset, _) in story.moments.iter().rev() {
        for (_, item) in session.changes(changeset, None, 1000).await.unwrap() {
            let cis = match &item {
                ChangeItem::Attribute { ci, .. } => BTreeSet::from([*ci]),
                ChangeItem::Relation { edge, .. } => BTreeSet::from([edge.from, edge.to]),
            };
            cis.into_iter()
                .for_each(|ci| expected.entry(ci).or_default().push(format!("{} {item:?}", changeset.number)));
        }
    }
    let view = session.view(None, None).await.unwrap();
    for (ci, expected) in expected {
        let (first, _) = session.history(&view, ci, None, None, 2).await.unwrap();
        let (rest, _) = session.history(&view, ci, None, first.last().map(|it| it.0), 1000).await.unwrap();
        let found = first.iter().chain(&rest).map(|(_, changeset, item)| format!("{} {item:?}", changeset.number));
        assert_eq!(found.sorted().collect_vec(), expected.into_iter().sorted().collect_vec());
    }
}

#[tokio::test]
async fn an_exported_layer_ingests_back_to_no_change() {
    for seed in 0..4 {
        let Story { test, .. } = Story::new(seed).await;
        for layer in LAYERS {
            let exported = crate::sources::raw::read_bytes(&test.session().export_layer(layer).await.unwrap()).unwrap();
            let before = read(&test, &[layer], None).await;
            let report = test.ingest(layer, &[layer], &exported).await.unwrap();
            assert_eq!((report.counts.total(), report.issues.len()), (0, 0));
            test.ingest(layer, &[layer], &Payload::default()).await.unwrap();
            test.ingest(layer, &[layer], &exported).await.unwrap();
            assert_eq!(read(&test, &[layer], None).await, before);
        }
    }
}
