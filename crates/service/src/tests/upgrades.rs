//! What the migrations make of the rows of an older version.

use stratigraph_migration::{Migrator, MigratorTrait};
use stratigraph_store::testing::{TestDatabase, execute};

use super::*;

/// The CI 2 was merged into 1 by the second changeset. The merge of 3 was undone, so it has a relation again.
const VERSION_4: [&str; 8] = [
    "INSERT INTO layer VALUES (1, 'a', '', NULL, NULL, false, 0, 2, 0, 0, '[]', NULL)",
    "INSERT INTO changeset VALUES (1, 1, 1, 1000, '', 3, 2, 0, 0, 1, 0), (2, 1, 2, 2000, '', 0, 0, 0, 2, 0, 0)",
    "INSERT INTO run VALUES (1, 1, 3000, NULL, NULL), (2, 1, 4000, 'failed', NULL)",
    "INSERT INTO issue VALUES (8, 1, 'INVALID_VALUE', '', '', ' 3 1 ', 1, NULL), (9, 1, 'NO_TARGET_CI', '', '', '  ', 1, NULL)",
    "INSERT INTO ci VALUES (1, 1), (2, 1), (3, 1)",
    "INSERT INTO relation VALUES (1, 1, 1, 3, 'has')",
    "INSERT INTO history VALUES (1, 2, 2, true, '')",
    "INSERT INTO merged_ci VALUES (2, 1), (3, 1)",
];

/// Runs the statements on the tables of the first release, and then opens that database.
async fn upgraded(statements: &[impl AsRef<str>]) -> (TestDatabase, Arc<Viewer>) {
    let database = of_first_release(statements).await;
    let service = Service::open(&database.url, Limits::default()).await.unwrap();
    (database, service.session(Caller::admin("test")).viewer())
}

async fn of_first_release(statements: &[impl AsRef<str>]) -> TestDatabase {
    let database = TestDatabase::new();
    let is_sqlite = database.url.starts_with("sqlite");
    let url = if is_sqlite { format!("{}?mode=rwc", database.url) } else { database.url.clone() };
    let old = sea_orm::Database::connect(&url).await.unwrap();
    Migrator::up(&old, Some(4)).await.unwrap();
    // SQLite would store those literals as text, where the columns hold bytes.
    let bytes = if is_sqlite { "x''" } else { "''" };
    statements.iter().for_each(|sql| execute(&database.url, &sql.as_ref().replace("''", bytes)));
    old.close().await.unwrap();
    database
}

// `execute` blocks its thread, so another one must roll the failed migration back and free its locks.
#[tokio::test(flavor = "multi_thread")]
async fn an_upgrade_that_stops_halfway_leaves_all_as_it_was() {
    let mask = "INSERT INTO relation VALUES (1, 2, 3, 1, '!has')";
    // This makes the very last statement of the migration of relations fail.
    let obstacle = "ALTER TABLE changeset ADD COLUMN relations_changed INTEGER";
    let database = of_first_release(&[&VERSION_4[..], &[mask, obstacle]].concat()).await;
    assert!(Service::open(&database.url, Limits::default()).await.is_err());

    // Only the old table has this column.
    execute(&database.url, "UPDATE relation SET predicate = predicate");
    execute(&database.url, "ALTER TABLE changeset DROP COLUMN relations_changed");
    let service = Service::open(&database.url, Limits::default()).await.unwrap();
    let edges = service.store.read().await.unwrap().content(1).await.unwrap().edges;
    let expected = [Edge::new(CiId(1), "has", CiId(3)), Edge::new(CiId(3), "has", CiId(1)).mask()];
    assert_eq!(edges, stratigraph_model::Edges::from_iter(expected.map(|edge| (edge, Record::bare()))));
}

#[tokio::test]
async fn sizes_last_seen_times_and_merges_follow_from_the_old_rows() {
    let (_database, viewer) = upgraded(&VERSION_4).await;
    let reader = viewer.reader().await.unwrap();
    let layer = &viewer.layers().await.unwrap()[0];
    assert_eq!(layer.content_size, 1);
    let issues = reader.open_issues(layer.key, Some(vec![Topic(3)])).await.unwrap();
    assert_eq!(issues.iter().map(|it| (it.key, it.issue.concerns.clone())).collect_vec(), [(8, vec![Topic(3).into()])]);
    let sightings = reader.sightings(layer, None).await.unwrap();
    assert_eq!(sightings.last_seen(CiId(1), &Record::default()), Time::from_timestamp_micros(3000));
    for (as_of, expected) in [(None, [1, 3]), (Some(2000), [1, 3]), (Some(1999), [2, 3])] {
        let ids = reader.ids_as_of(&[CiId(2), CiId(3)], as_of.and_then(Time::from_timestamp_micros)).await.unwrap();
        assert_eq!([2, 3].map(|ci| ids[&CiId(ci)].0), expected);
    }
}

#[tokio::test]
async fn the_cis_of_an_old_issue_keep_their_order_and_are_mentions() {
    let ci = CiId(3);
    let text = format!("It is {ci}, é{ci}.");
    let bytes = match std::env::var("STRATIGRAPH_TEST_POSTGRES") {
        Ok(_) => format!("convert_to('{text}', 'UTF8')"),
        Err(_) => format!("CAST('{text}' AS BLOB)"),
    };
    let mut statements = VERSION_4.map(str::to_owned).to_vec();
    statements.push(format!("UPDATE issue SET message = {bytes} WHERE key = 8"));
    statements.push(format!("UPDATE run SET error = {bytes} WHERE key = 2"));
    let (_database, viewer) = upgraded(&statements).await;

    let expected = message!["It is ", ci, ", é", ci, "."];
    let mut filter = IssueFilter { layers: vec![1], kind: None, ci: None, resolved: false };
    let issues = viewer.issues(&filter, Page::first(9)).await.unwrap();
    assert_eq!(issues.iter().map(|it| it.issue.cis.clone()).collect_vec(), [vec![CiId(3), CiId(1)], Vec::new()]);
    assert_eq!(issues[0].issue.message, expected);
    filter.ci = Some(CiId(1));
    assert_eq!(viewer.count_issues(&filter).await.unwrap(), 1);
    let runs = viewer.runs(&RunFilter { layers: vec![1], only_faulty: true }, Page::first(9)).await.unwrap();
    assert_eq!(runs[0].error, Some(expected));
}

/// The layer `a` says `2 has 3`, and `b` has the attribute `x` of 2. The merge of 2 into 1 came a millisecond later, and
/// wrote the two layers one after the other.
#[tokio::test]
async fn a_merge_whose_changesets_are_a_moment_apart_is_undone_in_all_layers() {
    let record = match std::env::var("STRATIGRAPH_TEST_POSTGRES") {
        Ok(_) => |hex: &str| format!("decode('{hex}', 'hex')"),
        Err(_) => |hex: &str| format!("x'{hex}'"),
    };
    let [nothing, before, after] = ["0100", "0101010178000179", "0101020178000179"].map(record);
    let statements = [
        "INSERT INTO layer VALUES (1, 'a', '', NULL, NULL, false, 0, 2, 0, 0, '[]', NULL),
            (2, 'b', '', NULL, NULL, false, 0, 2, 0, 1, '[]', NULL)",
        "INSERT INTO changeset VALUES (1, 1, 1, 1000, '', 3, 0, 0, 0, 1, 0), (2, 2, 1, 1100, '', 0, 1, 0, 0, 0, 0),
            (3, 1, 2, 2000, '', 0, 0, 0, 0, 1, 1), (4, 2, 2, 2100, '', 0, 1, 0, 1, 0, 0)",
        "UPDATE counter SET value = 4 WHERE name = 'changeset'",
        "INSERT INTO ci VALUES (1, 1), (2, 1), (3, 1)",
        "INSERT INTO past_relation VALUES (1, 1, 2, 3, 'has', 2)",
        "INSERT INTO relation VALUES (1, 2, 1, 3, 'has')",
        &format!("INSERT INTO attributes VALUES (1, 2, false, {after})"),
        &format!(
            "INSERT INTO history VALUES (2, 1, 2, false, {nothing}), (2, 2, 2, true, {before}), (2, 2, 1, false, {nothing})"
        ),
        "INSERT INTO merged_ci VALUES (2, 1)",
    ];
    let (_database, viewer) = upgraded(&statements).await;

    viewer.session().admin().unwrap().unmerge(CiId(2), false).await.unwrap();

    let reader = viewer.reader().await.unwrap();
    let edges = reader.content(1).await.unwrap().edges;
    assert_eq!(Vec::from_iter(edges), [(Edge::new(CiId(2), "has", CiId(3)), Record::bare())]);
    assert_eq!(Vec::from_iter(reader.content(2).await.unwrap().records), [(CiId(2), attributes("x=y").valid)]);
}

#[tokio::test]
async fn a_layer_that_remembered_nothing_is_left_to_the_policy_of_its_source() {
    let remembering = "INSERT INTO layer VALUES (2, 'b', '', NULL, 5, false, 7, 0, 0, 0, '[]', NULL)";
    let (_database, viewer) = upgraded(&[VERSION_4[0], remembering]).await;
    let settings =
        viewer.layers().await.unwrap().iter().map(|it| (it.settings.remember_days, it.settings.max_removal_percent));
    assert_eq!(settings.collect_vec(), [(None, None), (Some(7), Some(5.0))]);
}
