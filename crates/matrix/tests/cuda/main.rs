//! Has NVIDIA's NVRTC compile and assemble every kernel of the conformance suite. It needs no GPU, and runs no CUDA.
//!
//! | Tests | What they do |
//! |---|---|
//! | `compiled::cuda::MODULE::PART` | Each kernel of some of a module's tests is assembled, unoptimised: with 32-bit indices for sm_80, and with 64-bit ones for sm_90 |
//! | `compiled::cuda::as_the_runtime_does` | A kernel is compiled with the runtime's options alone, and keeps its floats strict |
//! | `compiled::cuda::refuses_broken_code` | Shows that the others can fail |
//!
//! | Setting | Effect |
//! |---|---|
//! | `LANEWORK_NVRTC=PATH` | NVRTC's library or its folder. Without an NVRTC the tests are ignored |
//! | `LANEWORK_NVRTC_THOROUGH=1` | Assembles every version of each kernel for both, optimised as the runtime has it done. It takes many minutes |

mod compiler;
#[path = "../recorder/mod.rs"]
mod recorder;

use std::collections::{BTreeMap, HashSet};
use std::process::ExitCode;
use std::sync::mpsc::channel;
use std::sync::{Arc, Mutex};

use lanework_client::runtime::compile::Key;
use lanework_client::{Error, Result};
use lanework_conformance::Test;
use lanework_cuda::nvrtc::Nvrtc;
use lanework_vendor::c::{Source, Target, sources};
use libtest_mimic::{Arguments, Failed, Trial};

use crate::compiler::Compiler;

type Body = Box<dyn FnOnce(&Compiler) -> Result<(), Failed> + Send>;

fn main() -> ExitCode {
    let compiler = Nvrtc::find().map(Compiler::new).map(Arc::new);
    let trial = |name: &str, body: Body| {
        let (is_absent, compiler) = (compiler.is_err(), compiler.clone());
        Trial::test(format!("compiled::cuda::{name}"), move || body(&*compiler?))
            .with_ignored_flag(is_absent)
    };
    let mut trials = vec![
        trial("as_the_runtime_does", Box::new(as_the_runtime_does)),
        trial(
            "refuses_broken_code",
            Box::new(Compiler::refuses_broken_code),
        ),
    ];
    let mut modules = BTreeMap::<String, Vec<Test>>::new();
    for test in lanework_conformance::tests() {
        let name = test.name();
        let module = name.split("::").next().unwrap_or_default();
        modules.entry(module.into()).or_default().push(test);
    }
    for (module, tests) in modules {
        for (part, tests) in tests.chunks(8).map(Vec::from).enumerate() {
            let body = move |compiler: &Compiler| compiler.assemble(kernels(&tests)?);
            trials.push(trial(&format!("{module}::{part}"), Box::new(body)));
        }
    }

    let arguments = Arguments::from_args();
    let conclusion = libtest_mimic::run(&arguments, trials);
    // `cargo xtask test` puts this line in the matrix.
    match &compiler {
        _ if arguments.list => {}
        Ok(_) if conclusion.has_failed() => {
            println!("nvrtc: not run, and some kernels do not compile")
        }
        Ok(compiler) => println!("nvrtc: compiled, not run: {compiler}"),
        Err(Error::Unavailable { reason, .. }) => {
            println!("nvrtc: neither compiled nor run: {reason}: run `cargo xtask test --install`");
        }
        Err(error) => println!("nvrtc: neither compiled nor run: {error}"),
    }
    conclusion.exit_code()
}

/// The versions of each kernel that some tests launch.
fn kernels(tests: &[Test]) -> Result<Vec<Vec<Source>>, Failed> {
    let (sender, kernels) = channel();
    for &test in tests {
        let (sender, seen) = (sender.clone(), Mutex::new(HashSet::new()));
        recorder::run(test, true, move |dispatch| {
            if seen
                .lock()
                .expect("nothing panics")
                .insert(Key::of(dispatch))
            {
                let versions = sources(dispatch, &Target::cuda());
                sender
                    .send(versions)
                    .expect("the receiver outlives the test");
            }
        })?;
    }
    Ok(kernels.try_iter().collect::<Result<_>>()?)
}

fn as_the_runtime_does(compiler: &Compiler) -> Result<(), Failed> {
    let mut tests = lanework_conformance::tests();
    tests.retain(|test| test.name() == "maths::no_contraction");
    let sources = kernels(&tests)?.concat();
    let ptx = sources.iter().map(|source| compiler.ptx(source));
    let ptx = ptx.collect::<Result<String>>()?;
    // The assembler may fuse a product that names no rounding.
    assert!(ptx.contains("mul.rn.f32"), "{ptx}");
    for loose in ["mul.f32", "add.f32", ".ftz", ".approx"] {
        assert!(!ptx.contains(loose), "`{loose}` is in {ptx}");
    }
    Ok(())
}
