//! `lanework.toml`, where a project or a user names the device.
//!
//! ```toml
//! version = 1
//! device = ["wgpu:1", "cpu"]
//! ```
//!
//! This is a stored format: every later release must give a file of version 1, or of none, the meaning that it has here.

use std::env;
use std::fs::{self, File};
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use lanework_client::{Error, Result};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::choice::Request;
use super::name::{NAMES, Name};

const FILE: &str = "lanework.toml";
const VERSION: i64 = 1;
const MAX_BYTES: u64 = 1 << 20;
const EXAMPLE: &str =
    r#"write `device = "gpu"`, or `device = ["gpu", "cpu"]` for the first that works"#;

/// The request of the nearest file that makes one.
pub(super) fn find() -> Result<Option<Request>> {
    let current = env::current_dir().ok();
    let folders = current.iter().flat_map(|folder| folder.ancestors());
    let own = configuration_folder().map(|folder| folder.join("lanework"));
    for path in folders
        .chain(own.as_deref())
        .map(|folder| folder.join(FILE))
    {
        // A folder that may not be searched has no file for us, as when `HOME` is another user's.
        if path.symlink_metadata().is_err() {
            continue;
        }
        let bytes = read(&path).map_err(|error| {
            let remedy = "make it a readable text file, remove it, or set LANEWORK_DEVICE";
            Error::file(
                Some(&path),
                None,
                format!("cannot read it: {error}"),
                remedy,
            )
        })?;
        if let Some(request) = parse(&path, &bytes)? {
            return Ok(Some(request));
        }
    }
    Ok(None)
}

fn configuration_folder() -> Option<PathBuf> {
    let absolute = |folder: &PathBuf| folder.is_absolute();
    let named = |variable| env::var_os(variable).map(PathBuf::from).filter(absolute);
    named("XDG_CONFIG_HOME").or_else(|| {
        if cfg!(windows) {
            named("APPDATA")
        } else {
            Some(env::home_dir().filter(absolute)?.join(".config"))
        }
    })
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    // Opening a pipe could wait for ever.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?
        .take(MAX_BYTES + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(io::Error::other("it is larger than 1 MiB"));
    }
    Ok(bytes)
}

/// The request in the bytes of a file, if it makes one.
pub fn parse(path: &Path, bytes: &[u8]) -> Result<Option<Request>> {
    let source = Source { path, bytes };
    let text = source.text()?;
    let table = DeTable::parse(text).map_err(|error| source.invalid(text, &error))?;
    let table = table.get_ref();

    // First, as a newer version may have other keys.
    if let Some(version) = table.get("version") {
        source.check_version(version)?;
    }
    let unknown = table
        .keys()
        .filter(|key| !["version", "device"].contains(&key.get_ref().as_ref()))
        .min_by_key(|key| key.span().start);
    if let Some(key) = unknown {
        let cause = format!("unknown key {:?}", key.get_ref());
        let remedy = "the only keys are `device` and `version`, outside any [table]";
        return Err(source.error(key.span(), cause, remedy));
    }
    let Some(device) = table.get("device") else {
        return Ok(None);
    };
    Ok(Some(Request {
        names: source.names(device)?,
        origin: format!("{}:{}", path.display(), source.line(device.span())),
    }))
}

struct Source<'a> {
    path: &'a Path,
    bytes: &'a [u8],
}

impl Source<'_> {
    fn text(&self) -> Result<&str> {
        let remedy = "save the file as UTF-8";
        if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, _, ..] | [_, 0, ..] = self.bytes {
            return Err(self.error(0..0, "the text is UTF-16, not UTF-8", remedy));
        }
        str::from_utf8(self.bytes).map_err(|error| {
            let at = error.valid_up_to();
            let cause = format!("the byte {:#04x} is not UTF-8", self.bytes[at]);
            self.error(at..at, cause, remedy)
        })
    }

    fn invalid(&self, text: &str, error: &toml::de::Error) -> Error {
        let span = error.span().unwrap_or_default();
        let line = text.lines().nth(self.line(span.clone()) - 1).unwrap_or("");
        // Pasted text brings curly quotes and odd spaces, which look right.
        let odd = (line.trim_start_matches('\u{feff}').chars())
            .take_while(|&c| c != '#')
            .find(|&c| !c.is_ascii() || c == '\r');
        let remedy = match odd {
            Some('\r') => "end each line with LF or CRLF, not with CR alone".into(),
            Some(c) => format!("replace {c:?} with a plain ASCII character"),
            None => EXAMPLE.to_owned(),
        };
        self.error(
            span,
            format!("not valid TOML: {}", error.message()),
            &remedy,
        )
    }

    fn check_version(&self, value: &Spanned<DeValue<'_>>) -> Result<()> {
        let fail = |cause: String, remedy| Err(self.error(value.span(), cause, remedy));
        let write_it = "write `version = 1`";
        let Some(number) = value.get_ref().as_integer() else {
            let cause = format!("`version` must be an integer, but is {}", kind(value));
            return fail(cause, write_it);
        };
        match i64::from_str_radix(number.as_str(), number.radix()) {
            Ok(VERSION) => Ok(()),
            Ok(version) if version > VERSION => fail(
                format!(
                    "version {version} is newer than this Lanework, which reads version {VERSION}"
                ),
                "update Lanework, or set LANEWORK_DEVICE",
            ),
            _ => fail(format!("there is no version {number}"), write_it),
        }
    }

    fn names(&self, value: &Spanned<DeValue<'_>>) -> Result<Vec<Name>> {
        match value.get_ref().as_array() {
            Some(names) if names.is_empty() => {
                Err(self.error(value.span(), "the list of devices is empty", EXAMPLE))
            }
            Some(names) => names.iter().map(|name| self.name(name)).collect(),
            None => Ok(vec![self.name(value)?]),
        }
    }

    fn name(&self, value: &Spanned<DeValue<'_>>) -> Result<Name> {
        let Some(text) = value.get_ref().as_str() else {
            let cause = format!("a device's name must be a string, but is {}", kind(value));
            return Err(self.error(value.span(), cause, EXAMPLE));
        };
        text.parse().map_err(|_| {
            let cause = format!("there is no device named {:?}", text.trim());
            let remedy = format!("use one of: {}", NAMES.join(", "));
            self.error(value.span(), cause, &remedy)
        })
    }

    fn line(&self, span: Range<usize>) -> usize {
        let before = self.bytes.iter().take(span.start);
        1 + before.filter(|&&byte| byte == b'\n').count()
    }

    fn error(&self, span: Range<usize>, cause: impl Into<String>, remedy: &str) -> Error {
        Error::file(Some(self.path), Some(self.line(span)), cause, remedy)
    }
}

/// A value's type, with its article.
fn kind(value: &Spanned<DeValue<'_>>) -> String {
    let name = value.get_ref().type_str();
    let article = if name.starts_with(['a', 'i']) {
        "an"
    } else {
        "a"
    };
    format!("{article} {name}")
}
