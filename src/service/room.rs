//! Shares out `--max-pending`, the memory for the bodies of running and waiting ingests.

use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Session;
use crate::model::{Code, Error, Result};

/// Memory is handed out in these. Less than one is free, so that queries pass while ingests wait.
const UNIT: usize = 64 << 10;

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

    /// Fails if so many bytes could not be held right now. It holds none: anyone can announce a body.
    pub fn check_room(&self, bytes: usize) -> Result<()> {
        if bytes / UNIT <= self.service.room.free.available_permits() { Ok(()) } else { Err(busy()) }
    }
}

fn busy() -> Error {
    Error::new(Code::Unavailable, "other ingests hold all of the server's --max-pending; try again later")
}
