//! Lets the process end while a thread is compiling.
//!
//! `exit` runs the destructors of LLVM's statics, newest first, and another thread may be using them. Those that were made
//! before `main` are older than a handler of ours, which waits until no thread is within LLVM. Those that LLVM makes on
//! first use would be newer than any handler, so their destructors are never registered.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::Once;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::time::{Duration, Instant};
use std::{process, thread};

/// How long the end of the process waits for a visit within another to go through all its steps.
const GRACE: Duration = Duration::from_millis(250);

static VISITS: AtomicUsize = AtomicUsize::new(0);
static IS_CLOSED: AtomicBool = AtomicBool::new(false);
static IS_OVERDUE: AtomicBool = AtomicBool::new(false);

/// The process that the visits are of. A child of `fork` has their count, and not their threads.
static PROCESS: AtomicU32 = AtomicU32::new(0);

thread_local! {
    static OWN_VISITS: Cell<usize> = const { Cell::new(0) };
}

/// A thread's right to call LLVM. The process does not end while there is one.
pub(crate) struct Visit(PhantomData<*const ()>);

/// Sets up the handler. The thread that opens a runtime does so, since one that compiles in the background may get to its
/// first visit only after `exit` has destroyed the statics.
pub(crate) fn watch_for_exit() {
    static HANDLER: Once = Once::new();
    HANDLER.call_once(|| {
        PROCESS.store(process::id(), SeqCst);
        // SAFETY: the handler is a plain function, which may run at any time.
        unsafe { libc::atexit(close) };
    });
}

impl Visit {
    /// Fails if the process is ending.
    pub(crate) fn begin() -> Result<Self, String> {
        watch_for_exit();
        // Either the handler sees this visit, or the visit sees that it has run.
        VISITS.fetch_add(1, SeqCst);
        OWN_VISITS.set(OWN_VISITS.get() + 1);
        let visit = Self(PhantomData);
        visit.may_go_on().map(|()| visit)
    }

    /// Fails if the process is waiting for the visit to end.
    pub(crate) fn may_go_on(&self) -> Result<(), String> {
        let has_grace = OWN_VISITS.get() > 1 && !IS_OVERDUE.load(SeqCst);
        match is_closed() && !has_grace {
            true => Err("the process is ending".to_owned()),
            false => Ok(()),
        }
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        OWN_VISITS.set(OWN_VISITS.get() - 1);
        VISITS.fetch_sub(1, SeqCst);
    }
}

/// Whether the process is ending.
pub(crate) fn is_closed() -> bool {
    IS_CLOSED.load(SeqCst)
}

extern "C" fn close() {
    IS_CLOSED.store(true, SeqCst);
    // Windows has ended the other threads by the time that a library's handlers run, and does not fork.
    let has_threads = cfg!(unix) && PROCESS.load(SeqCst) == process::id();
    let start = Instant::now();
    // LLVM itself may have called `exit`.
    while has_threads && VISITS.load(SeqCst) > OWN_VISITS.get() {
        thread::sleep(Duration::from_micros(200));
        IS_OVERDUE.store(start.elapsed() > GRACE, SeqCst);
    }
}

/// Stands before the C library's function of this name, through which C++ registers each static's destructor. It drops
/// those that are registered during a visit, and passes on all others.
#[cfg(all(unix, not(target_feature = "crt-static")))]
#[unsafe(no_mangle)]
unsafe extern "C" fn __cxa_atexit(
    destructor: *mut libc::c_void,
    object: *mut libc::c_void,
    library: *mut libc::c_void,
) -> libc::c_int {
    use libc::{c_int, c_void};
    type Register = unsafe extern "C" fn(*mut c_void, *mut c_void, *mut c_void) -> c_int;

    if OWN_VISITS.get() > 0 {
        return 0;
    }
    // SAFETY: the next definition is the C library's, or one that stands in for it, and so has this signature.
    unsafe {
        let next = libc::dlsym(libc::RTLD_NEXT, c"__cxa_atexit".as_ptr());
        let next = std::mem::transmute::<*mut c_void, Option<Register>>(next);
        next.map_or(-1, |register| register(destructor, object, library))
    }
}

// Within a shared library, LLVM's calls would otherwise go to the first definition in the process.
#[cfg(all(target_os = "linux", not(target_feature = "crt-static")))]
std::arch::global_asm!(".protected __cxa_atexit");

#[cfg(all(test, unix, not(target_feature = "crt-static")))]
mod tests {
    use super::*;

    extern "C" fn must_not_run() {
        process::abort();
    }

    /// A failure shows as the test program's abort at its end.
    #[test]
    fn a_destructor_that_is_registered_during_a_visit_never_runs() {
        let _visit = Visit::begin().unwrap();
        let (destructor, null) = (must_not_run as *mut libc::c_void, std::ptr::null_mut());
        // SAFETY: the destructor ignores its argument.
        assert_eq!(unsafe { __cxa_atexit(destructor, null, null) }, 0);
    }
}
