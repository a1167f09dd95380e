//! Whether a device has what a kernel needs.

use lanework_ir::{Kernel, Scalar, Space, Value};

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
    let mut values = (0..kernel.value_count() as u32).map(Value::from_u32);
    values.any(|value| kernel.ty(value).scalar() == scalar)
        || kernel
            .memories()
            .any(|(_, memory)| memory.element == scalar)
}

/// The kernel, and the first place where it has a value of the type.
fn user(kernel: &Kernel, scalar: Scalar) -> String {
    let is_of_type = |&value: &Value| kernel.ty(value).scalar() == scalar;
    let place = kernel
        .walk(kernel.body())
        .filter(|&inst| kernel[inst].results.iter().any(is_of_type))
        .map(|inst| &kernel[kernel[inst].span])
        .find(|place| place.line > 0);
    match place {
        Some(place) => format!("kernel `{}` at {place}", kernel.name()),
        None => format!("kernel `{}`", kernel.name()),
    }
}
