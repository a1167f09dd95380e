//! Each workload, at its small size, on each CPU runtime.

use lanework_workloads::{Case, Size, Workload, Wrong};

/// Declares a test of each workload that calls `$test` with the workload's name.
macro_rules! each_workload {
    ($test:expr) => {
        each_workload!($test; mul2 saxpy gelu black_scholes mandelbrot nbody stencil transpose reduce
            matmul_naive matmul_tiled histogram softmax spmv
            blur grey scan bitonic matvec dot_product kmeans layer_norm life heat craps matmul_blocked);
    };
    ($test:expr; $($name:ident)*) => {
        $(#[test]
        fn $name() {
            $test(stringify!($name));
        })*

        const _: () = assert!(
            [$(stringify!($name)),*].len() == super::Workload::ALL.len() + super::Workload::EXTRA.len()
        );
    };
}

mod check {
    each_workload!(super::checker_finds_nothing);
}

mod cranelift {
    each_workload!(|name| super::agrees_with_the_interpreter(name, "cranelift"));
}

#[cfg(feature = "mlir")]
mod mlir {
    each_workload!(|name| super::agrees_with_the_interpreter(name, "mlir"));
}

#[test]
fn an_output_that_no_kernel_wrote_is_wrong() {
    let device = lanework::device_named("check").unwrap();
    for workload in Workload::both_sets() {
        let case = workload.case(Size::Small);
        let untouched = case.load(&device).unwrap().output().unwrap();
        let verdict = case.verify(&untouched);
        assert!(
            matches!(verdict, Err(Wrong::Values { .. })),
            "{}: {verdict:?}",
            workload.name()
        );
    }
}

#[test]
fn one_bad_element_is_wrong() {
    for (name, change) in [("gelu", f64::NAN), ("transpose", 0.01), ("histogram", 1.0)] {
        let case = small(name);
        let mut output = run(&case, "check");
        output[5] += change;
        assert!(
            matches!(case.verify(&output), Err(Wrong::Values { .. })),
            "{name}"
        );
    }
}

#[test]
fn a_short_output_is_wrong() {
    assert!(matches!(
        small("mul2").verify(&[2.0]),
        Err(Wrong::Length { got: 1, .. })
    ));
}

fn checker_finds_nothing(name: &str) {
    let (case, checks) = (small(name), lanework::Checks::default().nans(true));
    let mut job = case.load(&lanework::Device::new(checks.runtime())).unwrap();
    job.run().unwrap();
    case.verify(&job.output().unwrap()).unwrap();
}

fn agrees_with_the_interpreter(name: &str, runtime: &str) {
    let (got, expected) = (
        verified_bits(name, runtime),
        verified_bits(name, "interpreter"),
    );
    let first_difference = (0..got.len()).find(|&i| got[i] != expected[i]);
    assert_eq!(
        first_difference, None,
        "the bits differ from the interpreter's"
    );
}

fn verified_bits(name: &str, runtime: &str) -> Vec<u64> {
    let case = small(name);
    let output = run(&case, runtime);
    case.verify(&output).unwrap();
    output.into_iter().map(f64::to_bits).collect()
}

fn small(name: &str) -> Case {
    Workload::named(name).unwrap().case(Size::Small)
}

fn run(case: &Case, runtime: &str) -> Vec<f64> {
    let mut job = case
        .load(&lanework::device_named(runtime).unwrap())
        .unwrap();
    job.run().unwrap();
    job.output().unwrap()
}
