//! The untyped launch.

use std::sync::Arc;

use lanework_ir::{Const, MAX_RANK, Verified};
use smallvec::SmallVec;

use crate::allocation::Locks;
use crate::bound::Bound;
use crate::group::{self, Group};
use crate::runtime::compile::wants_best_code;
use crate::runtime::{Dispatch, Runtime, block_on};
use crate::{Device, Error, Explanation, RawBuffer, Result, Table, output, support, validate};

/// An argument of a launch.
#[derive(Debug)]
#[non_exhaustive]
pub enum Arg<'a> {
    /// A scalar.
    Scalar(Const),
    /// A buffer that the kernel may only read.
    Read(&'a RawBuffer),
    /// A buffer that the kernel may write.
    Write(&'a mut RawBuffer),
    /// A kernel's constant arrays, which the launch has added.
    #[doc(hidden)]
    Table(Box<RawBuffer>),
}

impl Arg<'_> {
    /// The buffer, if it is one.
    pub fn buffer(&self) -> Option<&RawBuffer> {
        match self {
            Self::Scalar(_) => None,
            Self::Read(buffer) => Some(buffer),
            Self::Write(buffer) => Some(buffer),
            Self::Table(buffer) => Some(buffer),
        }
    }
}

/// A kernel and its arguments, ready to be launched.
///
/// A launch returns what validation and compilation find, and then nothing has run. A [`Fault`](crate::Fault)
/// surfaces later, at a read of a buffer that the launch could write or at [`Device::sync`].
///
/// A launch of a kernel that prints waits for the kernel, and prints before it returns.
///
/// ```
/// # mod lanework { pub use {lanework_client::*, lanework_ir as ir}; }
/// use lanework::{Arg, RawLaunch};
/// use lanework::ir::{Access, Builder, Layout, Query, Scalar, verify};
///
/// let mut b = Builder::new("count", 1);
/// let out = b.buffer("out", Scalar::U32, 1, Layout::Contiguous, Access::Write);
/// let index = b.query(Query::Global, 0);
/// let number = b.cast(index, Scalar::U32);
/// b.store(out, &[index], number);
/// let kernel = verify(b.finish())?;
///
/// # let device = lanework_client::Device::new(lanework_check::runtime()?);
/// let mut numbers = device.filled(3, 0_u32)?;
/// RawLaunch::new(&kernel, [Arg::Write(numbers.raw_mut())]).launch(&[3])?;
/// assert_eq!(numbers.to_vec()?, [0, 1, 2]);
/// # Ok::<(), lanework_client::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "nothing runs until it is launched"]
pub struct RawLaunch<'a> {
    kernel: Verified,
    args: SmallVec<[Arg<'a>; 8]>,
    group: Option<Group>,
    device: Option<Device>,
    /// The lengths of the shared arrays that are sized at launch, by name.
    lengths: Vec<(String, u64)>,
    /// The kernel's last arguments, which are added once the device is known.
    tables: Option<Arc<[Table]>>,
    /// Why they could not be.
    no_tables: Option<Error>,
    /// The number of writable buffers before the *output*, which gives the range.
    before_output: usize,
    /// The number of the output's axes that count planes, and not elements.
    plane_axes: usize,
}

type Extent = SmallVec<[u64; MAX_RANK]>;

impl<'a> RawLaunch<'a> {
    /// A launch with one argument for each of the kernel's parameters.
    pub fn new(kernel: &Verified, args: impl IntoIterator<Item = Arg<'a>>) -> Self {
        Self {
            kernel: kernel.clone(),
            args: args.into_iter().collect(),
            group: None,
            device: None,
            lengths: Vec::new(),
            tables: None,
            no_tables: None,
            before_output: 0,
            plane_axes: 0,
        }
    }

    /// Gives the contents of the buffers that the kernel takes after the arguments.
    #[doc(hidden)]
    pub fn __with_tables(mut self, tables: Arc<[Table]>) -> Self {
        self.tables = Some(tables);
        self.add_tables();
        self
    }

    /// Says how many writable buffers come before the one that gives the range, and whether that is made of planes.
    #[doc(hidden)]
    pub fn __with_output(mut self, before: usize, is_planar: bool) -> Self {
        (self.before_output, self.plane_axes) = (before, is_planar.into());
        self
    }

    /// The launch of another kernel, which takes more arguments after these.
    #[doc(hidden)]
    pub fn __extended(mut self, kernel: Verified, args: impl Iterator<Item = Arg<'a>>) -> Self {
        self.args.extend(args);
        Self {
            kernel,
            tables: None,
            ..self
        }
    }

    /// The arguments, with the tables once the device is known.
    #[doc(hidden)]
    pub fn __arguments(&self) -> Result<&[Arg<'a>]> {
        self.no_tables.clone().map_or(Ok(&self.args), Err)
    }

    /// The kernel.
    pub fn kernel(&self) -> &Verified {
        &self.kernel
    }

    /// Sets the number of items in a group along each axis. Without it the kernel's own shape holds, or one is picked.
    pub fn group(mut self, shape: &[u32]) -> Self {
        self.group = Some(shape.into());
        self
    }

    /// Gives the length of the shared arrays that are sized at launch under a name.
    pub fn shared_len(mut self, name: &str, length: usize) -> Self {
        self.lengths.push((name.into(), length as u64));
        self
    }

    /// Names the device, which is otherwise that of the buffers.
    pub fn on(mut self, device: &Device) -> Self {
        self.device = Some(device.clone());
        self.add_tables();
        self
    }

    /// Runs exactly the items of a range. If they cooperate, it must be a multiple of the group.
    pub fn launch(self, range: &[usize]) -> Result<()> {
        self.over(self.validate()?, range)
    }

    /// Runs this many whole groups along each axis.
    pub fn launch_groups(self, count: &[usize]) -> Result<()> {
        let device = self.validate()?;
        validate::rank(&self.kernel, "group count", count.len())?;
        let group = self.group_for(device, None)?;
        let items = count
            .iter()
            .zip(&group)
            .map(|(&count, &items)| count as u128 * u128::from(items));
        self.run(device, &group, &self.extent(items)?)
    }

    /// Runs one item for each element of the first buffer that the kernel may write.
    pub fn launch_over_output(self) -> Result<()> {
        let device = self.validate()?;
        let output = self.output().ok_or_else(|| Error::NoOutput {
            kernel: self.kernel.name().into(),
        })?;
        if output.len() != self.kernel.rank() {
            return Err(Error::WrongRank {
                what: format!(
                    "the output that gives kernel `{}` its range",
                    self.kernel.name()
                ),
                expected: self.kernel.rank(),
                found: output.len(),
            });
        }
        self.over(device, output)
    }

    /// Waits until the best code for the launch is ready, and runs nothing. If no group shape is set, it is the one
    /// that [`RawLaunch::launch_over_output`] would pick, or failing that [`RawLaunch::launch_groups`].
    ///
    /// A GPU's code also depends on the range, which is taken to be the output's. Another may need code of its own.
    pub fn prepare(&self) -> Result<()> {
        self.rehearse(|runtime, dispatch| runtime.prepare(dispatch))
    }

    /// Says what the code of [`RawLaunch::prepare`] makes of each line, and runs nothing. Only the devices that compile
    /// for the CPU can.
    pub fn explain(&self) -> Result<Explanation> {
        self.rehearse(|runtime, dispatch| runtime.explain(dispatch))
    }

    /// Asks the runtime about the likeliest dispatch.
    fn rehearse<T>(&self, ask: impl FnOnce(&dyn Runtime, &Dispatch<'_>) -> Result<T>) -> Result<T> {
        let device = self.validate()?;
        let range = self
            .output()
            .filter(|range| range.len() == self.kernel.rank());
        let group = self.group_for(device, range)?;
        let can_run = |range: &&[usize]| {
            !range.contains(&0) && (is_whole(range, &group) || !self.kernel.cooperates())
        };
        let extent: Extent = match range.filter(can_run) {
            Some(range) => range.iter().map(|&items| items as u64).collect(),
            None => group.iter().map(|&items| items.into()).collect(),
        };
        let ask = |dispatch: &Dispatch<'_>| ask(device.runtime(), dispatch);
        self.dispatch(self.bind(device)?.as_ref(), &group, &extent, ask)
    }

    fn device(&self) -> Result<&Device> {
        let of_buffers = || {
            self.args
                .iter()
                .find_map(Arg::buffer)
                .map(RawBuffer::device)
        };
        (self.device.as_ref().or_else(of_buffers)).ok_or_else(|| Error::NoDevice {
            kernel: self.kernel.name().into(),
        })
    }

    fn add_tables(&mut self) {
        let Some(tables) = self.tables.clone() else {
            return;
        };
        self.args.retain(|arg| !matches!(arg, Arg::Table(_)));
        let added = self.device().cloned().and_then(|device| {
            for table in tables.iter() {
                self.args.push(Arg::Table(Box::new(table.on(&device)?)));
            }
            Ok(())
        });
        self.no_tables = added.err();
    }

    /// Checks all that does not depend on the range, and finds the device.
    fn validate(&self) -> Result<&Device> {
        if let Some(error) = &self.no_tables {
            return Err(error.clone());
        }
        validate::arguments(&self.kernel, &self.args)?;
        let device = self.device()?;
        validate::device(&self.kernel, &self.args, device)?;
        support::kernel(&self.kernel, device.info())?;
        Ok(device)
    }

    /// The shape of the output.
    fn output(&self) -> Option<&[usize]> {
        validate::buffers(&self.kernel, &self.args)
            .filter(|(memory, _)| memory.is_writable())
            .nth(self.before_output)
            .and_then(|(_, buffer)| buffer.shape().get(self.plane_axes..))
    }

    fn group_for(&self, device: &Device, range: Option<&[usize]>) -> Result<Group> {
        let limits = &device.info().limits;
        let group = match (self.group.as_deref().or(self.kernel.group()), range) {
            (Some(given), _) => given.into(),
            (None, None) => group::whole(self.kernel.rank(), limits.group_items),
            (None, Some(range)) if self.kernel.cooperates() => {
                group::dividing(range, limits.group_items)
            }
            (None, Some(range)) => group::covering(range, limits.group_items),
        };
        validate::group(&self.kernel, &group, limits)?;
        Ok(group)
    }

    fn extent(&self, items: impl Iterator<Item = u128>) -> Result<Extent> {
        let items: SmallVec<[u128; MAX_RANK]> = items.collect();
        validate::extent(&self.kernel, &items)?;
        Ok(items.iter().map(|&items| items as u64).collect())
    }

    fn over(&self, device: &Device, range: &[usize]) -> Result<()> {
        validate::rank(&self.kernel, "range", range.len())?;
        let group = self.group_for(device, Some(range))?;
        let extent = self.extent(range.iter().map(|&items| items as u128))?;
        if !is_whole(range, &group) && !range.contains(&0) && self.kernel.cooperates() {
            return Err(Error::PartialGroup {
                kernel: self.kernel.name().into(),
                range: range.into(),
                group: group.to_vec(),
            });
        }
        self.run(device, &group, &extent)
    }

    /// What the launch adds to the kernel and its arguments, if anything.
    fn bind(&self, device: &Device) -> Result<Option<Bound>> {
        if self.kernel.is_bound() && self.lengths.is_empty() {
            return Ok(None);
        }
        let bound = Bound::new(&self.kernel, &self.lengths, device)?;
        support::kernel(&bound.kernel, device.info())?;
        Ok(Some(bound))
    }

    fn dispatch<T>(
        &self,
        bound: Option<&Bound>,
        group: &[u32],
        extent: &[u64],
        work: impl FnOnce(&Dispatch<'_>) -> T,
    ) -> T {
        let with = |kernel: &Verified, args: &[Arg<'_>]| {
            work(&Dispatch {
                kernel,
                args,
                group,
                extent,
            })
        };
        match bound {
            Some(bound) => bound.with_args(&self.args, |args| with(&bound.kernel, args)),
            None => with(&self.kernel, &self.args),
        }
    }

    fn run(&self, device: &Device, group: &[u32], extent: &[u64]) -> Result<()> {
        let bound = self.bind(device)?;
        if extent.contains(&0) {
            return Ok(());
        }
        if wants_best_code() {
            let prepare = |dispatch: &Dispatch<'_>| device.runtime().prepare(dispatch);
            self.dispatch(bound.as_ref(), group, extent, prepare)?;
        }
        let buffers = validate::buffers(&self.kernel, &self.args);
        let mut locks = Locks::take(
            buffers.map(|(memory, buffer)| (&*buffer.allocation, validate::access(memory))),
        );
        let mut history = locks.history();
        let log = bound.as_ref().and_then(|bound| bound.log.as_ref());
        if log.is_some() {
            // Nothing is printed from the data of a launch that is yet to fail.
            history.settle(device);
        }
        let start = |dispatch: &Dispatch<'_>| match history.failure() {
            // Spoiled data could keep a kernel looping for ever, so the launch fails unrun, as its source did.
            Some(failure) => device.runtime().prepare(dispatch).map(|()| failure.clone()),
            None => device.runtime().launch(dispatch),
        };
        let status = self.dispatch(bound.as_ref(), group, extent, start)?;
        history.push(&status);
        locks.set_written(&history);
        device.track(&status);
        drop(locks);
        history.throttle(device);
        if let Some(log) = log {
            // The log is no argument of the user's, so a fault does not spoil it.
            output::show(&self.kernel, block_on(log.fetch()));
        }
        Ok(())
    }
}

/// Whether a range is made of whole groups.
fn is_whole(range: &[usize], group: &[u32]) -> bool {
    (range.iter().zip(group)).all(|(&items, &group)| items.is_multiple_of(group as usize))
}
