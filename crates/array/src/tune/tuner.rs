//! Where choices are kept, and when new ones are made.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::env;
use std::path::{self, Path, PathBuf};
use std::sync::{Arc, LazyLock, PoisonError, RwLock};
use std::time::Duration;

use lanework_client::runtime::compile::cache_folder;
use lanework_client::{Error, Result};

use super::problem::Key;
use super::{Problem, Report, file};
use crate::disk::unreadable;

const TUNE: &str = "LANEWORK_TUNE";
const TUNE_FILE: &str = "LANEWORK_TUNE_FILE";
const TUNE_SECONDS: &str = "LANEWORK_TUNE_SECONDS";
const BUDGET: Duration = Duration::from_secs(10);

static INSTALLED: RwLock<Option<Tuner>> = RwLock::new(None);

thread_local! {
    static SCOPE: RefCell<Option<Scope>> = const { RefCell::new(None) };
}

/// Choices among candidates, and the file that keeps them. Clones share their choices.
#[derive(Clone, Debug)]
pub struct Tuner {
    store: Arc<Store>,
    pub(super) budget: Duration,
}

#[derive(Debug, Default)]
struct Store {
    file: Option<PathBuf>,
    choices: RwLock<Choices>,
}

#[derive(Debug, Default)]
struct Choices {
    all: BTreeMap<Problem, String>,
    /// The answers so far, by [`Key::digest`].
    asked: HashMap<u64, Option<Arc<str>>>,
}

struct Scope {
    tuner: Tuner,
    /// There are none if it does not tune.
    reports: Option<Vec<Report>>,
}

impl Tuner {
    /// Reads the choices in a file, to which new ones will be added. It need not exist yet.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        // The process may change its folder later.
        let path = path.as_ref();
        let path = path::absolute(path).map_err(|error| unreadable(Some(path), &error))?;
        let all = file::read(&path)?;
        let tuner = Self::of(Some(path));
        tuner.change(|choices| *choices = all);
        Ok(tuner)
    }

    /// One with no choices and no file.
    pub fn in_memory() -> Self {
        Self::of(None)
    }

    /// The process's own: the one that was [installed](Tuner::install), or else that of the file `LANEWORK_TUNE_FILE`, or else that of
    /// `tuning.toml` in the disk cache's folder.
    pub fn global() -> Result<Self> {
        static OF_SETTINGS: LazyLock<Result<Tuner>> = LazyLock::new(of_settings);
        let installed = INSTALLED
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .clone();
        installed.map_or_else(|| OF_SETTINGS.clone(), Ok)
    }

    /// Makes it the process's own.
    pub fn install(self) {
        *INSTALLED.write().unwrap_or_else(PoisonError::into_inner) = Some(self);
    }

    /// Sets the time for one problem, compilation included, after which no trial starts. It is 10 s unless set.
    pub fn budget(self, budget: Duration) -> Self {
        Self { budget, ..self }
    }

    /// The name of the candidate that it has for each problem.
    pub fn choices(&self) -> BTreeMap<Problem, String> {
        let choices = self.store.choices.read();
        choices.unwrap_or_else(PoisonError::into_inner).all.clone()
    }

    /// Calls `work`. What that runs on this thread takes this tuner's choices, and nothing is tuned.
    pub fn apply<T>(&self, work: impl FnOnce() -> T) -> T {
        self.scope(None, work).0
    }

    /// Does so, but tunes each problem that has no choice yet, and gives the reports.
    pub fn tune<T>(&self, work: impl FnOnce() -> T) -> (T, Vec<Report>) {
        self.scope(Some(Vec::new()), work)
    }

    pub(super) fn recall(&self, key: &Key<'_>) -> Option<Arc<str>> {
        let choices = self
            .store
            .choices
            .read()
            .unwrap_or_else(PoisonError::into_inner);
        if choices.all.is_empty() {
            return None;
        }
        let digest = key.digest();
        if let Some(answer) = choices.asked.get(&digest) {
            return answer.clone();
        }
        drop(choices);
        let mut choices = self
            .store
            .choices
            .write()
            .unwrap_or_else(PoisonError::into_inner);
        let answer = choices.all.get(&key.problem()).map(|name| name[..].into());
        choices.asked.entry(digest).or_insert(answer).clone()
    }

    fn of(file: Option<PathBuf>) -> Self {
        let choices = RwLock::default();
        Self {
            store: Arc::new(Store { file, choices }),
            budget: BUDGET,
        }
    }

    fn change(&self, change: impl FnOnce(&mut BTreeMap<Problem, String>)) {
        let mut choices = self
            .store
            .choices
            .write()
            .unwrap_or_else(PoisonError::into_inner);
        change(&mut choices.all);
        choices.asked.clear();
    }

    fn scope<T>(&self, reports: Option<Vec<Report>>, work: impl FnOnce() -> T) -> (T, Vec<Report>) {
        /// Ends the scope even if the work panics.
        struct Outer(Option<Scope>);

        impl Drop for Outer {
            fn drop(&mut self) {
                SCOPE.set(self.0.take());
            }
        }

        let tuner = self.clone();
        let _outer = Outer(SCOPE.replace(Some(Scope { tuner, reports })));
        let result = work();
        (
            result,
            SCOPE
                .take()
                .and_then(|scope| scope.reports)
                .unwrap_or_default(),
        )
    }
}

/// The tuner of this thread at this moment.
pub(super) struct Active {
    pub(super) tuner: Tuner,
    pub(super) tunes: bool,
}

impl Active {
    pub(super) fn now() -> Result<Self> {
        static TUNES: LazyLock<Result<bool>> = LazyLock::new(tunes);
        let of_scope = |scope: &Scope| Self {
            tuner: scope.tuner.clone(),
            tunes: scope.reports.is_some(),
        };
        match SCOPE.with_borrow(|scope| scope.as_ref().map(of_scope)) {
            Some(active) => Ok(active),
            None => Ok(Self {
                tunes: TUNES.clone()?,
                tuner: Tuner::global()?,
            }),
        }
    }

    /// Tells of a report, and keeps its choice.
    pub(super) fn conclude(&self, report: Report) -> Result<()> {
        match report.is_clean() {
            true => tracing::info!(target: "lanework::tune", "{report}"),
            false => tracing::warn!(target: "lanework::tune", "{report}"),
        }
        let (problem, chosen) = (report.problem.clone(), report.chosen.clone());
        let path = self
            .tuner
            .store
            .file
            .as_ref()
            .filter(|_| report.is_settled());
        let saved = path.map_or(Ok(()), |path| file::add(path, &problem, &chosen));
        self.tuner
            .change(|choices| drop(choices.insert(problem, chosen)));
        SCOPE.with_borrow_mut(|scope| {
            match scope.as_mut().and_then(|scope| scope.reports.as_mut()) {
                Some(reports) => reports.push(report),
                // Whoever set the variable may have no other way to hear of it.
                None if !report.is_clean() => eprintln!("{TUNE}: {report}"),
                None => {}
            }
        });
        saved
    }
}

fn setting(name: &str) -> String {
    let value = env::var_os(name).unwrap_or_default();
    value.to_string_lossy().trim().to_owned()
}

fn tunes() -> Result<bool> {
    let value = setting(TUNE);
    match &*value.to_ascii_lowercase() {
        "" | "off" | "0" | "false" | "no" => Ok(false),
        "on" | "1" | "true" | "yes" => Ok(true),
        _ => Err(Error::setting(TUNE, value, "set it to `on` or `off`")),
    }
}

fn of_settings() -> Result<Tuner> {
    let budget = match setting(TUNE_SECONDS) {
        value if value.is_empty() => BUDGET,
        value => (value.parse().ok())
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
            .ok_or_else(|| Error::setting(TUNE_SECONDS, value, "set it to a number of seconds"))?,
    };
    let named = env::var_os(TUNE_FILE).filter(|_| !setting(TUNE_FILE).is_empty());
    let tuner = match (named, cache_folder()) {
        (Some(path), _) => Tuner::open(path)?,
        (None, None) => Tuner::in_memory(),
        (None, Some(folder)) => {
            // Nobody asked for this file, so it fails only a program that tunes.
            let path = folder.join("tuning.toml");
            Tuner::open(&path).unwrap_or_else(|error| {
                tracing::warn!(target: "lanework::tune", "{error}");
                Tuner::of(Some(path))
            })
        }
    };
    Ok(tuner.budget(budget))
}
