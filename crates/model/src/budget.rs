//! What one request may take of the server.
//!
//! Work whose size a request decides calls [`Budget::spend`] before it allocates, and [`Budget::check`] as it goes
//! along. The bytes are estimates from the input, so the same request is refused every time or never. There is no
//! clock here: whoever keeps the time calls [`Budget::end`].

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{Code, Error, Result, quoted};

/// A request may take this many times the size of its body, besides what every request may take.
pub const MAX_GROWTH: usize = 36;
/// Memory is asked of the server in these steps. The first is free, so that small requests pass a busy server.
pub const LOAN_STEP: usize = 1 << 20;
/// For the names that are stored with a layer's settings, which every request reads.
pub const MAX_NAME_BYTES: usize = 255;

/// An absurd amount counts as this much, so that no sum overflows.
pub const MAX_COUNTED: usize = usize::MAX >> 12;

/// Sets aside so many bytes in all for the request, out of the memory that all requests share.
type Lender = Box<dyn Fn(usize) -> Result<()> + Send + Sync>;

/// Its clones are the same budget. The default has no limit, and is for work that no caller has asked for.
#[derive(Clone)]
pub struct Budget(Arc<Account>);

struct Account {
    limit: AtomicUsize,
    spent: AtomicUsize,
    lent: AtomicUsize,
    lender: Lender,
    has_ended: AtomicBool,
    cause_of_end: Mutex<Option<Error>>,
}

/// Memory that is needed only for a while. It goes back to its budget when this is dropped.
pub struct Scratch {
    budget: Budget,
    bytes: AtomicUsize,
    /// The part of it that the limit was raised for.
    borrowed: AtomicUsize,
}

impl Default for Budget {
    fn default() -> Self {
        Self::of(usize::MAX)
    }
}

impl Budget {
    /// One that shares no memory with others.
    pub fn of(bytes: usize) -> Self {
        Self::lent_by(bytes, |_| Ok(()))
    }

    pub fn lent_by(bytes: usize, lender: impl Fn(usize) -> Result<()> + Send + Sync + 'static) -> Self {
        Self(Arc::new(Account {
            limit: AtomicUsize::new(bytes),
            spent: AtomicUsize::new(0),
            lent: AtomicUsize::new(LOAN_STEP),
            lender: Box::new(lender),
            has_ended: AtomicBool::new(false),
            cause_of_end: Mutex::default(),
        }))
    }

    /// Fails once the budget has ended, and while it is overspent.
    #[inline]
    pub fn check(&self) -> Result<()> {
        let Account { limit, spent, has_ended, .. } = &*self.0;
        match has_ended.load(Relaxed) || spent.load(Relaxed) > limit.load(Relaxed) {
            true => Err(self.refusal()),
            false => Ok(()),
        }
    }

    /// Counts memory that stays in use until the request ends.
    pub fn spend(&self, bytes: usize) -> Result<()> {
        let bytes = bytes.min(MAX_COUNTED);
        let spent = self.0.spent.fetch_add(bytes, Relaxed) + bytes;
        self.check()?;
        if spent > self.0.lent.load(Relaxed) {
            let wanted = spent.saturating_add(LOAN_STEP);
            (self.0.lender)(wanted).inspect_err(|refusal| self.end(refusal.clone()))?;
            self.0.lent.fetch_max(wanted, Relaxed);
        }
        Ok(())
    }

    /// Counts memory whose size the inventory decides, and not the request. Only the server's memory limits it.
    pub fn borrow(&self, bytes: usize) -> Result<()> {
        self.allow(bytes);
        self.spend(bytes)
    }

    pub fn scratch(&self) -> Scratch {
        Scratch { budget: self.clone(), bytes: AtomicUsize::new(0), borrowed: AtomicUsize::new(0) }
    }

    /// A scratch that has these bytes spent already.
    pub fn scratch_of(&self, bytes: usize) -> Result<Scratch> {
        let scratch = self.scratch();
        scratch.spend(bytes)?;
        Ok(scratch)
    }

    /// Fails as spending so much would, and spends nothing.
    pub fn check_room(&self, bytes: usize) -> Result<()> {
        if bytes > self.left() { Err(self.refusal()) } else { self.check() }
    }

    pub fn spent(&self) -> usize {
        self.0.spent.load(Relaxed)
    }

    pub fn left(&self) -> usize {
        self.0.limit.load(Relaxed).saturating_sub(self.0.spent.load(Relaxed))
    }

    /// Raises the limit.
    pub fn allow(&self, bytes: usize) {
        self.0.limit.update(Relaxed, Relaxed, |limit| limit.saturating_add(bytes));
    }

    /// Makes all work fail with `cause` at its next check, on whichever thread it runs. The first cause counts.
    pub fn end(&self, cause: Error) {
        self.cause_of_end().get_or_insert(cause);
        self.0.has_ended.store(true, Relaxed);
    }

    /// Starts anew, as for the next event of a subscription.
    pub fn restart(&self) {
        self.0.has_ended.store(false, Relaxed);
        *self.cause_of_end() = None;
        self.0.spent.store(0, Relaxed);
        self.0.lent.store(LOAN_STEP, Relaxed);
    }

    #[cold]
    fn refusal(&self) -> Error {
        self.cause_of_end().clone().unwrap_or_else(|| {
            let limit = self.0.limit.load(Relaxed) >> 20;
            let message = format!(
                "it would take more than the {limit} MiB of memory that this request may have. \
                 Ask for less or send less at a time, or raise the server's --request-memory"
            );
            Error::new(Code::LimitExceeded, message)
        })
    }

    fn cause_of_end(&self) -> MutexGuard<'_, Option<Error>> {
        self.0.cause_of_end.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Scratch {
    pub fn spend(&self, bytes: usize) -> Result<()> {
        self.bytes.fetch_add(bytes.min(MAX_COUNTED), Relaxed);
        self.budget.spend(bytes)
    }

    /// As [`Budget::borrow`].
    pub fn borrow(&self, bytes: usize) -> Result<()> {
        self.borrowed.fetch_add(bytes, Relaxed);
        self.budget.allow(bytes);
        self.spend(bytes)
    }

    pub fn budget(&self) -> &Budget {
        &self.budget
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let bytes = *self.bytes.get_mut();
        self.budget.0.spent.update(Relaxed, Relaxed, |spent| spent.saturating_sub(bytes));
        self.budget.0.limit.fetch_sub(*self.borrowed.get_mut(), Relaxed);
    }
}

/// Refuses a list that has more than `limit` items.
pub fn check_count(count: usize, limit: usize) -> Result<()> {
    match count > limit {
        true => Err(Error::new(Code::LimitExceeded, format_args!("it has more than {limit} items"))),
        false => Ok(()),
    }
}

/// Refuses a text that is longer than `limit` bytes.
pub fn check_length(text: &str, limit: usize) -> Result<()> {
    match text.len() > limit {
        true => Err(Error::new(Code::LimitExceeded, format_args!("{} is longer than {limit} bytes", quoted(text)))),
        false => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scratch_comes_back_even_after_it_was_refused() {
        let budget = Budget::of(100);
        budget.spend(60).unwrap();
        for bytes in [41, usize::MAX] {
            let scratch = budget.scratch();
            assert_eq!(scratch.spend(bytes).unwrap_err().code, Code::LimitExceeded);
            assert!(budget.check().is_err());
        }
        assert_eq!((budget.check(), budget.left()), (Ok(()), 40));
    }

    #[test]
    fn what_is_borrowed_needs_only_the_lender() {
        let busy = Error::new(Code::Unavailable, "busy");
        let refusal = busy.clone();
        let budget =
            Budget::lent_by(10, move |bytes| if bytes > 5 * LOAN_STEP { Err(refusal.clone()) } else { Ok(()) });

        budget.borrow(3 * LOAN_STEP).unwrap();
        assert_eq!(budget.left(), 10);
        assert_eq!(budget.borrow(3 * LOAN_STEP), Err(busy.clone()));
        assert_eq!(budget.check(), Err(busy));
    }
}
