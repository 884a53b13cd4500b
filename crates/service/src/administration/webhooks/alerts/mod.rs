//! Alerts: webhooks on a saved question.
//!
//! [`watch`] notices which CIs enter an answer or leave it, and queues an event. That is delivered as others are, with
//! the rows that [`body`] reads from the view of then. So a receiver that is down delays no look at the answers.

mod body;
mod watch;

use std::sync::Arc;

use stratigraph_model::{
    Alert, CiId, Circumstances, Digest, Error, Result, Revisions, View, ViewLayer, WebhookEvent, WebhookOrder,
};
use stratigraph_query::kinds::Kinds;
use stratigraph_query::output::MessageTemplate;
use stratigraph_query::question::TableRequest;
use stratigraph_query::{Plan, Setting};
use stratigraph_store::Reader;

pub(super) use self::body::body;
pub use self::watch::Watch;
use crate::Viewer;

/// The job under whose lock alerts change.
pub(super) const WATCH: &str = "alerts";

/// The CIs that are in the answer to an alert's question.
pub(super) struct Answer {
    /// In order.
    pub cis: Vec<CiId>,
    view: Revisions,
}

/// What an alert asks: its question, with the columns that its calls need. `None` for other webhooks.
fn request_of(order: &WebhookOrder, kinds: &Kinds) -> Result<Option<TableRequest>> {
    let Some(name) = &order.question else { return Ok(None) };
    let saved = kinds.question(name)?;
    let fields = match template_of(order)? {
        Some(template) => template.fields().into_iter().chain([stratigraph_query::CI_ID.to_owned()]).collect(),
        None => saved.fields.clone(),
    };
    Ok(Some(saved.listing(fields)))
}

fn template_of(order: &WebhookOrder) -> Result<Option<MessageTemplate>> {
    order.message.as_deref().map(str::parse).transpose().map_err(|error: Error| error.at("message"))
}

/// Refuses an order that these kinds and questions could not serve.
pub(crate) fn check_order(order: &WebhookOrder, kinds: &Arc<Kinds>) -> Result<()> {
    let is_of_a_question = |event: &WebhookEvent| matches!(event, WebhookEvent::Entered | WebhookEvent::Left);
    let (Some(name), Some(request)) = (&order.question, request_of(order, kinds)?) else {
        return match order.message.is_some() || order.events.iter().any(is_of_a_question) {
            true => Err(Error::invalid("a message, and the events entered and left, need a question")),
            false => Ok(()),
        };
    };
    if kinds.question(name)?.is_grouped() {
        return Err(Error::invalid("its rows are groups, and a webhook needs one whose rows are CIs").at("question"));
    }
    if !order.attributes.is_empty() || !order.events.iter().all(is_of_a_question) {
        return Err(Error::invalid("a webhook on a question has no attributes, and only the events entered and left"));
    }
    if order.message.is_some() && order.events != [WebhookEvent::Entered] {
        return Err(Error::invalid("with a message, only CIs that enter are sent").at("events"));
    }
    kinds.check_question(&request).map_err(|error| error.at("message"))
}

/// The first state of an alert. What matches now is no news.
pub(super) async fn begin(viewer: &Viewer, order: &WebhookOrder) -> Result<(Alert, Answer)> {
    let present = circumstances(viewer.reader().await?).await?;
    let answer = ask(viewer, order, &present.revisions, false).await?;
    let alert = Alert {
        asked_of: present,
        asked_at: viewer.now(),
        answered_in: answer.view.clone(),
        answer_digest: answer.digest(),
        ..Alert::default()
    };
    Ok((alert, answer))
}

/// `revisions` has all layers. With `allows_any_attribute`, one that no CI has is no mistake. It may have gone since
/// the alert was added.
async fn ask(
    viewer: &Viewer,
    order: &WebhookOrder,
    revisions: &Revisions,
    allows_any_attribute: bool,
) -> Result<Answer> {
    let mut revisions = revisions.clone();
    if !order.layers.is_empty() {
        let keys = viewer.scope(Some(&order.layers)).await?;
        revisions = keys.iter().filter_map(|key| revisions.iter().find(|(layer, _)| layer == key)).copied().collect();
    }
    let view = view_of(viewer, &revisions).await?;
    let mut plan = plan(viewer, &view, order, allows_any_attribute).await?;
    plan.columns.clear();
    plan.search.order.clear();
    Ok(Answer { cis: viewer.passing(&view, plan).await?, view: revisions })
}

async fn plan(viewer: &Viewer, view: &View, order: &WebhookOrder, allows_any_attribute: bool) -> Result<Plan> {
    let request = request_of(order, &*viewer.kinds().await?)?;
    let question = request.ok_or_else(|| Error::internal("a webhook has no question"))?.question()?;
    let setting = Setting { allows_any_attribute, ..viewer.table_setting(view, &question).await? };
    viewer.bind_table(&question, setting).await
}

/// As near to those revisions as deleted layers and pruned history allow.
async fn view_of(viewer: &Viewer, revisions: &Revisions) -> Result<View> {
    let layers = viewer.layers().await?;
    let as_then = |(key, revision): &(_, _)| {
        let layer = layers.iter().find(|layer| layer.key == *key)?;
        Some(ViewLayer { key: *key, past: Some(layer.pruned.max(*revision)).filter(|past| *past < layer.revision) })
    };
    Ok(View { layers: revisions.iter().filter_map(as_then).collect(), as_of: None })
}

async fn circumstances(reader: &Reader) -> Result<Circumstances> {
    let revisions = reader.layers().await?.iter().map(|layer| (layer.key, layer.revision)).collect();
    Ok(Circumstances { revisions, kinds_digest: reader.kinds_digest().await? })
}

impl Answer {
    fn digest(&self) -> u64 {
        Digest::default().list(&self.cis, |digest, ci| _ = digest.number(ci.0.cast_unsigned())).finish() as u64
    }
}
