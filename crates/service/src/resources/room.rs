//! The memory that all requests share. Ingests have one pool and answers another, so that neither starves the other.
//!
//! An ordinary ingest takes up to three times its body, and counts against `--max-pending` with its body's size. One
//! that takes more, as one of many tiny items does, counts with a third of what it takes.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Weak};

use stratigraph_model::{Code, Error, Payload, Result};
use stratigraph_query::Graph;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{Limits, locked};
use crate::Session;

/// Memory is handed out in these. Less than one is free, so that queries pass while ingests wait.
const UNIT: usize = 64 << 10;
/// The most that was measured for each, from reading it to storing it, in bytes.
const CANDIDATE_COST: usize = 1100;
const RELATION_COST: usize = 400;
const ISSUE_COST: usize = 1700;
const MEMORY_PER_HELD_BYTE: usize = 3;
/// There is room for so many answers of the largest size.
const LARGEST_ANSWERS: usize = 8;

pub struct Room {
    ingests: Pool,
    answers: Pool,
    /// The graphs that downloads still read, each counted once for all of them.
    downloads: Mutex<Vec<Download>>,
}

struct Pool {
    units: usize,
    free: Arc<Semaphore>,
    /// What a request is told when it is full.
    refusal: &'static str,
}

struct Download {
    graph: Weak<Graph>,
    reservation: Weak<Reservation>,
}

/// Memory of a pool, until this is dropped.
#[derive(Default)]
pub struct Reservation(Mutex<Option<OwnedSemaphorePermit>>);

/// What one request holds, until it and all work that it began have ended.
pub struct Share {
    room: Arc<Room>,
    of_ingests: Reservation,
    of_answers: Reservation,
    is_ingest: AtomicBool,
    /// What its download holds of the pool for answers.
    download_bytes: AtomicUsize,
    /// It gets its memory even if a pool is full.
    is_insistent: AtomicBool,
}

impl Room {
    pub fn new(limits: &Limits) -> Self {
        Self {
            ingests: Pool::new(limits.pending, "other ingests hold all of the server's --max-pending; try again later"),
            answers: Pool::new(
                limits.request_memory.saturating_mul(LARGEST_ANSWERS),
                "other requests hold all the memory for large answers; try again later",
            ),
            downloads: Mutex::default(),
        }
    }
}

impl Pool {
    fn new(bytes: usize, refusal: &'static str) -> Self {
        let units = bytes.div_ceil(UNIT).min(u32::MAX as usize);
        Self { units, free: Arc::new(Semaphore::new(units)), refusal }
    }

    fn bytes(&self) -> usize {
        self.units * UNIT
    }

    fn busy(&self) -> Error {
        Error::new(Code::Unavailable, self.refusal)
    }
}

impl Reservation {
    /// One that needs more than there is must be alone.
    fn raise_to(&self, bytes: usize, pool: &Pool) -> Result<()> {
        let mut held = locked(&self.0);
        let units = held.as_ref().map_or(0, OwnedSemaphorePermit::num_permits);
        let lacking = (bytes / UNIT).min(pool.units).saturating_sub(units);
        let more = Arc::clone(&pool.free).try_acquire_many_owned(lacking as u32).map_err(|_| pool.busy())?;
        match &mut *held {
            Some(permit) => permit.merge(more),
            None => *held = Some(more),
        }
        Ok(())
    }
}

impl Share {
    pub fn new(room: &Arc<Room>) -> Self {
        Self {
            room: Arc::clone(room),
            of_ingests: Reservation::default(),
            of_answers: Reservation::default(),
            is_ingest: AtomicBool::new(false),
            download_bytes: AtomicUsize::new(0),
            is_insistent: AtomicBool::new(false),
        }
    }

    pub fn hold_body(&self, bytes: usize) -> Result<()> {
        self.of_ingests.raise_to(bytes, &self.room.ingests)
    }

    pub fn count_as_ingest(&self) {
        self.is_ingest.store(true, Ordering::Relaxed);
    }

    /// Sets aside what the request's budget has spent.
    pub fn lend(&self, bytes: usize) -> Result<()> {
        match self.reserve(bytes) {
            Err(busy) if busy.code == Code::Unavailable && self.is_insistent.load(Ordering::Relaxed) => Ok(()),
            outcome => outcome,
        }
    }

    pub fn insist(&self) {
        self.is_insistent.store(true, Ordering::Relaxed);
    }

    fn reserve(&self, bytes: usize) -> Result<()> {
        if self.is_ingest.load(Ordering::Relaxed) {
            return self.hold_for_ingest(bytes);
        }
        let ceiling = self.room.answers.bytes() - self.download_bytes.load(Ordering::Relaxed);
        check_ceiling(bytes, ceiling, "Ask for less at a time, or raise its --request-memory")?;
        self.of_answers.raise_to(bytes, &self.room.answers)
    }

    pub fn give_back(&self) {
        *locked(&self.of_answers.0) = None;
    }

    fn hold_for_ingest(&self, bytes: usize) -> Result<()> {
        // A small `--max-pending` makes ingests run alone, and does not refuse them.
        let ceiling = (self.room.ingests.bytes() * MEMORY_PER_HELD_BYTE).max(self.room.answers.bytes());
        check_ceiling(bytes, ceiling, "Send it in parts, each with a scope, or raise its --max-pending")?;
        self.hold_body(bytes / MEMORY_PER_HELD_BYTE)
    }
}

impl Session {
    /// Raises the share to what the payload's items cost. `issues` is `None` until it is planned.
    pub(crate) fn hold_items(&self, payload: &Payload, issues: Option<usize>) -> Result<()> {
        let issues = issues.unwrap_or_else(|| payload.cis.iter().map(|it| it.attributes.flaws.len()).sum());
        let costs = [payload.cis.len() * CANDIDATE_COST, payload.relations.len() * RELATION_COST, issues * ISSUE_COST];
        self.allotment.share.count_as_ingest();
        self.allotment.share.reserve(costs.iter().sum())
    }

    /// Fails if a body of this size could not be held right now. It holds none: anyone can announce a body.
    pub fn expect_body(&self, bytes: usize) -> Result<()> {
        let pool = &self.service.room.ingests;
        if bytes / UNIT <= pool.free.available_permits() { Ok(()) } else { Err(pool.busy()) }
    }

    /// Trades the memory that was needed to make a reply for that of the reply, which a slow client keeps for long.
    pub fn reserve_for_reply(&self, bytes: usize) -> Result<Reservation> {
        self.allotment.share.give_back();
        let reservation = Reservation::default();
        reservation.raise_to(bytes, &self.service.room.answers).map(|()| reservation)
    }

    /// A download keeps its graph in memory, also when the cache has let that go.
    pub(crate) fn reserve_for_download(&self, graph: &Arc<Graph>) -> Result<Arc<Reservation>> {
        let room = &self.service.room;
        let bytes = graph.layers().iter().map(|(_, layer)| layer.bytes()).sum::<usize>() + graph.own_bytes();
        // One download alone must leave room for other answers.
        let bytes = bytes.min(room.answers.bytes() / 2);
        self.allotment.share.download_bytes.store(bytes, Ordering::Relaxed);
        let mut downloads = locked(&room.downloads);
        downloads.retain(|download| download.reservation.strong_count() > 0);
        let of_same_graph = downloads.iter().find(|download| download.graph.as_ptr() == Arc::as_ptr(graph));
        if let Some(shared) = of_same_graph.and_then(|download| download.reservation.upgrade()) {
            return Ok(shared);
        }
        let reservation = Arc::<Reservation>::default();
        reservation.raise_to(bytes, &room.answers)?;
        downloads.push(Download { graph: Arc::downgrade(graph), reservation: Arc::downgrade(&reservation) });
        Ok(reservation)
    }
}

fn check_ceiling(bytes: usize, ceiling: usize, advice: &str) -> Result<()> {
    if bytes <= ceiling {
        return Ok(());
    }
    let message =
        format!("it would take more than the {} MiB that the server has for such work. {advice}", ceiling >> 20);
    Err(Error::new(Code::LimitExceeded, message))
}
