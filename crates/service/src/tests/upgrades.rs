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

#[tokio::test]
async fn sizes_last_seen_times_and_merges_follow_from_the_old_rows() {
    let database = TestDatabase::new();
    let url =
        if database.url.starts_with("sqlite") { format!("{}?mode=rwc", database.url) } else { database.url.clone() };
    let old = sea_orm::Database::connect(&url).await.unwrap();
    Migrator::up(&old, Some(4)).await.unwrap();
    // SQLite would store those literals as text, where the columns hold bytes.
    let bytes = if url.starts_with("sqlite") { "x''" } else { "''" };
    VERSION_4.iter().for_each(|sql| execute(&database.url, &sql.replace("''", bytes)));
    old.close().await.unwrap();

    let viewer = Service::open(&database.url, Vec::new(), Memory::default())
        .await
        .unwrap()
        .session(Caller::admin("test"))
        .viewer();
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
