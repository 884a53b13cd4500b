//! Tells subscribers of new changesets.
//!
//! They are read from the database in the order of their numbers, which is that of their commits.
//! So none is missed or comes twice, whichever server made it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{Stream, stream};
use stratigraph_model::{Changeset, Code, Result};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};

use crate::{Service, Session, no_changeset};

const POLL: Duration = Duration::from_millis(200);
const BATCH: usize = 100;

/// The last changeset's number, and when it was read. All subscribers share one look at the database.
#[derive(Default)]
pub struct Feed(Mutex<Option<(i64, Instant)>>);

struct Subscriber {
    session: Arc<Session>,
    layers: Option<Vec<String>>,
    /// All changesets up to this number have been looked at.
    seen: i64,
    waiting: VecDeque<Changeset>,
}

impl Session {
    /// The changesets of the layers, or of all, from now on or from just `after` one.
    pub async fn follow(
        self: &Arc<Self>,
        layers: Option<Vec<String>>,
        after: Option<i64>,
    ) -> Result<impl Stream<Item = Result<Changeset>> + use<>> {
        let now = self.viewer();
        now.view(layers.as_deref(), None).await?;
        let last = now.reader().await?.last_changeset_number().await?;
        if let Some(unknown) = after.filter(|after| *after > last) {
            return Err(no_changeset(&unknown.to_string()));
        }
        let subscriber =
            Subscriber { session: Arc::clone(self), layers, seen: after.unwrap_or(last), waiting: VecDeque::new() };
        Ok(stream::try_unfold(subscriber, async |mut it| Ok(it.next().await?.map(|changeset| (changeset, it)))))
    }
}

impl Subscriber {
    async fn next(&mut self) -> Result<Option<Changeset>> {
        while self.waiting.is_empty() && !self.session.service.stopping.initialized() {
            match self.catch_up().await {
                Err(error) if error.code != Code::Unavailable => return Err(error),
                _ if self.waiting.is_empty() => sleep(POLL).await,
                _ => {}
            }
        }
        Ok(self.waiting.pop_front())
    }

    async fn catch_up(&mut self) -> Result<()> {
        let last = self.session.service.last_changeset_number().await?;
        if last > self.seen {
            self.session.check_still_admitted().await?;
            let viewer = self.session.viewer();
            let layers: Vec<_> = viewer.view(self.layers.as_deref(), None).await?.keys().collect();
            self.waiting = viewer.reader().await?.changesets_after(&layers, self.seen, BATCH).await?.into();
            self.seen = self.waiting.back().map_or(last, |newest| newest.number);
        }
        Ok(())
    }
}

impl Service {
    async fn last_changeset_number(&self) -> Result<i64> {
        let mut known = self.feed.0.lock().await;
        match *known {
            Some((number, read_at)) if read_at.elapsed() < POLL => Ok(number),
            _ => Ok(known.insert((self.store.check().await?.last_changeset_number().await?, Instant::now())).0),
        }
    }
}
