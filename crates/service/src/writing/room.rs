//! Shares out `--max-pending`, the memory for running and waiting ingests.
//!
//! An ordinary ingest takes up to three times its body, and counts with its body's size. One of many tiny items takes far
//! more than that, and counts with a third of what those take.

use std::sync::{Arc, Mutex, PoisonError};

use stratigraph_model::{Code, Error, Payload, Result};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::Session;

/// Memory is handed out in these. Less than one is free, so that queries pass while ingests wait.
const UNIT: usize = 64 << 10;

/// The most that was measured for each, from reading it to storing it, in bytes.
const CANDIDATE_COST: usize = 1100;
const RELATION_COST: usize = 400;
const ISSUE_COST: usize = 1700;
const MEMORY_PER_HELD_BYTE: usize = 3;

pub struct Room {
    units: usize,
    free: Arc<Semaphore>,
}

/// What one request holds, until it and all work that it began have ended.
#[derive(Default)]
pub struct Share(Mutex<Option<OwnedSemaphorePermit>>);

impl Room {
    pub fn new(bytes: usize) -> Self {
        let units = bytes.div_ceil(UNIT).min(u32::MAX as usize);
        Self { units, free: Arc::new(Semaphore::new(units)) }
    }
}

impl Session {
    /// Raises the request's share to so many bytes. One that needs more than there is must be alone.
    pub fn hold(&self, bytes: usize) -> Result<()> {
        let room = &self.service.room;
        let mut share = self.share.0.lock().unwrap_or_else(PoisonError::into_inner);
        let held = share.as_ref().map_or(0, OwnedSemaphorePermit::num_permits);
        let lacking = (bytes / UNIT).min(room.units).saturating_sub(held);
        let more = Arc::clone(&room.free).try_acquire_many_owned(lacking as u32).map_err(|_| busy())?;
        match &mut *share {
            Some(permit) => permit.merge(more),
            None => *share = Some(more),
        }
        Ok(())
    }

    /// Raises the share to what the payload's items cost. `issues` is `None` until it is planned.
    pub(crate) fn hold_items(&self, payload: &Payload, issues: Option<usize>) -> Result<()> {
        let issues = issues.unwrap_or_else(|| payload.cis.iter().map(|it| it.attributes.flaws.len()).sum());
        let costs = [payload.cis.len() * CANDIDATE_COST, payload.relations.len() * RELATION_COST, issues * ISSUE_COST];
        self.hold(costs.iter().sum::<usize>() / MEMORY_PER_HELD_BYTE)
    }

    /// Fails if so many bytes could not be held right now. It holds none: anyone can announce a body.
    pub fn check_room(&self, bytes: usize) -> Result<()> {
        if bytes / UNIT <= self.service.room.free.available_permits() { Ok(()) } else { Err(busy()) }
    }
}

fn busy() -> Error {
    Error::new(Code::Unavailable, "other ingests hold all of the server's --max-pending; try again later")
}
