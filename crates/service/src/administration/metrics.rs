//! Figures for Prometheus.

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use stratigraph_model::{Error, Page, Result};
use stratigraph_query::kinds::KindHealth;
use tokio::time::{Instant, timeout, timeout_at};

use super::webhooks;
use crate::{Monitor, TableQuestion, WebhookStatus};

type ByLayer<M> = Family<[(&'static str, String); 1], M>;

/// What this server has ingested since it started.
pub struct Metrics {
    seconds: ByLayer<Histogram>,
    changes: ByLayer<Counter>,
    failures: ByLayer<Counter>,
    partials: ByLayer<Counter>,
}

impl Default for Metrics {
    fn default() -> Self {
        let seconds: ByLayer<Histogram> =
            Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.01, 3.0, 10)));
        Self { seconds, changes: Family::default(), failures: Family::default(), partials: Family::default() }
    }
}

impl Metrics {
    pub fn count_ingest(&self, layer: &str, seconds: f64, changes: usize, is_partial: bool) {
        self.partials.get_or_create(&label(layer)).inc_by(is_partial.into());
        self.seconds.get_or_create(&label(layer)).observe(seconds);
        self.changes.get_or_create(&label(layer)).inc_by(changes as u64);
    }

    /// The layer must exist, or callers could make up labels without end.
    pub fn count_failure(&self, layer: &str) {
        self.failures.get_or_create(&label(layer)).inc();
    }
}

impl Monitor {
    /// In the OpenMetrics format. The gauges come from the database, so all servers agree on them.
    pub async fn metrics(&self) -> Result<String> {
        let viewer = self.viewer();
        let own = &viewer.service().metrics;
        let [cis, issues, successes, silent, silent_scopes, expiry_failed] =
            std::array::from_fn(|_| ByLayer::<Gauge>::default());
        for layer in viewer.layers().await? {
            let status = viewer.layer_status(layer).await?;
            let label = label(&layer.id);
            // Prometheus' increase() does not see the step by which a series begins.
            for counter in [&own.changes, &own.failures, &own.partials] {
                counter.get_or_create(&label).inc_by(0);
            }
            cis.get_or_create(&label).set(layer.size as i64);
            issues.get_or_create(&label).set(status.open_issues as i64);
            successes.get_or_create(&label).set(status.last_success_at.map_or(0, |time| time.timestamp()));
            let silence = viewer.silence(layer).await?;
            silent.get_or_create(&label).set(silence.is_silent.into());
            silent_scopes.get_or_create(&label).set(silence.scopes.len() as i64);
            let expiry_error = viewer.expiry_error(layer).await?;
            expiry_failed.get_or_create(&label).set(expiry_error.is_some().into());
        }
        let [members, findings] = std::array::from_fn(|_| ByLayer::<Gauge>::default());
        // What fails or takes long is left out, so that it does not take the other metrics with it.
        let patience = viewer.session().time_left() / 4;
        for health in self.health_of_kinds(Instant::now() + patience).await? {
            let label = [("kind", health.kind)];
            members.get_or_create(&label).set(health.count as i64);
            findings.get_or_create(&label).set(health.findings as i64);
        }
        let question_rows = self.question_rows(Instant::now() + patience).await?;
        let regroupings = timeout(patience, self.waiting_regroupings()).await.ok().transpose()?;
        let lags = ByLayer::<Gauge>::default();
        let failures = Family::<[(&str, String); 2], Gauge>::default();
        for status in webhooks::statuses(viewer).await? {
            let last_error = status.last_error();
            let WebhookStatus { webhook, lag, is_unanswered } = status;
            // The details after the colon may name the receiver.
            let error = last_error.as_deref().and_then(|error| error.split(':').next()).unwrap_or_default();
            failures
                .get_or_create(&[("webhook", webhook.id.clone()), ("error", error.to_owned())])
                .set(webhook.failures.max(is_unanswered.into()).into());
            lags.get_or_create(&[("webhook", webhook.id)]).set(lag as i64);
        }
        let mut registry = Registry::with_prefix("stratigraph");
        let mut text = String::new();
        registry.register("webhook_lag", "Events that the webhook has yet to deliver or skip", lags);
        registry.register("webhook_failures", "Calls that have failed in a row, with the last error", failures);
        registry.register(
            "ingest_duration_seconds",
            "How long ingests took, once their payload was read",
            own.seconds.clone(),
        );
        registry.register("ingest_changes", "Attributes and relations that ingests changed", own.changes.clone());
        registry.register("ingest_failures", "Runs that failed", own.failures.clone());
        registry.register("ingest_partial", "Ingests whose source was not read in full", own.partials.clone());
        registry.register("cis", "CIs that have attributes in the layer", cis);
        registry.register("kind_cis", "CIs of the kind", members);
        registry.register("kind_findings", "Findings of the kind's checks", findings);
        registry.register("question_rows", "Rows of the saved question", question_rows);
        registry.register("silent", "1 if the next run of the source, or of one of its scopes, is overdue", silent);
        registry.register("silent_scopes", "Scopes whose next run is overdue", silent_scopes);
        registry.register("expiry_failed", "1 if the server's last expiry of the layer was refused", expiry_failed);
        if let Some(count) = regroupings {
            registry.register("waiting_regroupings", "CIs that reconcile would regroup", ConstGauge::new(count as i64));
        }
        registry.register("open_issues", "Open issues", issues);
        registry.register(
            "last_success_timestamp_seconds",
            "When the last run began that read all of its source, or 0",
            successes,
        );
        encode(&mut text, &registry).map(|()| text).map_err(Error::internal)
    }

    /// A kind that fails, or is not examined in time, is left out.
    async fn health_of_kinds(&self, deadline: Instant) -> Result<Vec<KindHealth>> {
        let viewer = self.viewer();
        let view = viewer.view(None, None).await?;
        let mut all = Vec::new();
        for name in viewer.kinds().await?.specs.keys() {
            let Ok(health) = timeout_at(deadline, viewer.health(&view, Some(name))).await else { break };
            all.extend(health.into_iter().flatten());
        }
        Ok(all)
    }

    /// A question that fails, or is not answered in time, is left out.
    async fn question_rows(&self, deadline: Instant) -> Result<ByLayer<Gauge>> {
        let viewer = self.viewer();
        let rows = ByLayer::<Gauge>::default();
        for name in viewer.kinds().await?.questions.keys() {
            let asked = TableQuestion { saved: Some(name.clone()), ..TableQuestion::default() };
            match timeout_at(deadline, viewer.table(&asked, Page::first(0))).await {
                Ok(Ok(table)) => _ = rows.get_or_create(&[("question", name.clone())]).set(table.total as i64),
                Ok(Err(_)) => {}
                Err(_) => break,
            }
        }
        Ok(rows)
    }
}

fn label(layer: &str) -> [(&'static str, String); 1] {
    [("layer", layer.to_owned())]
}
