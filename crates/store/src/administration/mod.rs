//! Layers, tokens, webhooks, copies and pruning.

mod copy;
pub mod forget;
mod layers;
mod tokens;
mod webhooks;
