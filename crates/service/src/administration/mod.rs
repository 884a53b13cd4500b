//! Layers, tokens, webhooks, backups, pruning and metrics.

pub mod backup;
pub mod erase;
mod forget;
pub mod layers;
pub mod metrics;
mod tokens;
pub mod webhooks;
