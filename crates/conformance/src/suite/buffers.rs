//! Buffers: their contents, their sizes and how long they live.

use crate::harness::*;

pub(super) const TESTS: &[Test] = &[
    case!(transfers_of_up_to_32_bits),
    case!(transfers_of_64_bit_integers).needs(&[Need::I64]),
    case!(transfers_of_f64).needs(&[Need::F64]),
    case!(new_buffers_hold_zeros),
    case!(empty_buffers),
    case!(narrow_buffers_leave_their_neighbours_alone).needs(&[Need::F64]),
    case!(bytes_and_flags_from_many_items),
    case!(any_byte_but_zero_is_true),
    case!(one_buffer_as_two_inputs),
    case!(dropped_input_lives_until_it_is_read),
    case!(read_sees_only_earlier_work),
    case!(threads_share_an_input),
    case!(threads_write_interleaved_views),
    case!(end_of_a_buffer_above_128_mebibytes)
        .large()
        .needs(&[Need::BufferBytes((1 << 27) + 4)]),
    case!(offsets_above_four_gibibytes)
        .large()
        .needs(&[Need::BufferBytes((1 << 32) + 4)]),
];

#[kernel]
fn increment(at: Item, x: &mut [u32]) {
    x[at] += 1;
}

#[kernel]
fn multiply(at: Item, out: &mut [u32], x: &[u32], y: &[u32]) {
    out[at] = x[at] * y[at];
}

fn transfers<T: Element>(device: &Device, [a, b]: [T; 2]) -> Result<()> {
    let mut first = device.upload(&[a, b, b])?;
    let mut second = device.filled(3, b)?;
    same("filled", &second.to_vec()?, [b; 3]);
    second.copy_from(&first)?;
    first.fill(a)?;
    first.slice(0, 1..2)?.write(&[b])?;
    same("copied", &second.to_vec()?, [a, b, b]);
    same("written", &first.to_vec()?, [a, b, a]);
    Ok(())
}

fn transfers_of_up_to_32_bits(device: &Device) -> Result<()> {
    transfers(device, [true, false])?;
    transfers(device, [i8::MIN, -1])?;
    transfers(device, [u8::MAX, 1])?;
    transfers(device, [i16::MIN, -2])?;
    transfers(device, [u16::MAX, 2])?;
    transfers(device, [i32::MIN, -3])?;
    transfers(device, [u32::MAX, 3])?;
    transfers(device, [f32::MIN_POSITIVE / 2.0, -0.0])
}

fn transfers_of_64_bit_integers(device: &Device) -> Result<()> {
    transfers(device, [i64::MIN, -4])?;
    transfers(device, [u64::MAX, 4])?;
    transfers(device, [isize::MIN, -5])?;
    transfers(device, [usize::MAX, 5])
}

fn transfers_of_f64(device: &Device) -> Result<()> {
    transfers(device, [f64::NEG_INFINITY, -0.0])
}

fn new_buffers_hold_zeros(device: &Device) -> Result<()> {
    for length in [1, 100, 5000] {
        device.filled(length, UNTOUCHED)?.to_vec()?;
        same(
            "a new buffer",
            &device.zeros::<u32>(length)?.to_vec()?,
            vec![0; length],
        );
    }
    Ok(())
}

fn empty_buffers(device: &Device) -> Result<()> {
    #[kernel]
    fn first_or_length(at: Item, out: &mut [u32], x: &[u32]) {
        out[at] = if at.index() < x.len() {
            x[at]
        } else {
            x.len() as u32 + 4
        };
    }
    let mut empty = device.zeros::<u32>(0)?;
    empty.fill(3)?;
    empty.copy_from(&device.upload(&[])?)?;
    increment(&mut empty).launch_over_output()?;
    same("no elements", &empty.to_vec()?, []);
    same("no columns", &device.filled([5, 0], 1.0f32)?.to_vec()?, []);
    let mut out = device.zeros::<u32>(70)?;
    first_or_length(&mut out, &empty).launch(70)?;
    same("lengths", &out.to_vec()?, [4; 70]);
    Ok(())
}

fn narrow_buffers_leave_their_neighbours_alone(device: &Device) -> Result<()> {
    #[kernel]
    fn poke(at: Item, bytes: &mut [i8], halves: &mut [i16], wide: &mut [f64]) {
        if at.index() == 1 {
            bytes[at] = -1;
            halves[at] = -1;
            wide[0] = 1.0;
        }
    }
    let mut bytes = device.zeros::<i8>(3)?;
    let bystander = device.upload(&[1, 2, 3])?;
    let (mut halves, mut wide) = (device.zeros::<i16>(3)?, device.zeros::<f64>(1)?);
    poke(&mut bytes, &mut halves, &mut wide).launch(64)?;
    same("bytes", &bytes.to_vec()?, [0, -1, 0]);
    same("halves", &halves.to_vec()?, [0, -1, 0]);
    same("bystander", &bystander.to_vec()?, [1, 2, 3]);
    same("wide", &wide.to_vec()?, [1.0]);
    Ok(())
}

fn bytes_and_flags_from_many_items(device: &Device) -> Result<()> {
    #[kernel]
    fn pattern(at: Item, bytes: &mut [u8], flags: &mut [bool]) {
        bytes[at] = (at.index() % 251) as u8;
        flags[at] = at.index() % 3 == 0;
    }
    let (mut bytes, mut flags) = (device.zeros::<u8>(1001)?, device.filled(1001, true)?);
    // Groups end in the middle of words.
    pattern(&mut bytes, &mut flags).group(37).launch(1001)?;
    same(
        "bytes",
        &bytes.to_vec()?,
        (0..1001).map(|i| (i % 251) as u8),
    );
    same(
        "flags",
        &flags.raw().to_bytes()?,
        (0..1001).map(|i| u8::from(i % 3 == 0)),
    );
    Ok(())
}

fn any_byte_but_zero_is_true(device: &Device) -> Result<()> {
    #[kernel]
    fn look_up(at: Item, out: &mut [u32], flags: &[bool], table: &[u32]) {
        out[at] = table[flags[at] as usize] + (flags[at] & flags[1]) as u32;
    }
    let (mut out, mut flags) = (device.zeros::<u32>(40)?, device.zeros::<bool>(40)?);
    flags
        .raw_mut()
        .write_bytes(&[0, 2, 1, 128, 255].repeat(8))?;
    look_up(&mut out, &flags, &device.upload(&[10, 20])?).launch(40)?;
    same("entries", &out.to_vec()?, [10, 21, 21, 21, 21].repeat(8));
    Ok(())
}

fn one_buffer_as_two_inputs(device: &Device) -> Result<()> {
    let (mut out, x) = (device.zeros::<u32>(2)?, device.upload(&[2, 3])?);
    multiply(&mut out, &x, &x).launch(2)?;
    same("squares", &out.to_vec()?, [4, 9]);
    Ok(())
}

fn dropped_input_lives_until_it_is_read(device: &Device) -> Result<()> {
    let (mut busy, mut out) = (device.zeros::<u32>(500)?, device.zeros::<u32>(500)?);
    for _ in 0..6 {
        increment(&mut busy).launch(500)?;
    }
    let sevens = device.filled(500, 7)?;
    multiply(&mut out, &sevens, &busy).launch(500)?;
    drop((sevens, busy));
    on_threads(2, |_| device.filled(500, 9u32).map(drop))?;
    same("products", &out.to_vec()?, [42; 500]);
    // Nobody waits for this launch, or reads what it writes.
    increment(&mut device.zeros::<u32>(500)?).launch(500)?;
    device.sync()
}

fn read_sees_only_earlier_work(device: &Device) -> Result<()> {
    use std::task::{Context, Poll, Waker};

    let mut x = device.zeros::<u32>(90)?;
    increment(&mut x).launch(90)?;
    let mut earlier = Box::pin(x.to_vec_async());
    increment(&mut x).launch(90)?;
    same("the later read", &x.to_vec()?, [2; 90]);
    loop {
        match earlier
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()))
        {
            Poll::Ready(values) => break same("the earlier read", &values?, [1; 90]),
            Poll::Pending => std::thread::yield_now(),
        }
    }
    Ok(())
}

fn threads_share_an_input(device: &Device) -> Result<()> {
    let x = device.upload(&(0..200).collect::<Vec<u32>>())?;
    on_threads(4, |thread| {
        let (mut out, factor) = (device.zeros::<u32>(200)?, device.filled(200, thread)?);
        for _ in 0..3 {
            multiply(&mut out, &x, &factor).launch(200)?;
            same(
                format_args!("thread {thread}"),
                &out.to_vec()?,
                (0..200).map(|x| x * thread),
            );
        }
        Ok(())
    })
}

fn threads_write_interleaved_views(device: &Device) -> Result<()> {
    #[kernel]
    fn add(at: Item, x: &mut View<u8, 1>, amount: u8) {
        x[at] += amount;
    }
    let all = device.zeros::<u8>(300)?;
    on_threads(3, |thread| {
        let mut own = all.slice(0, thread as usize..)?.step_by(0, 3)?;
        (0..5).try_for_each(|_| add(&mut own, thread as u8 + 1).launch(100))
    })?;
    same("sums", &all.to_vec()?, [5, 10, 15].repeat(100));
    Ok(())
}

/// Writes and reads a few elements far apart.
fn far_apart(device: &Device, length: usize) -> Result<()> {
    #[kernel]
    fn mark(at: Item, x: &mut [i32], step: usize) {
        x[x.len() - 1 - at.index() * step] = at.index() as i32 + 7;
    }
    #[kernel]
    fn fetch(at: Item, out: &mut [i32], x: &[i32], places: &[u32]) {
        out[at] = x[places[at] as usize];
    }
    let (mut x, last) = (device.zeros::<i32>(length)?, length - 1);
    mark(&mut x, last / 2).launch(2)?;
    let mut out = device.zeros::<i32>(4)?;
    let places = [0, last / 2, last - 1, last].map(|place| place as u32);
    fetch(&mut out, &x, &device.upload(&places)?).launch(4)?;
    same("in a kernel", &out.to_vec()?, [0, 8, 0, 7]);
    same("on the host", &x.slice(0, last - 1..)?.to_vec()?, [0, 7]);
    Ok(())
}

fn end_of_a_buffer_above_128_mebibytes(device: &Device) -> Result<()> {
    far_apart(device, (1 << 25) + 1)
}

fn offsets_above_four_gibibytes(device: &Device) -> Result<()> {
    far_apart(device, (1 << 30) + 1)
}
