//! The suite must fail a runtime that is wrong, and excuse only what a device may lack.

use std::collections::HashSet;
use std::sync::Arc;

use lanework_client::runtime::{Dispatch, Runtime, Status, Storage};

use super::*;

#[test]
fn names_are_unique() {
    let names: HashSet<String> = tests().iter().map(Test::name).collect();
    assert_eq!(names.len(), tests().len());
}

/// An interpreter that does one operation in place of another.
fn confused(right: &'static str, wrong: &'static str) -> impl Runtime {
    lanework_check::runtime_with(move |kernel, _| {
        let text = kernel
            .to_string()
            .replace(&format!("= {right} "), &format!("= {wrong} "));
        Ok(lanework_ir::parse(&text).expect("the two take the same operands"))
    })
}

#[test]
fn a_wrong_runtime_fails() {
    let confusing = |right, wrong| Device::new(confused(right, wrong));
    let failures = |prefix: &str, device: &Device| {
        let chosen = tests()
            .into_iter()
            .filter(|test| test.name().starts_with(prefix));
        chosen.filter(|test| test.run(device).is_err()).count()
    };
    for prefix in ["opcodes::i8_", "generated::"] {
        assert_eq!(failures(prefix, &confusing("xor", "xor")), 0);
        for (right, wrong) in [("xor", "or"), ("le", "lt"), ("max", "min")] {
            assert_ne!(
                failures(prefix, &confusing(right, wrong)),
                0,
                "{prefix} with `{wrong}` for `{right}`"
            );
        }
    }
}

/// An interpreter that says other things about itself.
struct Posing<R>(R, fn(&mut DeviceInfo));

// SAFETY: the interpreter does all the work.
unsafe impl<R: Runtime> Runtime for Posing<R> {
    fn info(&self) -> DeviceInfo {
        let mut info = self.0.info();
        self.1(&mut info);
        info
    }

    fn allocate(&self, bytes: usize) -> lanework_client::Result<Arc<dyn Storage>> {
        self.0.allocate(bytes)
    }

    fn launch(&self, dispatch: &Dispatch<'_>) -> lanework_client::Result<Status> {
        self.0.launch(dispatch)
    }
}

fn named(name: &str) -> Test {
    let found = tests().into_iter().find(|test| test.name() == name);
    found.expect("the suite has it")
}

#[test]
fn loose_floats_excuse_no_wrong_operation() {
    let loose = |right, wrong| {
        Device::new(Posing(confused(right, wrong), |info| {
            info.strict_floats = false
        }))
    };
    let test = named("opcodes::f32_from_buffers");
    assert!(matches!(
        test.run(&loose("add", "add")),
        Ok(Outcome::Passed)
    ));
    for (right, wrong) in [
        ("add", "sub"),
        ("div", "mul"),
        ("le", "lt"),
        ("max", "min"),
        ("floor", "trunc"),
    ] {
        assert!(
            test.run(&loose(right, wrong)).is_err(),
            "`{wrong}` for `{right}`"
        );
    }
    let outcome = named("maths::no_contraction").run(&loose("add", "add"));
    assert!(matches!(outcome, Ok(Outcome::NotPromised)));
}

#[test]
fn only_a_due_refusal_counts_as_one() {
    let narrow = Device::new(Posing(confused("add", "add"), |info| {
        info.types.retain(|scalar| scalar.bits() < 64)
    }));
    let test = named("limits::f64_only_inside_a_kernel");
    assert!(matches!(test.run(&narrow), Ok(Outcome::Refused(_))));
    assert!(matches!(
        test.needs(&[]).run(&narrow),
        Err(Failure::Error(_))
    ));
    // The interpreter runs this, although it claims not to have the type.
    let outcome = named("limits::i64_only_inside_a_kernel").run(&narrow);
    assert!(matches!(outcome, Err(Failure::NotRefused(_))));
}

#[test]
fn a_failed_assertion_is_a_failure() -> lanework_client::Result<()> {
    let test = Test::new("a::b", "c", |device| {
        panic!("wrong on {}", device.info().runtime)
    });
    let failure = test.run(&Device::new(lanework_check::runtime()?));
    assert_eq!(
        failure.map_err(|failure| failure.to_string()),
        Err("wrong on check".into())
    );
    Ok(())
}
