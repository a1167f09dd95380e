//! Batches, and work that nobody waits for.

use std::pin::pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use lanework_client::{Result, Zeros};
use lanework_lang::{Item, kernel};
use lanework_wgpu::Restrictions;

use crate::{add, open, open_with};

crate::tests![
    launches_share_submissions,
    read_wakes_its_future,
    read_sees_only_earlier_work,
    work_outlives_its_handles,
    more_groups_than_one_dispatch_holds,
    scalars_need_no_immediates,
];

fn launches_share_submissions() -> Result<()> {
    let (device, inside) = open()?;
    let mut x = device.zeros::<u32>(1 << 14)?;
    add(&mut x, 0).launch_over_output()?;
    device.sync()?;
    let before = inside.submissions();
    for _ in 0..1000 {
        add(&mut x, 1).launch_over_output()?;
    }
    assert_eq!(x.to_vec()?, [1000; 1 << 14]);
    let submissions = inside.submissions() - before;
    assert!(submissions < 500, "{submissions} submissions");
    Ok(())
}

fn read_wakes_its_future() -> Result<()> {
    struct Bell(mpsc::Sender<()>);
    impl Wake for Bell {
        fn wake(self: Arc<Self>) {
            // The test may be over.
            let _ = self.0.send(());
        }
    }
    let (device, _) = open()?;
    let mut x = device.zeros::<u32>(1 << 20)?;
    add(&mut x, 7).launch_over_output()?;
    let (sender, rung) = mpsc::channel();
    let waker = Waker::from(Arc::new(Bell(sender)));
    let mut read = pin!(x.to_vec_async());
    let data = loop {
        match read.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(data) => break data?,
            Poll::Pending => rung
                .recv_timeout(Duration::from_secs(120))
                .expect("the future is woken"),
        }
    };
    assert_eq!(data, vec![7; 1 << 20]);
    Ok(())
}

fn read_sees_only_earlier_work() -> Result<()> {
    let (device, _) = open()?;
    let mut x = device.upload(&[1u32, 2])?;
    let early = x.to_vec_async();
    add(&mut x, 10).launch_over_output()?;
    assert_eq!(x.to_vec()?, [11, 12]);
    let polled = pin!(early).poll(&mut Context::from_waker(Waker::noop()));
    assert_eq!(polled, Poll::Ready(Ok(vec![1, 2])));
    Ok(())
}

fn work_outlives_its_handles() -> Result<()> {
    #[kernel]
    fn gather(at: Item, sums: &mut [u32], x: &[u32]) {
        sums[at] += x[at];
    }
    let (device, _) = open()?;
    let mut sums = device.zeros::<u32>(300)?;
    for round in 1..=200 {
        // Each takes the buffer that the last one gave back, while the launch that reads it is queued.
        gather(&mut sums, &device.filled(300, round)?).launch_over_output()?;
    }
    drop(device);
    assert_eq!(sums.to_vec()?, [20_100; 300]);
    Ok(())
}

fn more_groups_than_one_dispatch_holds() -> Result<()> {
    #[kernel(group = 2)]
    fn number(at: Item, x: &mut [u32]) {
        x[at] = (at.group() * 2 + at.local() + at.group_count()) as u32;
    }
    let (device, _) = open()?;
    let mut x = device.zeros::<u32>(300_000)?;
    number(&mut x).launch_over_output()?;
    assert!(x.to_vec()?.into_iter().eq(150_000..450_000));
    Ok(())
}

fn scalars_need_no_immediates() -> Result<()> {
    let (device, _) = open_with(Restrictions {
        no_immediates: true,
        ..Restrictions::default()
    })?;
    let mut x = device.zeros::<u32>(3)?;
    for amount in 1..=300 {
        add(&mut x, amount).launch_over_output()?;
    }
    assert_eq!(x.to_vec()?, [45_150; 3]);
    Ok(())
}
