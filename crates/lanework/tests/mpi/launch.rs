//! Runs a job through Open MPI's `mpirun`, on shared memory and the loopback interface alone.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use libtest_mimic::Failed;
use tempfile::TempDir;

/// The variable that makes this program a rank.
pub const ROLE: &str = "LANEWORK_TEST_ROLE";
/// The variable for `mpirun --bind-to`.
pub const BINDING: &str = "OMPI_MCA_hwloc_base_binding_policy";

/// After this `mpirun` ends a job that hangs. After twice as long it is killed itself.
const PATIENCE: Duration = Duration::from_secs(120);

const SETTINGS: &[(&str, &str)] = &[
    ("OMPI_MCA_pml", "ob1"),
    ("OMPI_MCA_osc", "sm"),
    ("OMPI_MCA_btl", "self,vader"),
    ("OMPI_MCA_plm", "isolated"),
    ("OMPI_MCA_oob_tcp_if_include", "127.0.0.0/8"),
    ("OMPI_MCA_if_base_do_not_resolve", "1"),
    // hwloc would look for GPUs, through their drivers and X servers.
    ("HWLOC_COMPONENTS", "-gl,-opencl"),
    // A container may forbid one process to read another's memory. This way a long message also needs both ends' calls.
    ("OMPI_MCA_btl_vader_single_copy_mechanism", "none"),
    // These make gigabytes quick: large fragments, and huge pages.
    ("OMPI_MCA_btl_vader_max_send_size", "1048576"),
    ("OMPI_MCA_btl_vader_segment_size", "16777216"),
    ("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1"),
    // There may be more ranks than cores.
    ("OMPI_MCA_mpi_yield_when_idle", "1"),
    (BINDING, "none"),
    // Ranks that are told to end need no time for it.
    ("OMPI_MCA_odls_base_sigkill_timeout", "0"),
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
    ("LANEWORK_DEVICE", "cpu"),
    ("LANEWORK_THREADS", ""),
    ("LANEWORK_CACHE", "off"),
];

/// Why no job can run, if none can.
pub fn absence() -> Option<&'static str> {
    if !cfg!(feature = "mpi") {
        return Some("this was built without the feature `mpi`");
    }
    let version = Command::new("mpirun").arg("--version").output();
    let is_open = |text: &[u8]| String::from_utf8_lossy(text).contains("open-mpi.org");
    (!version.is_ok_and(|version| is_open(&version.stdout)))
        .then_some("Open MPI's mpirun is not on PATH")
}

/// Ranks of this program, which start in an empty folder of their own.
pub struct Job {
    command: Command,
    folder: TempDir,
}

impl Job {
    pub fn new(role: &str, ranks: usize) -> Result<Self, Failed> {
        let folder = TempDir::new()?;
        let mut command = Command::new("mpirun");
        command
            .args(["--oversubscribe", "--host", "localhost"])
            .args(["--timeout", &PATIENCE.as_secs().to_string()])
            .args(["-n", &ranks.to_string()])
            .arg(env::current_exe()?)
            .envs(SETTINGS.iter().copied())
            .env(ROLE, role)
            // Jobs that start together would race to make one folder for their sessions.
            .env("TMPDIR", folder.path())
            .current_dir(&folder);
        Ok(Self { command, folder })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn arguments(&mut self, all: impl IntoIterator<Item: AsRef<OsStr>>) -> &mut Self {
        self.command.args(all);
        self
    }

    pub fn set(&mut self, name: &str, value: &str) -> &mut Self {
        self.command.env(name, value);
        self
    }

    /// Gives what the job has printed.
    pub fn succeeds(&mut self) -> Result<String, Failed> {
        self.ends_with(0)
    }

    pub fn fails_with(&mut self, messages: &[&str]) -> Result<(), Failed> {
        let printed = self.ends_with(1)?;
        match messages.iter().find(|&message| !printed.contains(message)) {
            Some(message) => Err(format!("expected {message:?} in:\n{printed}").into()),
            None => Ok(()),
        }
    }

    fn ends_with(&mut self, code: i32) -> Result<String, Failed> {
        let path = self.folder().join("printed");
        let file = File::create(&path)?;
        let command = self.command.stdin(Stdio::null());
        let mut child = command.stdout(file.try_clone()?).stderr(file).spawn()?;
        let start = Instant::now();
        let status = loop {
            match child.try_wait()? {
                Some(status) => break status,
                None if start.elapsed() > 2 * PATIENCE => child.kill()?,
                None => {}
            }
            thread::sleep(Duration::from_millis(10));
        };
        let printed = String::from_utf8_lossy(&fs::read(path)?).into_owned();
        if status.code() != Some(code) {
            return Err(format!("{:?} ended with {status}:\n{printed}", self.command).into());
        }
        Ok(printed)
    }
}
