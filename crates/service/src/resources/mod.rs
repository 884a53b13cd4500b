//! Shares the server's time, memory and threads out among requests.
//!
//! Each [`Session`] has one [`Budget`], and all that it does draws on that, by whichever route it came. The budget
//! borrows its memory from the [`room`] that all requests share.

pub mod room;
pub mod threads;

use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Wake, Waker};
use std::time::Duration;

use stratigraph_model::{Budget, Code, Error, MAX_GROWTH, Result};
use tokio::task::unconstrained;
use tokio::time::{Instant, sleep, timeout};

use self::room::Share;
use crate::{Service, Session, compute};

/// A request gets this much more time for each byte of its body: a second for each megabyte.
const TIME_PER_BYTE: Duration = Duration::from_micros(1);

/// What a service may use. All sizes are in bytes.
#[derive(Clone, Copy)]
pub struct Limits {
    /// For the views that it keeps.
    pub cache: usize,
    /// For the bodies of running and waiting ingests.
    pub pending: usize,
    /// What each request may take, before what it gets for its body.
    pub request_memory: usize,
    pub request_time: Duration,
}

/// What one request has, and has left.
pub struct Allotment {
    budget: Budget,
    share: Arc<Share>,
    time_left: Mutex<Duration>,
    body_bytes: Mutex<usize>,
}

/// Ends a budget when its time is up.
struct Alarm {
    budget: Budget,
    limit: Duration,
}

/// Stops the work of a request that is dropped halfway, as it is when its client hangs up.
struct EndOnDrop<'a>(Option<&'a Session>);

impl Default for Limits {
    fn default() -> Self {
        Self { cache: 1 << 30, pending: 2 << 30, request_memory: 256 << 20, request_time: Duration::from_secs(60) }
    }
}

impl Allotment {
    pub fn new(service: &Service) -> Self {
        let share = Arc::new(Share::new(&service.room));
        let lender = Arc::clone(&share);
        Self {
            budget: Budget::lent_by(service.limits.request_memory, move |bytes| lender.lend(bytes)),
            share,
            time_left: Mutex::new(service.limits.request_time),
            body_bytes: Mutex::default(),
        }
    }
}

impl Session {
    pub fn budget(&self) -> &Budget {
        &self.allotment.budget
    }

    /// Says that so many bytes of the request's body have come in all.
    pub fn receive(&self, bytes: usize) -> Result<()> {
        self.allotment.share.hold_body(bytes)?;
        let before = std::mem::replace(&mut *locked(&self.allotment.body_bytes), bytes);
        self.allow_for(bytes.saturating_sub(before));
        Ok(())
    }

    /// Gives the request the time and memory that it would get for a body of this size.
    pub fn allow_for(&self, bytes: usize) {
        self.budget().allow(bytes.saturating_mul(MAX_GROWTH));
        let mut time_left = locked(&self.allotment.time_left);
        *time_left = time_left.saturating_add(TIME_PER_BYTE * u32::try_from(bytes).unwrap_or(u32::MAX));
    }

    /// Runs `work` on the request's clock. It must be safe to drop at any point, so it is never a write.
    pub async fn timed<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let started_at = Instant::now();
        let time_left = self.time_left();
        let alarm = Arc::new(Alarm { budget: self.budget().clone(), limit: self.service.limits.request_time });
        // `work` may compute for long without a pause, so the timer itself ends the budget. It would also wake the
        // alarm early if the runtime wanted this task to yield.
        let mut timer = pin!(unconstrained(sleep(time_left)));
        if timer.as_mut().poll(&mut Context::from_waker(&Waker::from(Arc::clone(&alarm)))).is_ready() {
            alarm.wake_by_ref();
        }

        let mut unless_finished = EndOnDrop(Some(self));
        let outcome = timeout(time_left, work).await.map_err(|_| alarm.ring());
        unless_finished.0 = None;
        *locked(&self.allotment.time_left) = time_left.saturating_sub(started_at.elapsed());
        outcome
    }

    /// Makes a payload, or its preview, of the request's files. That takes the memory for ingests.
    pub(crate) async fn convert<T: Send + 'static>(
        &self,
        convert: impl FnOnce(&Budget) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.allotment.share.count_as_ingest();
        let budget = self.budget().clone();
        self.timed(compute(move || convert(&budget))).await?
    }

    /// Says that the request has written something. It is no longer refused because the server is busy, as its caller
    /// would then send the write again.
    pub fn note_write(&self) {
        self.allotment.share.insist();
    }

    /// Starts the budget anew, for the next event of a subscription.
    pub fn restart(&self) {
        self.budget().restart();
        self.allotment.share.give_back();
        *locked(&self.allotment.time_left) = self.service.limits.request_time;
    }

    /// Stops whatever still runs for the request.
    pub fn end(&self) {
        self.budget().end(Error::new(Code::Unavailable, "the query was stopped"));
    }

    pub fn time_left(&self) -> Duration {
        *locked(&self.allotment.time_left)
    }
}

impl Alarm {
    fn ring(&self) -> Error {
        let message = format!("it took more than {:?}, the server's --max-query-seconds", self.limit);
        let too_slow = Error::new(Code::LimitExceeded, message);
        self.budget.end(too_slow.clone());
        too_slow
    }
}

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.ring();
    }
}

impl Drop for EndOnDrop<'_> {
    fn drop(&mut self) {
        if let Some(session) = self.0 {
            session.end();
        }
    }
}

pub fn locked<T>(value: &Mutex<T>) -> MutexGuard<'_, T> {
    value.lock().unwrap_or_else(PoisonError::into_inner)
}
