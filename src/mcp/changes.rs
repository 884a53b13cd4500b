//! The tool `changes`: what has happened, to one CI or to all.

use anyhow::{Context, ensure};
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use stratigraph_model::{Counts, OwnedValue, Time, quoted};

use super::Tool;
use super::arguments::{Count, checked_limit, time_of};
use super::inventory::{AttributeName, Inventory, Layer, Page};
use super::reply::{Reply, Rows, minute_of, text_of};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Changes {
    /// Lists this CI's history, newest first, with when and by whom. Give its name, its ID, or ATTRIBUTE=VALUE.
    ci: Option<String>,
    /// `7d` for the last seven days, a date or a time. Without `ci`, it lists all that differs between then and now.
    since: Option<String>,
    /// Lists what the changeset with this number has changed.
    changeset: Option<Count>,
    /// Only the changes of this attribute, by the name that its source gives it, which may not be that of a kind's field.
    attribute: Option<String>,
    /// Only the changes of this layer.
    layer: Option<String>,
    /// The most rows, 50 by default.
    limit: Option<Count>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Changeset {
    id: String,
    created_at: Time,
    author: String,
    layer: Layer,
    counts: Option<Counts>,
    changes: Option<Page<Change>>,
}

#[derive(Deserialize)]
struct HistoryEntry {
    changeset: Changeset,
    change: Change,
}

#[derive(Deserialize)]
struct Change {
    kind: String,
    #[serde(flatten)]
    subject: Subject,
}

#[derive(Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Subject {
    Attribute {
        #[serde(rename = "ciID")]
        ci: String,
        ci_name: Option<String>,
        #[serde(flatten)]
        value: ValueChange,
    },
    Relation {
        #[serde(rename = "fromID")]
        from: String,
        from_name: Option<String>,
        predicate: String,
        #[serde(rename = "toID")]
        to: String,
        to_name: Option<String>,
        is_mask: bool,
        attributes: Vec<ValueChange>,
    },
}

#[derive(Deserialize)]
struct ValueChange {
    name: String,
    before: Option<OwnedValue>,
    after: Option<OwnedValue>,
}

/// The API gives the last names of no more CIs at a time.
const MAX_LAST_NAMES: usize = 200;
/// The most attributes that are offered in place of an unknown one.
const MAX_OFFERED_ATTRIBUTES: usize = 200;
const CHANGESET_HEADINGS: [&str; 4] = ["changeset", "time", "layer", "author"];
const CHANGE_HEADINGS: [&str; 3] = ["change", "CI", "what"];
const ADVICE: &str = "Narrow it with ci, attribute, layer or since, or raise the limit.";

impl Tool for Changes {
    const NAME: &str = "changes";
    const DESCRIPTION: &str = "Tells what has changed: in one CI, in all CIs since some time, or in one changeset. Without \
        arguments it lists the latest changesets. For how a count has developed, use query with since.";

    async fn run(self, inventory: &Inventory) -> anyhow::Result<Reply> {
        if let Some(name) = &self.attribute {
            check_attribute(name, inventory).await?;
        }
        let since = self.since.as_deref().map(time_of).transpose().context("since")?;
        let mut variables = json!({
            "layers": self.layer.as_ref().map(|layer| [layer]),
            "attribute": self.attribute,
            "attributes": self.attribute.as_ref().map(|name| [name]),
            "since": since,
            "first": checked_limit(self.limit)?,
        });
        if let Some(Count(number)) = self.changeset {
            ensure!(
                self.ci.is_none() && since.is_none() && self.layer.is_none(),
                "With changeset, leave out ci, since and layer."
            );
            variables["id"] = number.to_string().into();
            return of_changeset(inventory.ask_for("ChangesOf", variables).await?);
        }
        match (&self.ci, since) {
            (Some(ci), _) => {
                variables["ci"] = inventory.find(ci, &Value::Null).await?.into();
                let mut entries: Page<HistoryEntry> = inventory.ask_for("History", variables).await?;
                name_gone_cis(entries.nodes.iter_mut().map(|entry| &mut entry.change).collect(), inventory).await?;
                Ok(history(entries, since))
            }
            (None, Some(since)) => {
                let mut recent: Page<Changeset> = inventory.ask_for("Changesets", variables.clone()).await?;
                recent.total_count = count_since(&recent, since, |changeset| changeset).unwrap_or(recent.total_count);
                recent.nodes.retain(|changeset| changeset.created_at >= since);
                let mut reply = changesets(recent);
                let title = format!("What differs between {} and now", minute_of(&since.to_rfc3339()));
                list(&title, inventory.ask_for("Difference", variables).await?, &mut reply);
                reply.line("What came and went in between is only in the changesets.");
                Ok(reply)
            }
            (None, None) => {
                ensure!(self.attribute.is_none(), "With attribute, give ci, since or changeset too.");
                Ok(changesets(inventory.ask_for("Changesets", variables).await?))
            }
        }
    }
}

fn of_changeset(changeset: Option<Changeset>) -> anyhow::Result<Reply> {
    let unknown = "There is no such changeset. Without arguments, this tool lists the latest ones.";
    let mut changeset = changeset.context(unknown)?;
    let changes = changeset.changes.take().context(unknown)?;
    let mut reply = Reply::default();
    list(&format!("Changes of changeset {}", changeset.cells().join(", ")), changes, &mut reply);
    Ok(reply)
}

/// A name that no CI has would give "nothing has changed".
async fn check_attribute(name: &str, inventory: &Inventory) -> anyhow::Result<()> {
    let known: Vec<AttributeName> = inventory.ask_for("AttributeNames", json!({})).await?;
    let advice = "Leave it out, or give one of";
    let names = || known.iter().map(|it| &it.name).take(MAX_OFFERED_ATTRIBUTES).join(", ");
    ensure!(
        known.iter().any(|it| it.name == name),
        "No CI has the attribute {} now. {advice}: {}",
        quoted(name),
        names()
    );
    Ok(())
}

/// A history has no name for the end of a relation that has gone since.
async fn name_gone_cis(changes: Vec<&mut Change>, inventory: &Inventory) -> anyhow::Result<()> {
    let ends = changes.into_iter().flat_map(|change| match &mut change.subject {
        Subject::Attribute { ci, ci_name, .. } => vec![(ci, ci_name)],
        Subject::Relation { from, from_name, to, to_name, .. } => vec![(from, from_name), (to, to_name)],
    });
    let unnamed = ends.filter(|(_, name)| name.is_none()).take(MAX_LAST_NAMES).collect_vec();
    let cis = unnamed.iter().map(|(id, _)| id).collect_vec();
    let names: Vec<Option<String>> = inventory.ask_for("LastNames", json!({"cis": cis})).await?;
    unnamed.into_iter().zip(names).for_each(|((_, name), last)| *name = last);
    Ok(())
}

/// The API has no such filter, so the number is known only if the page reaches back so far.
fn count_since<T>(page: &Page<T>, since: Time, changeset_of: fn(&T) -> &Changeset) -> Option<usize> {
    let count = page.nodes.iter().filter(|it| changeset_of(it).created_at >= since).count();
    (count < page.nodes.len() || page.nodes.len() == page.total_count).then_some(count)
}

fn list(title: &str, changes: Page<Change>, reply: &mut Reply) {
    let rows = changes.nodes.into_iter().map(Change::cells).collect();
    reply.table(Rows { title, headings: &CHANGE_HEADINGS, rows, total: changes.total_count, advice: ADVICE });
}

fn history(page: Page<HistoryEntry>, since: Option<Time>) -> Reply {
    let (title, total) = match since.and_then(|since| count_since(&page, since, |entry| &entry.changeset)) {
        Some(count) => ("Changes since then", count),
        None => ("Changes of all time", page.total_count),
    };
    let nodes = page.nodes.into_iter().filter(|entry| Some(entry.changeset.created_at) >= since);
    let rows = nodes.map(|it| [it.changeset.cells(), it.change.cells()].concat()).collect();
    let headings = [CHANGESET_HEADINGS.as_slice(), &CHANGE_HEADINGS].concat();
    let mut reply = Reply::default();
    reply.table(Rows { title, headings: &headings, rows, total, advice: ADVICE });
    reply
}

fn changesets(page: Page<Changeset>) -> Reply {
    let row = |changeset: Changeset| {
        let counts = changeset.counts.iter().flat_map(|it| {
            let added = it.attributes_added + it.relations_added;
            let changed = it.attributes_changed + it.relations_changed;
            [added, changed, it.attributes_removed + it.relations_removed].map(|count| count.to_string())
        });
        changeset.cells().into_iter().chain(counts).collect()
    };
    let headings = [CHANGESET_HEADINGS.as_slice(), &["added", "changed", "removed"]].concat();
    let rows = page.nodes.into_iter().map(row).collect();
    let mut reply = Reply::default();
    let advice = "Narrow it with layer, or raise the limit.";
    reply.table(Rows { title: "Changesets, newest first", headings: &headings, rows, total: page.total_count, advice });
    reply
}

impl Changeset {
    fn cells(&self) -> Vec<String> {
        vec![self.id.clone(), minute_of(&self.created_at.to_rfc3339()), self.layer.id.clone(), self.author.clone()]
    }
}

impl Change {
    fn cells(self) -> Vec<String> {
        let (ci, what) = match self.subject {
            Subject::Attribute { ci, ci_name, value } => (ci_name.unwrap_or(ci), value.describe()),
            Subject::Relation { from, from_name, predicate, to, to_name, is_mask, attributes } => {
                let sort = if is_mask { "a mask for the relation" } else { "relation" };
                let relation = format!("{sort} {predicate} {}", to_name.unwrap_or(to));
                let parts = [relation].into_iter().chain(attributes.iter().map(ValueChange::describe));
                (from_name.unwrap_or(from), parts.collect_vec().join("; "))
            }
        };
        vec![self.kind.to_lowercase(), ci, what]
    }
}

impl ValueChange {
    fn describe(&self) -> String {
        let mut values = [&self.before, &self.after].into_iter().flatten().map(|value| text_of(Some(value)));
        format!("{}: {}", self.name, values.join(" -> "))
    }
}
