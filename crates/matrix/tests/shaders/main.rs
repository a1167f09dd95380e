//! Checks the shader of every kernel of the conformance suite, with 32- and 64-bit indices. It needs no GPU.
//!
//! | Tests | What they do |
//! |---|---|
//! | `spirv::MODULE::TEST` | `spirv-val` accepts the SPIR-V of the test's kernels for Vulkan |
//! | `metal::MODULE::TEST`, `hlsl::MODULE::TEST` | naga writes each kernel, unless the language lacks one of its types |
//! | `snapshots::NAME` | Pin the WGSL of a few kernels |
//!
//! | Setting | Effect |
//! |---|---|
//! | `LANEWORK_SPIRV_VAL=FILE` | The validator, in place of `spirv-val` on the `PATH` |
//! | `UPDATE_EXPECT=1` | Rewrites the snapshots |

mod languages;
mod record;
#[path = "../recorder/mod.rs"]
mod recorder;
mod snapshots;
mod spirv;

use std::process::ExitCode;
use std::sync::{Arc, LazyLock};

use lanework_client::runtime::compile::on_large_stack;
use lanework_opt::GpuKernel;
use libtest_mimic::{Arguments, Failed, Trial};

use crate::languages::{HLSL, METAL};
use crate::spirv::Validator;

fn main() -> ExitCode {
    let validator = match Validator::find() {
        Ok(validator) => validator,
        Err(problem) => {
            eprintln!("error: {problem}");
            return ExitCode::FAILURE;
        }
    };
    let mut trials = snapshots::trials();
    trials.push(with_validator(
        "refuses_a_broken_module",
        validator.clone(),
        Validator::refuses_a_broken_module,
    ));
    for test in lanework_conformance::tests() {
        let (name, kernels) = (
            test.name(),
            Arc::new(LazyLock::new(move || {
                on_large_stack(&|| record::kernels(test))
            })),
        );
        for language in [&METAL, &HLSL] {
            let kernels = kernels.clone();
            trials.push(Trial::test(
                format!("{}::{name}", language.name),
                move || each(&kernels, |kernel| language.check(kernel)),
            ));
        }
        trials.push(with_validator(&name, validator.clone(), move |validator| {
            each(&kernels, |kernel| validator.check(kernel))
        }));
    }

    let arguments = Arguments::from_args();
    let conclusion = libtest_mimic::run(&arguments, trials);
    if !arguments.list {
        match validator {
            Some(validator) => println!("spirv: {} modules valid", validator.passed()),
            None => println!(
                "spirv: not run: `spirv-val` was not found: run `cargo xtask test --install`, or set LANEWORK_SPIRV_VAL"
            ),
        }
        println!("{METAL}\n{HLSL}");
    }
    conclusion.exit_code()
}

/// A test that is ignored if there is no validator.
fn with_validator(
    name: &str,
    validator: Option<Validator>,
    body: impl FnOnce(&Validator) -> Result<(), Failed> + Send + 'static,
) -> Trial {
    let is_absent = validator.is_none();
    Trial::test(format!("spirv::{name}"), move || {
        body(&validator.ok_or("`spirv-val` was not found")?)
    })
    .with_ignored_flag(is_absent)
}

/// Checks each kernel. A failure's message ends with the kernel's IR.
fn each(
    kernels: &Result<Vec<GpuKernel>, String>,
    check: impl Fn(&GpuKernel) -> Result<(), String> + Sync,
) -> Result<(), Failed> {
    let check = |kernel| check(kernel).map_err(|problem| format!("{problem}\n{}", kernel.kernel()));
    let kernels = kernels.as_ref()?;
    Ok(on_large_stack(&|| kernels.iter().try_for_each(check))?)
}
