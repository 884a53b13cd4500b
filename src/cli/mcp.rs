//! `stratigraph mcp`.

use futures_util::future::BoxFuture;
use rmcp::ServiceExt;
use serde_json::Value;

use super::client::Client;
use crate::mcp::{Assistant, Backend};

pub async fn run(client: Client) -> anyhow::Result<()> {
    Assistant::new(client).serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}

impl Backend for Client {
    fn send(&self, request: Value) -> BoxFuture<'_, anyhow::Result<Value>> {
        Box::pin(async move { self.post("/graphql", &request).await })
    }
}
