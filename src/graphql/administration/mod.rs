//! The fields of layers, tokens, webhooks and pruning.

pub mod caller;
pub mod forget;
pub mod layers;
pub mod tokens;
pub mod webhooks;
