//! Tells subscribers of new changesets.
//!
//! They are read from the database in the order of their numbers, which is that of their commits.
//! So none is missed or comes twice, whichever server made it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{Stream, stream};
use stratigraph_model::{Changeset, Code, Error, Result, Time};
use stratigraph_store::Reader;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};

use crate::{Service, Session, no_changeset};

const POLL: Duration = Duration::from_millis(200);
const BATCH: usize = 100;

/// The last changeset, and when that was read. All subscribers share one look at the database.
#[derive(Default)]
pub struct Feed(Mutex<Option<(Mark, Instant)>>);

/// A place in the history. After a restore or a failover, the database may give its number to another changeset.
#[derive(Clone, Copy, PartialEq)]
struct Mark {
    number: i64,
    /// `None` if that changeset is gone, as with its layer.
    time: Option<Time>,
}

struct Subscriber {
    session: Arc<Session>,
    layers: Option<Vec<String>>,
    /// All changesets up to this one have been looked at.
    seen: Mark,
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
        let seen = Mark::at(now.reader().await?, after.unwrap_or(last)).await?;
        let subscriber = Subscriber { session: Arc::clone(self), layers, seen, waiting: VecDeque::new() };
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
        if self.session.service.last_mark().await? == self.seen {
            return Ok(());
        }
        self.session.check_still_admitted().await?;
        let viewer = self.session.viewer();
        let reader = viewer.reader().await?;
        let last = reader.last_changeset_number().await?;
        let same_number = Mark::at(reader, self.seen.number).await?;
        if last < self.seen.number || same_number.time.is_some_and(|time| Some(time) != self.seen.time) {
            let fault = "the database has gone back to an earlier state; read what you need again, and subscribe anew";
            return Err(Error::new(Code::Conflict, fault));
        }
        let layers: Vec<_> = viewer.view(self.layers.as_deref(), None).await?.keys().collect();
        let found = reader.changesets_after(&layers, self.seen.number, BATCH).await?;
        self.seen = Mark::at(reader, found.last().map_or(last, |newest| newest.number)).await?;
        self.waiting = found.into();
        Ok(())
    }
}

impl Mark {
    async fn at(reader: &Reader, number: i64) -> Result<Self> {
        let time = reader.changesets_by_number(vec![number]).await?.get(&number).map(|it| it.created_at);
        Ok(Self { number, time })
    }
}

impl Service {
    async fn last_mark(&self) -> Result<Mark> {
        let mut known = self.feed.0.lock().await;
        if let Some((mark, _)) = known.filter(|(_, read_at)| read_at.elapsed() < POLL) {
            return Ok(mark);
        }
        let reader = self.store.check().await?;
        let mark = Mark::at(&reader, reader.last_changeset_number().await?).await?;
        *known = Some((mark, Instant::now()));
        Ok(mark)
    }
}
