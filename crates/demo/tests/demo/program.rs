//! The `demo` program, as a user runs it.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use image::RgbImage;
use lanework_demo::oracle;
use tempfile::TempDir;

use crate::images::{jpeg, png, scene};

#[test]
fn processes_a_photograph_and_reports() {
    // The content tells the format, not the name.
    let folder = Folder::with("photo.jpg", &png(scene(41, 30)));
    let report = folder.succeed(&["photo.jpg", "--verify"]);
    let runtime = if cfg!(feature = "mlir") {
        "device: cpu: MLIR"
    } else {
        "device: cpu: Cranelift"
    };
    for part in [
        runtime,
        "41×30",
        "compile",
        "blur",
        "edges",
        "histogram",
        "scan",
        "verified",
        "wrote demo.png",
    ] {
        assert!(report.contains(part), "no `{part}` in\n{report}");
    }
    assert_eq!(
        folder.picture("demo.png"),
        oracle::process(&scene(41, 30).to_rgba16())
    );
    assert_eq!(folder.names(), ["demo.png", "photo.jpg"]);
}

#[test]
fn draws_a_fractal_when_given_no_image() {
    let folder = Folder::with("old.png", b"replaced");
    assert!(folder.succeed(&["--out", "old.png"]).contains("fractal"));
    assert_eq!(folder.picture("old.png").dimensions(), (1280, 800));
    assert_eq!(folder.names(), ["old.png"]);
}

#[test]
fn a_bad_input_gets_one_line() {
    let (png, jpeg) = (png(scene(40, 40)), jpeg(scene(40, 40).to_rgb8()));
    let mut damaged = png.clone();
    damaged[18] ^= 1;
    for (content, complaint) in [
        (&b"Dear diary"[..], "not a PNG or JPEG"),
        (b"", "not a PNG or JPEG"),
        (b"GIF89a\x01\0\x01\0", "not a PNG or JPEG"),
        (&png[..png.len() / 2], "cut short"),
        (&jpeg[..jpeg.len() - 100], "cut short"),
        (&damaged, "cannot be decoded"),
        (b"\xff\xd8\xff\xd9", "cannot be decoded"),
    ] {
        let line = Folder::with("in.png", content).fail(&["in.png"]);
        assert!(
            line.contains("in.png") && line.contains(complaint),
            "{line}"
        );
    }
    let folder = Folder::with("demo.png", b"kept");
    assert!(
        folder
            .fail(&["missing.png"])
            .contains("cannot read missing.png")
    );
    assert!(folder.fail(&["."]).contains("cannot read ."));
    assert_eq!(fs::read(folder.path("demo.png")).unwrap(), b"kept");
}

#[test]
fn a_bad_output_gets_one_line() {
    let folder = Folder::with("in.png", &png(scene(4, 4)));
    for out in [
        "missing/out.png",
        "missing/",
        "in.png/out.png",
        ".",
        "out.jpg",
    ] {
        let line = folder.fail(&["in.png", "--out", out]);
        assert!(line.contains(&format!("cannot write {out}")), "{line}");
    }
}

#[test]
fn the_input_is_replaced_only_when_asked() {
    let original = png(scene(20, 20));
    let folder = Folder::with("demo.png", &original);
    assert!(folder.fail(&["./demo.png"]).contains("--out"));
    assert_eq!(fs::read(folder.path("demo.png")).unwrap(), original);

    folder.succeed(&["demo.png", "--out", "demo.png"]);
    assert_eq!(
        folder.picture("demo.png"),
        oracle::process(&scene(20, 20).to_rgba16())
    );
}

#[cfg(unix)]
#[test]
fn writes_through_a_link() {
    let folder = Folder::with("in.png", &png(scene(5, 3)));
    fs::write(folder.path("target.png"), "replaced").unwrap();
    std::os::unix::fs::symlink("target.png", folder.path("link.png")).unwrap();
    folder.succeed(&["in.png", "--out", "link.png"]);
    assert!(folder.path("link.png").is_symlink());
    assert_eq!(folder.picture("target.png").dimensions(), (5, 3));
}

/// A temporary folder that the program runs in.
struct Folder(TempDir);

impl Folder {
    fn with(name: &str, content: &[u8]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        fs::write(folder.path(name), content).unwrap();
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    fn picture(&self, name: &str) -> RgbImage {
        image::open(self.path(name)).unwrap().into_rgb8()
    }

    fn run(&self, args: &[&str]) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_demo"));
        command
            .args(args)
            .current_dir(&self.0)
            .env("LANEWORK_DEVICE", "cpu")
            .output()
            .unwrap()
    }

    /// What the program prints.
    #[track_caller]
    fn succeed(&self, args: &[&str]) -> String {
        let output = self.run(args);
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// The one line of complaint. No file may appear or go.
    #[track_caller]
    fn fail(&self, args: &[&str]) -> String {
        let before = self.names();
        let output = self.run(args);
        assert_eq!(output.status.code(), Some(1), "{output:?}");
        assert_eq!(self.names(), before);
        let complaint = String::from_utf8(output.stderr).unwrap();
        assert_eq!(complaint.lines().count(), 1, "{complaint}");
        complaint
    }
}
