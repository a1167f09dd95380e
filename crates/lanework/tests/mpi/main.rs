//! Jobs of several ranks on this machine. Each test has `mpirun` start this program again, in a role.
//!
//! Without the feature `mpi` or without Open MPI's `mpirun`, the tests are ignored.

mod launch;
mod reference;
#[cfg(feature = "mpi")]
mod roles;

use std::fs;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Failed, Trial};

use crate::launch::Job;

/// The roles that check themselves, and the numbers of ranks to try.
const SUCCEEDING: &[(&str, &[usize])] = &[
    ("messages_of_every_kind", &[1, 3]),
    ("every_device_takes_part", &[2]),
    ("collectives", &[1, 4]),
    ("long_collectives", &[2]),
    ("more_than_2_to_the_31_elements", &[2]),
    ("mistakes_are_errors_and_the_job_goes_on", &[3]),
    ("a_fault_reaches_those_that_wait", &[3]),
    ("a_slow_rank_is_no_deadlock", &[3]),
    ("halos", &[1, 2, 4]),
    ("halos_move_while_a_rank_is_elsewhere", &[2]),
    ("cores_are_shared_out", &[1, 2]),
    ("the_programs_own_mpi", &[3]),
    ("only_one_job", &[1]),
];

/// The roles in which one of three ranks fails, and what the job must end with.
const FAILING: &[(&str, &[&str])] = &[
    (
        "fault",
        &["kernel `stumble` wrote out of bounds", "index 7"],
    ),
    ("unread_fault", &["error on rank 1 of 3: kernel `stumble`"]),
    ("error", &["error on rank 1 of 3: the input is missing"]),
    ("panic", &["error on rank 1 of 3: panicked: 1 is odd"]),
    (
        "early_return",
        &["waits in `barrier` for rank 1, and rank 1 has finished"],
    ),
    (
        "circle",
        &[
            "rank 0 waits in `receive` for rank 1",
            "rank 1 waits in `receive` for rank 2",
            "rank 2 waits in `receive` for rank 0",
        ],
    ),
    (
        "never_received",
        &["error on rank 1 of 3: rank 0 sent `u8` with shape [100000], which was never received"],
    ),
];

fn main() -> ExitCode {
    #[cfg(feature = "mpi")]
    if let Ok(role) = std::env::var(launch::ROLE) {
        roles::play(&role);
        return ExitCode::SUCCESS;
    }

    let mut trials = vec![
        Trial::test("mpi::heat_has_the_same_bits_on_1_2_and_4_ranks", heat),
        Trial::test("mpi::heat_refuses_what_it_cannot_do", heat_refuses),
        Trial::test("mpi::bindings_and_settings_decide_the_device", settings),
    ];
    for &(role, sizes) in SUCCEEDING {
        trials.push(Trial::test(format!("mpi::{role}"), move || {
            (sizes.iter()).try_for_each(|&ranks| Job::new(role, ranks)?.succeeds().map(drop))
        }));
    }
    for &(role, messages) in FAILING {
        trials.push(Trial::test(format!("mpi::ends_on::{role}"), move || {
            Job::new(role, 3)?.fails_with(messages)
        }));
    }
    if let Some(reason) = launch::absence() {
        eprintln!("mpi: not run: {reason}: run `cargo xtask test --install`");
        let ignored = |trial: Trial| trial.with_ignored_flag(true);
        trials = trials.into_iter().map(ignored).collect();
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn heat() -> Result<(), Failed> {
    // On four ranks the second plate has bands of one row and of two, and so no interior.
    for ([rows, columns, steps], sizes) in [([67, 45, 120], &[1, 2, 4][..]), ([5, 3, 9], &[4])] {
        let (plate, change) = reference::heat(rows, columns, steps);
        let expected = Vec::from_iter(plate.into_iter().flat_map(f32::to_le_bytes));
        for &ranks in sizes {
            let mut job = Job::new("heat", ranks)?;
            let file = job.folder().join("plate");
            let numbers = [rows, columns, steps].map(|number| number.to_string());
            job.arguments(numbers).arguments([&file]);
            let printed = job.succeeds()?;
            assert!(fs::read(file)? == expected, "on {ranks} ranks:\n{printed}");
            assert_eq!(printed.matches(" runs on cpu").count(), ranks, "{printed}");
            assert!(printed.contains(&format!(" by {change}\n")), "{printed}");
        }
    }
    Ok(())
}

fn heat_refuses() -> Result<(), Failed> {
    for arguments in [["1", "9", "9"], ["9", "nine", "9"]] {
        (Job::new("heat", 2)?.arguments(arguments)).fails_with(&["usage: heat"])?;
    }
    Ok(())
}

fn settings() -> Result<(), Failed> {
    let heat = |name: &str, value: &str| {
        let mut job = Job::new("heat", 1)?;
        job.set(name, value).arguments(["1", "1", "1"]);
        Ok::<_, Failed>(job)
    };
    let mut cases = vec![
        ("LANEWORK_THREADS", "5", ", 5 threads\n"),
        ("LANEWORK_DEVICE", "check", "runs on check"),
    ];
    if cfg!(target_os = "linux") {
        cases.push((launch::BINDING, "hwthread", ", 1 thread\n"));
    }
    for (name, value, expected) in cases {
        let printed = heat(name, value)?.succeeds()?;
        assert!(printed.contains(expected), "{name}={value}:\n{printed}");
    }
    heat("LANEWORK_DEVICE", "abacus")?.fails_with(&["rank 0 of 1: there is no device named"])
}
