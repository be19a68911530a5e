//! Sharing work among the cores, so that the calling thread can still call it off.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Mutex;

use crate::engine::contain::locked;
use crate::engine::{Error, Result};

/// Says whether the work is to stop. It is asked often, and only on the thread that set it.
type Interruption = Rc<dyn Fn() -> bool>;

thread_local! {
    static INTERRUPTION: RefCell<Option<Interruption>> = const { RefCell::new(None) };
}

/// Runs `work`, whose kernels fail as cancelled once `interruption` says so. An observer is heard only between
/// iterations, and one wide iteration can take minutes.
#[cfg(feature = "python")]
pub fn interruptible<T>(interruption: impl Fn() -> bool + 'static, work: impl FnOnce() -> T) -> T {
    struct Outer(Option<Interruption>);
    impl Drop for Outer {
        fn drop(&mut self) {
            INTERRUPTION.set(self.0.take());
        }
    }
    let _outer = Outer(INTERRUPTION.replace(Some(Rc::new(interruption))));
    work()
}

pub fn uninterrupted() -> Result<()> {
    match INTERRUPTION.with_borrow(Clone::clone) {
        Some(is_wanted) if is_wanted() => Err(Error::cancelled()),
        _ => Ok(()),
    }
}

/// Does `work` on each of `tasks`, with a state for each thread. The calling thread is one of them, so a single task
/// wakes no other.
pub fn for_each<T: Send, S: Default>(tasks: Vec<T>, work: impl Fn(&mut S, T) + Sync) -> Result<()> {
    let (count, mut state) = (tasks.len(), S::default());
    let mut tasks = tasks.into_iter();
    let threads = if count > 1 { rayon::current_num_threads().min(count) } else { 1 };
    if threads == 1 {
        return tasks.try_for_each(|task| uninterrupted().map(|()| work(&mut state, task)));
    }
    // Each thread starts on a stretch of its own. Two that touch one fresh page would both wait for it.
    let stretch = |_| Mutex::new(VecDeque::from_iter(tasks.by_ref().take(count.div_ceil(threads))));
    let queues = Vec::from_iter((0..threads).map(stretch));
    let next = |own: usize| {
        let first = locked(&queues[own]).pop_front();
        first.or_else(|| (1..threads).find_map(|other| locked(&queues[(own + other) % threads]).pop_back()))
    };
    let (next, work) = (&next, &work);
    rayon::in_place_scope(|scope| {
        for own in 1..threads {
            scope.spawn(move |_| {
                let mut state = S::default();
                std::iter::from_fn(|| next(own)).for_each(|task| work(&mut state, task));
            });
        }
        let outcome =
            std::iter::from_fn(|| next(0)).try_for_each(|task| uninterrupted().map(|()| work(&mut state, task)));
        queues.iter().for_each(|queue| locked(queue).clear());
        outcome
    })
}
