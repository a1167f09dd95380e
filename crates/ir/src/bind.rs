//! Turns what a kernel leaves to its launch into plain parameters, so that no runtime need know of it.
//!
//! ```text
//! shared m0 "tile" f32 [1] times "n"          shared m0 "tile" f32 [capacity];  scalar p0 "n" u64
//! x = load m0, i                         →    check_index i, param p0;  x = load m0, i
//! print t0, x                                 at = atomic_add log, 0, 3;  store log, at, …
//! ```
//!
//! The *log* is a buffer of `u32` that starts as zeros. Its first word counts the words that records have taken, and the
//! next two the records that did not fit. A record is its message's number from 1, the low half of the item's index
//! along each axis, and each value as one word or two.

use crate::{
    Access, AtomicOp, BinaryOp, Builder, CauseData, CompareOp, Inst, Kernel, Layout, Memory,
    Message, MessageData, Op, Param, Query, Scalar, Value, Values,
};

/// The words of a log.
pub const LOG_WORDS: usize = 1 << 18;

const HEADER_WORDS: u32 = 3;
const ROOM: u32 = LOG_WORDS as u32 - HEADER_WORDS;

/// What a launch has left in its log.
#[derive(Debug)]
pub struct Log<'k> {
    /// The messages, item by item and in the order of each, with the bits of their values.
    pub records: Vec<(&'k MessageData, Vec<u64>)>,
    /// The number of messages for which there was no room.
    pub dropped: u64,
}

impl<'k> Log<'k> {
    /// Reads the [`LOG_WORDS`] words of a launch of `kernel`.
    pub fn read(kernel: &'k Kernel, words: &[u32]) -> Self {
        let (header, mut rest) = words.split_at(HEADER_WORDS as usize);
        let mut next = || {
            let number = rest.split_off_first()?.checked_sub(1)?;
            let message = kernel.messages.get(Message::from_u32(number))?;
            let item = rest.split_off(..kernel.rank)?;
            let holes = message.format.holes();
            let values = holes.map(|scalar| rest.split_off(..words_of(scalar)).map(joined));
            Some((item, (message, values.collect::<Option<_>>()?)))
        };
        let mut records: Vec<_> = std::iter::from_fn(&mut next).collect();
        records.sort_by_key(|&(item, _)| item);
        Self {
            records: records.into_iter().map(|(_, record)| record).collect(),
            dropped: joined(&header[1..]),
        }
    }
}

fn words_of(scalar: Scalar) -> usize {
    scalar.bytes().div_ceil(4)
}

fn joined(words: &[u32]) -> u64 {
    let high_first = words.iter().rev();
    high_first.fold(0, |high, &low| high << 32 | u64::from(low))
}

/// Adds a `u64` parameter for each of [`Kernel::lengths`], which may be up to its capacity, and then the log if the
/// kernel prints.
pub(crate) fn bind(source: &Kernel, capacities: &[u64]) -> Kernel {
    let mut b = Builder::resume(source);
    let mut lengths = vec![None; source.memories.len()];
    for (name, &capacity) in source.lengths().into_iter().zip(capacities) {
        let param = b.scalar(name, Scalar::U64);
        for (memory, data) in source.memories() {
            if data.length.as_deref() == Some(name) {
                lengths[memory.as_u32() as usize] = Some((param, data.shape[0]));
                let new = b.memory_mut(memory);
                (new.length, new.shape[0]) = (None, data.shape[0].saturating_mul(capacity));
            }
        }
    }
    let log = (source.prints())
        .then(|| b.buffer("log", Scalar::U32, 1, Layout::Contiguous, Access::Write));
    let mut binder = Binder {
        source,
        b,
        lengths,
        log,
    };
    let inner = source
        .walk(source.body)
        .flat_map(|inst| &source[inst].regions);
    for &region in inner.chain([&source.body]) {
        binder.b.refill(region);
        for &inst in &source[region].insts {
            binder.inst(inst);
        }
    }
    binder.b.finish()
}

struct Binder<'k> {
    source: &'k Kernel,
    b: Builder,
    /// For each memory that the launch sizes, the parameter, and the length of its first axis for each of that.
    lengths: Vec<Option<(Param, u64)>>,
    log: Option<Memory>,
}

impl Binder<'_> {
    fn inst(&mut self, inst: Inst) {
        let data = &self.source[inst];
        self.b.set_span(data.span);
        match (data.op, self.log) {
            (Op::Print(message), Some(log)) => return self.print(log, message, &data.args),
            (Op::Dim(memory, 0), _) if let Some(factors) = self.factors(memory) => {
                return self.b.keep_as(inst, Op::Binary(BinaryOp::Mul), &factors);
            }
            (Op::Load(memory) | Op::Store(memory) | Op::Atomic(_, memory), _)
                if let Some([count, each]) = self.factors(memory) =>
            {
                let access = match data.op {
                    Op::Load(_) | Op::Atomic(AtomicOp::Load, _) => Access::Read,
                    _ => Access::Write,
                };
                let cause = CauseData::out_of_bounds(&self.source[memory], 0, access);
                let (cause, length) = (
                    self.b.cause(cause),
                    self.b.binary(BinaryOp::Mul, count, each),
                );
                self.b
                    .statement(Op::CheckIndex(cause), &[data.args[0], length]);
            }
            _ => {}
        }
        self.b.keep_as(inst, data.op, &data.args);
    }

    /// Two values whose product is the length of a memory, if the launch gives that.
    fn factors(&mut self, memory: Memory) -> Option<[Value; 2]> {
        let (param, each) = self.lengths[memory.as_u32() as usize]?;
        Some([self.b.param(param), self.b.constant(each)])
    }

    fn print(&mut self, log: Memory, message: Message, values: &[Value]) {
        let b = &mut self.b;
        let mut words = vec![b.constant(message.as_u32() + 1)];
        for axis in 0..self.source.rank as u8 {
            let index = b.query(Query::Global, axis);
            words.push(b.cast(index, Scalar::U32));
        }
        for &value in values {
            words.extend(b.words(value));
        }
        let add = |b: &mut Builder, counter: u64, amount: u32| {
            let (counter, amount) = (b.constant(counter), b.constant(amount));
            b.atomic(AtomicOp::Add, log, &[counter], &[amount])
        };
        let is = |b: &mut Builder, op, x: Value, y: u32| {
            let y = b.constant(y);
            b.compare(op, x, y)
        };
        // Looking first keeps the count of a full log from wrapping around.
        let (first, length) = (b.constant(0_u64), words.len() as u32);
        let taken = b.atomic(AtomicOp::Load, log, &[first], &[]);
        let is_open = is(b, CompareOp::Lt, taken, ROOM);
        let start = b.if_else(
            is_open,
            |b| Values::from_slice(&[add(b, 0, length)]),
            |_| Values::from_slice(&[taken]),
        )[0];
        let fits = is(b, CompareOp::Lt, start, (ROOM + 1).saturating_sub(length));
        let write = |b: &mut Builder| {
            let start = b.cast(start, Scalar::U64);
            for (&word, place) in words.iter().zip(u64::from(HEADER_WORDS)..) {
                let place = b.constant(place);
                let place = b.binary(BinaryOp::Add, start, place);
                b.store(log, &[place], word);
            }
            Values::new()
        };
        b.if_else(fits, write, |b| {
            let low = add(b, 1, 1);
            let carries = is(b, CompareOp::Eq, low, u32::MAX);
            b.when(carries, |b| _ = add(b, 2, 1));
            Values::new()
        });
    }
}
