//! Takes values out of the history, and out of the messages that quote them.

use std::collections::BTreeMap;

use foldhash::HashSet;
use futures_util::TryStreamExt;
use itertools::Itertools;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, RelationTrait};
use stratigraph_entity::{AnyText, history, integration_run, issue, issue_ci, run};
use stratigraph_model::{CiId, Error, Layer, LayerKey, MendedStep, Revision, StepResult, Trail, TrailStep, View};

use crate::reading::views::{pack, unpack};
use crate::{Reader, Result, Writer};

const ERASED_MESSAGE: &str = "its message quoted a value that has been erased";

/// Which messages an erasure takes out.
pub struct Sought<'a> {
    pub layers: Vec<LayerKey>,
    /// Those that write other layers.
    pub other_integrations: Vec<String>,
    /// Without them, all CIs.
    pub cis: Option<&'a [CiId]>,
    /// The attribute's, in quotes. A message with it may quote a value that was invalid, and so was never stored.
    pub name: String,
    pub has_value: &'a (dyn Fn(&str) -> bool + Sync),
}

/// The stored messages that have an erased value.
#[derive(Default)]
pub struct Quotations {
    issues: Vec<i64>,
    runs: Vec<i64>,
    integration_runs: Vec<integration_run::Model>,
}

impl Quotations {
    pub fn count(&self) -> usize {
        self.issues.len() + self.runs.len() + self.integration_runs.len()
    }
}

impl Reader {
    /// At least those that have the attribute in the layer, or once had it. Ascending.
    pub async fn cis_that_may_have_had(&self, layer: &Layer, attribute: &str) -> Result<Vec<CiId>> {
        let has_name = |column: &str| match self.is_postgres() {
            true => format!("position($2 IN {column}) > 0"),
            false => format!("instr({column}, $2) > 0"),
        };
        let sql = format!(
            "SELECT ci FROM attributes WHERE layer = $1 AND {} UNION SELECT ci FROM history WHERE layer = $1 AND {} ORDER BY 1",
            has_name("packed"),
            has_name("replaced")
        );
        let rows = self.query(&sql, [layer.key.into(), attribute.as_bytes().to_vec().into()]).await?;
        Ok(rows.iter().map(|row| row.try_get_by_index(0).map(CiId)).try_collect()?)
    }

    /// One for each of `cis`.
    pub async fn trails(&self, layer: &Layer, cis: &[CiId]) -> Result<Vec<Trail>> {
        use history::Column::{Ci, Layer, Revision};
        let mut present = self.rows(&View::present([layer]), cis).await?;
        let select = history::Entity::find().filter(Layer.eq(layer.key)).filter(self.any_ci(Ci, cis));
        let mut rows = select.order_by_desc(Revision).all(&self.txn).await?.into_iter().into_group_map_by(|row| row.ci);
        let step =
            |row: history::Model| unpack(row.replaced).map(|replaced| TrailStep { revision: row.revision, replaced });
        let trails = cis.iter().map(|ci| {
            let steps = rows.remove(&ci.0).into_iter().flatten().map(step).try_collect()?;
            Ok(Trail { ci: *ci, present: present.remove(&(layer.key, *ci)).unwrap_or_default(), steps })
        });
        trails.collect()
    }

    pub async fn quotations(&self, sought: &Sought<'_>) -> Result<Quotations> {
        let Sought { layers, other_integrations, cis, name, has_value } = sought;
        let select = issue_ci::Entity::find().select_only().column(issue_ci::Column::Issue);
        let select = select.filter(self.any_ci(issue_ci::Column::Ci, cis.unwrap_or_default()));
        let issues_of_the_cis: HashSet<i64> = select.into_tuple().all(&self.txn).await?.into_iter().collect();
        let quotes = |text: &str| has_value(text) || cis.is_none() && text.contains(name);

        let mut found = Quotations::default();
        let mut issues =
            issue::Entity::find().filter(issue::Column::Layer.is_in(layers.to_vec())).stream(&self.txn).await?;
        while let Some(row) = issues.try_next().await? {
            let goes = |text: &str| quotes(text) || issues_of_the_cis.contains(&row.key) && text.contains(name);
            found.issues.extend((goes(&row.subject.0) || goes(&row.message.0)).then_some(row.key));
        }
        drop(issues);

        let of_layers = run::Entity::find().filter(run::Column::Layer.is_in(layers.to_vec()));
        let mut runs = of_layers.filter(run::Column::Error.is_not_null()).stream(&self.txn).await?;
        while let Some(row) = runs.try_next().await? {
            found.runs.extend(row.error.is_some_and(|error| quotes(&error.0)).then_some(row.key));
        }
        drop(runs);

        let of_layers = integration_run::Column::Integration.is_not_in(other_integrations.clone());
        let mut runs = integration_run::Entity::find().filter(of_layers).stream(&self.txn).await?;
        while let Some(row) = runs.try_next().await? {
            found.integration_runs.extend(without_quotations(row, quotes)?);
        }
        Ok(found)
    }
}

impl Writer {
    /// Their changesets' counts follow, so that each still counts the changes that it lists.
    pub async fn mend_history(&self, layer: &Layer, steps: Vec<MendedStep>) -> Result<()> {
        let mut differences: BTreeMap<Revision, [i64; 3]> = BTreeMap::new();
        let mut emptied = Vec::new();
        let mut rewritten = Vec::new();
        for MendedStep { ci, revision, replaced, empties, old_counts: old, new_counts: new } in steps {
            let [added, changed, removed] = differences.entry(revision).or_default();
            *added += new.attributes_added as i64 - old.attributes_added as i64;
            *changed += new.attributes_changed as i64 - old.attributes_changed as i64;
            *removed += new.attributes_removed as i64 - old.attributes_removed as i64;
            if new.total() == 0 {
                emptied.push([layer.key.into(), revision.into(), ci.0.into()]);
            } else {
                rewritten.push(history::Model {
                    layer: layer.key,
                    revision,
                    ci: ci.0,
                    emptied: empties,
                    replaced: pack(replaced),
                });
            }
        }
        self.delete::<history::Entity, 3>(emptied, &[]).await?;
        self.upsert(rewritten).await?;
        let sql = "UPDATE changeset SET attributes_added = attributes_added + $1, attributes_changed = attributes_changed + $2,
            attributes_removed = attributes_removed + $3 WHERE layer = $4 AND revision = $5";
        for (revision, [added, changed, removed]) in differences {
            self.query(sql, [added.into(), changed.into(), removed.into(), layer.key.into(), revision.into()]).await?;
        }
        Ok(())
    }

    /// An issue goes, and is raised anew if its cause persists. A run stays, with another message.
    pub async fn erase_quotations(&self, found: Quotations) -> Result<()> {
        let is_issue = self.any_of(issue::Column::Key, found.issues);
        for owned in [issue::Relation::Cis, issue::Relation::Topics] {
            self.delete_related(owned.def(), is_issue.clone()).await?;
        }
        issue::Entity::delete_many().filter(is_issue).exec(&self.txn).await?;

        let update = run::Entity::update_many()
            .col_expr(run::Column::Error, Expr::value(AnyText(ERASED_MESSAGE.to_owned())))
            .col_expr(run::Column::Mentions, Expr::value(""));
        update.filter(self.any_of(run::Column::Key, found.runs)).exec(&self.txn).await?;
        self.upsert(found.integration_runs).await
    }
}

/// `None` if the run has no such message.
fn without_quotations(
    mut row: integration_run::Model,
    quotes: impl Fn(&str) -> bool,
) -> Result<Option<integration_run::Model>> {
    let mut steps: Vec<StepResult> = serde_json::from_str(&row.steps).map_err(Error::internal)?;
    let of_steps = steps.iter_mut().filter_map(|step| step.error.as_mut());
    let own = row.error.as_mut().map(|error| &mut error.0);
    let quoting = of_steps.chain(own).filter(|message| quotes(message)).collect_vec();
    if quoting.is_empty() {
        return Ok(None);
    }
    quoting.into_iter().for_each(|message| ERASED_MESSAGE.clone_into(message));
    Ok(Some(integration_run::Model { steps: serde_json::json!(steps).to_string(), ..row }))
}
