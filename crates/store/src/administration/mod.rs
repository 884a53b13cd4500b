//! Layers, tokens, webhooks, copies and pruning.

mod copy;
pub mod erase;
pub mod forget;
mod layers;
mod leases;
mod tokens;
mod webhooks;
