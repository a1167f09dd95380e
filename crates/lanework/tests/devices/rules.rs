//! Which device is chosen, and what is reported, on made-up machines.

use lanework::__select::{Api, Name, Request, choose, survey};
use lanework::{DeviceState, Error};

use crate::assert_has;
use crate::fake::{Adapters, Fake};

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
        "cpu: there is no working GPU: tried `wgpu` (no driver) and `opencl` (no driver)"
    );
    let machine = Fake::with_all([&[], &["broken", "soft"], &["soft CPU"]]);
    assert_eq!(
        chosen(&machine, &[]),
        "cpu: there is no working GPU: tried `wgpu` (it cuts loops short; soft is a software adapter) \
         and `opencl` (soft CPU is a software adapter)"
    );
    assert_has(
        &chosen(&machine, &["auto"]),
        "cpu: the user asks for `auto`, and there is no",
    );
    assert_eq!(*machine.opened.borrow(), [0, 0]);
}

#[test]
fn the_order_is_cuda_if_it_is_automatic_then_wgpu_then_opencl() {
    use Api::{Cuda, OpenCl, Wgpu};
    let all: [Adapters; 3] = [&["green"], &["red"], &["blue", "soft"]];
    let [cuda, wgpu, opencl] = all;
    for (is_cuda_automatic, adapters, expected, loaded) in [
        (true, all, "green", &[Cuda][..]),
        (true, [&["broken"], wgpu, opencl], "red", &[Cuda, Wgpu]),
        (
            true,
            [&[], &["soft"], opencl],
            "blue",
            &[Cuda, Wgpu, OpenCl],
        ),
        (true, [&[], &[], &["soft"]], "cpu", &[Cuda, Wgpu, OpenCl]),
        (false, all, "red", &[Wgpu]),
        (false, [cuda, &["broken"], opencl], "blue", &[Wgpu, OpenCl]),
        (
            false,
            [cuda, &[], &["broken", "soft"]],
            "cpu",
            &[Wgpu, OpenCl],
        ),
    ] {
        for names in [&[][..], &["auto"], &["gpu", "cpu"]] {
            let mut machine = Fake::with_all(adapters);
            machine.is_cuda_automatic = is_cuda_automatic;
            let chosen = chosen(&machine, names);
            assert!(chosen.starts_with(&format!("{expected}: ")), "{chosen}");
            assert_eq!(*machine.listed.borrow(), loaded);
        }
    }
}

#[test]
fn a_runtime_that_is_named_is_the_only_one_loaded() {
    for (name, expected, api) in [
        ("cuda", "green", Api::Cuda),
        ("CUDA:1", "lime", Api::Cuda),
        ("wgpu", "red", Api::Wgpu),
        ("opencl", "soft CPU", Api::OpenCl),
        ("OpenCL : 1", "soft CPU", Api::OpenCl),
    ] {
        let machine = Fake::with_all([&["green", "lime"], &["red"], &["broken", "soft CPU"]]);
        assert_has(&chosen(&machine, &[name]), &format!("{expected}: the user"));
        assert_eq!(*machine.listed.borrow(), [api]);
    }
}

#[test]
fn the_best_kind_of_gpu_is_dealt_out_among_a_machines_processes() {
    for (adapters, name, expected) in [
        (&["a", "b", "c", "built-in", "soft"][..], "auto", "a b c a"),
        (&["a", "b", "built-in"], "wgpu", "a b a b"),
        (&["a", "b"], "wgpu:1", "b b b b"),
        (&["a", "broken", "c"], "gpu", "a c c a"),
        (
            &["broken", "built-in"],
            "gpu",
            "built-in built-in built-in built-in",
        ),
        (&["soft", "softer"], "wgpu", "soft soft soft soft"),
        (&["soft"], "auto", "cpu cpu cpu cpu"),
    ] {
        let dealt = [0, 1, 2, 3].map(|turn| {
            let mut machine = Fake::with(adapters);
            machine.turn = turn;
            let chosen = chosen(&machine, &[name]);
            chosen.split_once(':').unwrap().0.to_owned()
        });
        assert_eq!(dealt.join(" "), expected);
    }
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
        assert_eq!(*machine.listed.borrow(), []);
    }
}

#[test]
fn asking_for_what_is_absent_is_an_error() {
    for (adapters, name, reason, remedy) in [
        (&[][..], "cuda", "no driver", "install one"),
        (&["big"], "opencl", "no driver", "install one"),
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
            "tried `wgpu` (soft is a software adapter) and `opencl` (no driver)",
            "install a GPU's driver, or name `wgpu:0` to use the software adapter; or install one; \
             or name `cuda`, which is not tried unasked",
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
        chosen(&machine, &["wgpu", "mlir", "check", "cpu"]),
        "check: the user asks for `check`, after `wgpu` (it cuts loops short) and `mlir` (no LLVM)"
    );
    assert_eq!(
        chosen(&machine, &["wgpu", "mlir"]),
        "the `wgpu` runtime is not available: it cuts loops short\n  update it\n  the user asks for it, or else for `mlir` (no LLVM)"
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
        assert_eq!(text.parse(), Ok(Name::Adapter(Api::Wgpu, 1)));
    }
    let huge = format!("wgpu:{}", u128::MAX);
    for text in [
        "",
        "wgpu:",
        ":1",
        "wgpu:-1",
        "wgpu:+1",
        "wgpu:1:2",
        "wgpu:1 2",
        "cpu:0",
        "cuda:",
        "opencl:0:0",
        &huge,
    ] {
        let parsed = text.parse::<Name>();
        assert!(matches!(parsed, Err(Error::UnknownDevice { .. })), "{text}");
    }
}

#[test]
fn the_report_has_each_state_with_its_details() {
    let report = survey(&Fake::with_all([
        &[],
        &["big", "broken", "lost"],
        &["blue", "soft"],
    ]));
    let expected = "\
cuda: not working
  reason    no driver
  remedy    install one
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
        [
            "wgpu:0",
            "opencl:0",
            "opencl:1",
            "cpu",
            "cranelift",
            "interpreter",
            "check"
        ]
    );

    let report = survey(&Fake::with(&[]));
    for (index, name) in ["cuda", "wgpu", "opencl"].into_iter().enumerate() {
        let entry = &report.entries()[index];
        assert_eq!(entry.name(), name);
        assert!(
            matches!(entry.state(), DeviceState::NotWorking { reason, .. } if reason == "no driver")
        );
    }
}
