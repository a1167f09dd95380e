//! Runs `spirv-val`.

use std::env;
use std::ffi::OsString;
use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use lanework_opt::GpuKernel;
use lanework_wgpu::shader::{Options, Zeroing, translate};
use libtest_mimic::Failed;

/// A device with all that a shader can use.
pub const RICH: Options = Options {
    immediate_bytes: 256,
    f32_atomics: true,
    workgroup_size: [1024, 1024, 64],
};

/// A device on which a shader takes each way round.
pub const POOR: Options = Options {
    immediate_bytes: 0,
    f32_atomics: false,
    workgroup_size: [1024, 1, 1],
};

#[derive(Clone)]
pub struct Validator {
    program: OsString,
    passed: Arc<AtomicUsize>,
}

impl Validator {
    /// `None` if no setting names one and none is on the `PATH`.
    pub fn find() -> Result<Option<Self>, String> {
        let named = env::var_os("LANEWORK_SPIRV_VAL").filter(|name| !name.is_empty());
        let program = named.clone().unwrap_or_else(|| "spirv-val".into());
        let runs = Command::new(&program)
            .arg("--version")
            .output()
            .is_ok_and(|output| output.status.success());
        if !runs && named.is_some() {
            return Err(format!(
                "LANEWORK_SPIRV_VAL names {}, which does not run\n  set it to the path of `spirv-val`, or unset it",
                program.display()
            ));
        }
        Ok(runs.then(|| Self {
            program,
            passed: Arc::default(),
        }))
    }

    pub fn passed(&self) -> usize {
        self.passed.load(Relaxed)
    }

    pub fn check(&self, kernel: &GpuKernel) -> Result<(), String> {
        for (options, zeroing, target) in [
            (RICH, Zeroing::Driver, "vulkan1.3"),
            (POOR, Zeroing::Shader, "vulkan1.1"),
        ] {
            let words = translate(kernel, &options)?.spirv_with(zeroing)?;
            if has_signed_remainder(&words) {
                return Err("it takes a remainder whose sign some drivers get wrong".into());
            }
            self.validate(&words, target)
                .map_err(|problem| format!("for {target}: {problem}"))?;
            self.passed.fetch_add(1, Relaxed);
        }
        Ok(())
    }

    /// Shows that the other tests can fail.
    pub fn refuses_a_broken_module(&self) -> Result<(), Failed> {
        let words = translate(&crate::snapshots::sample()?, &RICH)?.spirv()?;
        self.validate(&words, "vulkan1.1")?;
        // The last word ends the function.
        let problem = self
            .validate(&words[..words.len() - 1], "vulkan1.1")
            .err()
            .ok_or("it was accepted")?;
        assert!(problem.contains("OpFunctionEnd"), "{problem}");
        Ok(())
    }

    fn validate(&self, words: &[u32], target: &str) -> Result<(), String> {
        let run = || {
            let mut command = Command::new(&self.program);
            command.args(["--target-env", target, "-"]);
            let mut child = command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()?;
            let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
            let written = child.stdin.take().expect("it was piped").write_all(&bytes);
            let output = child.wait_with_output()?;
            written.map(|()| output)
        };
        let output =
            run().map_err(|error| format!("cannot run {}: {error}", self.program.display()))?;
        if output.status.success() {
            return Ok(());
        }
        Err(format!(
            "{}: {}",
            output.status,
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
        ))
    }
}

/// Whether a module holds `OpSRem`, `OpSMod`, `OpFRem` or `OpFMod`. lavapipe gets them right, so no run would show one.
fn has_signed_remainder(words: &[u32]) -> bool {
    // Instructions follow five words of header, and each starts with its length above its opcode.
    let mut at = 5;
    while let Some(&word) = words.get(at) {
        if (138..=141).contains(&(word & 0xffff)) {
            return true;
        }
        at += (word >> 16) as usize;
    }
    false
}
