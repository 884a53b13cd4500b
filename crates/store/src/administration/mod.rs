//! Layers, tokens, webhooks, alerts, copies and pruning.

mod alerts;
mod copy;
pub mod erase;
pub mod erase_edges;
pub mod forget;
mod layers;
mod leases;
mod tokens;
mod webhooks;
