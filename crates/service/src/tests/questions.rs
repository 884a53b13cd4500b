use super::*;

type Facts = BTreeSet<String>;

fn facts(picture: &Picture) -> Facts {
    let attributes = picture.iter().flat_map(|(ci, (record, _))| {
        record.iter().map(move |(name, value)| format!("{ci} {name} {:?}", OwnedValue::from(value)))
    });
    let of_edges = picture.values().flat_map(|(_, edges)| edges).flat_map(|(edge, record)| {
        let attributes =
            record.attributes().map(move |(name, value)| format!("{edge:?} {name} {:?}", OwnedValue::from(value)));
        attributes.chain([format!("{edge:?}")])
    });
    attributes.chain(of_edges).collect()
}

/// Each change must find the fact that it removes, and not the one that it adds.
fn replay(facts: &mut Facts, change: &ChangeItem) {
    let mut replace = |[gone, come]: [Option<String>; 2]| {
        let is_true = gone != come && gone.is_none_or(|it| facts.remove(&it)) && come.is_none_or(|it| facts.insert(it));
        assert!(is_true, "{change:?}");
    };
    let of_value = |subject: String, values: [&Option<OwnedValue>; 2]| {
        values.map(|value| value.as_ref().map(|value| format!("{subject} {value:?}")))
    };
    match change {
        ChangeItem::Attribute { ci, name, before, after, .. } => {
            replace(of_value(format!("{ci} {name}"), [before, after]))
        }
        ChangeItem::Relation { kind, edge, attributes, .. } => {
            attributes
                .iter()
                .for_each(|it| replace(of_value(format!("{edge:?} {}", it.name), [&it.before, &it.after])));
            match kind {
                ChangeKind::Added => replace([None, Some(format!("{edge:?}"))]),
                ChangeKind::Removed => replace([Some(format!("{edge:?}")), None]),
                ChangeKind::Changed => assert!(!attributes.is_empty()),
            }
        }
    }
}

#[tokio::test]
async fn a_diff_turns_one_view_into_the_other() {
    for seed in 0..4 {
        let mut story = Story::new(seed).await;
        for service in story.servers().await.iter().cycle().take(18) {
            let ((from, before), (to, after)) = (story.view().await, story.view().await);
            let Listing { items: changes, total } = service
                .session(Caller::admin("test"))
                .viewer()
                .diff([&from, &to], &ChangeFilter::default(), Page::ALL)
                .await
                .unwrap();
            let mut replayed = facts(&before);
            changes.iter().for_each(|change| replay(&mut replayed, change));
            assert_eq!((replayed, total), (facts(&after), changes.len()), "seed {seed}");
        }
    }
}

#[tokio::test]
async fn a_cis_history_is_its_share_of_all_changesets() {
    let story = Story::new(9).await;
    let (viewer, mut expected) = (story.test.viewer(), BTreeMap::<CiId, Vec<_>>::new());
    for (changeset, _) in story.moments.iter().rev() {
        for (_, item) in viewer.changes(changeset, &ChangeFilter::default(), Page::ALL).await.unwrap() {
            let cis = match &item {
                ChangeItem::Attribute { ci, .. } => BTreeSet::from([*ci]),
                ChangeItem::Relation { edge, .. } => BTreeSet::from([edge.from, edge.to]),
            };
            cis.into_iter()
                .for_each(|ci| expected.entry(ci).or_default().push(format!("{} {item:?}", changeset.number)));
        }
    }
    let view = viewer.view(None, None).await.unwrap();
    for (ci, expected) in expected {
        let first = viewer.history(&view, ci, None, Page::first(2)).await.unwrap().items;
        let after = first.last().map(|entry| entry.cursor);
        let rest = viewer.history(&view, ci, None, Page { after, ..Page::ALL }).await.unwrap().items;
        let found = first.iter().chain(&rest).map(|entry| format!("{} {:?}", entry.changeset.number, entry.change));
        assert_eq!(found.sorted().collect_vec(), expected.into_iter().sorted().collect_vec());
    }
}

#[tokio::test]
async fn an_exported_layer_ingests_back_to_no_change() {
    for seed in 0..4 {
        let Story { test, .. } = Story::new(seed).await;
        for layer in LAYERS {
            let exported =
                stratigraph_sources::raw::read_bytes(&test.viewer().export_layer(layer).await.unwrap()).unwrap();
            let before = read(&test, &[layer], None).await;
            let report = test.ingest(layer, &[layer], &exported).await.unwrap();
            assert_eq!((report.counts.total(), report.issues.len()), (0, 0));
            test.ingest(layer, &[layer], &Payload::default()).await.unwrap();
            test.ingest(layer, &[layer], &exported).await.unwrap();
            assert_eq!(read(&test, &[layer], None).await, before);
        }
    }
}
