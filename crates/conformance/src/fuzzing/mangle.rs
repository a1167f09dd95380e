//! Damaged IR, which the parser and the verifier must refuse or accept without a panic.

use std::collections::HashMap;

use lanework_ir::{
    Builder, Cause, Kernel, Label, Local, Memory, Op, Param, Region, Scalar, Type, Value, Values,
};

use crate::random::Random;

const JUNK: &[&str] = &[
    "",
    "{",
    "}",
    "(",
    ")",
    "[",
    "]",
    ",",
    ":",
    "=",
    "@",
    "\"",
    "\\",
    "\"\\u{d800}\"",
    "\"\\u{",
    "//",
    "\n",
    "\r",
    "\0",
    "é",
    "\u{feff}",
    "-",
    "-1",
    "0",
    "255",
    "256",
    "65536",
    "4294967295",
    "4294967296",
    "18446744073709551615",
    "18446744073709551616",
    "1e999",
    "nan:0x0",
    "-inf",
    "m4294967295",
    "p99",
    "l99",
    "c99",
    "b4294967295",
    "v99999",
    "u8x0",
    "f32x8",
    "u64x65535",
    "yield",
    "break b0",
    "else",
    "do",
    "loop",
    "if",
    "items",
    "read",
    "fault",
    "barrier",
    "level run",
    "rank 0",
    "rank 9",
    "group [0]",
    "[4294967296, 4294967296, 4294967296]",
];

/// The text with a few of its words, lines or characters changed.
pub fn mangled_text(text: &str, seed: u64) -> String {
    let mut random = Random::new(seed);
    let mut text = text.to_owned();
    for _ in 0..=random.below(2) {
        let ends: &[char] = random.pick(&[
            &['\n'][..],
            &[' ', '\n'],
            &[' ', '\n'],
            &['"', ',', ':', '1'],
        ]);
        let mut pieces: Vec<&str> = text.split_inclusive(ends).chain([""]).collect();
        // The declarations are few, and get as many changes as the body.
        let reach = if random.one_in(2) {
            pieces.len().div_ceil(16)
        } else {
            pieces.len()
        };
        let [here, there] = [reach, pieces.len()].map(|count| random.below(count as u64) as usize);
        let junk = format!("{}{}", random.pick(JUNK), random.pick(&[" ", "\n", ""]));
        let many = pieces[here].repeat(2000);
        match random.below(12) {
            0 => pieces.truncate(here),
            1 => pieces[here] = &many,
            2 | 3 => drop(pieces.remove(here)),
            4 | 5 => pieces.swap(here, there),
            6 | 7 => pieces[here] = pieces[there],
            8 => pieces.insert(here, &junk),
            _ => pieces[here] = &junk,
        }
        text = pieces.concat();
    }
    text
}

/// The kernel as a builder makes it that is misused in a place or two.
pub fn mangled_kernel(old: &Kernel, seed: u64) -> Kernel {
    let ops: Vec<_> = old.walk(old.body()).map(|inst| old[inst].op).collect();
    let mut mangler = Mangler {
        old,
        ops,
        b: Builder::like(old),
        random: Random::new(seed),
        values: HashMap::new(),
    };
    mangler.fill(old.body());
    mangler.b.finish()
}

struct Mangler<'a> {
    old: &'a Kernel,
    ops: Vec<Op>,
    b: Builder,
    random: Random,
    values: HashMap<Value, Value>,
}

impl Mangler<'_> {
    /// True for about one place in a kernel.
    fn strikes(&mut self) -> bool {
        self.random.one_in(4 * self.ops.len() as u64 + 1)
    }

    fn fill(&mut self, region: Region) {
        let old = self.old;
        for &inst in &old[region].insts {
            let data = &old[inst];
            let mut regions: Vec<_> = data
                .regions
                .iter()
                .map(|&inner| self.region(inner))
                .collect();
            if self.strikes() {
                let stray = Region::from_u32(self.small_or_huge());
                regions.truncate(self.random.below(3) as usize);
                regions.extend(self.random.one_in(2).then_some(stray));
            }
            let op = if self.strikes() {
                self.any_op()
            } else {
                data.op
            };
            let (args, types) = (self.values(&data.args), self.types(&data.results));
            self.b.set_span(data.span);
            let results = self.b.inst(op, &args, &types, &regions);
            self.values
                .extend(data.results.iter().copied().zip(results));
        }
    }

    fn region(&mut self, region: Region) -> Region {
        let data = &self.old[region];
        let types = self.types(&data.params);
        let params = self.b.open(&types);
        self.values.extend(data.params.iter().copied().zip(params));
        self.fill(region);
        let yields = self.values(&data.yields);
        if self.strikes() {
            self.b.open(&[]);
        }
        self.b.close(&yields)
    }

    fn values(&mut self, old: &[Value]) -> Values {
        let mut values: Values = old
            .iter()
            .filter_map(|value| self.values.get(value).copied())
            .collect();
        if self.strikes() {
            let count = self.b.kernel().value_count() as u64;
            let near = Value::from_u32(count.saturating_sub(self.random.below(12)) as u32);
            let place = self.random.below(values.len() as u64 + 1) as usize;
            match self.random.below(6) {
                0 => values.truncate(place),
                1 => values.insert(place, Value::from_u32(self.small_or_huge())),
                _ => values
                    .iter_mut()
                    .skip(place)
                    .take(1)
                    .for_each(|value| *value = near),
            }
        }
        values
    }

    fn types(&mut self, old: &[Value]) -> Vec<Type> {
        let mut types: Vec<_> = old.iter().map(|&value| self.old.ty(value)).collect();
        if self.strikes() {
            let lanes = self.random.pick(&[1, 1, 1, 0, 4, u16::MAX]);
            types.truncate(self.random.below(2) as usize);
            types.push(Type::new(self.random.pick(Scalar::ALL), lanes));
        }
        types
    }

    fn small_or_huge(&mut self) -> u32 {
        self.random.pick(&[0, 1, 2, 3, 5, 8, 13, 255, u32::MAX - 1])
    }

    fn any_op(&mut self) -> Op {
        let n = self.small_or_huge();
        let strays = [
            Op::Param(Param::from_u32(n)),
            Op::Dim(Memory::from_u32(n), n as u8),
            Op::Load(Memory::from_u32(n)),
            Op::Store(Memory::from_u32(n)),
            Op::Read(Memory::from_u32(n)),
            Op::Get(Local::from_u32(n)),
            Op::Set(Local::from_u32(n)),
            Op::Block(Label::from_u32(n)),
            Op::Break(Label::from_u32(n)),
            Op::Assert(Cause::from_u32(n)),
            Op::Extract(n as u16),
        ];
        let ops = if self.random.one_in(2) {
            &strays
        } else {
            &self.ops[..]
        };
        self.random.pick(ops)
    }
}
