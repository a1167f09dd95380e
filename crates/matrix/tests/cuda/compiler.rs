//! Gives NVRTC many kernels at a time, since it takes longer to start than to compile one.

use std::collections::HashSet;
use std::sync::Mutex;
use std::{env, fmt};

use lanework_client::{Error, Result};
use lanework_cuda::nvrtc::{Architecture, Nvrtc};
use lanework_vendor::c::Source;
use libtest_mimic::Failed;

const ARCHITECTURES: [Architecture; 2] = [Architecture::Real(80), Architecture::Real(90)];

/// The most kernels in a program.
const BATCH: usize = 64;

/// It makes NVRTC several times as fast. Releases before 12.9 lack it.
const HASTY: &[&str] = &["--Ofast-compile=max"];

pub struct Compiler {
    nvrtc: Nvrtc,
    is_thorough: bool,
    options: &'static [&'static str],
    /// The texts of each kernel that has been taken on.
    known: Mutex<HashSet<Vec<String>>>,
}

impl Compiler {
    pub fn new(nvrtc: Nvrtc) -> Self {
        let is_thorough = env::var_os("LANEWORK_NVRTC_THOROUGH").is_some_and(|value| value == "1");
        let is_hasty = !is_thorough && nvrtc.compile("", "", ARCHITECTURES[0], HASTY).is_ok();
        Self {
            nvrtc,
            is_thorough,
            options: if is_hasty { HASTY } else { &[] },
            known: Mutex::default(),
        }
    }

    /// Assembles some kernels, but for those that another test has taken on. The versions of each are one without checks, one
    /// with 32-bit indices and one with 64-bit indices.
    pub fn assemble(&self, mut kernels: Vec<Vec<Source>>) -> Result<(), Failed> {
        kernels.retain(|versions| {
            let texts = versions.iter().map(|source| source.text.clone()).collect();
            self.known.lock().expect("nothing panics").insert(texts)
        });
        for (architecture, version) in ARCHITECTURES.into_iter().zip([1, 2]) {
            let sources: Vec<_> = match self.is_thorough {
                true => kernels.iter().flatten().collect(),
                false => kernels.iter().map(|versions| &versions[version]).collect(),
            };
            for batch in sources.chunks(BATCH) {
                if let Err(failure) = self.together(batch, architecture) {
                    // The culprit alone makes a better message.
                    for source in batch {
                        let alone = self.together(&[source], architecture);
                        alone.map_err(|error| format!("{error}\n{}", source.text))?;
                    }
                    return Err(failure.into());
                }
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
                is_fragile: false,
            };
            let error = self
                .together(&[&broken], ARCHITECTURES[0])
                .err()
                .ok_or("it was accepted")?;
            assert!(error.to_string().contains(complaint), "{error}");
        }
        Ok(())
    }

    /// Assembles one program, in which each source has a namespace and an entry of its own.
    fn together(&self, sources: &[&Source], architecture: Architecture) -> Result<()> {
        let part = |(n, Source { entry, text, .. }): (usize, &&Source)| {
            format!(
                "namespace part_{n} {{\n#define {entry} entry_{n}_\n{text}\n#undef {entry}\n}}\n"
            )
        };
        let name = &sources[0].name;
        let program: String = sources.iter().enumerate().map(part).collect();
        let image = (self.nvrtc).compile(name, &program, architecture, self.options)?;
        let image = String::from_utf8_lossy(&image);
        match (0..sources.len()).all(|n| image.contains(&format!(".text.entry_{n}_"))) {
            true => Ok(()),
            false => Err(Error::compile("cuda", name, "an entry has no machine code")),
        }
    }
}

impl fmt::Display for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kernels = self.known.lock().expect("nothing panics").len();
        let (nvrtc, [a, b]) = (&self.nvrtc, ARCHITECTURES);
        write!(f, "{kernels} kernels, by {nvrtc} for {a} and {b}")
    }
}
