//! Has the process wait for the work in flight before it exits. A driver tears itself down then, and one that is still
//! working may crash.

use std::ffi::c_int;
use std::sync::{Mutex, Weak};
use std::thread;
use std::time::Duration;

use crate::lock;

/// How long a process that exits waits for a device.
const PATIENCE: Duration = Duration::from_secs(5);

/// Every stream of the process.
static STREAMS: Mutex<Vec<Weak<dyn Settle>>> = Mutex::new(Vec::new());

pub(crate) trait Settle: Send + Sync {
    /// Waits for the work that the device has started, and starts no more by itself.
    fn settle(&self, patience: Duration);
}

pub(crate) fn register(stream: Weak<dyn Settle>) {
    let mut streams = lock(&STREAMS);
    streams.retain(|stream| stream.strong_count() > 0);
    streams.push(stream);
}

/// Sets up an exit handler. Handlers run last to first, so this is called whenever a driver may have set up its own.
pub fn settle_at_exit() {
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> c_int;
    }

    // Windows ends the other threads of a process before it runs the handlers of a library.
    if cfg!(unix) {
        atexit(settle);
    }
}

/// A driver's compiler may set up handlers of its own at any time, which then run before ours. But the locals of the
/// thread that exits are dropped before any handler runs, so the main thread gets one that waits.
pub(crate) fn watch_thread() {
    struct Watch(bool);

    impl Drop for Watch {
        fn drop(&mut self) {
            if self.0 {
                settle();
            }
        }
    }

    thread_local! {
        static WATCH: Watch = Watch(cfg!(unix) && thread::current().name() == Some("main"));
    }
    let _ = WATCH.try_with(|_| ());
}

extern "C" fn settle() {
    let streams = std::mem::take(&mut *lock(&STREAMS));
    for stream in streams.iter().filter_map(Weak::upgrade) {
        stream.settle(PATIENCE);
        // Were this the last handle, it would close the device while the process is being taken apart.
        std::mem::forget(stream);
    }
}
