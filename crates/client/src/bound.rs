//! The hidden arguments of a launch: the lengths of its shared arrays, and the log that it prints to.

use std::sync::LazyLock;

use lanework_ir::{Kernel, LOG_WORDS, Scalar, Space, Verified, VerifyError};

use crate::runtime::compile::Cache;
use crate::{Arg, Device, Error, RawBuffer, Result};

/// The least room that a shared array gets, so that short ones share their code.
const MIN_CAPACITY: u64 = 64;

/// A kernel's id, and the capacity for each of its lengths.
type Key = (u64, Vec<u64>);

static KERNELS: LazyLock<Cache<Key, Result<Verified, VerifyError>>> =
    LazyLock::new(|| Cache::new(1024));

/// A kernel as runtimes get it, and what its added parameters take.
pub(crate) struct Bound {
    pub(crate) kernel: Verified,
    lengths: Vec<u64>,
    pub(crate) log: Option<RawBuffer>,
}

impl Bound {
    pub(crate) fn new(kernel: &Verified, given: &[(String, u64)], device: &Device) -> Result<Self> {
        let lengths = lengths(kernel, given)?;
        let limit = device.info().limits.shared_bytes;
        let bytes = shared_bytes(kernel, &lengths, 1);
        if bytes > limit {
            return Err(Error::shared_too_large(kernel.name(), bytes, limit));
        }
        // Lengths that are near each other share one compiled kernel, if there is room to spare. A GPU may take a word
        // for each element, and some more for itself.
        let mut capacities: Vec<u64> = lengths.iter().copied().map(rounded_up).collect();
        if shared_bytes(kernel, &capacities, 4) > limit / 4 * 3 {
            capacities.clone_from(&lengths);
        }
        let key = (kernel.id(), capacities);
        let bound = KERNELS
            .cell(&key)
            .get_or_init(|| kernel.bind(&key.1))
            .clone()?;
        let prints = bound.params().len() > kernel.params().len() + lengths.len();
        let log = prints.then(|| device.zeros_raw(Scalar::U32, &[LOG_WORDS]));
        Ok(Self {
            kernel: bound,
            lengths,
            log: log.transpose()?,
        })
    }

    /// Calls `work` with all the arguments of the kernel, given the user's.
    pub(crate) fn with_args<T>(&self, args: &[Arg<'_>], work: impl FnOnce(&[Arg<'_>]) -> T) -> T {
        let written = args.iter().filter(|arg| matches!(arg, Arg::Write(_)));
        let written = written.filter_map(Arg::buffer).chain(&self.log);
        let mut handles: Vec<RawBuffer> = written.map(same_view).collect();
        let mut handles = handles.iter_mut().map(Arg::Write);
        let mut all = Vec::new();
        for arg in args {
            all.extend(match *arg {
                Arg::Scalar(value) => Some(Arg::Scalar(value)),
                Arg::Read(buffer) => Some(Arg::Read(buffer)),
                Arg::Write(_) => handles.next(),
                Arg::Table(ref table) => Some(Arg::Read(table)),
            });
        }
        all.extend(
            self.lengths
                .iter()
                .map(|&length| Arg::Scalar(length.into())),
        );
        all.extend(handles);
        work(&all)
    }
}

fn same_view(buffer: &RawBuffer) -> RawBuffer {
    RawBuffer {
        allocation: buffer.allocation.clone(),
        element: buffer.element,
        geometry: buffer.geometry.clone(),
    }
}

/// The value of each of the kernel's lengths. The last that is given counts.
fn lengths(kernel: &Kernel, given: &[(String, u64)]) -> Result<Vec<u64>> {
    let names = kernel.lengths();
    if let Some((name, _)) = given.iter().find(|(name, _)| !names.contains(&&**name)) {
        return Err(Error::UnknownSharedLength {
            kernel: kernel.name().into(),
            name: name.clone(),
            known: names.into_iter().map(String::from).collect(),
        });
    }
    let length = |name: &str| {
        let found = given.iter().rfind(|(other, _)| other == name);
        found
            .map(|&(_, length)| length)
            .ok_or_else(|| Error::NoSharedLength {
                kernel: kernel.name().into(),
                name: name.into(),
            })
    };
    names.into_iter().map(length).collect()
}

/// The bytes of the shared arrays, if an element takes at least `least`.
fn shared_bytes(kernel: &Kernel, lengths: &[u64], least: usize) -> u64 {
    let names = kernel.lengths();
    let shared = kernel
        .memories()
        .filter(|(_, data)| data.space == Space::Shared);
    shared.fold(0, |total: u64, (_, data)| {
        let place = names
            .iter()
            .position(|&name| data.length.as_deref() == Some(name));
        let elements = data
            .elements()
            .saturating_mul(place.map_or(1, |place| lengths[place]));
        total.saturating_add(elements.saturating_mul(data.element.bytes().max(least) as u64))
    })
}

/// At most a quarter more than a length that is not short.
fn rounded_up(length: u64) -> u64 {
    let length = length.max(MIN_CAPACITY);
    let rounded = length.checked_next_multiple_of(1 << (length.ilog2() - 2));
    rounded.unwrap_or(length)
}
