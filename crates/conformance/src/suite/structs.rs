//! Structs, enums and `Option`, as values of kernels.

use lanework_lang::Data;

use super::oracle::{per_index, per_value};
use crate::harness::*;

pub(super) const TESTS: &[Test] = &[
    per_value!(named_tuple_and_unit_structs),
    per_value!(structs_are_values),
    per_value!(fields_are_evaluated_as_written),
    per_value!(generic_structs),
    per_index!(struct_of_references),
    per_value!(array_of_structs_indexed_by_data),
    per_value!(enums_with_payloads),
    per_value!(enum_changed_in_a_loop),
    per_value!(discriminants),
    per_value!(derived_traits),
    per_value!(constant_structs_and_enums),
    per_value!(option_methods),
    per_value!(options_changed_in_place),
    per_index!(question_mark),
    per_index!(best_so_far),
    per_value!(results),
    case!(structs_and_enums_as_arguments),
    case!(compile_time_arguments),
    case!(unwrapping_none_is_a_fault),
];

#[derive(Clone, Copy, Data, Debug, Default, PartialEq, PartialOrd)]
struct Point {
    x: u32,
    y: u32,
}

#[derive(Clone, Copy, Data)]
struct Metres(u32, u8);

#[derive(Clone, Copy, Data)]
struct Origin;

#[derive(Clone, Copy, Data, Debug, Default, PartialEq, PartialOrd)]
enum Figure {
    #[default]
    Dot,
    Circle(u32),
    Rectangle {
        corner: Point,
        filled: bool,
    },
}

#[device]
pub(super) fn mix(hash: u32, word: u32) -> u32 {
    hash.rotate_left(5).wrapping_mul(0x0100_0193) ^ word
}

#[device]
fn figure(x: u32) -> Figure {
    match x % 3 {
        0 => Figure::Dot,
        1 => Figure::Circle(x % 5),
        _ => Figure::Rectangle {
            corner: Point { x: x % 2, y: x % 7 },
            filled: x.is_multiple_of(4),
        },
    }
}

#[device]
fn area(figure: &Figure) -> u32 {
    match figure {
        Figure::Dot => 1,
        Figure::Circle(radius) => 3 * radius * radius,
        Figure::Rectangle {
            corner: Point { x, y },
            filled: true,
        } => x * y,
        Figure::Rectangle { corner, .. } => 2 * (corner.x + corner.y),
    }
}

#[device]
fn named_tuple_and_unit_structs(x: u32, k: u32) -> u32 {
    let point = Point { y: k, x };
    let moved = Point { y: 7, ..point };
    let (Metres(whole, _), _) = (Metres(x % 9, 3), Origin);
    let Point { x: across, y } = moved;
    mix(
        mix(across, y),
        whole + point.y + Metres(1, k as u8).1 as u32,
    )
}

#[device]
fn structs_are_values(x: u32, k: u32) -> u32 {
    let mut first = Point { x, y: k };
    let mut second = first;
    second.y += 1;
    let field = &mut first.x;
    *field ^= 5;
    if x.is_multiple_of(2) {
        std::mem::swap(&mut first, &mut second);
    }
    let old = std::mem::replace(&mut second.y, 40);
    mix(mix(first.x, first.y), mix(second.x, second.y + old))
}

#[device]
fn next(count: &mut u32) -> u32 {
    *count += 1;
    *count
}

#[device]
fn fields_are_evaluated_as_written(x: u32, k: u32) -> u32 {
    let mut count = x % 10 + k;
    let point = Point {
        y: next(&mut count),
        x: next(&mut count),
    };
    mix(point.x, point.y)
}

#[derive(Clone, Copy, Data)]
struct Ring<T, const N: usize> {
    slots: [T; N],
    next: usize,
}

#[device]
impl<T: Copy, const N: usize> Ring<T, N> {
    const CAPACITY: usize = N;

    fn new(fill: T) -> Self {
        Self {
            slots: [fill; N],
            next: 0,
        }
    }

    fn push(&mut self, value: T) -> T {
        let old = self.slots[self.next];
        self.slots[self.next] = value;
        self.next = (self.next + 1) % Self::CAPACITY;
        old
    }
}

#[device]
fn generic_structs(x: u32, k: u32) -> u32 {
    let mut numbers: Ring<_, 3> = Ring::new(k);
    let mut points = Ring::<Point, 2>::new(Point::default());
    let mut hash = 0;
    for step in 0..x % 7 {
        hash = mix(
            hash,
            numbers.push(step) + points.push(Point { x: step, y: k }).x,
        );
    }
    hash
}

#[device]
struct Cursor<'a> {
    words: &'a [u32],
    at: usize,
}

#[device]
impl<'a> Cursor<'a> {
    fn advance(&mut self) -> Option<&'a u32> {
        self.at += 1;
        if self.at <= self.words.len() {
            Some(&self.words[self.at - 1])
        } else {
            None
        }
    }
}

#[device]
fn struct_of_references(i: usize, x: &[u32], k: usize) -> u32 {
    let (mut cursor, mut hash) = (Cursor { words: x, at: i }, 0);
    while let Some(&word) = cursor.advance()
        && cursor.at <= i + k
    {
        hash = mix(hash, word);
    }
    hash
}

#[device]
fn array_of_structs_indexed_by_data(x: u32, k: u32) -> u32 {
    let (mut points, mut figures) = ([Point { x: 1, y: k }; 4], [None; 3]);
    points[x as usize % 4].y += x % 100;
    points[k as usize % 4] = Point { x: 9, y: 8 };
    figures[x as usize % 3] = Some(figure(x / 3));
    let mut hash = 0;
    for point in &points {
        hash = mix(hash, point.x + 3 * point.y);
    }
    for figure in figures {
        hash = mix(hash, figure.map_or(77, |figure| area(&figure)));
    }
    hash
}

#[device]
fn enums_with_payloads(x: u32, k: u32) -> u32 {
    let mut changed = figure(x);
    if let Figure::Circle(radius) = &mut changed {
        *radius += k;
    }
    let Figure::Rectangle { corner, .. } = figure(x / 3) else {
        return area(&changed);
    };
    mix(
        area(&changed),
        corner.y + matches!(changed, Figure::Circle(r) if r > 3) as u32,
    )
}

#[device]
enum State {
    Idle,
    Counting { left: u32 },
    Done(Option<u32>),
}

#[device]
fn enum_changed_in_a_loop(x: u32, k: u32) -> u32 {
    let (mut state, mut hash) = (State::Idle, 0);
    for step in 0..x % 11 {
        match state {
            State::Done(Some(at)) => hash = mix(hash, at),
            State::Done(None) => state = State::Done(Some(step)),
            State::Counting { left: 0 } => state = State::Done(None),
            State::Counting { ref mut left } => *left -= 1,
            State::Idle => state = State::Counting { left: k % 4 },
        }
    }
    mix(hash, matches!(state, State::Done(_)) as u32)
}

#[derive(Clone, Copy, Data, PartialEq, PartialOrd)]
#[repr(i16)]
enum Level {
    High = 300,
    Higher,
    Low = -2,
}

#[derive(Clone, Copy, Data)]
enum Axis {
    X,
    Y,
}

#[device]
fn discriminants(x: u32, k: u32) -> u32 {
    let level = [Level::High, Level::Higher, Level::Low][x as usize % 3];
    let axis = if x > k { Axis::X } else { Axis::Y };
    let along = match axis {
        Axis::X => 10,
        Axis::Y => 20,
    };
    let hash = mix(level as u32, level as u8 as u32 + axis as u32 + along);
    mix(
        hash,
        (level < Level::High) as u32 + Level::Low as i8 as u32 % 1000,
    )
}

#[device]
#[expect(clippy::clone_on_copy, reason = "`clone` is what is tested")]
fn derived_traits(x: u32, k: u32) -> u32 {
    let (this, that) = (figure(x), figure(x / 7 + k));
    let (point, other) = (
        Point { x: x % 2, y: x % 5 },
        Point {
            x: 1,
            ..Default::default()
        },
    );
    let tests = [
        this == that,
        this != Figure::default(),
        this < that,
        this.clone() >= that,
        point == other,
        point > other,
        Some(point) <= (x > 9).then_some(other),
    ];
    let mut bits = 0;
    for test in tests {
        bits = 2 * bits + test as u32;
    }
    bits
}

const CORNER: Point = Point { x: 1, y: 2 };
const FIGURES: [Option<Figure>; 3] = [
    Some(Figure::Circle(2)),
    None,
    Some(Figure::Rectangle {
        corner: CORNER,
        filled: false,
    }),
];

#[device]
fn constant_structs_and_enums(x: u32, k: u32) -> u32 {
    let found = match (Point { x: x % 2, y: x % 3 }) {
        CORNER => 100,
        _ => CORNER.y,
    };
    found + area(&FIGURES[x as usize % 3].unwrap_or(Figure::Circle(k)))
}

#[device]
#[allow(
    clippy::unnecessary_lazy_evaluations,
    reason = "these methods are what is tested"
)]
fn halved(x: u32) -> Option<u32> {
    x.is_multiple_of(2).then(|| x / 2)
}

#[device]
#[allow(
    clippy::unnecessary_lazy_evaluations,
    clippy::map_flatten,
    clippy::or_then_unwrap,
    reason = "these methods are what is tested"
)]
fn option_methods(x: u32, k: u32) -> u32 {
    let (a, b) = (halved(x % 64), halved(x / 4 % 64 + k));
    let options = [
        a.map(|v| v + k),
        a.and_then(halved),
        a.and(b),
        a.or(b),
        a.or_else(|| Some(k)),
        a.xor(b),
        a.filter(|&v| v > k),
        a.zip(b).map(|(v, w)| v * w),
        a.map(halved).flatten(),
        a.as_ref().copied(),
    ];
    let mut hash = mix(
        a.unwrap_or(7),
        b.unwrap_or_else(|| k * k) + a.unwrap_or_default(),
    );
    for option in options {
        hash = mix(hash, option.map_or_else(|| 1000, |v| v + 1));
    }
    let tests = a.is_some() as u32 + 2 * b.is_none() as u32 + 4 * a.is_some_and(|v| v > 3) as u32;
    mix(
        hash,
        tests + 8 * b.is_none_or(|v| v > 3) as u32 + a.or(Some(1)).unwrap(),
    )
}

#[device]
#[allow(
    clippy::unnecessary_lazy_evaluations,
    clippy::map_flatten,
    reason = "these methods are what is tested"
)]
fn options_changed_in_place(x: u32, k: u32) -> u32 {
    let (mut a, mut b, mut c) = (halved(x % 64), halved(x / 2 % 64), None);
    if let Some(value) = a.as_mut() {
        *value += k;
    }
    *b.get_or_insert(5) += 1;
    *c.get_or_insert_with(|| k) += std::mem::take(a.insert(a.unwrap_or(3)));
    a = std::mem::take(&mut c).map(Some).flatten();
    let before = c.replace(b.take().expect("it was inserted"));
    mix(
        mix(a.unwrap_or(0), c.unwrap_or(0)),
        (before.is_none() && b.is_none()) as u32,
    )
}

#[device]
#[allow(clippy::manual_find, reason = "the `return` is what is tested")]
fn find(x: &[u32], from: usize) -> Option<usize> {
    for at in from..x.len() {
        if x[at].is_multiple_of(8) {
            return Some(at);
        }
    }
    None
}

#[device]
fn gap(x: &[u32], from: usize) -> Option<u32> {
    let first = find(x, from)?;
    let second = |after| Some(find(x, after + 1)? - first);
    halved(second(first)? as u32)
}

#[device]
fn question_mark(i: usize, x: &[u32], _: usize) -> u32 {
    gap(x, i).unwrap_or(u32::MAX)
}

#[device]
fn best_so_far(i: usize, x: &[u32], k: usize) -> u32 {
    let (mut least, mut greatest): (Option<(usize, u32)>, Option<&u32>) = (None, None);
    for at in i + 1..x.len().min(i + k) {
        if least.is_none_or(|(_, value)| x[at] < value) {
            least = Some((at, x[at]));
        }
        match greatest {
            Some(&value) if value >= x[at] => {}
            _ => greatest = Some(&x[at]),
        }
    }
    mix(
        least.map_or(0, |(at, _)| at as u32),
        greatest.copied().unwrap_or(0),
    )
}

#[device]
fn quarter(x: u32) -> std::result::Result<u32, u8> {
    halved(halved(x).ok_or(1)?).ok_or(2)
}

#[device]
fn results(x: u32, k: u32) -> u32 {
    match quarter(x) {
        Ok(value) => value + quarter(k).unwrap_or(9),
        Err(step) => step as u32 + quarter(x / 2).ok().map_or(50, |value| value % 10),
    }
}

fn structs_and_enums_as_arguments(device: &Device) -> Result<()> {
    #[kernel]
    fn areas(at: Item, out: &mut [u32], figures: [Figure; 2], shift: Option<Metres>) {
        out[at] = area(&figures[at.index() % 2]) + shift.map_or(0, |shift| shift.0);
    }

    let mut out = device.filled(3, UNTOUCHED)?;
    areas(&mut out, [Figure::Circle(2), Figure::Dot], None).launch(3)?;
    same("without a shift", &out.to_vec()?, [12, 1, 12]);
    let rectangle = Figure::Rectangle {
        corner: CORNER,
        filled: false,
    };
    areas(&mut out, [Figure::Dot, rectangle], Some(Metres(10, 0))).launch(3)?;
    same("with a shift", &out.to_vec()?, [11, 16, 11]);
    Ok(())
}

fn compile_time_arguments(device: &Device) -> Result<()> {
    #[kernel]
    fn fill(
        at: Item,
        #[comptime] figure: Figure,
        out: &mut [u32],
        add: u32,
        #[comptime] twice: bool,
    ) {
        out[at] = if twice {
            2 * area(&figure)
        } else {
            area(&figure)
        } + add;
    }

    let (mut out, mut ids) = (device.filled(2, UNTOUCHED)?, Vec::new());
    for (radius, add, twice, want) in [
        (1, 0, false, 3),
        (2, 0, false, 12),
        (2, 1, true, 25),
        (1, 5, false, 8),
    ] {
        let launch = fill(Figure::Circle(radius), &mut out, add, twice);
        ids.push(launch.kernel()?.id());
        launch.launch(2)?;
        same(format_args!("radius {radius}"), &out.to_vec()?, [want; 2]);
    }
    assert!(ids[0] == ids[3] && ids[0] != ids[1] && ids[1] != ids[2]);
    Ok(())
}

fn unwrapping_none_is_a_fault(device: &Device) -> Result<()> {
    #[kernel]
    fn halve(at: Item, x: &mut [u32]) {
        x[at] = halved(x[at]).expect("it is even");
    }

    let mut x = device.upload(&[2, 4, 5, 6])?;
    halve(&mut x).launch(4)?;
    let text = x.to_vec().expect_err("5 is odd").to_string();
    assert!(
        text.contains("it is even") && text.contains("item [2]"),
        "{text}"
    );
    Ok(())
}
