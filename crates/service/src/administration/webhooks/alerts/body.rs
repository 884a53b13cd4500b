//! Words an alert's event.

use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::{Map, Value, json};
use stratigraph_model::{AlertEvent, CiId, Code, OwnedValue, Result, Revisions, WebhookOrder};
use stratigraph_query::output::Table;
use stratigraph_query::{CI_ID, Filter};

use super::{plan, template_of, view_of};
use crate::Viewer;

/// The rows of one call have at most so many bytes together.
const MAX_ROW_BYTES: usize = 1 << 20;

pub async fn body(viewer: &Viewer, event: &AlertEvent, order: &WebhookOrder) -> Result<Value> {
    let cis = event.cis.iter().copied().map(CiId).collect_vec();
    let table = match viewer.session().timed(rows(viewer, &event.view, order, cis.clone())).await.flatten() {
        Ok(table) => Some(table),
        Err(error) if matches!(error.code, Code::Unavailable | Code::Internal) => return Err(error),
        // It would fail each time, and hold up all later events. The receiver still learns which CIs they are.
        Err(_) => None,
    };
    if let Some(template) = template_of(order)? {
        let name = order.question.as_deref().unwrap_or_default();
        let bare = || format!("{} CIs have entered the question {name}, but their values cannot be read.", event.total);
        return Ok(json!({"text": table.map_or_else(bare, |table| template.write(table, event.total))}));
    }
    let rows = objects(table, &cis);
    let data = json!({
        "question": order.question,
        "total": event.total,
        "hasMoreRows": rows.len() < event.total,
        "rows": rows,
    });
    let kind = if event.has_entered { "question.entered" } else { "question.left" };
    Ok(json!({"type": kind, "timestamp": event.noticed_at, "data": data}))
}

async fn rows(viewer: &Viewer, revisions: &Revisions, order: &WebhookOrder, cis: Vec<CiId>) -> Result<Table> {
    let view = view_of(viewer, revisions).await?;
    let mut plan = plan(viewer, &view, order, true).await?;
    // They need not pass any more, as the time is another.
    plan.search.filter = Filter::Ids(cis);
    viewer.table_of(&view, plan).await
}

/// A CI that the table lacks, as when its layer was deleted, has only its ID.
fn objects(table: Option<Table>, cis: &[CiId]) -> Vec<Value> {
    let mut by_ci: IndexMap<CiId, Map<String, Value>> = IndexMap::new();
    if let Some(Table { headings, rows, cis, .. }) = table {
        for (row, ci) in rows.zip(cis) {
            let cells = row.iter().map(|cell| cell.as_ref().map(OwnedValue::json).unwrap_or_default());
            by_ci.insert(ci, headings.iter().cloned().zip(cells).collect());
        }
    }
    cis.iter().for_each(|ci| _ = by_ci.entry(*ci).or_default());
    let with_id = |(ci, mut object): (CiId, Map<String, Value>)| {
        object.insert(CI_ID.to_owned(), ci.to_string().into());
        Value::from(object)
    };
    let mut bytes = 0;
    let still_fits = |row: &Value| {
        bytes += row.to_string().len();
        bytes <= MAX_ROW_BYTES
    };
    by_ci.into_iter().map(with_id).take_while(still_fits).collect()
}
