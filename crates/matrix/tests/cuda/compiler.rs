//! Gives NVRTC many kernels at a time, since it takes longer to start than to compile one.

use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{env, fmt};

use lanework_client::{Error, Result};
use lanework_cuda::nvrtc::{Architecture, Nvrtc};
use lanework_vendor::c::Source;
use libtest_mimic::Failed;

const ARCHITECTURES: [Architecture; 2] = [Architecture::Real(80), Architecture::Real(90)];

/// The most kernels in a program.
const BATCH: usize = 64;

pub struct Compiler {
    nvrtc: Nvrtc,
    options: &'static [&'static str],
    /// The texts that have been taken on.
    known: Mutex<HashSet<String>>,
    kernels: AtomicUsize,
    variants: AtomicUsize,
}

impl Compiler {
    pub fn new(nvrtc: Nvrtc) -> Self {
        const HASTY: &[&str] = &["--Ofast-compile=max"];
        // Releases before 12.9 lack the option.
        let is_hasty = env::var_os("LANEWORK_NVRTC_OPTIMISE").is_none_or(|value| value != "1")
            && nvrtc.compile("", "", ARCHITECTURES[0], HASTY).is_ok();
        Self {
            nvrtc,
            options: if is_hasty { HASTY } else { &[] },
            known: Mutex::default(),
            kernels: AtomicUsize::new(0),
            variants: AtomicUsize::new(0),
        }
    }

    /// Assembles the variants of some kernels, but for those that another test has taken on.
    pub fn assemble(&self, kernels: Vec<Vec<Source>>) -> Result<(), Failed> {
        let mut sources = Vec::new();
        for mut variants in kernels {
            let mut known = self.known.lock().expect("nothing panics");
            variants.retain(|source| known.insert(source.text.clone()));
            self.kernels.fetch_add(variants.len().min(1), Relaxed);
            sources.append(&mut variants);
        }
        self.variants.fetch_add(sources.len(), Relaxed);
        for batch in sources.chunks(BATCH) {
            if let Err(failure) = self.together(batch) {
                // The culprit alone makes a better message.
                for source in batch {
                    let alone = self.together(std::slice::from_ref(source));
                    alone.map_err(|error| format!("{error}\n{}", source.text))?;
                }
                return Err(failure.into());
            }
        }
        Ok(())
    }

    /// Optimised PTX, of a kernel that also assembles as the runtime has it done.
    pub fn ptx(&self, Source { name, text, .. }: &Source) -> Result<String> {
        self.nvrtc.compile(name, text, ARCHITECTURES[1], &[])?;
        let ptx = (self.nvrtc).compile(name, text, Architecture::Virtual(80), &[])?;
        Ok(String::from_utf8_lossy(&ptx).into())
    }

    pub fn refuses_broken_code(&self) -> Result<(), Failed> {
        for (body, complaint) in [
            ("undeclared();", "undeclared"),
            // Only the assembler sees this.
            (r#"asm volatile("no_such_instruction;");"#, "ptxas"),
        ] {
            let broken = Source {
                name: "broken".into(),
                text: format!(r#"extern "C" __global__ void entry() {{ {body} }}"#),
                entry: "entry".into(),
                group: [1; 3],
                dynamic_shared_bytes: 0,
            };
            let error = self.together(&[broken]).err().ok_or("it was accepted")?;
            assert!(error.to_string().contains(complaint), "{error}");
        }
        Ok(())
    }

    /// Assembles one program, in which each source has a namespace and an entry of its own.
    fn together(&self, sources: &[Source]) -> Result<()> {
        let part = |(n, Source { entry, text, .. }): (usize, &Source)| {
            format!(
                "namespace part_{n} {{\n#define {entry} entry_{n}_\n{text}\n#undef {entry}\n}}\n"
            )
        };
        let (name, program) = (&sources[0].name, sources.iter().enumerate().map(part));
        let program: String = program.collect();
        for architecture in ARCHITECTURES {
            let image = (self.nvrtc).compile(name, &program, architecture, self.options)?;
            let image = String::from_utf8_lossy(&image);
            if !(0..sources.len()).all(|n| image.contains(&format!(".text.entry_{n}_"))) {
                return Err(Error::compile("cuda", name, "an entry has no machine code"));
            }
        }
        Ok(())
    }
}

impl fmt::Display for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kernels, variants) = (self.kernels.load(Relaxed), self.variants.load(Relaxed));
        let (nvrtc, [a, b]) = (&self.nvrtc, ARCHITECTURES);
        write!(
            f,
            "{kernels} kernels in {variants} variants, by {nvrtc} for {a} and {b}"
        )
    }
}
