//! The fields of layers, tokens, webhooks, pruning and erasing.

pub mod caller;
pub mod forget;
pub mod layers;
pub mod tokens;
pub mod webhooks;
