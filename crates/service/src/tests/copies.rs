use sea_orm::{ConnectionTrait, Database, DbBackend, Statement};

use super::*;

/// With PostgreSQL, this goes from there to SQLite and back.
#[tokio::test]
async fn a_copy_has_every_table_and_all_history_and_goes_on() {
    let (Story { test, moments, .. }, folder) = (Story::new(3).await, tempfile::tempdir().unwrap());
    let file = format!("sqlite://{}/copy.db", folder.path().display());
    let copied = copy_database(&test.database.url, &file).await.unwrap();
    let sql = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT IN ('sqlite_sequence', 'seaql_migrations', 'lease') ORDER BY 1";
    let tables = Database::connect(&file)
        .await
        .unwrap()
        .query_all_raw(Statement::from_string(DbBackend::Sqlite, sql))
        .await
        .unwrap();
    let tables = tables.iter().map(|row| row.try_get_by_index::<String>(0).unwrap()).collect_vec();
    assert_eq!(copied.iter().map(|(name, _)| *name).sorted().collect_vec(), tables);
    assert!(copy_database(&test.database.url, &file).await.unwrap_err().to_string().contains("not empty"));

    let moved = TestService::copy_of(&file).await;
    for (changeset, layers) in &moments {
        let then = Some(Moment::AfterChangeset(changeset.number));
        assert_eq!(read(&moved, &LAYERS, then).await, picture(&layers.values().cloned().collect_vec()));
    }
    moved.admin().upsert_layer("d", LayerPatch::default()).await.unwrap();
    let report = moved.ingest("d", &["d"], &payload([ci("t", "name=t")], &[])).await.unwrap();
    assert_eq!(report.changeset.as_ref().unwrap().number, 13);
}
