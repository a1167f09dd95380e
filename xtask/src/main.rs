//! The chores of the Lanework workspace: `cargo xtask --help` lists them.

mod accuracy;
mod api;
mod apt;
mod bench;
mod cargo;
mod conda;
mod dist;
mod lint;
mod llvm;
mod mpi;
mod nvrtc;
mod opencl;
mod pack;
mod plant;
mod program;
mod symbols;
mod test;
mod vulkan;
mod workspace;

use std::error::Error;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgMatches, Command, arg, value_parser};

type Result<T, E = Box<dyn Error>> = std::result::Result<T, E>;

fn main() -> ExitCode {
    run(&cli().get_matches()).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}

fn cli() -> Command {
    let demo = Command::new("demo")
        .about("Blurs an image, finds its edges and equalises them")
        .arg(arg!([IMAGE] "A PNG or JPEG; without one, a fractal is rendered"))
        .arg(arg!(--out <FILE> "The PNG to write"))
        .mut_args(|arg| arg.value_parser(value_parser!(OsString)))
        .arg(arg!(--verify "Compares the result with a plain-Rust version of the pipeline"));
    let test = Command::new("test")
        .about("Runs every test, and prints the matrix of runtimes")
        .arg(arg!(--install "Installs what is missing, from Debian's packages, conda-forge's or NVIDIA's wheel"))
        .arg(
            arg!(--backend <NAME> "Runs only this runtime's conformance tests")
                .value_parser(test::RUNTIMES),
        )
        .arg(arg!(--"require-all" "Fails if a runtime or a test did not run"));
    let passing_on = |name, about| {
        Command::new(name).about(about).disable_help_flag(true).arg(
            arg!([ARGS]... "Passed on to the program")
                .allow_hyphen_values(true)
                .trailing_var_arg(true)
                .value_parser(value_parser!(OsString)),
        )
    };
    let kernels = passing_on(
        "kernels",
        "Times and verifies the workloads: [--peers] [--install] [--extra] [--json FILE] [--runner NAME]... [CASE]...",
    );
    let latency = passing_on(
        "latency",
        "Times a tiny launch, and a first result with cold caches: [--peers] [--install] [--json FILE]",
    );
    let scaling = passing_on(
        "scaling",
        "Compares one thread with two, and some data with ten times as much: [--json FILE] [CASE]...",
    );
    let array = passing_on(
        "array",
        "Times and verifies the array library: [--peers] [--install] [--json FILE] [CASE]...",
    );
    let burn = passing_on(
        "burn",
        "Times and verifies ResNet-18 and a step of training in Burn: [--peers] [--json FILE] [CASE]...",
    );
    let gpu = passing_on(
        "gpu",
        "Times the workloads on wgpu, beside hand-written WGSL: [--json FILE] [CASE]...",
    );
    let opencl = passing_on(
        "opencl",
        "Times the workloads on OpenCL, beside hand-written OpenCL C: [--install] [--json FILE] [CASE]...",
    );
    let compile = passing_on(
        "compile",
        "Times compiling kernels of 1,000 and 10,000 operations: [--runner NAME]... [SHAPE]...",
    );
    let bench = Command::new("bench")
        .about("Runs a benchmark in release mode")
        .subcommands([kernels, latency, scaling, array, burn, gpu, opencl, compile])
        .subcommand_required(true)
        .arg_required_else_help(true);
    let fuzz = passing_on(
        "fuzz",
        "Holds every pass and runtime to the interpreter on random kernels: [--cases N] [--seed S] [--help]",
    );
    let gpt2 = passing_on(
        "gpt2",
        "Continues a text with GPT-2, which it downloads once: [PROMPT] [--model NAME_OR_FOLDER] [--help]",
    );
    let resnet = passing_on(
        "resnet",
        "Says what a photograph shows, with ResNet-18 in Burn, which it downloads once: PHOTOGRAPH [--help]",
    );
    let train = passing_on(
        "train",
        "Trains a small network in Burn on pictures that it generates: [--steps COUNT] [--help]",
    );
    let plant = Command::new("plant").about(
        "Plants miscompiles in a copy of the workspace, and fails unless the fuzzer finds each",
    );
    let stress = passing_on(
        "stress",
        "Runs many threads, launches and faults, and fails on a wrong answer or growing memory: [DEVICE]...",
    );
    let install =
        Command::new("install").about("Installs what `test --install` would, and runs nothing");
    let lint = Command::new("lint").about("Runs rustfmt, clippy and rustdoc with warnings denied");
    let doctor = Command::new("doctor")
        .about("Reports on every device, and runs a kernel on each that works");
    let accuracy = Command::new("accuracy")
        .about("Measures the CPU's maths functions on every f32, which takes minutes");
    let pack = Command::new("pack")
        .about("Builds an archive that runs the suite and the benchmarks on another machine")
        .arg(arg!(--out <FILE> "The .tar.gz to write").value_parser(value_parser!(PathBuf)));
    let api = Command::new("api")
        .about("Writes the listing of the public API, or checks that nothing in an earlier one is broken")
        .arg(arg!(--base <REV> "Writes nothing, and fails on a break since this git revision"));
    let dist = Command::new("dist")
        .about("Packages the crates, and runs the README's program on them and on a git URL, outside the checkout")
        .arg(arg!(--install "Installs LLVM 22 if it is missing"));
    Command::new("xtask")
        .bin_name("cargo xtask")
        .about("The chores of the Lanework workspace")
        .subcommands([
            demo, gpt2, resnet, train, doctor, install, test, fuzz, plant, stress, accuracy, lint,
            bench, pack, api, dist,
        ])
        .subcommand_required(true)
        .arg_required_else_help(true)
}

fn run(matches: &ArgMatches) -> Result<ExitCode> {
    let (chore, matches) = matches.subcommand().expect("a chore is required");
    match (chore, matches.subcommand()) {
        ("demo", _) => {
            let mut args = Vec::new();
            if let Some(out) = matches.get_one::<OsString>("out") {
                args.extend(["--out".into(), out.clone()]);
            }
            args.extend(matches.get_flag("verify").then(|| "--verify".into()));
            args.extend(matches.get_one::<OsString>("IMAGE").cloned());
            program::run("demo", &args)
        }
        ("test", _) => test::run(&test::Options {
            install: matches.get_flag("install"),
            backend: matches.get_one::<String>("backend").map(String::as_str),
            require_all: matches.get_flag("require-all"),
        }),
        ("fuzz", _) => program::run_checked(chore, &passed_on(matches)),
        ("stress" | "gpt2", _) => program::run(chore, &passed_on(matches)),
        ("resnet" | "train", _) => program::run_with_burn(chore, &passed_on(matches)),
        ("plant", _) => plant::run(),
        ("install", _) => test::install(),
        ("lint", _) => lint::run(),
        ("doctor", _) => program::run("doctor", &[]),
        ("accuracy", _) => accuracy::run(),
        ("pack", _) => pack::run(matches.get_one::<PathBuf>("out").map(PathBuf::as_path)),
        ("api", _) => match matches.get_one::<String>("base") {
            Some(base) => api::check(base),
            None => api::write(),
        },
        ("dist", _) => dist::run(matches.get_flag("install")),
        ("bench", Some((benchmark, matches))) => bench::run(benchmark, passed_on(matches)),
        _ => unreachable!("clap accepts only the chores of `cli`"),
    }
}

fn passed_on(matches: &ArgMatches) -> Vec<OsString> {
    matches
        .get_many("ARGS")
        .into_iter()
        .flatten()
        .cloned()
        .collect()
}
