//! Layers, tokens, webhooks, backups, pruning and metrics.

pub mod backup;
pub mod erase;
mod forget;
pub mod layers;
pub mod metrics;
mod tokens;
pub mod webhooks;

/// For the lists of layers and attributes in a token, a context or a webhook, which are read again and again.
pub const MAX_LISTED: usize = 1000;
