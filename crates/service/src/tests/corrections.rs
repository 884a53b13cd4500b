use stratigraph_plan::{Edit, Merge, Side};

use super::*;

async fn contents(test: &TestService) -> Vec<Content> {
    let viewer = test.viewer();
    let mut all = Vec::new();
    for key in viewer.scope(None).await.unwrap() {
        all.push(viewer.reader().await.unwrap().content(key).await.unwrap());
    }
    all
}

#[tokio::test]
async fn a_revert_restores_every_layer_and_can_be_reverted() {
    for seed in 0..3 {
        let Story { test, mut rng, moments } = Story::new(seed).await;
        for _ in 0..10 {
            let ((layer, reads), before) = (random_layers(&mut rng), contents(&test).await);
            let Some(changeset) = test.ingest(layer, &reads, &random_payload(&mut rng)).await.unwrap().changeset.take()
            else {
                continue;
            };
            let after = contents(&test).await;
            let undone = test.revert(changeset.number, false).await.unwrap().changeset.unwrap();
            assert_eq!(contents(&test).await, before, "seed {seed}");
            test.revert(undone.number, false).await.unwrap();
            assert_eq!(contents(&test).await, after, "seed {seed}");
            assert_eq!(test.revert(changeset.number, false).await.unwrap_err().code, Code::Conflict);
        }
        for (first, _) in moments.iter().filter(|(changeset, _)| changeset.revision == 1) {
            test.revert(first.number, true).await.unwrap();
            assert_eq!(test.viewer().reader().await.unwrap().content(first.layer).await.unwrap(), Content::default());
        }
    }
}

#[tokio::test]
async fn pruning_changes_no_answer_about_a_later_time() {
    for seed in 0..3 {
        let Story { test, moments, .. } = Story::new(seed).await;
        let changes = async |changeset| test.viewer().changes(changeset, &ChangeFilter::default(), Page::ALL).await;
        let (earlier, later) = moments.split_at(6);
        let expected = futures_util::future::join_all(later.iter().map(|(changeset, _)| changes(changeset))).await;
        let horizon = &earlier[5].0;
        assert_eq!(test.admin().prune(horizon.created_at, true).await.unwrap().changesets, 6);
        assert_eq!(test.admin().prune(horizon.created_at, false).await.unwrap().changesets, 6);

        for (changeset, layers) in &moments[5..] {
            let then = Some(Moment::At(changeset.created_at));
            assert_eq!(
                read(&test, &LAYERS, then).await,
                picture(&layers.values().cloned().collect_vec()),
                "seed {seed}"
            );
        }
        for ((changeset, _), expected) in later.iter().zip(expected) {
            let cursors = |all: Vec<(_, ChangeItem)>| all.into_iter().map(|(cursor, _)| cursor).collect_vec();
            assert_eq!(changes(changeset).await.map(cursors), expected.map(cursors));
        }
        let too_early = test.viewer().view(None, Some(Moment::AfterChangeset(earlier[4].0.number))).await.unwrap_err();
        let undo = test.revert(horizon.number, true).await.unwrap_err();
        assert_eq!([too_early.code, changes(horizon).await.unwrap_err().code, undo.code], [Code::Pruned; 3]);
    }
}

#[tokio::test]
async fn a_merge_loses_no_value_that_was_not_given_up() {
    for seed in 0..8 {
        let Story { test, mut rng, moments } = Story::new(seed).await;
        let before = contents(&test).await;
        let cis = before.iter().flat_map(Content::cis).sorted().dedup().collect_vec();
        let Some([from, into]) = cis.sample_array(&mut rng) else { continue };
        let value =
            |layer: &Content, ci, name: &str| layer.records.get(&ci).and_then(|it| it.get(name)).map(OwnedValue::from);
        let names = ["name", "serial", "site"];
        let conflicts =
            |layer, name| value(layer, from, name).zip(value(layer, into, name)).is_some_and(|(a, b)| a != b);

        let unasked = test.admin().merge(Merge { from, into, prefer: None }, true).await;
        assert_eq!(
            unasked.is_err(),
            before.iter().cartesian_product(names).any(|(layer, name)| conflicts(layer, name))
        );
        assert_eq!(contents(&test).await, before);

        let (side, winner, loser) = pick(&mut rng, &[(Side::From, from, into), (Side::Into, into, from)]);
        test.admin().merge(Merge { from, into, prefer: Some(side) }, false).await.unwrap();
        for (old, new) in before.iter().zip(contents(&test).await) {
            assert!(!new.cis().contains(&from));
            for (ci, name) in cis.iter().copied().filter(|ci| *ci != from).cartesian_product(names) {
                let expected = if ci == into {
                    value(old, winner, name).or(value(old, loser, name))
                } else {
                    value(old, ci, name)
                };
                assert_eq!(value(&new, ci, name), expected, "seed {seed}");
            }
            let moved = |ci| if ci == from { into } else { ci };
            let edges = old.edges.keys().map(|it| Edge { from: moved(it.from), to: moved(it.to), ..it.clone() });
            assert_eq!(BTreeSet::from_iter(new.edges.into_keys()), edges.collect());
        }
        assert_eq!(read(&test, &LAYERS, Some(Moment::At(moments[11].0.created_at))).await, picture(&before));
    }
}

#[tokio::test]
async fn a_hidden_relation_matches_nothing() {
    let test = TestService::start().await;
    let report =
        test.ingest("a", &["a"], &payload([ci("h", "name=h"), ci("d", "name=d")], &["h has d"])).await.unwrap();
    let finder =
        [ci("h", "name=h"), ci("x", "").by(related("h", "has", Direction::Incoming)).missing(NoTargetHandling::Drop)];
    let found =
        async |reads: &[&str]| test.ingest("c", reads, &payload(finder.clone(), &[])).await.unwrap().placements[1].ci;
    test.editor("b")
        .edit(
            Edit { hide: report.delta.edges_that_are(ChangeKind::Added).cloned().collect(), ..Edit::default() },
            false,
        )
        .await
        .unwrap();
    assert_eq!((found(&["b", "a"]).await, found(&["a", "b"]).await), (None, report.placements[1].ci));
}

#[tokio::test]
async fn memory_expires() {
    let test = TestService::start().await;
    let host = payload([ci("h", "name=h")], &[]);
    test.admin().upsert_layer("a", LayerPatch { remember_days: Some(Some(2)), ..LayerPatch::default() }).await.unwrap();
    test.ingest("a", &["a"], &host).await.unwrap();
    for (days_away, created) in [(1, 0), (3, 1)] {
        test.ingest("a", &["a"], &Payload::default()).await.unwrap();
        test.let_days_pass(days_away);
        assert_eq!(test.ingest("a", &["a"], &host).await.unwrap().counts.cis_created, created);
    }
}
