//! Who is asking.

use async_graphql::{Context, Object, SimpleObject};

use crate::graphql::session;

#[derive(Default)]
pub struct CallerQuery;

/// Whoever sent the request.
#[derive(SimpleObject)]
struct Caller {
    /// The author of its changesets.
    name: String,
    /// Whether it may do everything, as all callers may on a server without tokens.
    is_admin: bool,
}

#[Object]
impl CallerQuery {
    /// Who the server takes the caller to be. `Layer.writable` says what it may write.
    async fn caller(&self, ctx: &Context<'_>) -> Caller {
        let caller = session(ctx).caller();
        Caller { name: caller.name.clone(), is_admin: caller.is_admin() }
    }
}
