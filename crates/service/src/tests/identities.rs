//! Keys in the store, `reconcile`, and parting CIs by hand.

use stratigraph_plan::{Edit, Guards, Merge, Side};

use super::*;

async fn contents(test: &TestService) -> Vec<Content> {
    let reader = test.service.store.read().await.unwrap();
    let mut contents = Vec::new();
    for layer in reader.layers().await.unwrap().iter().sorted_by_key(|layer| &layer.id) {
        contents.push(reader.content(layer.key).await.unwrap());
    }
    contents
}

/// Each CI, as the layers and IDs of its records.
async fn groups(test: &TestService) -> Vec<String> {
    let records = contents(test).await.into_iter().flat_map(|content| content.records);
    let id = |record: Record| {
        record.iter().find_map(|(name, it)| Some(format!("{}{}", name.strip_prefix("id_")?, it.items().join(""))))
    };
    let by_ci = records.filter_map(|(ci, record)| Some((ci, id(record)?))).into_group_map();
    by_ci.into_values().map(|ids| ids.join(" ")).sorted().collect()
}

async fn send(test: &TestService, layer: &str, texts: &[&str]) -> Vec<CiId> {
    let payload = payload(texts.iter().enumerate().map(|(id, text)| machine(layer, id, text)), &[]);
    test.ingest(layer, &LAYERS, &payload).await.unwrap().placements.iter().map(|it| it.ci.unwrap()).collect()
}

/// Gives each layer's last payload.
async fn random_fleet(test: &TestService, rng: &mut StdRng) -> BTreeMap<&'static str, Payload> {
    let mut last = BTreeMap::new();
    for _ in 0..6 {
        let (layer, reads) = random_layers(rng);
        last.insert(layer, random_machines(rng, layer));
        test.ingest(layer, &reads, &last[layer]).await.unwrap();
    }
    last
}

async fn random_merge(test: &TestService, rng: &mut StdRng) -> Merge {
    let cis = contents(test).await.iter().flat_map(Content::cis).sorted().dedup().collect_vec();
    let [from, into] = cis.sample_array(rng).unwrap();
    Merge { from, into, prefer: Some(pick(rng, &[Side::From, Side::Into])) }
}

/// The store loads only what its index finds, and the world in memory has everything.
#[tokio::test]
async fn keys_find_the_same_cis_through_the_index() {
    for seed in 0..8 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let test = TestService::start().await;
        let mut world = World::default();
        for _ in 0..15 {
            let (layer, reads) = random_layers(rng);
            let whole = random_machines(rng, layer);
            let payload = if rng.random_bool(0.3) { whole.patch() } else { whole };
            let bases = |placements: &[stratigraph_plan::Placement]| placements.iter().map(|it| it.basis).collect_vec();
            let expected = world.ingest_into(layer, &reads, &payload, Guards::default()).unwrap();
            let report = test.ingest(layer, &reads, &payload).await.unwrap();
            assert_eq!(bases(&report.placements), bases(&expected.placements), "seed {seed}");
            assert_eq!((report.counts, report.moves.len()), (expected.counts, expected.moves.len()), "seed {seed}");
        }
    }
}

#[tokio::test]
async fn a_value_that_very_many_have_joins_nothing() {
    let test = TestService::start().await;
    let vetoed = (0..MAX_HOLDERS).map(|n| format!("serial=s{n} hostname=h")).collect_vec();
    send(&test, "b", &vetoed.iter().map(String::as_str).chain(["mac=m hostname=h"]).collect_vec()).await;
    let report = test.ingest("a", &LAYERS, &payload([machine("a", 0, "serial=x hostname=h")], &[])).await.unwrap();
    assert_eq!(report.counts.cis_created, 1);
}

#[tokio::test]
async fn reconcile_loses_nothing_and_leaves_nothing_to_do() {
    let mut changed = 0;
    for seed in 0..25 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let test = TestService::start().await;
        let last = random_fleet(&test, rng).await;
        let before = contents(&test).await;
        let planned = test.admin().reconcile(true).await.unwrap();
        assert_eq!(contents(&test).await, before);

        let done = test.admin().reconcile(false).await.unwrap();
        changed += done.regroupings.len();
        assert_eq!(done.regroupings.len(), planned.regroupings.len());
        assert!(done.regroupings.iter().all(|it| !it.evidence.is_empty()), "seed {seed}");
        assert!(contents(&test).await.iter().map(statements).eq(before.iter().map(statements)), "seed {seed}");
        assert!(test.admin().reconcile(false).await.unwrap().layers.is_empty(), "seed {seed}");
        for (layer, payload) in &last {
            let report = test.ingest(layer, &LAYERS, payload).await.unwrap();
            assert!(report.delta.is_empty() && report.issues.is_empty(), "seed {seed}");
        }
    }
    assert!(changed > 25, "{changed}");
}

#[tokio::test(flavor = "multi_thread")]
async fn reconcile_survives_a_racing_ingest() {
    for seed in 0..6 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let test = TestService::start().await;
        let mut last = random_fleet(&test, rng).await;
        last.insert("a", random_machines(rng, "a"));
        let admin = test.admin();
        let (reconciled, ingested) = tokio::join!(admin.reconcile(false), test.ingest("a", &LAYERS, &last["a"]));
        reconciled.and(ingested).unwrap();
        for (layer, payload) in &last {
            assert!(test.ingest(layer, &LAYERS, payload).await.unwrap().delta.is_empty(), "seed {seed}");
        }
    }
}

#[tokio::test]
async fn unmerge_undoes_merge() {
    for seed in 0..25 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let test = TestService::start().await;
        random_fleet(&test, rng).await;
        let before = contents(&test).await;
        let merge = random_merge(&test, rng).await;
        test.admin().merge(merge, false).await.unwrap();
        test.admin().unmerge(merge.from, false).await.unwrap();
        assert_eq!(contents(&test).await, before, "seed {seed}");
        assert_eq!(test.admin().unmerge(merge.from, false).await.err().unwrap().code, Code::InvalidInput);
    }
}

#[tokio::test]
async fn unmerge_gives_a_record_back_as_it_now_is() {
    let test = TestService::start().await;
    let into = send(&test, "a", &["serial=p"]).await[0];
    let from = send(&test, "b", &["serial=q"]).await[0];
    test.admin().merge(Merge { from, into, prefer: None }, false).await.unwrap();
    assert_eq!(send(&test, "b", &["serial=q ram=8"]).await, [into]);
    test.admin().unmerge(from, false).await.unwrap();
    assert_eq!(
        contents(&test).await[1].records,
        Records::from_iter([(from, machine("b", 0, "serial=q ram=8").attributes.valid)])
    );
}

#[tokio::test]
async fn reconcile_joins_through_a_late_source_and_parts_on_evidence() {
    let test = TestService::start().await;
    let oldest = send(&test, "a", &["hostname=h", "hostname=g"]).await[0];
    let merged = send(&test, "b", &["serial=p", "serial=q hostname=g"]).await[0];
    send(&test, "c", &["serial=p hostname=h"]).await;
    // An ingest that reads no other layer cannot see that its record no longer fits.
    let changed = payload([machine("a", 0, "hostname=h"), machine("a", 1, "serial=r hostname=g")], &[]);
    test.ingest("a", &["a"], &changed).await.unwrap();
    assert_eq!(groups(&test).await, ["a0", "a1 b1", "b0 c0"]);

    let done = test.admin().reconcile(false).await.unwrap();
    assert_eq!(groups(&test).await, ["a0 b0 c0", "a1", "b1"]);
    assert_eq!(test.service.store.read().await.unwrap().current_ids(&[merged]).await.unwrap()[&merged], oldest);
    assert_eq!(done.regroupings[0].evidence, [r#"a and c have the hostname "h"."#]);
    assert!(done.regroupings[1].is_new && done.regroupings[1].evidence[0].ends_with("they differ in serial."));
}

#[tokio::test]
async fn reconcile_leaves_what_a_person_or_an_id_method_decided() {
    let test = TestService::start().await;
    let ours = send(&test, "a", &["serial=p", "serial=q", "serial=r tag=t", "serial=s"]).await;
    let by_tag = machine("b", 2, "serial=y tag=t").by(IdMethod::Union(vec![by("id_b"), by("tag")]));
    let theirs = payload(
        [machine("b", 0, "serial=p"), machine("b", 1, "serial=x"), by_tag, machine("b", 3, "serial=s").keys("")],
        &[],
    );
    let from = test.ingest("b", &LAYERS, &theirs).await.unwrap().placements[1].ci.unwrap();
    test.admin().split(ours[0], "b", false).await.unwrap();
    test.admin().merge(Merge { from, into: ours[1], prefer: None }, false).await.unwrap();

    assert!(test.ingest("b", &LAYERS, &theirs).await.unwrap().delta.is_empty());
    let done = test.admin().reconcile(false).await.unwrap();
    assert_eq!(groups(&test).await, ["a0", "a1 b1", "a2 b2", "a3", "b0", "b3"]);
    let causes = done.doubts.iter().map(|doubt| doubt.message.rsplit_once(", as ").unwrap().1).collect_vec();
    assert_eq!(causes, ["they were parted by hand.", "the second was not sent with that key under match."]);
}

#[tokio::test]
async fn corrections_follow_the_id_unless_they_clash() {
    for (second, layers) in [("note", 2), ("owner", 0)] {
        let test = TestService::start().await;
        test.admin().upsert_layer("c", LayerPatch { is_manual: Some(Some(true)), ..Default::default() }).await.unwrap();
        let cis = [send(&test, "a", &["serial=p"]).await[0], send(&test, "b", &["serial=q"]).await[0]];
        send(&test, "b", &["serial=p"]).await;
        for (ci, name) in cis.into_iter().zip(["owner", second]) {
            let value = Given::new(name, ValueType::Text, false, &[ci.to_string()]);
            test.editor("c")
                .edit(Edit { set: vec![(ci, name.into(), value)], ..Edit::default() }, false)
                .await
                .unwrap();
        }
        let done = test.admin().reconcile(false).await.unwrap();
        assert_eq!((done.layers.len(), done.doubts.len()), (layers, usize::from(layers == 0)));
        assert_eq!(contents(&test).await[2].records.values().flat_map(Record::iter).count(), 2);
    }
}

#[tokio::test]
async fn unmerge_takes_back_only_the_record_that_reconcile_brought() {
    let test = TestService::start().await;
    send(&test, "b", &["hostname=w"]).await;
    send(&test, "a", &["serial=p hostname=w"]).await;
    let renamed = ["serial=p hostname=old", "serial=q hostname=w"];
    let successor = send(&test, "a", &renamed).await[1];
    test.admin().reconcile(false).await.unwrap();
    assert_eq!(groups(&test).await, ["a0", "a1 b0"]);
    test.admin().unmerge(successor, false).await.unwrap();
    assert_eq!(groups(&test).await, ["a0", "a1", "b0"]);
    assert_eq!(send(&test, "a", &renamed).await[1], successor);
}

#[tokio::test]
async fn a_split_outlasts_a_missed_ingest() {
    let test = TestService::start().await;
    test.admin().upsert_layer("b", LayerPatch { remember_days: Some(Some(30)), ..Default::default() }).await.unwrap();
    let shared = send(&test, "a", &["serial=p"]).await[0];
    send(&test, "b", &["serial=p"]).await;
    let parted = test.admin().split(shared, "b", false).await.unwrap().new_ci;
    send(&test, "b", &[]).await;
    assert_eq!(send(&test, "b", &["serial=p"]).await, [parted]);
}

#[tokio::test]
async fn what_a_person_has_merged_or_parted_never_moves() {
    let mut moves = 0;
    for seed in 0..12 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let test = TestService::start().await;
        let last = random_fleet(&test, rng).await;
        let merge = random_merge(&test, rng).await;
        test.admin().merge(merge, false).await.unwrap();
        let parted = test.admin().split(merge.into, "a", false).await.ok().map(|split| split.new_ci);
        for (layer, payload) in &last {
            // The same records, with keys that are all new.
            let renew =
                |it: &Candidate| machine(layer, it.temp_id.parse().unwrap(), &format!("serial={layer}{}", it.temp_id));
            let renewed = Payload::new(payload.cis.iter().map(renew).collect(), Vec::new());
            let report = test.ingest(layer, &LAYERS, &renewed).await.unwrap();
            assert!(report.moves.iter().all(|it| it.from != merge.into && Some(it.from) != parted), "seed {seed}");
            moves += report.moves.len();
        }
    }
    assert!(moves > 12, "{moves}");
}

#[tokio::test]
async fn a_record_that_moved_comes_back_to_where_it_went() {
    let test = TestService::start().await;
    test.admin().upsert_layer("b", LayerPatch { remember_days: Some(Some(30)), ..Default::default() }).await.unwrap();
    send(&test, "a", &["hostname=h", "serial=p"]).await;
    for texts in [&["hostname=h"][..], &[], &["hostname=h"]] {
        send(&test, "b", texts).await;
    }
    let moved = send(&test, "b", &["serial=p hostname=h"]).await;
    send(&test, "b", &[]).await;
    assert_eq!(send(&test, "b", &["serial=p hostname=h"]).await, moved);
    assert_eq!(groups(&test).await, ["a0", "a1 b0"]);
}

#[tokio::test]
async fn the_lists_of_other_records_do_not_rank_the_keys() {
    let test = TestService::start().await;
    send(&test, "a", &["serial=p hostname=h"]).await;
    send(&test, "b", &["serial=q hostname=h"]).await;
    let printers = [machine("c", 0, "hostname=x").keys("hostname tag serial"), machine("c", 1, "").keys("serial tag")];
    test.ingest("c", &["c"], &payload(printers, &[])).await.unwrap();
    let done = test.admin().reconcile(false).await.unwrap();
    assert!(done.layers.is_empty() && done.doubts[0].message.ends_with("they differ in serial."));
}

#[tokio::test]
async fn the_changesets_of_a_merge_are_undone_together() {
    for seed in 0..12 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let test = TestService::start().await;
        random_fleet(&test, rng).await;
        let before = contents(&test).await;
        let merge = random_merge(&test, rng).await;
        let changeset = test.admin().merge(merge, false).await.unwrap().pop().unwrap().changeset.unwrap();
        let moves = test.viewer().moves(&changeset, None, 9).await.unwrap();
        assert_eq!(
            (changeset.cause, moves),
            (Some(ChangeCause::Merge), vec![RecordMove::whole(merge.from, merge.into)])
        );
        let after = contents(&test).await;

        let undoing = test.revert(changeset.number, false).await.unwrap().changeset.unwrap();
        assert_eq!((contents(&test).await, undoing.undoes), (before, Some(changeset.number)), "seed {seed}");
        test.revert(undoing.number, false).await.unwrap();
        assert_eq!(contents(&test).await, after, "seed {seed}");
    }
}

#[tokio::test]
async fn a_revert_follows_later_merges_and_splits() {
    let test = TestService::start().await;
    let first = send(&test, "a", &["serial=p ram=1", "serial=q ram=1"]).await;
    send(&test, "b", &["serial=q"]).await;
    let into = send(&test, "c", &["serial=r"]).await[0];
    send(&test, "a", &["serial=p ram=2", "serial=q ram=2"]).await;
    test.admin().merge(Merge { from: first[0], into, prefer: None }, false).await.unwrap();
    let parted = test.admin().split(first[1], "a", false).await.unwrap().new_ci;

    test.revert(4, true).await.unwrap();
    let expected = [(into, machine("a", 0, "serial=p ram=1")), (parted, machine("a", 1, "serial=q ram=1"))];
    assert_eq!(
        contents(&test).await[0].records,
        Records::from_iter(expected.map(|(ci, it)| (ci, it.attributes.valid)))
    );
    assert_eq!(test.service.store.read().await.unwrap().current_ids(&first[..1]).await.unwrap()[&first[0]], into);
}

#[tokio::test]
async fn a_large_ingest_reads_the_other_layers_whenever_they_have_a_say() {
    let test = TestService::start().await;
    let fleet = |first: &str| {
        let machines =
            (0..2001).map(|id| machine("a", id, &if id == 0 { first.to_owned() } else { format!("serial=s{id}") }));
        payload(machines, &[])
    };
    send(&test, "b", &["serial=p"]).await;
    test.ingest("a", &LAYERS, &fleet("serial=p")).await.unwrap();
    assert!(test.ingest("a", &LAYERS, &fleet("serial=p")).await.unwrap().delta.is_empty());
    assert_eq!(test.ingest("a", &LAYERS, &fleet("serial=q")).await.unwrap().moves.len(), 1);

    test.ingest("c", &["c"], &payload([ci("twin", "name=twin id_a=7")], &[])).await.unwrap();
    let issues = test.ingest("a", &LAYERS, &fleet("serial=q")).await.unwrap().issues.clone();
    assert_eq!(issues.iter().map(|it| it.issue.kind).collect_vec(), [IssueKind::MultipleTargetCis]);
}

#[tokio::test]
async fn reconcile_parts_records_whose_only_bond_fits_another_as_well() {
    let test = TestService::start().await;
    send(&test, "a", &["hostname=h"]).await;
    send(&test, "b", &["serial=p hostname=h"]).await;
    send(&test, "c", &["serial=q hostname=h"]).await;
    assert_eq!(groups(&test).await, ["a0 b0", "c0"]);
    let done = test.admin().reconcile(false).await.unwrap();
    assert_eq!(groups(&test).await, ["a0", "b0", "c0"]);
    assert!(done.regroupings[0].evidence[0].ends_with("fits another record as well."));
}

#[tokio::test]
async fn reconcile_keeps_a_renamed_machine_with_the_source_that_has_its_old_name() {
    let test = TestService::start().await;
    for (layer, text) in [("a", "serial=p hostname=old"), ("b", "serial=p hostname=new"), ("c", "hostname=new")] {
        send(&test, layer, &[text]).await;
    }
    assert!(test.admin().reconcile(false).await.unwrap().layers.is_empty());
    assert_eq!(groups(&test).await, ["a0 b0 c0"]);
}

#[tokio::test]
async fn a_merge_by_hand_outlasts_a_missed_ingest() {
    let test = TestService::start().await;
    test.admin().upsert_layer("b", LayerPatch { remember_days: Some(Some(30)), ..Default::default() }).await.unwrap();
    let into = send(&test, "a", &["serial=p"]).await[0];
    let from = send(&test, "b", &["serial=q"]).await[0];
    test.admin().merge(Merge { from, into, prefer: None }, false).await.unwrap();
    send(&test, "b", &[]).await;
    send(&test, "b", &["serial=q"]).await;
    test.admin().reconcile(false).await.unwrap();
    assert_eq!(groups(&test).await, ["a0 b0"]);
}

#[tokio::test]
async fn a_reference_from_another_scope_leaves_a_record_its_keys() {
    let test = TestService::start().await;
    let own = |serial: &str| payload([machine("b", 0, &format!("site=m serial={serial}"))], &[]).scoped(&["m"]);
    let referring =
        payload([ci("app", "name=app site=n"), machine("b", 0, "").keys("")], &["app calls 0"]).scoped(&["n"]);
    send(&test, "a", &["serial=p"]).await;
    for payload in [own("p"), referring] {
        test.ingest("b", &LAYERS, &payload).await.unwrap();
    }
    assert_eq!(test.ingest("b", &LAYERS, &own("q")).await.unwrap().moves.len(), 1);
}

#[tokio::test]
async fn no_revert_leaves_a_merge_half_done_or_makes_one_by_chance() {
    let test = TestService::start().await;
    let leads_to = async |ci: CiId| test.service.store.read().await.unwrap().current_ids(&[ci]).await.unwrap()[&ci];
    let from = send(&test, "a", &["serial=p"]).await[0];
    send(&test, "b", &["serial=p"]).await;
    let into = send(&test, "c", &["serial=q"]).await[0];
    test.admin().merge(Merge { from, into, prefer: None }, false).await.unwrap();
    send(&test, "a", &["serial=p ram=8"]).await;

    // The merge has the changesets 4 and 5, and the ingest 6.
    assert_eq!(test.revert(5, true).await.unwrap_err().code, Code::Conflict);
    test.revert(4, true).await.unwrap();
    test.revert(6, true).await.unwrap();
    assert_eq!((groups(&test).await, leads_to(from).await), (vec!["a0 b0".to_owned(), "c0".to_owned()], from));
}
