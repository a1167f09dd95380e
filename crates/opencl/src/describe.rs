//! What a device offers, by its version and its extensions.

use lanework_client::{DeviceInfo, DeviceKind, Feature, Limits, Result};
use lanework_ir::{MAX_SUBGROUP_SIZE, Scalar};
use lanework_vendor::c::{Dialect, Subgroups, Target};
use opencl_sys as cl;

use crate::{Adapter, NAME};

/// The most bytes of arrays that an item may have. No driver reports its limit.
const PRIVATE_BYTES: u64 = 16 << 10;

/// The questions of `cl_ext_float_atomics` about `f32` and `f64`, and the bits for adding in buffers and in shared memory.
const FLOAT_ATOMICS: [cl::cl_device_info; 2] = [0x4231, 0x4232];
const ADDS: u64 = 1 << 1 | 1 << 17;

const IEEE: u64 = cl::CL_FP_DENORM | cl::CL_FP_INF_NAN | cl::CL_FP_ROUND_TO_NEAREST;

pub(crate) struct Description {
    pub(crate) info: DeviceInfo,
    pub(crate) target: Target,
    /// What its programs are built with.
    pub(crate) options: String,
}

/// Fails for a device that cannot run the C.
pub(crate) fn describe(
    device: &Adapter,
    change: fn(&mut Target, &mut DeviceInfo),
) -> Result<Description> {
    let extensions = device.text(cl::CL_DEVICE_EXTENSIONS);
    let has = |wanted: &str| extensions.split_whitespace().any(|name| name == wanted);
    let all_of = |what, bits| device.number(what) & bits == bits;
    // A device of 3.0 names only the last version of C that it has whole.
    let language = match version(&device.text(cl::CL_DEVICE_VERSION)) {
        (3.., _) => (3, 0),
        _ => version(&device.text(cl::CL_DEVICE_OPENCL_C_VERSION)).min((2, 0)),
    };
    let is_little_endian =
        device.number(cl::CL_DEVICE_ENDIAN_LITTLE) != 0 && cfg!(target_endian = "little");
    let needs = [
        (language >= (1, 2), "has no OpenCL C 1.2"),
        (
            device.number(cl::CL_DEVICE_AVAILABLE) != 0,
            "is not available",
        ),
        (
            device.number(cl::CL_DEVICE_COMPILER_AVAILABLE) != 0,
            "has no compiler",
        ),
        (is_little_endian, "is not little-endian"),
        (
            device.text(cl::CL_DEVICE_PROFILE) == "FULL_PROFILE" || has("cles_khr_int64"),
            "has no 64-bit integers",
        ),
    ];
    if let Some((_, lack)) = needs.iter().find(|(is_met, _)| !is_met) {
        return Err(device.unusable(lack));
    }

    let has_f64 = all_of(cl::CL_DEVICE_DOUBLE_FP_CONFIG, IEEE);
    let atomics64 = has("cl_khr_int64_base_atomics") && has("cl_khr_int64_extended_atomics");
    let has_device_scope = language == (2, 0)
        || all_of(
            cl::CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES,
            cl::CL_DEVICE_ATOMIC_SCOPE_DEVICE,
        );
    let [adds_f32, adds_f64] = FLOAT_ATOMICS
        .map(|what| has("cl_ext_float_atomics") && has_device_scope && all_of(what, ADDS));
    let sizes = device.sizes(cl::CL_DEVICE_MAX_WORK_ITEM_SIZES);
    let is_cpu = all_of(cl::CL_DEVICE_TYPE, cl::CL_DEVICE_TYPE_CPU);
    let mut target = Target {
        dialect: Dialect::OpenCl,
        strict_floats: all_of(
            cl::CL_DEVICE_SINGLE_FP_CONFIG,
            IEEE | cl::CL_FP_FMA | cl::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
        ),
        is_cpu,
        repeats_loads: device.is_pocl(),
        confuses_branches: device.is_pocl(),
        misses_divergence: is_cpu && device.platform().starts_with("Intel"),
        converts_f16: has("cl_khr_fp16") && all_of(cl::CL_DEVICE_HALF_FP_CONFIG, IEEE),
        atomics64,
        adds_f32,
        adds_f64: adds_f64 && has_f64 && atomics64,
        subgroups: subgroups(device, &has, language, is_cpu),
        group_sizes: [0, 1, 2]
            .map(|axis| sizes.get(axis).map_or(1, |&size| size.min(1 << 16) as u32)),
        parameter_bytes: device.number(cl::CL_DEVICE_MAX_PARAMETER_SIZE) as usize,
    };

    let mut info = DeviceInfo::new(NAME, device.to_string());
    info.name = device.name().into();
    info.kind = device.kind();
    info.types
        .retain(|&scalar| scalar != Scalar::F64 || has_f64);
    let mut memory = device.number(cl::CL_DEVICE_GLOBAL_MEM_SIZE);
    if info.kind != DeviceKind::DiscreteGpu {
        // This is the host's memory, and a process that takes too much of that is killed, not refused.
        memory = memory.min(Limits::cpu().buffer_bytes);
    }
    info.memory = Some(memory);
    let limits = &mut info.limits;
    limits.buffer_bytes = device.number(cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE).min(memory) / 8 * 8;
    let most_items = limits.group_items.min(target.group_sizes[0]);
    limits.group_items = device
        .number(cl::CL_DEVICE_MAX_WORK_GROUP_SIZE)
        .min(most_items.into()) as u32;
    limits.shared_bytes = limits
        .shared_bytes
        .min(device.number(cl::CL_DEVICE_LOCAL_MEM_SIZE));
    limits.private_bytes = PRIVATE_BYTES;

    change(&mut target, &mut info);
    info.limits.buffer_arguments = target.buffer_arguments();
    info.strict_floats = target.strict_floats;
    let features = [
        (Feature::Atomics64, target.atomics64),
        (Feature::F32Atomics, target.adds_f32),
        (Feature::Timestamps, true),
    ];
    info.features = features
        .iter()
        .filter(|(_, has)| *has)
        .map(|&(feature, _)| feature)
        .collect();
    if let Some(size) = target.subgroup_size() {
        info.subgroup_sizes = 1..=size.min(MAX_SUBGROUP_SIZE);
    }

    let mut options = format!("-cl-std=CL{}.{} -w", language.0, language.1);
    if language >= (2, 0) {
        options += " -cl-uniform-work-group-size";
    }
    if target.strict_floats {
        options += " -cl-fp32-correctly-rounded-divide-sqrt";
    }
    Ok(Description {
        info,
        target,
        options,
    })
}

/// A kernel's subgroups have one size, so the device's own serve only where their least size is known.
fn subgroups(
    device: &Adapter,
    has: &dyn Fn(&str) -> bool,
    language: (u32, u32),
    is_cpu: bool,
) -> Option<Subgroups> {
    // PoCL's own are barriers of the whole group, which one subgroup cannot reach without the others.
    if has("cl_intel_subgroups") && has("cl_intel_required_subgroup_size") && !device.is_pocl() {
        let sizes = device.sizes(cl::CL_DEVICE_SUB_GROUP_SIZES_INTEL);
        if let Some(size) = [16, 32, 8].into_iter().find(|size| sizes.contains(size)) {
            return Some(Subgroups::Intel(size as u32));
        }
    }
    // Each move through shared memory would be two more loops over the group.
    if is_cpu {
        return Some(Subgroups::Single);
    }
    // A wavefront has 32 or 64 lanes, as the compiler chooses.
    let has_wavefronts = has("cl_amd_device_attribute_query")
        && [32, 64].contains(&device.number(cl::CL_DEVICE_WAVEFRONT_WIDTH_AMD));
    let has_shuffles =
        language >= (2, 0) && has("cl_khr_subgroups") && has("cl_khr_subgroup_shuffle");
    (has_wavefronts && has_shuffles).then_some(Subgroups::Khronos(32))
}

/// The numbers in a text such as `OpenCL C 1.2 PoCL`, or zeros.
fn version(text: &str) -> (u32, u32) {
    let numbers = |word: &str| {
        let (major, minor) = word.split_once('.')?;
        Some((major.parse().ok()?, minor.parse().ok()?))
    };
    text.split_whitespace()
        .find_map(numbers)
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::version;

    #[test]
    fn a_version_is_the_first_pair_of_numbers() {
        assert_eq!(version("OpenCL 3.0 CUDA 12.4.131"), (3, 0));
        assert_eq!(version("OpenCL C 1.2 "), (1, 2));
        assert_eq!(version("OpenCL 2.1 AMD-APP (3602.0)"), (2, 1));
        assert_eq!(version("none"), (0, 0));
    }
}
