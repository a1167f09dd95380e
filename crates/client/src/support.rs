//! Whether a device has what a kernel needs.

use lanework_ir::{Inst, Kernel, Op, Scalar, Space};

use crate::{DeviceInfo, Error, Result};

/// Refuses too many buffers, and a float type that the device lacks. Its buffers have types that it has, or they could
/// not have been made. Whether a kernel's `usize` values need their 64 bits is for the runtime to find.
pub(crate) fn kernel(kernel: &Kernel, device: &DeviceInfo) -> Result<()> {
    let buffers = kernel
        .memories()
        .filter(|(_, memory)| matches!(memory.space, Space::Buffer(..)))
        .count();
    let limit = device.limits.buffer_arguments;
    if buffers > limit as usize {
        return Err(Error::too_many_buffers(kernel.name(), buffers, limit));
    }
    for scalar in [Scalar::F64, Scalar::F32] {
        if !device.supports(scalar) && uses(kernel, scalar) {
            return Err(Error::unsupported_type(
                device,
                scalar,
                user(kernel, scalar),
            ));
        }
    }
    Ok(())
}

fn uses(kernel: &Kernel, scalar: Scalar) -> bool {
    users(kernel, scalar).next().is_some()
        || kernel
            .memories()
            .any(|(_, memory)| memory.element == scalar)
}

/// The instructions that take or give a value of the type. A constant counts only where it is taken: `2.0 as F` leaves an
/// `f64` behind that nothing needs.
fn users(kernel: &Kernel, scalar: Scalar) -> impl Iterator<Item = Inst> {
    kernel.walk(kernel.body()).filter(move |&inst| {
        let data = &kernel[inst];
        let mut values = data.args.iter().chain(&data.results);
        !matches!(data.op, Op::Const(_)) && values.any(|&value| kernel.ty(value).scalar() == scalar)
    })
}

/// The kernel, and the first place where it has a value of the type.
fn user(kernel: &Kernel, scalar: Scalar) -> String {
    let place = users(kernel, scalar)
        .map(|inst| &kernel[kernel[inst].span])
        .find(|place| place.line > 0);
    match place {
        Some(place) => format!("kernel `{}` at {place}", kernel.name()),
        None => format!("kernel `{}`", kernel.name()),
    }
}
