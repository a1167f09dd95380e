//! Which device is chosen, and what is reported, on made-up machines.

use lanework::__select::{Name, Request, choose, survey};
use lanework::{DeviceState, Error};

use crate::assert_has;
use crate::fake::Fake;

/// "device: reason", or the error.
fn chosen(machine: &Fake, names: &[&str]) -> String {
    let request = (!names.is_empty()).then(|| Request {
        names: names.iter().map(|name| name.parse().unwrap()).collect(),
        origin: "the user".into(),
    });
    match choose(machine, request.as_ref()) {
        Ok(choice) => format!("{}: {}", choice.device().info().name, choice.reason()),
        Err(error) => error.to_string(),
    }
}

#[test]
fn unasked_it_is_the_best_working_gpu_and_no_other_is_opened() {
    let machine = Fake::with(&["broken", "lost", "small", "smaller", "soft"]);
    assert_eq!(
        chosen(&machine, &[]),
        "small: it is the best GPU that works"
    );
    assert_eq!(*machine.opened.borrow(), [0, 1, 2]);
}

#[test]
fn without_a_gpu_it_is_the_cpu_and_never_software() {
    assert_eq!(
        chosen(&Fake::with(&[]), &[]),
        "cpu: there is no working GPU: no driver"
    );
    let machine = Fake::with(&["broken", "soft"]);
    assert_eq!(
        chosen(&machine, &[]),
        "cpu: there is no working GPU: it cuts loops short; soft is a software adapter"
    );
    assert_has(
        &chosen(&machine, &["auto"]),
        "cpu: the user asks for `auto`, and there is no",
    );
    assert!(!machine.opened.borrow().contains(&1));
}

#[test]
fn names_pick_adapters() {
    for (adapters, name, expected) in [
        (&["big", "small", "soft"][..], "gpu", "big"),
        (&["big", "small", "soft"], "wgpu", "big"),
        (&["big", "small", "soft"], "wgpu:1", "small"),
        (&["big", "small", "soft"], "wgpu:2", "soft"),
        (&["soft broken", "soft"], "wgpu", "soft"),
    ] {
        assert_eq!(
            chosen(&Fake::with(adapters), &[name]),
            format!("{expected}: the user asks for `{name}`")
        );
    }
}

#[test]
fn naming_the_cpu_does_not_look_for_adapters() {
    for (name, expected) in [("cpu", "cpu: "), ("check", "check: "), ("mlir", "no LLVM")] {
        let machine = Fake::with(&["big"]);
        assert_has(&chosen(&machine, &[name, "cpu"]), expected);
        assert!(!machine.was_listed.get());
    }
}

#[test]
fn asking_for_what_is_absent_is_an_error() {
    for (adapters, name, reason, remedy) in [
        (&[][..], "gpu", "no driver", "install one"),
        (&[], "wgpu", "no driver", "install one"),
        (&[], "wgpu:0", "no driver", "install one"),
        (&["big"], "mlir", "no LLVM", "build with it"),
        (
            &["broken", "big"],
            "wgpu:0",
            "it cuts loops short",
            "update it",
        ),
        (&["soft broken"], "wgpu", "it cuts loops short", "update it"),
        (
            &["soft"],
            "gpu",
            "soft is a software adapter",
            "install a GPU's driver, or name `wgpu:0` to use the software adapter",
        ),
        (
            &["big", "soft"],
            "wgpu:2",
            "there is no adapter with that index",
            "use `wgpu:0` for big, or `wgpu:1` for soft",
        ),
    ] {
        assert_eq!(
            chosen(&Fake::with(adapters), &[name]),
            format!(
                "the `{name}` runtime is not available: {reason}\n  {remedy}\n  the user asks for it"
            )
        );
    }
}

#[test]
fn a_list_gives_the_first_that_works_and_nothing_else() {
    let machine = Fake::with(&["broken"]);
    assert_eq!(
        chosen(&machine, &["gpu", "mlir", "check", "cpu"]),
        "check: the user asks for `check`, after `gpu` (it cuts loops short) and `mlir` (no LLVM)"
    );
    assert_eq!(
        chosen(&machine, &["gpu", "mlir"]),
        "the `gpu` runtime is not available: it cuts loops short\n  update it\n  the user asks for it, or else for `mlir` (no LLVM)"
    );
}

#[test]
fn a_bad_setting_is_not_hidden_by_another_device() {
    for names in [&[][..], &["gpu", "cpu"]] {
        let machine = Fake::with(&["misconfigured", "small"]);
        assert_has(&chosen(&machine, names), "LANEWORK_DUMP cannot be");
    }
}

#[test]
fn names_ignore_case_and_stray_spaces() {
    for text in ["wgpu:1", "WGPU:1", " wgpu : 1\r\n", "\u{a0}Wgpu:\t01"] {
        assert_eq!(text.parse(), Ok(Name::Adapter(1)));
    }
    let huge = format!("wgpu:{}", u128::MAX);
    for text in [
        "", "wgpu:", ":1", "wgpu:-1", "wgpu:+1", "wgpu:1:2", "wgpu:1 2", "cpu:0", &huge,
    ] {
        let parsed = text.parse::<Name>();
        assert!(matches!(parsed, Err(Error::UnknownDevice { .. })), "{text}");
    }
}

#[test]
fn the_report_has_each_state_with_its_details() {
    let report = survey(&Fake::with(&["big", "broken", "lost"]));
    let expected = "\
wgpu:0: working (discrete GPU)
  device    big
  memory    unknown
  limits    1.9 GiB a buffer, 1024 items a group, 1 MiB shared, 64 KiB private, 7 buffers a launch
  types     bool i8 i16
  features  64-bit atomics
wgpu:1: not working
  reason    it cuts loops short
  remedy    update it
wgpu:2: not working
  reason    the device was lost: it fell off the bus
";
    assert_has(&report.to_string(), expected);
    assert_has(
        &report.to_string(),
        "mlir: not compiled in\n  remedy    build with it\ncranelift: working (CPU)",
    );
    let working: Vec<&str> = report.working().map(|(name, _)| name).collect();
    assert_eq!(
        working,
        ["wgpu:0", "cpu", "cranelift", "interpreter", "check"]
    );

    let report = survey(&Fake::with(&[]));
    let first = &report.entries()[0];
    assert_eq!(first.name(), "wgpu");
    assert!(
        matches!(first.state(), DeviceState::NotWorking { reason, .. } if reason == "no driver")
    );
}
