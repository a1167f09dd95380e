//! Uploading batches ahead.

use std::sync::mpsc;
use std::thread;

use lanework_client::Error;

use crate::remote::Remote;

#[test]
fn the_next_batch_arrives_while_this_one_is_in_use_and_no_other() {
    let (remote, device) = Remote::new();
    let (uploaded, news) = mpsc::channel();
    let batches = device.prefetch(0..20, move |number: i32, device| {
        let batch = device.upload(&[number]);
        uploaded.send(number).unwrap();
        batch
    });
    assert_eq!(news.recv(), Ok(0));
    for (batch, number) in batches.zip(0..) {
        // It is held until the next has arrived.
        let batch = batch.unwrap();
        assert_eq!(batch.to_vec().unwrap(), [number]);
        assert_eq!(news.recv().ok(), (number < 19).then_some(number + 1));
    }
    let state = remote.state();
    assert_eq!((state.most_allocations, state.allocations), (2, 0));
}

#[test]
fn an_upload_waits_for_the_work_on_the_last_batch() {
    let (remote, device) = Remote::new();
    remote.state().fences = Some(Vec::new());
    let (taken, news) = mpsc::channel();
    let source = (0..2).inspect(move |&number| taken.send(number).unwrap());
    let watcher = remote.clone();
    let mut batches = device.prefetch(source, move |_, _| Ok(watcher.state().fences.is_none()));
    assert_eq!(batches.next(), Some(Ok(false)));
    assert_eq!((news.recv(), news.recv()), (Ok(0), Ok(1)));
    let fences = remote.state().fences.take().unwrap();
    assert_eq!(fences.len(), 1);
    fences.into_iter().for_each(|fence| fence.finish(Ok(())));
    assert_eq!(Vec::from_iter(batches), [Ok(true)]);
}

#[test]
fn an_error_takes_the_place_of_its_batch() {
    let device = Remote::new().1;
    let data = [1, 2, 3, 4, 5];
    let parts = [&data[..2], &data[2..3], &data[3..]];
    let seen: Vec<_> = thread::scope(|scope| {
        device
            .prefetch_scoped(scope, parts, |part, device| device.upload_shaped(2, part))
            .map(|batch| batch?.to_vec())
            .collect()
    });
    assert!(matches!(
        &seen[..],
        [Ok(first), Err(Error::WrongLength { .. }), Ok(last)] if first == &[1, 2] && last == &[4, 5]
    ));
}

#[test]
fn dropping_it_frees_the_batch_ahead_and_waits_for_no_source() {
    let (remote, device) = Remote::new();
    for ahead in 0..2 {
        let (feed, source) = mpsc::channel();
        (0..=ahead).for_each(|number| feed.send(number).unwrap());
        let mut batches = device.prefetch(source, |number, device| device.upload(&[number]));
        assert_eq!(batches.next().unwrap().unwrap().to_vec().unwrap(), [0]);
        drop(batches);
        assert_eq!(remote.state().allocations, 0);
    }
    thread::scope(|scope| {
        let endless = device.prefetch_scoped(scope, 0.., |number, device| device.upload(&[number]));
        assert_eq!(endless.take(3).count(), 3);
    });
    assert_eq!(remote.state().allocations, 0);
}

#[test]
#[should_panic(expected = "a bad batch")]
fn a_panic_reaches_the_caller() {
    let batches = Remote::new().1.prefetch(0..3, |number, _| {
        assert!(number < 2, "a bad batch");
        Ok(number)
    });
    batches.for_each(drop);
}
