//! Order, threads and the lives of handles.

use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::thread;

use lanework_client::Zeros;

use crate::mock::{Mock, devices, run};

fn finish_elsewhere<T: Send + 'static>(future: impl Future<Output = T> + Send + 'static) -> T {
    let poll = || {
        let mut future = pin!(future);
        loop {
            match future
                .as_mut()
                .poll(&mut Context::from_waker(Waker::noop()))
            {
                Poll::Ready(value) => return value,
                Poll::Pending => thread::yield_now(),
            }
        }
    };
    thread::spawn(poll).join().unwrap()
}

#[test]
fn a_read_sees_the_work_before_it_and_none_after() {
    for device in devices() {
        let mut a = device.zeros::<u8>(1).unwrap();
        run("adds", &mut a, &[]).unwrap();
        let (read, sync) = (a.to_vec_async(), device.sync_async());
        run("faults", &mut a, &[]).unwrap();
        drop((a, device));
        assert_eq!(
            (finish_elsewhere(read), finish_elsewhere(sync)),
            (Ok(vec![1]), Ok(()))
        );
    }
}

#[test]
fn handles_may_be_dropped_or_forgotten_while_work_is_queued() {
    let device = Mock::queued().device();
    let (input, mut output) = (
        device.filled(3, 7u8).unwrap(),
        device.zeros::<u8>(3).unwrap(),
    );
    run("adds", &mut output, &[&input, &input]).unwrap();
    std::mem::forget(output.to_vec_async());
    run("adds", &mut output, &[]).unwrap();
    let view = output.slice(0, 1..).unwrap();
    drop((input, output, device));
    assert_eq!(view.to_vec().unwrap(), [9, 9]);
}

#[test]
fn threads_that_share_an_allocation_lose_no_update() {
    for device in devices() {
        let counter = device.zeros::<u8>(1).unwrap();
        thread::scope(|scope| {
            for _ in 0..5 {
                let mut view = counter.slice(0, ..).unwrap();
                scope.spawn(move || (0..50).for_each(|_| run("adds", &mut view, &[]).unwrap()));
            }
        });
        assert_eq!(counter.to_vec().unwrap(), [250]);
    }
}

#[test]
fn threads_that_feed_each_other_do_not_deadlock() {
    for device in devices() {
        let [a, b] = [(); 2].map(|()| device.zeros::<u8>(2).unwrap());
        thread::scope(|scope| {
            for (to, from) in [(&a, &b), (&b, &a), (&a, &b)] {
                let mut to = to.slice(0, ..).unwrap();
                scope.spawn(move || {
                    for _ in 0..100 {
                        run("adds", &mut to, &[from, from]).unwrap();
                        to.copy_from(from).unwrap();
                        let both = to.to_vec().unwrap();
                        assert_eq!(both[0], both[1]);
                    }
                });
            }
        });
    }
}

#[test]
fn a_long_chain_of_queued_launches_keeps_its_first_fault() {
    let device = Mock::queued().device();
    let [mut good, mut bad] = [(); 2].map(|()| device.zeros::<u8>(1).unwrap());
    run("faults", &mut bad, &[]).unwrap();
    for _ in 0..600 {
        run("adds", &mut good, &[]).unwrap();
        run("adds", &mut bad, &[]).unwrap();
    }
    assert_eq!(
        (good.to_vec(), bad.to_vec()),
        (Ok(vec![(600 % 256) as u8]), Err(crate::mock::fault()))
    );
}
