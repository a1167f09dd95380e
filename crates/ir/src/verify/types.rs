//! The rules for the arguments and results of each operation.

use smallvec::SmallVec;

use super::{Broken, require};
use crate::{
    AtomicOp, GroupOp, InstData, Kernel, MAX_ASSERTION_VALUES, MemoryData, NativeOp, Op, ParamData,
    Scalar, Space, SubgroupOp, Type,
};

type Types = SmallVec<[Type; 4]>;

const BOOL: Type = Type::new(Scalar::Bool, 1);
const INDEX: Type = Type::new(Scalar::U64, 1);
const WORD: Type = Type::new(Scalar::U32, 1);

/// Checks an instruction whose handles are sound, but not its regions.
pub(super) fn check(kernel: &Kernel, data: &InstData) -> Result<(), Broken> {
    let [args, results] = [&data.args, &data.results].map(|values| {
        values
            .iter()
            .map(|&value| kernel.ty(value))
            .collect::<Types>()
    });
    names(kernel, data.op)?;
    let (takes, gives) = signature(kernel, data.op, &args, &results)?;
    require!(
        args == takes && results == gives,
        Type,
        "`{}` must be {} -> {}, but is {} -> {}",
        data.op.name(),
        list(&takes),
        list(&gives),
        list(&args),
        list(&results)
    );
    Ok(())
}

/// Some types, for a message.
pub(super) fn list(types: &[Type]) -> String {
    let names: Vec<_> = types.iter().map(Type::to_string).collect();
    format!("({})", names.join(", "))
}

/// Checks the axis or memory that an operation names.
fn names(kernel: &Kernel, op: Op) -> Result<(), Broken> {
    match op {
        Op::Query(_, axis) => {
            require!(
                usize::from(axis) < kernel.rank,
                Type,
                "the launch has no axis {axis}"
            );
        }
        Op::Dim(memory, axis) | Op::Stride(memory, axis) => {
            let data = &kernel[memory];
            shaped(data)?;
            require!(
                usize::from(axis) < data.rank,
                Type,
                "`{}` has no axis {axis}",
                data.name
            );
        }
        Op::Load(memory) | Op::Store(memory) | Op::Atomic(_, memory) => shaped(&kernel[memory])?,
        _ => {}
    }
    let Some(data) = op.memory().map(|memory| &kernel[memory]) else {
        return Ok(());
    };
    let (name, element) = (&data.name, data.element);
    require!(
        data.is_writable() || matches!(op, Op::Load(_) | Op::Read(_) | Op::Gather(_)),
        Memory,
        "`{}` needs writable memory, but `{name}` is read-only",
        op.name()
    );
    if let Op::Atomic(atomic, _) | Op::Update(atomic, _) = op {
        let on_floats = !matches!(atomic, AtomicOp::And | AtomicOp::Or | AtomicOp::Xor);
        require!(
            element.bits() >= 32 && (element.is_int() || on_floats),
            Type,
            "`{}` is not defined on `{name}`, which holds {element}",
            op.name()
        );
        require!(
            data.space != Space::Private || matches!(op, Op::Update(..)),
            Memory,
            "`{}` needs a buffer or shared memory, but `{name}` is private",
            op.name()
        );
    }
    Ok(())
}

/// Checks that a memory can be indexed by its axes.
fn shaped(data: &MemoryData) -> Result<(), Broken> {
    let (name, rank) = (&data.name, data.rank);
    require!(
        (1..=crate::MAX_MEMORY_RANK).contains(&rank),
        Limit,
        "`{name}` has {rank} axes, but a memory has 1 to {}",
        crate::MAX_MEMORY_RANK
    );
    require!(
        matches!(data.space, Space::Buffer(..)) || data.shape.len() == rank,
        Declaration,
        "`{name}` has {rank} axes, but the shape {:?}",
        data.shape
    );
    Ok(())
}

/// The types of the values in an operation's message, of which it can take up to `most`.
fn shown(op: Op, holes: impl Iterator<Item = Scalar>, most: usize) -> Result<Types, Broken> {
    let types: Types = holes.map(Type::from).collect();
    require!(
        types.len() <= most,
        Limit,
        "the message of `{}` has {} values, but the limit is {most}",
        op.name(),
        types.len()
    );
    require!(
        !types.iter().any(|ty| ty.scalar().is_half()),
        Type,
        "a message takes a float of 16 bits as an f32"
    );
    Ok(types)
}

/// What the operation must take and give. Where it is generic, the types that it has choose.
fn signature(
    kernel: &Kernel,
    op: Op,
    args: &[Type],
    results: &[Type],
) -> Result<(Types, Types), Broken> {
    let result = results.first().or(args.first()).copied().unwrap_or(INDEX);
    let arg = |place: usize| args.get(place).copied().unwrap_or(result);
    let (x, mask) = (arg(0), |ty: Type| ty.with_scalar(Scalar::Bool));
    let element = op
        .memory()
        .map_or(Scalar::Bool, |memory| kernel[memory].element);
    let one = Type::from(element);
    let is = |takes: &[Type], gives: &[Type]| Ok((takes.into(), gives.into()));
    let repeated =
        |indices: usize, operands: usize| [vec![INDEX; indices], vec![one; operands]].concat();
    let defined = |holds: bool, on: Type| {
        require!(holds, Type, "`{}` is not defined on {on}", op.name());
        Ok(())
    };
    // A read or write has a mask if it has one more argument.
    let maybe_masked = |takes: &[Type], value: Type| {
        let masked = (args.len() > takes.len()).then_some(mask(value));
        takes.iter().copied().chain(masked).collect::<Types>()
    };
    // On a GPU the offset of an unchecked access has 32 bits.
    let offset = if x == Scalar::U32.into() && kernel.level == crate::Level::Item {
        x
    } else {
        INDEX
    };
    match op {
        Op::Const(value) => is(&[], &[result.with_scalar(value.scalar())]),
        Op::Param(param) => match kernel[param] {
            ParamData::Scalar { scalar, .. }
                if scalar.is_half() && result == Scalar::U16.into() =>
            {
                is(&[], &[result])
            }
            ParamData::Scalar { scalar, .. } => is(&[], &[scalar.into()]),
            ParamData::Buffer(memory) => Err(Broken(
                crate::VerifyErrorKind::Type,
                format!(
                    "`param` reads a scalar, but `{}` is a buffer",
                    kernel[memory].name
                ),
            )),
        },
        Op::Dim(..) | Op::Stride(..) | Op::Query(..) | Op::RunStart | Op::RunLength => {
            is(&[], &[INDEX])
        }
        Op::Unary(op) => defined(op.takes(x.scalar()), x).and_then(|()| is(&[x], &[x])),
        Op::Binary(op) => defined(op.takes(x.scalar()), x).and_then(|()| is(&[x, x], &[x])),
        Op::MulAdd => defined(x.scalar().is_float(), x).and_then(|()| is(&[x, x, x], &[x])),
        Op::Compare(_) => is(&[x, x], &[mask(x)]),
        Op::Select => is(&[mask(arg(1)), arg(1), arg(1)], &[arg(1)]),
        Op::Cast | Op::Bitcast => {
            let (from, to) = (x.scalar(), result.scalar());
            let goes = if op == Op::Cast {
                from.casts_to(to)
            } else {
                from.bitcasts_to(to)
            };
            require!(
                goes,
                Type,
                "`{}` does not go from {from} to {to}",
                op.name()
            );
            is(&[x], &[x.with_scalar(to)])
        }
        Op::Load(memory) => is(&repeated(kernel[memory].rank, 0), &[one]),
        Op::Store(memory) => is(&repeated(kernel[memory].rank, 1), &[]),
        Op::Atomic(op, memory) => is(&repeated(kernel[memory].rank, op.operands()), &[one]),
        Op::Update(op, _) => is(&[vec![offset], repeated(0, op.operands())].concat(), &[one]),
        Op::CheckIndex(cause) => {
            shown(op, kernel[cause].holes(), 0).and_then(|_| is(&[INDEX, INDEX], &[]))
        }
        Op::Assert(cause) => {
            let values = shown(op, kernel[cause].holes(), MAX_ASSERTION_VALUES)?;
            is(&[&[BOOL], &values[..]].concat(), &[])
        }
        Op::Fault(cause) => {
            let values = shown(op, kernel[cause].holes(), MAX_ASSERTION_VALUES)?;
            is(&repeated(2 + kernel.rank + values.len(), 0), &[])
        }
        Op::Print(message) => is(&shown(op, kernel[message].format.holes(), usize::MAX)?, &[]),
        Op::Unchecked => is(&[INDEX], &[INDEX]),
        Op::SubgroupSize => is(&[], &[INDEX]),
        Op::Subgroup(op) => {
            defined(op.takes(x.scalar()) && !x.is_vector(), x)?;
            match op {
                SubgroupOp::Shuffle(_) => is(&[x, INDEX], &[x]),
                SubgroupOp::Ballot => is(&[x], &[WORD]),
                SubgroupOp::Fold(..) | SubgroupOp::First => is(&[x], &[x]),
            }
        }
        Op::Group(op) => {
            defined(op.takes(x.scalar()) && !x.is_vector(), x)?;
            match op {
                GroupOp::Broadcast => is(&[x, INDEX], &[x]),
                GroupOp::Fold(..) => is(&[x], &[x]),
            }
        }
        Op::Native(NativeOp::Lane) => is(&[], &[WORD]),
        Op::Native(NativeOp::Shuffle) => is(&[WORD, WORD], &[WORD]),
        Op::Native(NativeOp::Ballot) => is(&[BOOL, WORD], &[WORD]),
        Op::Native(NativeOp::Any) => is(&[BOOL], &[BOOL]),
        Op::Native(NativeOp::Fold(..)) => {
            defined(x.scalar().bits() == 32 && !x.is_vector(), x).and_then(|()| is(&[x], &[x]))
        }
        Op::Permute(..) => defined(x.is_vector(), x).and_then(|()| is(&[x], &[x])),
        Op::Unzip(number) | Op::Zip(number) => {
            defined(x.is_vector(), x)?;
            require!(
                usize::from(number) < args.len(),
                Type,
                "`{} {number}` needs more than {number} vectors",
                op.name()
            );
            is(&vec![x; args.len()], &[x])
        }
        Op::Join => {
            let lanes = u16::try_from(usize::from(x.lanes()) * args.len()).unwrap_or(0);
            defined(x.is_vector() && lanes > 0, x)?;
            is(&vec![x; args.len()], &[Type::new(x.scalar(), lanes)])
        }
        Op::Prefetch(_) => is(&[INDEX], &[]),
        Op::Barrier | Op::Block(_) | Op::Break(_) | Op::Items => is(&[], &[]),
        Op::Get(local) => is(&[], &[kernel[local].scalar.into()]),
        Op::Set(local) => is(&[kernel[local].scalar.into()], &[]),
        Op::If => is(&[BOOL], results),
        Op::Loop => is(args, results),
        Op::Read(_) => {
            let value = result.with_scalar(element);
            is(&maybe_masked(&[offset], value), &[value])
        }
        Op::Write(_) => {
            let value = arg(1).with_scalar(element);
            is(&maybe_masked(&[offset, value], value), &[])
        }
        Op::Gather(_) | Op::Scatter(_) => {
            let (offsets, value) = (arg(1), arg(1).with_scalar(element));
            require!(
                offsets.is_vector() && matches!(offsets.scalar(), Scalar::I32 | Scalar::U64),
                Type,
                "the offsets of `{}` must be a vector of i32 or u64, not {offsets}",
                op.name()
            );
            match op {
                Op::Gather(_) => is(&[INDEX, offsets, mask(value)], &[value]),
                _ => is(&[INDEX, offsets, value, mask(value)], &[]),
            }
        }
        Op::Splat => defined(result.is_vector(), result)
            .and_then(|()| is(&[result.scalar().into()], &[result])),
        Op::Iota => defined(result.is_vector() && result.scalar().is_int(), result)
            .and_then(|()| is(&[], &[result])),
        Op::Extract(lane) | Op::Insert(lane) => {
            defined(x.is_vector(), x)?;
            require!(lane < x.lanes(), Type, "{x} has no lane {lane}");
            match op {
                Op::Extract(_) => is(&[x], &[x.scalar().into()]),
                _ => is(&[x, x.scalar().into()], &[x]),
            }
        }
        Op::Any | Op::All => defined(x.is_vector(), x).and_then(|()| is(&[mask(x)], &[BOOL])),
        Op::MaskBits => defined(x.is_vector(), x).and_then(|()| is(&[mask(x)], &[INDEX])),
    }
}
