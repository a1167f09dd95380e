//! OpenBLAS as a peer. It picks its kernel when it is loaded, so each of its kernels is tried in a process of its own.

use std::env;
use std::ffi::{CStr, c_char, c_int};
use std::io::{BufRead, BufReader, Write, stdin};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};

use lanework_workloads::JobResult as Result;
use lanework_workloads::harness::{self, median, turn};
use libloading::Library;

use crate::case::Peer;
use crate::matmul::Inputs;

/// The first argument of a child. Its sizes follow.
const FLAG: &str = "--serve-openblas";

/// The turns by which the kernels are compared.
const TRIALS: usize = 3;

const ROW_MAJOR: c_int = 101;
const NO_TRANSPOSE: c_int = 111;

#[rustfmt::skip]
type Sgemm = unsafe extern "C" fn(
    c_int, c_int, c_int, c_int, c_int, c_int,
    f32, *const f32, c_int, *const f32, c_int,
    f32, *mut f32, c_int,
);
type Text = unsafe extern "C" fn() -> *const c_char;

/// The product of `[m, k, n]` on the kernel that is fastest at it.
pub fn fastest(sizes: [usize; 3]) -> Result<Peer> {
    library()?;
    let mut servers: Vec<Server> = Vec::new();
    for core in [None].into_iter().chain(core_types().map(Some)) {
        let server = Server::start(sizes, core)?;
        if !servers.iter().any(|seen| seen.name == server.name) {
            servers.push(server);
        }
    }
    let mut times = vec![Vec::new(); servers.len()];
    for _ in 0..TRIALS {
        for (server, times) in servers.iter_mut().zip(&mut times) {
            times.push(server.turn()?);
        }
    }
    let tried = servers.len();
    let timed = times.into_iter().map(median).zip(servers);
    let (_, mut best) = (timed.min_by(|a, b| a.0.total_cmp(&b.0))).expect("one was started");
    Ok(Peer {
        description: format!("{} (the fastest of {tried})", best.name),
        turn: Box::new(move || best.turn()),
    })
}

/// The values of `OPENBLAS_CORETYPE` whose instructions this CPU has.
fn core_types() -> impl Iterator<Item = &'static str> {
    #[cfg(target_arch = "x86_64")]
    let types = {
        let has_avx2 = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
        [
            ("Haswell", has_avx2),
            ("Zen", has_avx2),
            ("SkylakeX", is_x86_feature_detected!("avx512vl")),
            ("Cooperlake", is_x86_feature_detected!("avx512bf16")),
            ("SapphireRapids", is_x86_feature_detected!("avx512fp16")),
        ]
    };
    #[cfg(not(target_arch = "x86_64"))]
    let types: [(&str, bool); 0] = [];
    (types.into_iter()).filter_map(|(name, is_supported)| is_supported.then_some(name))
}

fn library() -> Result<PathBuf> {
    const FILE: &str = "lib/libopenblas.so.0";
    Ok(lanework_workloads::harness::installation("openblas", FILE)?.join(FILE))
}

/// A child. It says its name once its result is verified, and then answers each line with the time of a turn.
struct Server {
    child: Child,
    answers: BufReader<ChildStdout>,
    name: String,
}

impl Server {
    fn start(sizes: [usize; 3], core: Option<&str>) -> Result<Self> {
        let mut child = Command::new(env::current_exe()?)
            .arg(FLAG)
            .args(sizes.map(|size| size.to_string()))
            .env("OPENBLAS_NUM_THREADS", harness::cores().to_string())
            .env_remove("OPENBLAS_CORETYPE")
            .envs(core.map(|core| ("OPENBLAS_CORETYPE", core)))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let mut server = Self {
            answers: BufReader::new(child.stdout.take().expect("it is piped")),
            child,
            name: format!("OpenBLAS on {}", core.unwrap_or("its own choice")),
        };
        server.name = server.answer()?;
        Ok(server)
    }

    fn turn(&mut self) -> Result<f64> {
        writeln!(self.child.stdin.as_ref().expect("it is piped"))?;
        Ok(self.answer()?.parse()?)
    }

    fn answer(&mut self) -> Result<String> {
        let mut line = String::new();
        match self.answers.read_line(&mut line)? {
            0 => Err(format!("{} ended with {}", self.name, self.child.wait()?).into()),
            _ => Ok(line.trim().into()),
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // This closes its input, at which it ends.
        _ = self.child.wait();
    }
}

/// The sizes that this process is to serve, if it was started as a child.
pub fn request() -> Option<Vec<String>> {
    let mut args = env::args_os().skip(1);
    (args.next()? == FLAG).then(|| args.map(|arg| arg.to_string_lossy().into()).collect())
}

/// The work of a child.
pub fn serve(sizes: &[String]) -> Result<()> {
    let [m, k, n] = sizes else {
        return Err(format!("{FLAG} takes three sizes").into());
    };
    let sizes: [u16; 3] = [m.parse()?, k.parse()?, n.parse()?];
    let ([m, k, n], sizes) = (sizes.map(c_int::from), sizes.map(usize::from));
    let (inputs, mut c) = (Inputs::new(sizes), vec![0.0; sizes[0] * sizes[2]]);
    // SAFETY: the library is OpenBLAS with 32-bit integers, whose header gives these types. Its texts are static.
    let (_library, sgemm, [config, core]) = unsafe {
        let library = Library::new(library()?)?;
        let sgemm = *library.get::<Sgemm>(b"cblas_sgemm")?;
        let text = |name: &[u8]| -> Result<String> {
            let text = CStr::from_ptr(library.get::<Text>(name)?());
            Ok(text.to_string_lossy().into())
        };
        let texts = [
            text(b"openblas_get_config")?,
            text(b"openblas_get_corename")?,
        ];
        (library, sgemm, texts)
    };
    let multiply = |c: &mut [f32]| {
        let (a, b, c, no) = (
            inputs.a.as_ptr(),
            inputs.b.as_ptr(),
            c.as_mut_ptr(),
            NO_TRANSPOSE,
        );
        // SAFETY: the three matrices have these sizes.
        unsafe { sgemm(ROW_MAJOR, no, no, m, n, k, 1.0, a, k, b, n, 0.0, c, n) };
        Ok(())
    };
    // A whole turn leaves its threads idle for the next process.
    turn(&mut || multiply(&mut c), 1)?;
    inputs.verify(&c)?;
    let version = Vec::from_iter(config.split_whitespace().take(2)).join(" ");
    println!("{version}, kernel {core}");
    for line in stdin().lines() {
        line?;
        println!("{}", turn(&mut || multiply(&mut c), 1)?[0]);
    }
    Ok(())
}
