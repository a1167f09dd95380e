//! Times a job so that runners can take turns on the same cores.

use std::thread;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;

use crate::JobResult as Result;

/// Long enough to wake the cores and their widest vectors, and to fill the caches.
const WARM_UP: Duration = Duration::from_millis(20);

/// A system may count another thread's time only at its ticks, which are up to this far apart.
const TICK: Duration = Duration::from_millis(10);

const MOST_BUSY: Duration = Duration::from_secs(10);

/// Warms a job up, gives the milliseconds of each of some launches, and waits until the process is idle.
pub fn turn(launch: &mut dyn FnMut() -> Result<()>, launches: usize) -> Result<Vec<f64>> {
    let start = Instant::now();
    while start.elapsed() < WARM_UP {
        launch()?;
    }
    let times = (0..launches).map(|_| Ok(timed(&mut *launch)?.1));
    let times = times.collect::<Result<_>>()?;
    settle()?;
    Ok(times)
}

/// What some work gives, and the milliseconds that it takes.
pub fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    let result = work()?;
    Ok((result, start.elapsed().as_secs_f64() * 1e3))
}

/// Waits until no thread of this process spins or compiles, which would take time from the next runner.
pub(super) fn settle() -> Result<()> {
    let start = Instant::now();
    while start.elapsed() < MOST_BUSY {
        let used = ProcessTime::try_now()?;
        thread::sleep(TICK);
        if used.try_elapsed()? < TICK / 10 {
            return Ok(());
        }
    }
    Err(format!("its threads are still busy {MOST_BUSY:?} after a launch").into())
}
