//! The file of choices.
//!
//! ```toml
//! format = "lanework-tuning"
//! version = 1
//!
//! [[choice]]
//! device = "wgpu: Apple M2"
//! task = "blur"
//! class = "f32 1024x2048"
//! candidate = "[8, 32]"
//! ```
//!
//! This is a stored format: every later release must give a file of version 1 the meaning that it has here.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read};
use std::path::Path;
use std::time::{Duration, Instant};

use lanework_client::{Error, Result};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::Problem;
use crate::disk::{self, unreadable, unwritable};

const FORMAT: &str = "lanework-tuning";
const VERSION: i64 = 1;
const KEYS: [&str; 4] = ["device", "task", "class", "candidate"];
const MOST_BYTES: u64 = 16 << 20;

/// How long a writer waits for another, which needs milliseconds.
const PATIENCE: Duration = Duration::from_secs(10);

/// The choices in a file. One that is absent or empty has none.
pub(super) fn read(path: &Path) -> Result<BTreeMap<Problem, String>> {
    let text = text(path)?;
    Source { path, text: &text }.parse()
}

/// Adds a choice at the end, where it overrides any before it. All that the file holds stays as it is.
pub(super) fn add(path: &Path, problem: &Problem, candidate: &str) -> Result<()> {
    let failed = |error| unwritable(Some(path), &error);
    let _lock = lock(path).map_err(failed)?;
    let mut text = text(path)?;
    let source = Source { path, text: &text };
    source.parse()?;
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let mut added = match source.is_blank() {
        true => format!("format = \"{FORMAT}\"\nversion = {VERSION}\n"),
        false if text.ends_with('\n') => String::new(),
        false => "\n".into(),
    };
    added += "\n[[choice]]\n";
    let values = [&problem.device, &problem.task, &problem.class, candidate];
    for (key, value) in KEYS.iter().zip(values) {
        added += &format!("{key} = {}\n", quoted(value));
    }
    text += &added.replace('\n', newline);
    // A list that is written in brackets cannot go on so.
    if text.len() as u64 > MOST_BYTES || (Source { path, text: &text }).parse().is_err() {
        let remedy = "keep it under 16 MiB, with each choice under a `[[choice]]` of its own";
        return Err(Error::file(
            Some(path),
            None,
            "no choice can be added to it",
            remedy,
        ));
    }
    disk::replace(path, &|file| {
        file.write_all(text.as_bytes()).map_err(failed)
    })
}

/// Keeps other writers away until it is dropped. The file itself is replaced, so one beside it is locked.
fn lock(path: &Path) -> io::Result<File> {
    let path = disk::resolved(path);
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let name = [
        ".".as_ref(),
        path.file_name().unwrap_or_default(),
        ".lock".as_ref(),
    ];
    let path = path.with_file_name(OsString::from_iter(name));
    // Another user's may be only read, which is enough.
    let created = File::options().append(true).create(true).open(&path);
    let file = created.or_else(|error| File::open(&path).map_err(|_| error))?;
    let start = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if start.elapsed() > PATIENCE => {
                let reason = format!("another process holds {}", path.display());
                return Err(io::Error::other(reason));
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
        }
    }
}

fn text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    match disk::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        Err(error) => Err(unreadable(Some(path), &error)),
        Ok(len) if len as u64 > MOST_BYTES => {
            let reason = "it is larger than 16 MiB, and so no tuning file";
            Err(Error::file(Some(path), None, reason, "name another file"))
        }
        Ok(_) => String::from_utf8(bytes)
            .ok()
            .filter(|text| !text.contains('\0'))
            .ok_or_else(|| {
                let remedy = "save it as UTF-8, or name another file";
                Error::file(Some(path), None, "it is not UTF-8 text", remedy)
            }),
    }
}

fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|character| match character {
        '"' | '\\' => format!("\\{character}"),
        _ if character.is_control() => format!("\\u{:04x}", u32::from(character)),
        _ => character.into(),
    });
    format!("\"{}\"", String::from_iter(escaped))
}

struct Source<'a> {
    path: &'a Path,
    text: &'a str,
}

impl Source<'_> {
    fn is_blank(&self) -> bool {
        self.text.trim_start_matches('\u{feff}').trim().is_empty()
    }

    fn parse(&self) -> Result<BTreeMap<Problem, String>> {
        if self.is_blank() {
            return Ok(BTreeMap::new());
        }
        let table = DeTable::parse(self.text).map_err(|error| {
            let at = error.span().unwrap_or_default().start;
            // Pasted text brings curly quotes and odd spaces, which look right.
            let line = self.text.split('\n').nth(self.line(at) - 1).unwrap_or("");
            let mut characters = line.trim_start_matches('\u{feff}').trim_end().chars();
            let odd = characters.find(|&character| !character.is_ascii() || character == '\r');
            let odd = odd.map_or(String::new(), |odd| format!(" (the line has {odd:?})"));
            self.damaged(
                at,
                format!("it is not valid TOML: {}{odd}", error.message()),
            )
        })?;
        let table = table.get_ref();
        if table
            .get("format")
            .and_then(|format| format.get_ref().as_str())
            != Some(FORMAT)
        {
            let reason = format!("it is no tuning file, which has `format = \"{FORMAT}\"`");
            return Err(Error::file(
                Some(self.path),
                None,
                reason,
                "name another file",
            ));
        }
        // First, as a newer version may have other keys.
        self.check_version(table.get("version"))?;
        self.check_keys(table, &["format", "version", "choice"])?;
        let Some(choices) = table.get("choice") else {
            return Ok(BTreeMap::new());
        };
        let no_list = || {
            self.damaged(
                choices.span().start,
                "each choice must start with `[[choice]]`",
            )
        };
        let choices = choices.get_ref().as_array().ok_or_else(no_list)?;
        let mut all = BTreeMap::new();
        for choice in choices.iter() {
            let table = choice.get_ref().as_table().ok_or_else(no_list)?;
            let (problem, candidate) = self.choice(table, choice.span().start)?;
            all.insert(problem, candidate);
        }
        Ok(all)
    }

    fn check_version(&self, value: Option<&Spanned<DeValue<'_>>>) -> Result<()> {
        let at = value.map_or(0, |value| value.span().start);
        let number = value.and_then(|value| value.get_ref().as_integer());
        match number.and_then(|number| i64::from_str_radix(number.as_str(), number.radix()).ok()) {
            Some(VERSION) => Ok(()),
            Some(version) if version > VERSION => Err(self.error(
                at,
                format!(
                    "version {version} is newer than this Lanework, which reads version {VERSION}"
                ),
                "update Lanework, or name another file",
            )),
            _ => Err(self.damaged(at, format!("it must have `version = {VERSION}`"))),
        }
    }

    fn check_keys(&self, table: &DeTable<'_>, known: &[&str]) -> Result<()> {
        match table
            .keys()
            .find(|key| !known.contains(&key.get_ref().as_ref()))
        {
            Some(key) => {
                let reason = format!(
                    "the key {:?} is none of: {}",
                    key.get_ref(),
                    known.join(", ")
                );
                Err(self.damaged(key.span().start, reason))
            }
            None => Ok(()),
        }
    }

    fn choice(&self, table: &DeTable<'_>, at: usize) -> Result<(Problem, String)> {
        self.check_keys(table, &KEYS)?;
        let [device, task, class, candidate] = KEYS.map(|key| {
            let value = table.get(key);
            let text = value.and_then(|value| value.get_ref().as_str());
            let at = value.map_or(at, |value| value.span().start);
            let absent = || self.damaged(at, format!("a choice must have a `{key}`, in quotes"));
            text.map(String::from).ok_or_else(absent)
        });
        let problem = Problem {
            device: device?,
            task: task?,
            class: class?,
        };
        Ok((problem, candidate?))
    }

    fn damaged(&self, at: usize, reason: impl Into<String>) -> Error {
        self.error(
            at,
            reason,
            "mend the line, or remove the file and tune again",
        )
    }

    fn error(&self, at: usize, reason: impl Into<String>, remedy: &str) -> Error {
        Error::file(Some(self.path), Some(self.line(at)), reason, remedy)
    }

    fn line(&self, at: usize) -> usize {
        1 + self
            .text
            .bytes()
            .take(at)
            .filter(|&byte| byte == b'\n')
            .count()
    }
}
