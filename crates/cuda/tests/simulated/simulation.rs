//! Builds the simulated libraries, runs a test on them, and lets that test steer them.

use std::env::{self, current_exe};
use std::ffi::{CString, c_char, c_int};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::sync::{LazyLock, OnceLock};

use libloading::Library;
use libtest_mimic::Failed;

/// Names the one test that a process runs.
pub const CHILD: &str = "LANEWORK_TEST_CHILD";

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/simulated/library");

/// A folder with the libraries, which are built for the first test.
pub struct Simulation {
    folder: PathBuf,
    built: OnceLock<Result<(), Failed>>,
}

impl Simulation {
    /// `None` if they could not be built here.
    pub fn new() -> Option<Self> {
        let compiler = Command::new("c++").arg("--version").output();
        let name = format!("simulated-cuda-{}", process::id());
        (cfg!(target_os = "linux") && compiler.is_ok()).then(|| Self {
            folder: Path::new(env!("CARGO_TARGET_TMPDIR")).join(name),
            built: OnceLock::new(),
        })
    }

    pub fn run(&self, test: &str) -> Result<(), Failed> {
        self.built.get_or_init(|| self.build()).clone()?;
        let folder = match test.contains("ancient") {
            true => self.folder.join("ancient"),
            false => self.folder.clone(),
        };
        finish(
            Command::new(current_exe()?)
                .env(CHILD, test)
                .env("LD_LIBRARY_PATH", folder)
                .env("LANEWORK_NVRTC", self.folder.join("libcuda.so"))
                .env("LANEWORK_CACHE", "off"),
        )
    }

    /// One library is both the driver and NVRTC. That in `ancient` has no functions.
    fn build(&self) -> Result<(), Failed> {
        fs::create_dir_all(self.folder.join("ancient"))?;
        let compile = |library: &str, sources: &[&str]| {
            finish(
                Command::new("c++")
                    .current_dir(SOURCES)
                    .args(["-std=c++17", "-shared", "-fPIC", "-pthread", "-xc++"])
                    .arg(format!("-DFOLDER={:?}", self.folder))
                    .arg(format!("-DSOURCES={SOURCES:?}"))
                    .args(sources)
                    .args(["-ldl", "-o"])
                    .arg(self.folder.join(library)),
            )
        };
        compile("libcuda.so", &["driver.cpp", "nvrtc.cpp"])?;
        compile("ancient/libcuda.so", &["/dev/null"])
    }
}

impl Drop for Simulation {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

fn finish(command: &mut Command) -> Result<(), Failed> {
    let output = command.output()?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    match output.status.success() {
        true => Ok(()),
        false => Err(format!("{}\n{complaint}", output.status).into()),
    }
}

/// The folder of the libraries, in a test's process.
pub fn folder() -> PathBuf {
    env::var_os("LD_LIBRARY_PATH").expect("it is set").into()
}

/// A function of the simulated driver's.
///
/// # Safety
///
/// `F` is its type.
pub unsafe fn function<F: Copy>(name: &str) -> F {
    // SAFETY: the library is the simulation.
    static LIBRARY: LazyLock<Library> =
        LazyLock::new(|| unsafe { Library::new(folder().join("libcuda.so")) }.expect("it loads"));
    // SAFETY: the caller vouches for the type.
    *unsafe { LIBRARY.get(name) }.expect("the simulation has it")
}

/// Changes a setting. A function's name makes its next call fail with a code.
pub fn set(name: &str, value: i32) {
    let name = CString::new(name).expect("it has no NUL");
    // SAFETY: this is the function's type.
    unsafe { function::<extern "C" fn(*const c_char, c_int)>("simSet")(name.as_ptr(), value) }
}

/// A setting, the number of `objects` that are alive, or that of a function's calls as `NAME calls`.
pub fn get(name: &str) -> i32 {
    let name = CString::new(name).expect("it has no NUL");
    // SAFETY: this is the function's type.
    unsafe { function::<extern "C" fn(*const c_char) -> c_int>("simGet")(name.as_ptr()) }
}

/// The calling thread's context, or 0.
pub fn current_context() -> usize {
    let mut context = 0;
    // SAFETY: this is the function's type.
    let get = unsafe { function::<extern "C" fn(&mut usize) -> c_int>("cuCtxGetCurrent") };
    assert_eq!(get(&mut context), 0);
    context
}

/// Sets a variable, or removes it if the value is empty. It is called before a device is opened.
pub fn set_variable(name: &str, value: impl AsRef<Path>) {
    // SAFETY: the process has no other thread that reads the environment.
    unsafe {
        match value.as_ref().as_os_str() {
            value if value.is_empty() => env::remove_var(name),
            value => env::set_var(name, value),
        }
    }
}
