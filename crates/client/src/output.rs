//! Where the text that kernels print goes.

use std::cell::RefCell;

use lanework_ir::{Kernel, LOG_WORDS, Log, Stream};

use crate::Result;

/// What kernels have printed, as [`capture_output`] gives it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output {
    /// The text of `print!` and `println!`.
    pub stdout: String,
    /// The text of `eprint!` and `eprintln!`, and the notices of output that was dropped.
    pub stderr: String,
}

thread_local! {
    static CAPTURED: RefCell<Option<Output>> = const { RefCell::new(None) };
}

/// Runs `work`, and gives what the kernels that it launches on this thread print, in place of printing it.
///
/// ```
/// # mod lanework { pub use {lanework_client::*, lanework_lang::prelude}; }
/// use lanework::capture_output;
/// use lanework::prelude::*;
///
/// #[kernel]
/// fn show(at: Item, x: &[f32]) {
///     println!("x is {:.1}", x[at]);
/// }
///
/// # let device = lanework_client::Device::new(lanework_check::runtime()?);
/// let x = device.upload(&[1.5])?;
/// let (result, output) = capture_output(|| show(&x).launch(1));
/// result?;
/// assert_eq!(output.stdout, "x is 1.5\n");
/// # Ok::<(), lanework_client::Error>(())
/// ```
pub fn capture_output<T>(work: impl FnOnce() -> T) -> (T, Output) {
    /// Ends the capture even if the work panics.
    struct Outer(Option<Output>);

    impl Drop for Outer {
        fn drop(&mut self) {
            CAPTURED.set(self.0.take());
        }
    }

    let _outer = Outer(CAPTURED.replace(Some(Output::default())));
    let result = work();
    (result, CAPTURED.take().unwrap_or_default())
}

/// Prints what a launch has left in its log.
pub(crate) fn show(kernel: &Kernel, words: Result<Vec<u32>>) {
    let log = match words {
        Ok(words) => Log::read(kernel, &words),
        Err(error) => {
            let notice = format!("what kernel `{}` printed is lost: {error}\n", kernel.name());
            return write(Stream::Stderr, &notice);
        }
    };
    for (message, values) in &log.records {
        write(message.stream, &message.format.render(values));
    }
    if log.dropped > 0 {
        let (name, dropped, limit) = (kernel.name(), log.dropped, (4 * LOG_WORDS) >> 20);
        let plural = if dropped == 1 { "" } else { "s" };
        let notice = format!(
            "kernel `{name}` dropped {dropped} message{plural}: a launch keeps {limit} MiB of printed values\n  \
             print from fewer items\n"
        );
        write(Stream::Stderr, &notice);
    }
}

/// It uses the macros of `std`, whose output the test harness captures.
fn write(stream: Stream, text: &str) {
    CAPTURED.with_borrow_mut(|captured| match (captured, stream) {
        (Some(output), Stream::Stdout) => output.stdout.push_str(text),
        (Some(output), Stream::Stderr) => output.stderr.push_str(text),
        (None, Stream::Stdout) => print!("{text}"),
        (None, Stream::Stderr) => eprint!("{text}"),
    });
}
