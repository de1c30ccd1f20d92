//! Side effects outside the database, which run when a transaction commits or rolls back.

use std::cell::RefCell;

type Hook = Box<dyn FnOnce()>;

/// The hooks of one transaction. Dropping it without [`Hooks::run_after_commit`] runs the rollback hooks.
#[derive(Default)]
pub(super) struct Hooks {
    after_commit: RefCell<Vec<Hook>>,
    on_rollback: RefCell<Vec<Hook>>,
}

impl Hooks {
    pub(super) fn add_after_commit(&self, hook: Hook) {
        self.after_commit.borrow_mut().push(hook);
    }

    pub(super) fn add_on_rollback(&self, hook: Hook) {
        self.on_rollback.borrow_mut().push(hook);
    }

    /// Runs none of the hooks.
    pub(super) fn discard_all(self) {
        drop(self.on_rollback.take());
    }

    /// Discards the rollback hooks, and runs the others in the order of their registration.
    pub(super) fn run_after_commit(self) {
        drop(self.on_rollback.take());
        for hook in self.after_commit.take() {
            hook();
        }
    }
}

impl Drop for Hooks {
    fn drop(&mut self) {
        for hook in self.on_rollback.take().into_iter().rev() {
            hook();
        }
    }
}
