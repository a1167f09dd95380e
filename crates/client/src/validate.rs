//! The checks that a launch passes before anything runs. None of them allocates unless it fails.

use lanework_ir::{Access, Kernel, Layout, MAX_EXTENT, MemoryData, ParamData, Space};

use crate::{Arg, Device, Error, Limits, RawBuffer, Result};

/// Checks each argument against its parameter.
pub(crate) fn arguments(kernel: &Kernel, args: &[Arg<'_>]) -> Result<()> {
    let (expected, found) = (kernel.params().len(), args.len());
    if expected != found {
        return Err(Error::ArgumentCount {
            kernel: kernel.name().into(),
            expected,
            found,
        });
    }
    for ((_, param), arg) in kernel.params().zip(args) {
        let what = || argument(kernel, name(kernel, param));
        let wrong_kind = |expected, found| Error::WrongKind {
            what: what(),
            expected,
            found,
        };
        match (param, arg) {
            (&ParamData::Scalar { scalar, .. }, Arg::Scalar(value)) if value.scalar() != scalar => {
                return Err(Error::WrongElement {
                    what: what(),
                    expected: scalar,
                    found: value.scalar(),
                });
            }
            (ParamData::Scalar { .. }, Arg::Scalar(_)) => {}
            (&ParamData::Buffer(memory), _) => {
                let given = arg.buffer().ok_or_else(|| wrong_kind("buffer", "scalar"))?;
                buffer(&kernel[memory], given, what)?;
                if kernel[memory].is_writable() && !matches!(arg, Arg::Write(_)) {
                    return Err(Error::NotWritable { what: what() });
                }
            }
            _ => return Err(wrong_kind("scalar", "buffer")),
        }
    }
    aliases(kernel, args)
}

fn buffer(memory: &MemoryData, given: &RawBuffer, what: impl Fn() -> String) -> Result<()> {
    given.check_element(memory.element, &what)?;
    given.check_rank(memory.rank, &what)?;
    if matches!(memory.space, Space::Buffer(Layout::Contiguous, _)) && !given.is_contiguous() {
        return Err(Error::NotContiguous {
            what: what(),
            shape: given.shape().into(),
            strides: given.strides().into(),
        });
    }
    if memory.is_writable() {
        given.check_distinct(what)?;
    }
    Ok(())
}

fn aliases(kernel: &Kernel, args: &[Arg<'_>]) -> Result<()> {
    let all = || buffers(kernel, args).enumerate();
    for (at, (memory, written)) in all().filter(|(_, (memory, _))| memory.is_writable()) {
        if let Some((_, (other, _))) =
            all().find(|&(other, (_, given))| other != at && given.aliases(written))
        {
            return Err(Error::Aliased {
                written: argument(kernel, &memory.name),
                other: format!("argument `{}`", other.name),
            });
        }
    }
    Ok(())
}

/// Checks that the device holds every buffer, and has room for the kernel's arrays.
pub(crate) fn device(kernel: &Kernel, args: &[Arg<'_>], device: &Device) -> Result<()> {
    for (memory, given) in buffers(kernel, args) {
        device.check_owns(given, || argument(kernel, &memory.name))?;
    }
    let total = |space| {
        let arrays = kernel
            .memories()
            .filter(|(_, memory)| memory.space == space);
        arrays.fold(0, |bytes: u64, (_, memory)| {
            bytes.saturating_add(memory.bytes())
        })
    };
    let limits = &device.info().limits;
    let (shared, private) = (total(Space::Shared), total(Space::Private));
    if shared > limits.shared_bytes {
        return Err(Error::SharedTooLarge {
            kernel: kernel.name().into(),
            bytes: shared,
            limit: limits.shared_bytes,
        });
    }
    if private > limits.private_bytes {
        return Err(Error::private_too_large(
            kernel.name(),
            private,
            limits.private_bytes,
        ));
    }
    Ok(())
}

/// Checks that a range or a group has the kernel's number of axes.
pub(crate) fn rank(kernel: &Kernel, what: &str, found: usize) -> Result<()> {
    if found == kernel.rank() {
        return Ok(());
    }
    Err(Error::WrongRank {
        what: format!("the {what} of kernel `{}`", kernel.name()),
        expected: kernel.rank(),
        found,
    })
}

pub(crate) fn group(kernel: &Kernel, group: &[u32], limits: &Limits) -> Result<()> {
    rank(kernel, "group", group.len())?;
    let name = || kernel.name().to_owned();
    let items = group
        .iter()
        .fold(1, |items: u64, &length| items.saturating_mul(length.into()));
    if items == 0 {
        return Err(Error::EmptyGroup {
            kernel: name(),
            group: group.into(),
        });
    }
    if items > limits.group_items.into() {
        return Err(Error::GroupTooLarge {
            kernel: name(),
            group: group.into(),
            limit: limits.group_items,
        });
    }
    match kernel.group() {
        Some(fixed) if fixed != group => Err(Error::WrongGroup {
            kernel: name(),
            expected: fixed.into(),
            found: group.into(),
        }),
        _ => Ok(()),
    }
}

pub(crate) fn extent(kernel: &Kernel, extent: &[u128]) -> Result<()> {
    let items = extent
        .iter()
        .fold(1, |items: u128, &length| items.saturating_mul(length));
    if extent
        .iter()
        .chain([&items])
        .all(|&count| count <= MAX_EXTENT.into())
    {
        return Ok(());
    }
    Err(Error::RangeTooLarge {
        kernel: kernel.name().into(),
        range: extent.into(),
    })
}

/// The buffer parameters and their arguments.
pub(crate) fn buffers<'a>(
    kernel: &'a Kernel,
    args: &'a [Arg<'a>],
) -> impl Iterator<Item = (&'a MemoryData, &'a RawBuffer)> {
    kernel
        .params()
        .zip(args)
        .filter_map(|((_, param), arg)| match *param {
            ParamData::Buffer(memory) => Some((&kernel[memory], arg.buffer()?)),
            _ => None,
        })
}

pub(crate) fn access(memory: &MemoryData) -> Access {
    if memory.is_writable() {
        Access::Write
    } else {
        Access::Read
    }
}

fn name<'a>(kernel: &'a Kernel, param: &'a ParamData) -> &'a str {
    match param {
        ParamData::Scalar { name, .. } => name,
        &ParamData::Buffer(memory) => &kernel[memory].name,
        _ => "_",
    }
}

fn argument(kernel: &Kernel, name: &str) -> String {
    format!("argument `{name}` of kernel `{}`", kernel.name())
}
