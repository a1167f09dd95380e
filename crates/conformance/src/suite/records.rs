//! Structs, enums, tuples and arrays in buffers, in shared memory and in private arrays.

use lanework_client::ToDevice;
use lanework_ir::Access;
use lanework_lang::{Complex, Data, Vec2, Vec3, Vec4};

use super::faults::{fault_of, out_of_bounds};
use super::oracle::per_value;
use crate::harness::*;

pub(super) const TESTS: &[Test] = &[
    case!(whole_elements_and_single_fields),
    case!(every_width_of_field)
        .needs(&[Need::I64, Need::F64])
        .may_need(&[Need::Buffers(10)]),
    case!(items_write_different_fields_of_one_element),
    case!(enums_are_matched_and_changed_in_place),
    case!(views_of_arrays),
    case!(indices_are_checked_by_name),
    case!(writing_every_element_ends_an_error),
    case!(structs_in_shared_memory),
    per_value!(private_array_of_structs),
    per_value!(private_array_of_options),
    case!(vectors_and_complex_numbers),
    case!(moving_converts_the_floats_of_a_struct),
];

#[derive(Clone, Copy, Debug, PartialEq, Data)]
struct Body {
    place: Vec3,
    hits: [u32; 3],
    charge: i32,
    is_live: bool,
}

fn bodies(count: usize) -> Vec<Body> {
    let body = |n: usize| Body {
        place: Vec3::new(n as f32, 0.5, -(n as f32)),
        hits: [0, 1, 2].map(|k| (3 * n + k) as u32),
        charge: 5 - n as i32,
        is_live: !n.is_multiple_of(3),
    };
    (0..count).map(body).collect()
}

fn whole_elements_and_single_fields(device: &Device) -> Result<()> {
    #[device]
    fn update(i: usize, to: &mut [Body], from: &[Body]) {
        to[i] = from[from.len() - 1 - i];
        to[i].place.x += from[i].place.z;
        let Body {
            hits,
            charge,
            is_live,
            ..
        } = &mut to[i];
        hits[i % 3] += 100;
        if *is_live {
            *charge = -*charge;
        }
    }
    #[kernel]
    fn each(at: Item, to: &mut [Body], from: &[Body]) {
        update(at.index(), to, from);
    }
    for count in [1, 77] {
        let (from, mut want) = (bodies(count + 3), bodies(count));
        (0..count).for_each(|i| update(i, &mut want, &from[3..]));
        let mut to = device.unwritten(count)?;
        each(&mut to, &device.upload(&from)?.slice(0, 3..)?).launch_over_output()?;
        assert_eq!(to.to_vec()?, want);
    }
    Ok(())
}

fn every_width_of_field(device: &Device) -> Result<()> {
    type All = (i8, u16, i32, i64, f64, bool, usize);
    #[device]
    fn next((a, b, c, d, e, f, g): All) -> All {
        (a / 2, b / 3, c - a as i32, d >> 3, e * 0.5, !f, g + 1)
    }
    #[kernel]
    fn each(at: Item, all: &mut [All]) {
        all[at] = next(all[at]);
    }
    let all = |n: u32| {
        (
            n as i8,
            n as u16,
            n as i32 / 2,
            -i64::from(n) << 20,
            n.into(),
            n & 1 == 0,
            n as usize,
        )
    };
    let first: Vec<All> = words(3, 45).into_iter().map(all).collect();
    let mut buffer = device.upload(&first)?;
    each(&mut buffer).launch_over_output()?;
    assert_eq!(
        buffer.to_vec()?,
        first.into_iter().map(next).collect::<Vec<_>>()
    );
    Ok(())
}

fn items_write_different_fields_of_one_element(device: &Device) -> Result<()> {
    #[kernel]
    fn apart(at: Item<2>, all: &mut [Body]) {
        let [field, i] = at.index();
        match field {
            0 => all[i].place.y = 7.0,
            1 => all[i].charge *= 2,
            _ => all[i].hits[field - 2] = 9,
        }
    }
    let mut want = bodies(50);
    let mut all = device.upload(&want)?;
    apart(&mut all).launch([5, 50])?;
    for body in &mut want {
        (body.place.y, body.charge, body.hits) = (7.0, 2 * body.charge, [9; 3]);
    }
    assert_eq!(all.to_vec()?, want);
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, Data)]
enum Level {
    Low = 3,
    High = -8,
}

#[derive(Clone, Copy, Debug, PartialEq, Data)]
enum Token {
    Gap,
    Number(u32),
    Span {
        ends: [i16; 2],
        level: Option<Level>,
    },
}

fn enums_are_matched_and_changed_in_place(device: &Device) -> Result<()> {
    #[device]
    fn turn(token: &mut Token, other: Token) {
        match token {
            Token::Gap => *token = other,
            Token::Number(n) if *n % 2 == 0 => *n += 1,
            Token::Number(n) => {
                *token = Token::Span {
                    ends: [*n as i16, -1],
                    level: Some(Level::High),
                }
            }
            Token::Span {
                ends,
                level: Some(level),
            } => ends[1] = *level as i16,
            Token::Span { .. } => *token = Token::Gap,
        }
    }
    #[kernel]
    fn each(at: Item, tokens: &mut [Token], other: Token) {
        turn(&mut tokens[at], other);
    }
    let span = |level| Token::Span {
        ends: [4, 5],
        level,
    };
    let kinds = [
        Token::Gap,
        Token::Number(6),
        span(None),
        Token::Number(7),
        span(Some(Level::Low)),
    ];
    let mut want: Vec<_> = kinds.into_iter().cycle().take(43).collect();
    let mut tokens = device.upload(&want)?;
    for other in [Token::Number(2), span(Some(Level::High)), Token::Gap] {
        each(&mut tokens, other).launch_over_output()?;
        want.iter_mut().for_each(|token| turn(token, other));
        assert_eq!(tokens.to_vec()?, want);
    }
    Ok(())
}

fn views_of_arrays(device: &Device) -> Result<()> {
    #[kernel]
    fn rotate(at: Item<2>, to: &mut View<[f32; 3], 2>, from: &View<[[f32; 3]; 2], 2>) {
        let [row, col] = at.index();
        for (channel, level) in to[at].iter_mut().enumerate() {
            *level = from[at][row % 2][(channel + col) % 3];
        }
    }
    let value = |[y, x]: [usize; 2]| {
        [0, 1].map(|h| [0, 1, 2].map(|c| (1000 * y + 10 * x + 3 * h + c) as f32))
    };
    let from = device.upload_shaped([19, 5], &grid([19, 5]).map(value).collect::<Vec<_>>())?;
    let all = device.filled([5, 21], [-1.0, -2.0, -3.0])?;
    rotate(&mut all.slice(1, 1..20)?, &from.permute([1, 0])?).launch_over_output()?;
    let want = grid([5, 21]).map(|[y, x]| match x {
        1..20 => [0, 1, 2].map(|c| value([x - 1, y])[y % 2][(c + x - 1) % 3]),
        _ => [-1.0, -2.0, -3.0],
    });
    assert_eq!(all.to_vec()?, want.collect::<Vec<_>>());
    Ok(())
}

#[kernel]
fn hit(at: Item, all: &mut [Body], further: usize, which: usize) {
    all[at.index() + further].hits[which] = 1;
}

#[track_caller]
fn spoiled(all: &Buffer<Body>) -> lanework_client::Fault {
    match all.to_vec() {
        Err(Error::Fault(fault)) => fault,
        other => panic!("expected a fault, but got {other:?}"),
    }
}

fn indices_are_checked_by_name(device: &Device) -> Result<()> {
    #[kernel]
    fn nothing(at: Item, out: &mut [u32], units: &[()]) {
        let () = units[at];
        out[at] = 1;
    }
    let mut all = device.upload(&bodies(20))?;
    hit(&mut all, 1, 0).launch_over_output()?;
    out_of_bounds(&spoiled(&all), "all", Access::Write, 20, 20);
    assert!(spoiled(&all).to_string().ends_with("`all` has 20 elements"));
    // The next plane belongs to another field.
    let mut all = device.upload(&bodies(20))?;
    hit(&mut all, 0, 3).launch(1)?;
    out_of_bounds(&spoiled(&all), "all.hits", Access::Write, 3, 3);
    let mut out = device.zeros::<u32>(3)?;
    nothing(&mut out, &device.zeros(2)?).launch(3)?;
    out_of_bounds(&fault_of(&out), "units", Access::Read, 2, 2);
    Ok(())
}

fn writing_every_element_ends_an_error(device: &Device) -> Result<()> {
    let (want, mut all) = (bodies(4), device.zeros(4)?);
    hit(&mut all, 9, 0).launch(1)?;
    all.write_at(1, &want[1..])?;
    spoiled(&all);
    all.write(&want)?;
    assert_eq!(all.read(1..3)?, want[1..3]);
    hit(&mut all, 9, 0).launch(1)?;
    spoiled(&all);
    all.fill(want[2])?;
    assert_eq!(all.to_vec()?, [want[2]; 4]);
    Ok(())
}

fn structs_in_shared_memory(device: &Device) -> Result<()> {
    #[kernel(group = 24)]
    fn mirror(at: Item, all: &mut [Body]) {
        let (tile, first) = (shared!([Body; 24]), shared!(Option<(i32, [u32; 3])>));
        tile[at.local()] = all[at];
        if at.local() == 0 && at.group() == 1 {
            *first = Some((all[at].charge, all[at].hits));
        }
        at.barrier();
        all[at] = tile[23 - at.local()];
        if let Some((charge, hits)) = first {
            all[at].charge = *charge + hits[at.local() % 3] as i32;
        }
    }
    let first = bodies(48);
    let mut all = device.upload(&first)?;
    mirror(&mut all).launch_over_output()?;
    let want = (0..48).map(|i| match i {
        0..24 => first[23 - i],
        _ => Body {
            charge: first[24].charge + first[24].hits[i % 3] as i32,
            ..first[71 - i]
        },
    });
    assert_eq!(all.to_vec()?, want.collect::<Vec<_>>());
    Ok(())
}

#[device]
fn private_array_of_structs(x: u32, k: u32) -> u32 {
    let blank = Body {
        place: Vec3::splat(1.0),
        hits: [k; 3],
        charge: 0,
        is_live: false,
    };
    let mut stack = [blank; 5];
    for step in 0..6 {
        let top = &mut stack[(x >> step) as usize % 5];
        top.hits[step % 3] += 1 + step as u32;
        top.is_live = !top.is_live;
    }
    stack[k as usize % 5] = stack[x as usize % 5];
    stack.iter().fold(0, |sum, body| {
        7 * sum + body.hits[0] + 3 * body.hits[2] + body.is_live as u32
    })
}

#[device]
fn private_array_of_options(x: u32, k: u32) -> u32 {
    let mut slots = [None; 7];
    for step in 0..4 {
        let slot = &mut slots[(x >> (2 * step)) as usize % 7];
        *slot = match *slot {
            None => Some((step, Token::Number(k))),
            Some((first, _)) => Some((first + step, Token::Gap)),
        };
    }
    slots.iter().fold(0, |sum, slot| match slot {
        Some((step, Token::Number(n))) => 5 * sum + step + n,
        Some((step, _)) => 5 * sum + 20 + step,
        None => 5 * sum,
    })
}

fn vectors_and_complex_numbers(device: &Device) -> Result<()> {
    type Results = (Vec2, Vec3, Vec4, [Complex; 3]);
    #[device]
    fn work(a: Vec4, b: Vec3) -> Results {
        let (mut flat, mut solid) = (Vec2::new(a.x, a.y), Vec3::new(a.y, a.z, a.w));
        flat *= flat.cross(Vec2::from_array([b.x, b.z]));
        solid -= 2.0 * solid.cross(b).reflect(b.normalize()) / b.abs().max(Vec3::splat(1.0));
        let (z, mut w) = (Complex::new(a.x, a.w), Complex::new(b.x, b.y));
        w /= z * 4.0;
        (
            -flat,
            solid,
            a.lerp(a * a, 0.25) / a.distance(-a),
            [z * z.conj() - w, w, z.ln().exp()],
        )
    }
    #[kernel]
    fn each(at: Item, out: &mut [Results], a: &[Vec4], b: Vec3) {
        out[at] = work(a[at], b);
    }
    let scalars = |(flat, solid, wide, numbers): Results| {
        let numbers = numbers.into_iter().flat_map(|z| [z.re, z.im]);
        (flat
            .to_array()
            .into_iter()
            .chain(solid.to_array())
            .chain(wide.to_array()))
        .chain(numbers)
    };
    let b = Vec3::new(2.0, -3.0, 6.0);
    let a: Vec<_> = (0..21)
        .map(|n| Vec4::new(1.0, n as f32 / 4.0, -2.0, 3.0 - n as f32 / 2.0))
        .collect();
    let mut out = device.unwritten(a.len())?;
    each(&mut out, &device.upload(&a)?, b).launch_over_output()?;
    for (got, &a) in out.to_vec()?.into_iter().zip(&a) {
        for (got, want) in scalars(got).zip(scalars(work(a, b))) {
            assert!(
                (got - want).abs() <= 1e-3 * want.abs().max(8.0),
                "{got}, not {want}, for {a:?}"
            );
        }
    }
    Ok(())
}

fn moving_converts_the_floats_of_a_struct(device: &Device) -> Result<()> {
    let host = Device::new(lanework_check::runtime()?);
    let wide = host.upload(&[(7_u8, Vec2::new(0.1_f64, -2.0))])?;
    assert_eq!(
        wide.to_as::<f32>(device)?.to_vec()?,
        [(7, Vec2::new(0.1, -2.0))]
    );
    assert_eq!(host.upload(&bodies(5))?.to(device)?.to_vec()?, bodies(5));
    Ok(())
}
