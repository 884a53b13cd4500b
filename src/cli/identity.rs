//! The commands that change which records are one CI: `merge`, `split`, `unmerge` and `reconcile`.

use clap::builder::BoolishValueParser;
use itertools::Itertools;
use serde_json::json;

use super::api::{self, LayerChange, ReconcileReport, Reference, RegroupedRecord, Regrouping, SplitReport};
use super::client::Client;
use super::render::{self, one_line};
use super::show::find_ci;

const NOTHING_STORED: &str = "Nothing was stored.";

#[derive(clap::Args)]
struct Trial {
    /// Show what would change, and store nothing
    #[arg(long, env = "STRATIGRAPH_DRY_RUN", value_parser = BoolishValueParser::new())]
    dry_run: bool,
    #[command(flatten)]
    client: Client,
}

#[derive(clap::Args)]
pub struct MergeArgs {
    /// The CI that goes: its name, ATTRIBUTE=VALUE, or its ID
    from: String,
    /// The CI that stays
    into: String,
    /// Whose value stays where one layer has two
    #[arg(long, value_parser = ["from", "into"])]
    prefer: Option<String>,
    #[command(flatten)]
    trial: Trial,
}

#[derive(clap::Args)]
pub struct SplitArgs {
    /// The CI: its name, ATTRIBUTE=VALUE, or its ID
    ci: String,
    /// The layer whose record does not belong on it
    #[arg(long, env = "STRATIGRAPH_LAYER")]
    layer: String,
    #[command(flatten)]
    trial: Trial,
}

#[derive(clap::Args)]
pub struct UnmergeArgs {
    /// The ID of the CI that went
    ci: String,
    #[command(flatten)]
    trial: Trial,
}

#[derive(clap::Args)]
pub struct ReconcileArgs {
    /// Store the result; without this, it is only shown
    #[arg(long)]
    pub apply: bool,
    /// How many CIs and doubts are listed
    #[arg(long, env = "STRATIGRAPH_SHOW", default_value_t = 100, value_name = "COUNT")]
    show: u16,
    #[command(flatten)]
    client: Client,
}

pub async fn merge(MergeArgs { from, into, prefer, trial }: MergeArgs) -> anyhow::Result<()> {
    let from = find_ci(&trial.client, &from).await?;
    let into = find_ci(&trial.client, &into).await?;
    let prefer = prefer.map(|side| side.to_uppercase());
    let variables = json!({"from": from, "into": into, "prefer": prefer, "dryRun": trial.dry_run});
    let end = format!("{from} now leads to {into}.");
    trial.client.show(api::MERGE, variables, |parts| trial.describe(&parts, &end)).await
}

pub async fn split(SplitArgs { ci, layer, trial }: SplitArgs) -> anyhow::Result<()> {
    let ci = find_ci(&trial.client, &ci).await?;
    let describe = |report: SplitReport| {
        trial.describe(&[report.change], &format!("That record is now the CI {}.", report.ci.unwrap_or_default()))
    };
    trial.client.show(api::SPLIT, json!({"ci": ci, "layer": layer, "dryRun": trial.dry_run}), describe).await
}

pub async fn unmerge(UnmergeArgs { ci, trial }: UnmergeArgs) -> anyhow::Result<()> {
    let variables = json!({"ci": ci, "dryRun": trial.dry_run});
    let end = format!("{ci} is a CI of its own again.");
    trial.client.show(api::UNMERGE, variables, |parts| trial.describe(&parts, &end)).await
}

pub async fn reconcile(ReconcileArgs { apply, show, client }: ReconcileArgs) -> anyhow::Result<()> {
    client.show(api::RECONCILE, json!({"apply": apply, "first": show}), |report| report.describe(apply)).await
}

impl Trial {
    /// `end` says what holds once the change is stored.
    fn describe(&self, parts: &[LayerChange], end: &str) -> String {
        let part = |part: &LayerChange| {
            let outcome = match self.dry_run {
                true => "would change".to_owned(),
                false => format!("has changeset {}", Reference::id_of(part.changeset.as_ref())),
            };
            let heading = one_line(&format!("The layer {} {outcome}:", part.layer.id));
            format!("{heading}\n{}\n\n", render::changes(&part.changes, part.counts.total()))
        };
        parts.iter().map(part).join("") + &one_line(if self.dry_run { NOTHING_STORED } else { end })
    }
}

impl ReconcileReport {
    fn describe(&self, is_applied: bool) -> String {
        let mut parts = self.regroupings.iter().map(Regrouping::describe).collect_vec();
        parts.extend(render::more(self.regrouping_count, self.regroupings.len(), "CI"));
        if self.doubt_count > 0 {
            let lines = self.doubts.iter().map(|doubt| {
                // The two records may still share a CI.
                let cis = doubt.cis.iter().dedup().join(", ");
                one_line(&format!("  {} ({cis})", doubt.message))
            });
            let more = render::more(self.doubt_count, self.doubts.len(), "doubt");
            parts.push(format!("Left in doubt:\n{}", lines.chain(more).join("\n")));
        }
        let cis = render::count(self.regrouping_count, "CI");
        let doubts = render::count(self.doubt_count, "doubt");
        let mut changesets = self.layers.iter().map(|part| {
            one_line(&format!("changeset {} of {}", Reference::id_of(part.changeset.as_ref()), part.layer.id))
        });
        parts.push(match (self.regrouping_count, is_applied) {
            (0, _) => format!("There is nothing to change, with {doubts} left."),
            (_, true) => format!("Regrouped {cis}, with {doubts} left: {}.", changesets.join(", ")),
            (_, false) => {
                format!("Would regroup {cis}, with {doubts} left. {NOTHING_STORED} Pass --apply to store it.")
            }
        });
        parts.join("\n\n")
    }
}

impl Regrouping {
    fn describe(&self) -> String {
        let heading = self.ci.as_ref().map_or("A new CI".to_owned(), |ci| format!("The CI {ci}"));
        let record = |RegroupedRecord { layer, name, former_ci }: &RegroupedRecord| {
            let stays = self.ci.as_ref() == Some(former_ci);
            let origin = if stays { "stays".to_owned() } else { format!("comes from {former_ci}") };
            let name = name.as_deref().filter(|name| !name.is_empty()).unwrap_or("the record");
            format!("  {layer}: {name} {origin}")
        };
        let evidence = self.evidence.iter().map(|line| format!("  {line}"));
        let lines = [heading].into_iter().chain(self.records.iter().map(record)).chain(evidence);
        lines.map(|line| one_line(&line)).join("\n")
    }
}
