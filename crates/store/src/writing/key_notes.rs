//! The keys with which a layer's records were sent.

use itertools::Itertools;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryResult};
use stratigraph_entity::key_note;
use stratigraph_model::{CiId, Error, KeyNote, KeyNotes, Layer};
use stratigraph_plan::KeyChanges;

use crate::reading::whole::{Flow, Ranges};
use crate::{Reader, Result, Writer, time_of};

const NOTES_AT_A_TIME: usize = 40_000;

impl Reader {
    pub async fn key_notes(&self, layer: &Layer, cis: &[CiId]) -> Result<KeyNotes> {
        use key_note::Column;
        if layer.key_lists.is_empty() || cis.is_empty() {
            return Ok(KeyNotes::default());
        }
        let select = key_note::Entity::find().filter(Column::Layer.eq(layer.key)).filter(self.any_ci(Column::Ci, cis));
        let note = |row: key_note::Model| {
            (CiId(row.ci), KeyNote { list: row.list as usize, since: time_of(row.since), is_pinned: row.is_pinned })
        };
        Ok(select.all(&self.txn).await?.into_iter().map(note).collect())
    }

    pub async fn all_key_notes(&self, layer: &Layer) -> Result<KeyNotes> {
        let mut notes = KeyNotes::default();
        if layer.key_lists.is_empty() {
            return Ok(notes);
        }
        let read = |row: QueryResult| {
            for (ci, list, since, is_pinned) in row.try_get_by_index::<String>(1)?.split(' ').tuples() {
                let note = KeyNote {
                    list: list.parse().map_err(Error::internal)?,
                    since: time_of(since.parse().map_err(Error::internal)?),
                    is_pinned: is_pinned == "1",
                };
                notes.insert(CiId(ci.parse().map_err(Error::internal)?), note);
            }
            Ok(Flow::Continue(()))
        };
        let columns = "string_agg(ci || ' ' || list || ' ' || since || ' ' || CAST(is_pinned AS INTEGER), ' ')";
        let ranges = Ranges { table: "key_note", key: "ci", columns, size: NOTES_AT_A_TIME };
        self.in_ranges(ranges, layer.key, read).await.map(|_| notes)
    }
}

impl Writer {
    pub async fn update_key_notes(&self, layer: &Layer, mut changes: KeyChanges) -> Result<()> {
        let removed = changes.removed.into_iter().map(|ci| [layer.key.into(), ci.0.into()]);
        self.delete::<key_note::Entity, 2>(removed.collect_vec(), &[]).await?;
        changes.set.sort_unstable_by_key(|(ci, _)| *ci);
        let rows = changes.set.into_iter().map(|(ci, note)| key_note::Model {
            layer: layer.key,
            ci: ci.0,
            list: note.list as i32,
            since: note.since.timestamp_micros(),
            is_pinned: note.is_pinned,
        });
        self.upsert(rows.collect_vec()).await
    }
}
