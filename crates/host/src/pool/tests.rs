use std::collections::HashMap;
use std::sync::Barrier;
use std::sync::atomic::AtomicU8;

use super::*;

const FINE: Grain = Grain { least: 1, most: 16 };
const GO_ON: ControlFlow<()> = ControlFlow::Continue(());

fn each_once(pool: &Pool, count: u64, grain: Grain) {
    let done: Vec<_> = (0..count).map(|_| AtomicU8::new(0)).collect();
    pool.run(count, grain, &|_, chunk| {
        chunk.for_each(|task| _ = done[task as usize].fetch_add(1, Relaxed));
        GO_ON
    });
    assert!(
        done.iter().all(|times| times.load(Relaxed) == 1),
        "{count} tasks, {grain:?}"
    );
}

#[test]
fn each_task_is_done_once() {
    for threads in [1, 2, 5] {
        let pool = Pool::start(threads);
        for count in (0..40).chain([1000, 4099]) {
            each_once(&pool, count, FINE);
            each_once(&pool, count, Grain { least: 7, most: 7 });
        }
    }
}

#[test]
fn sleeping_workers_wake_and_start_on_the_same_shares() {
    let pool = Pool::start(4);
    let first_tasks = || {
        while pool.opened.sleepers.load(SeqCst) < 3 {
            thread::yield_now();
        }
        let (all_here, firsts) = (Barrier::new(4), Mutex::new(HashMap::new()));
        pool.run(400, FINE, &|_, chunk| {
            let first = *firsts
                .lock()
                .unwrap()
                .entry(thread::current().id())
                .or_insert(chunk.start);
            if first == chunk.start {
                all_here.wait();
            }
            GO_ON
        });
        firsts.into_inner().unwrap()
    };
    let firsts = first_tasks();
    assert_eq!(firsts[&thread::current().id()], 0);
    assert_eq!(firsts.values().sum::<u64>(), 100 + 200 + 300);
    assert_eq!(first_tasks(), firsts);
}

#[test]
fn the_share_of_a_stuck_thread_is_stolen() {
    let done = AtomicU64::new(0);
    Pool::start(2).run(100, Grain { least: 1, most: 1 }, &|_, chunk| {
        while chunk.start == 0 && done.load(SeqCst) < 99 {
            thread::yield_now();
        }
        done.fetch_add(1, SeqCst);
        GO_ON
    });
    assert_eq!(done.into_inner(), 100);
}

#[test]
fn a_stop_ends_a_job_that_is_too_long_to_finish() {
    for threads in [1, 3] {
        let pool = Pool::start(threads);
        pool.run(1 << 48, FINE, &|_, chunk| {
            if chunk.contains(&100) {
                ControlFlow::Break(())
            } else {
                GO_ON
            }
        });
        each_once(&pool, 100, FINE);
    }
}

#[test]
fn callers_on_many_threads_all_finish() {
    let pool = Pool::start(3);
    thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| (0..300).for_each(|count| each_once(&pool, count, FINE)));
        }
    });
}

#[test]
fn a_caller_does_not_wait_for_the_owner() {
    let pool = Pool::start(2);
    let (started, released) = (Barrier::new(2), Barrier::new(2));
    thread::scope(|scope| {
        scope.spawn(|| {
            pool.run(10, FINE, &|_, chunk| {
                if chunk.start == 0 {
                    started.wait();
                    released.wait();
                }
                GO_ON
            });
        });
        started.wait();
        each_once(&pool, 500, FINE);
        released.wait();
    });
}

#[test]
fn the_workers_of_a_closed_pool_end() {
    let pool = Pool::start(6);
    each_once(&pool, 100, FINE);
    pool.close();
    while Arc::strong_count(&pool) > 1 {
        thread::yield_now();
    }
    each_once(&pool, 100, FINE);
}
