//! Prints the device report, tries a kernel on each working device, and says which device a program would get.

mod trial;

use std::env;
use std::io::{self, Write};
use std::process::ExitCode;

const USAGE: &str = "\
Usage: doctor

Lists Lanework's devices, tries a kernel on each that works, and says which one a program would get.
The exit status is 1 if a kernel goes wrong or no device can be chosen; a missing device alone is no failure.";

fn main() -> ExitCode {
    let mut out = io::stdout();
    let healthy = match env::args_os().nth(1) {
        None => examine(&mut out),
        Some(flag) if flag == "--help" || flag == "-h" => writeln!(out, "{USAGE}").map(|()| true),
        Some(other) => {
            eprintln!("error: unexpected argument {other:?}\n\n{USAGE}");
            return ExitCode::from(2);
        }
    };
    match healthy {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            if error.kind() != io::ErrorKind::BrokenPipe {
                eprintln!("error: cannot print the report: {error}");
            }
            ExitCode::FAILURE
        }
    }
}

/// Whether all is well.
fn examine(out: &mut impl Write) -> io::Result<bool> {
    let report = lanework::devices();
    writeln!(out, "{report}\n")?;

    let mut healthy = true;
    for (name, device) in report.working() {
        // Shown first, so that a driver that hangs or crashes is named.
        write!(out, "A kernel on {name}: ")?;
        out.flush()?;
        match trial::run(device) {
            Ok(()) => writeln!(out, "correct")?,
            Err(error) => {
                healthy = false;
                writeln!(out, "FAILED: {error}")?;
            }
        }
    }

    match lanework::device_choice() {
        Ok(choice) => {
            let (name, _) = report
                .working()
                .find(|&(_, device)| device == choice.device())
                .expect("the report has every device that can be chosen");
            writeln!(out, "\nA program gets {name}, because {}", choice.reason())?;
        }
        Err(error) => {
            healthy = false;
            writeln!(out, "\nA program gets an error: {error}")?;
        }
    }
    Ok(healthy)
}
