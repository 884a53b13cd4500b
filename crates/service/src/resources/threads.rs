//! Keeps work off the runtime's async workers. There are as few of those as cores, and they must stay free to accept
//! connections, ring timers and answer `/health`.

use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use stratigraph_model::{Error, Result};
use tokio::sync::Notify;

use super::locked;

/// Most statements are answered within this time, and waiting for them costs less than changing threads.
const LINGER: Duration = Duration::from_millis(2);

/// Wakes a future, whether a thread waits for that or a task.
#[derive(Default)]
struct Bell {
    has_rung: Mutex<bool>,
    for_thread: Condvar,
    for_task: Notify,
    is_unwanted: AtomicBool,
}

struct UnwantedOnDrop(Arc<Bell>);

/// Runs heavy work on a thread of its own, so that other requests go on meanwhile.
pub async fn compute<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::internal)?
}

/// Freeing a large inventory takes a tenth of a second, for which no caller should wait.
pub fn drop_later(value: impl Send + 'static) {
    tokio::task::spawn_blocking(move || drop(value));
}

/// Runs a future that may compute for long between its pauses. It has a thread only while it has something to do,
/// so any number of them may wait for a lock or a slow client. Dropping this drops `work` at its next pause.
pub async fn off_workers<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> Result<T> {
    let bell = UnwantedOnDrop(Arc::default());
    let mut work: Pin<Box<dyn Future<Output = T> + Send>> = Box::pin(work);
    loop {
        let ringer = Arc::clone(&bell.0);
        let (progress, rest) = compute(move || Ok((poll_while_busy(work.as_mut(), &ringer), work))).await?;
        if let Poll::Ready(output) = progress {
            return Ok(output);
        }
        work = rest;
        while !*locked(&bell.0.has_rung) {
            bell.0.for_task.notified().await;
        }
    }
}

fn poll_while_busy<T>(mut work: Pin<&mut (dyn Future<Output = T> + Send)>, bell: &Arc<Bell>) -> Poll<T> {
    let waker = Waker::from(Arc::clone(bell));
    while !bell.is_unwanted.load(Ordering::Relaxed) {
        *locked(&bell.has_rung) = false;
        let progress = work.as_mut().poll(&mut Context::from_waker(&waker));
        if progress.is_ready() || !bell.rings_soon() {
            return progress;
        }
    }
    Poll::Pending
}

impl Bell {
    fn rings_soon(&self) -> bool {
        let waited = self.for_thread.wait_timeout_while(locked(&self.has_rung), LINGER, |has_rung| !*has_rung);
        *waited.unwrap_or_else(PoisonError::into_inner).0
    }
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        *locked(&self.has_rung) = true;
        self.for_thread.notify_one();
        self.for_task.notify_one();
    }
}

impl Drop for UnwantedOnDrop {
    fn drop(&mut self) {
        self.0.is_unwanted.store(true, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;
    use tokio::sync::{Barrier, oneshot};

    use super::*;

    /// The test's runtime has one thread, which the work would block for ever.
    #[tokio::test]
    async fn the_runtime_goes_on_while_the_work_blocks() {
        let (say_started, started) = oneshot::channel();
        let (sender, receiver) = std::sync::mpsc::channel();
        let work = off_workers(async move {
            say_started.send(()).unwrap();
            receiver.recv().unwrap()
        });
        let helper = async { started.await.map(|()| sender.send(7)) };
        assert_eq!(tokio::join!(work, helper).0, Ok(7));
    }

    #[tokio::test]
    async fn more_futures_can_wait_than_there_are_threads() {
        const MANY: usize = 1000;
        let barrier = Arc::new(Barrier::new(MANY));
        let meet = |barrier: Arc<Barrier>| off_workers(async move { barrier.wait().await.is_leader() });
        let leaders = join_all(std::iter::repeat_n(barrier, MANY).map(meet)).await;
        assert_eq!(leaders.into_iter().filter(|is_leader| *is_leader == Ok(true)).count(), 1);
    }
}
