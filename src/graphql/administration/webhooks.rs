//! Webhooks.

use async_graphql::{Context, Enum, ID, InputObject, Object, SimpleObject};
use stratigraph_model::{self as model, WebhookOrder};
use stratigraph_service::WebhookStatus;

use crate::graphql::{FieldResult, ids, session, viewer};

#[derive(Default)]
pub struct WebhookQuery;

#[derive(Default)]
pub struct WebhookMutation;

/// Whom to tell, and of what.
#[derive(InputObject)]
struct WebhookInput {
    /// It gets a POST for each event.
    url: String,
    /// Only the events of these layers, or for a question the view in which it is asked. By default all.
    #[graphql(default)]
    layers: Vec<ID>,
    /// Only the changesets that change one of these attributes, and only those changes.
    #[graphql(default)]
    attributes: Vec<String>,
    /// By default changesets and failures, or for a question the CIs that enter and leave its answer.
    events: Option<Vec<WebhookEvent>>,
    /// The name of a saved question, whose answer it watches.
    question: Option<String>,
    /// A line such as `No owner: {name}`. The body is then one for a chat, with that line for each CI that enters.
    message: Option<String>,
}

/// What a webhook can be told of.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "model::WebhookEvent")]
enum WebhookEvent {
    /// A changeset.
    Changeset,
    /// A run that failed, or was partial.
    Failure,
    /// CIs that have entered the answer to its question.
    Entered,
    /// CIs that have left it.
    Left,
}

/// A webhook that was just added.
#[derive(SimpleObject)]
struct NewWebhook {
    /// By this it is removed.
    id: ID,
    /// The receiver checks signatures with it. It is shown only this once.
    secret: String,
}

/// A standing order to tell another system of changes.
#[derive(SimpleObject)]
struct Webhook {
    /// By this it is removed.
    id: ID,
    /// Where its calls go.
    url: String,
    /// Its layers. Without any, it has all.
    layers: Vec<String>,
    /// Its attributes. Without any, it has all.
    attributes: Vec<String>,
    /// What it is told of.
    events: Vec<WebhookEvent>,
    /// The saved question whose answer it watches.
    question: Option<String>,
    /// The line that it sends for each CI.
    message: Option<String>,
    /// It came with a backup, or its receiver has answered 410. It makes no call until `resumeWebhook`.
    paused: bool,
    /// How many events it has yet to deliver or skip.
    lag: usize,
    /// How many calls have failed in a row.
    failures: i32,
    /// Why the last call failed, if it did, or that its question did.
    last_error: Option<String>,
}

#[Object]
impl WebhookQuery {
    /// The webhooks, oldest first. For the admin.
    async fn webhooks(&self, ctx: &Context<'_>) -> FieldResult<Vec<Webhook>> {
        Ok(session(ctx).admin()?.webhooks(&viewer(ctx)).await?.into_iter().map(Webhook::from).collect())
    }
}

#[Object]
impl WebhookMutation {
    /// Adds a webhook, which is told of what happens from now on. For the admin.
    async fn add_webhook(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "Its URL and events.")] input: WebhookInput,
    ) -> FieldResult<NewWebhook> {
        let WebhookInput { url, layers, attributes, events, question, message } = input;
        let mut order = WebhookOrder { url, layers: ids(layers), attributes, events: Vec::new(), question, message };
        order.events = events.map_or(order.possible_events(), |events| events.into_iter().map(Into::into).collect());
        let webhook = session(ctx).admin()?.add_webhook(viewer(ctx), order).await?;
        Ok(NewWebhook { id: ID(webhook.id), secret: webhook.secret })
    }

    /// Lets a webhook that is paused make its calls. False if there is no such webhook. For the admin.
    async fn resume_webhook(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The webhook's ID.")] id: ID,
    ) -> FieldResult<bool> {
        Ok(session(ctx).admin()?.resume_webhook(&id).await?)
    }

    /// Removes a webhook, with the events that it has yet to deliver. False if there is no such webhook. For the admin.
    async fn remove_webhook(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The webhook's ID.")] id: ID,
    ) -> FieldResult<bool> {
        Ok(session(ctx).admin()?.remove_webhook(&id).await?)
    }
}

impl From<WebhookStatus> for Webhook {
    fn from(status: WebhookStatus) -> Self {
        let last_error = status.last_error();
        let WebhookStatus { webhook, lag, .. } = status;
        let WebhookOrder { url, layers, attributes, events, question, message } = webhook.order;
        Self {
            id: ID(webhook.id),
            url,
            layers,
            attributes,
            events: events.into_iter().map(Into::into).collect(),
            question,
            message,
            paused: webhook.is_paused,
            lag,
            failures: webhook.failures,
            last_error,
        }
    }
}
