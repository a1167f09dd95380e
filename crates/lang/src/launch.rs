//! A kernel with its arguments.

use lanework_client::{
    Arg, AsBuffer, AsBufferMut, Data, Device, Error, Explanation, RawBuffer, RawLaunch, Result,
    Shape,
};
use lanework_ir::{Const, Layout, Verified};
use smallvec::SmallVec;

use crate::cache::Cache;
use crate::lower;
use crate::probe::Traced;
use crate::signature::Signature;

/// What calling a kernel gives: the kernel and its arguments, to be run over `D` axes.
///
/// A launch returns what validation and compilation find, and then nothing has run. A fault surfaces later,
/// at a read of a buffer that the kernel could write or at [`Device::sync`].
///
/// ```
/// # mod lanework { pub use lanework_lang::*; }
/// use lanework::prelude::*;
///
/// #[kernel]
/// fn scale(at: Item, x: &mut [f32], factor: f32) {
///     x[at] *= factor;
/// }
///
/// # let device = lanework_client::Device::new(lanework_check::runtime()?);
/// let mut x = device.upload(&[1.0, 2.0, 3.0])?;
/// scale(&mut x, 2.0).launch_over_output()?;
/// assert_eq!(x.to_vec()?, [2.0, 4.0, 6.0]);
/// # Ok::<(), lanework_client::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "nothing runs until it is launched"]
pub struct Launch<'a, const D: usize = 1>(Result<RawLaunch<'a>>);

impl<'a, const D: usize> Launch<'a, D> {
    /// Sets the number of items in a group along each axis. Without it the kernel's own shape holds, or one
    /// is picked.
    pub fn group(self, shape: impl Shape<D>) -> Self {
        self.map(|launch| launch.group(&group_shape(shape)))
    }

    /// Gives the length of a `shared!([T])`, by the name of its variable.
    pub fn shared_len(self, name: &str, length: usize) -> Self {
        self.map(|launch| launch.shared_len(name, length))
    }

    /// Names the device, which is otherwise that of the buffers.
    pub fn on(self, device: &Device) -> Self {
        self.map(|launch| launch.on(device))
    }

    /// Runs exactly the items of a range. If they cooperate, it must be a multiple of the group.
    pub fn launch(self, range: impl Shape<D>) -> Result<()> {
        self.into_raw()?.launch(&range.dims())
    }

    /// Runs this many whole groups along each axis. If neither the kernel nor [`Launch::group`] gives their shape,
    /// Lanework picks one, which suits only a kernel that asks how many items there are.
    pub fn launch_groups(self, count: impl Shape<D>) -> Result<()> {
        self.into_raw()?.launch_groups(&count.dims())
    }

    /// Runs one item for each element of the first `&mut` buffer. Atomics are passed over, since many items share each.
    pub fn launch_over_output(self) -> Result<()> {
        self.into_raw()?.launch_over_output()
    }

    /// Waits until the best code for the launch is ready, and runs nothing.
    pub fn prepare(&self) -> Result<()> {
        self.raw()?.prepare()
    }

    /// Says for each line whether it is vectorised, which gathers and checks remain, and why. It runs nothing, and needs a
    /// device that compiles for the CPU.
    pub fn explain(&self) -> Result<Explanation> {
        self.raw()?.explain()
    }

    /// The kernel's source IR. If the kernel has unchecked indices, what makes those sound must hold in each launch of it.
    pub fn kernel(&self) -> Result<Verified> {
        Ok(self.raw()?.kernel().clone())
    }

    /// The untyped launch, whose type is the same for every kernel.
    pub fn into_raw(self) -> Result<RawLaunch<'a>> {
        self.0
    }

    fn map(self, change: impl FnOnce(RawLaunch<'a>) -> RawLaunch<'a>) -> Self {
        Self(self.0.map(change))
    }

    fn raw(&self) -> Result<&RawLaunch<'a>> {
        self.0.as_ref().map_err(Clone::clone)
    }
}

/// The arguments of a launch, as a kernel's function collects them.
#[derive(Debug)]
pub struct Arguments<'a> {
    passed: SmallVec<[Arg<'a>; 8]>,
    /// The scalars of the `#[comptime]` arguments.
    constants: SmallVec<[Const; 8]>,
    /// The number of buffers of atomics before the output, which is the first other buffer that may be written.
    atomics: usize,
    /// Whether the output is made of planes.
    planar_output: Option<bool>,
    /// That of the first argument which has no elements to give.
    error: Option<Box<Error>>,
}

impl<'a> Arguments<'a> {
    /// Makes room for about `count`.
    pub fn with_capacity(count: usize) -> Self {
        Self {
            passed: SmallVec::with_capacity(count),
            constants: SmallVec::new(),
            atomics: 0,
            planar_output: None,
            error: None,
        }
    }

    /// Adds each scalar of a value.
    pub fn data<T: Data>(&mut self, value: &T) {
        T::put(value, &mut |scalar| self.passed.push(Arg::Scalar(scalar)));
    }

    /// Adds a value that is compiled in.
    pub fn constant<T: Data>(&mut self, value: &T) {
        T::put(value, &mut |scalar| self.constants.push(scalar));
    }

    /// Adds a buffer that is only read.
    pub fn read<T: Data, const D: usize>(
        &mut self,
        buffer: &'a impl AsBuffer<T, D>,
        layout: Layout,
    ) {
        match buffer.__lend(layout) {
            Ok(parts) => self.passed.extend(parts.iter().map(Arg::Read)),
            Err(error) => self.fail(error),
        }
    }

    /// Adds a buffer that may be written.
    pub fn write<T: Data, const D: usize>(
        &mut self,
        buffer: &'a mut impl AsBufferMut<T, D>,
        layout: Layout,
    ) {
        self.planar_output.get_or_insert(T::plain().is_none());
        self.add_writable(buffer.__lend_mut(layout));
    }

    /// Adds a buffer of atomics.
    pub fn update<T: Data, const D: usize>(
        &mut self,
        buffer: &'a mut impl AsBufferMut<T, D>,
        layout: Layout,
    ) {
        self.atomics += usize::from(self.planar_output.is_none());
        self.add_writable(buffer.__lend_mut(layout));
    }

    fn add_writable(&mut self, parts: Result<&'a mut [RawBuffer]>) {
        match parts {
            Ok(parts) => self.passed.extend(parts.iter_mut().map(Arg::Write)),
            Err(error) => self.fail(error),
        }
    }

    #[cold]
    fn fail(&mut self, error: Error) {
        self.error.get_or_insert(Box::new(error));
    }
}

/// Makes a launch of the kernel that `source` describes. Each specialisation of a generic kernel has a
/// closure type of its own, which is its key in the cache.
pub fn launch<'a, const D: usize, Source>(
    name: &str,
    cache: &Cache,
    arguments: Arguments<'a>,
    source: Source,
) -> Launch<'a, D>
where
    Source: Fn() -> (fn(&mut Signature<D>), Traced) + Sync + 'static,
{
    let Arguments {
        passed,
        constants,
        atomics,
        planar_output,
        error,
    } = arguments;
    if let Some(error) = error {
        return Launch(Err(*error));
    }
    let kernel = cache.get_or_lower(std::any::TypeId::of::<Source>(), &constants, &|| {
        let _span = tracing::debug_span!("build_ir", kernel = name).entered();
        on_a_deep_stack(name, &|| {
            let (declare, traced) = source();
            let mut signature = Signature::new(constants.to_vec());
            declare(&mut signature);
            lower::kernel(&signature.finish(), &traced)
        })
    });
    Launch(kernel.map(|lower::Source { kernel, tables }| {
        let mut launch = RawLaunch::new(&kernel, passed);
        if let Some(tables) = tables {
            launch = launch.__with_tables(tables);
        }
        launch.__with_output(atomics, planar_output == Some(true))
    }))
}

/// Lowers a kernel on a thread of its own, so that the limits on nesting hold whatever the caller's stack.
fn on_a_deep_stack(
    name: &str,
    lower: &(dyn Fn() -> Result<lower::Source> + Sync),
) -> Result<lower::Source> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(lower::STACK_BYTES);
        let thread = thread
            .name("lanework-lower".to_owned())
            .spawn_scoped(scope, lower);
        let thread = thread
            .map_err(|error| Error::refused(name, format!("no thread could lower it: {error}")))?;
        thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// A group shape as the IR has it. A length that does not fit stays too large for any device.
pub(crate) fn group_shape<const D: usize>(shape: impl Shape<D>) -> [u32; D] {
    shape
        .dims()
        .map(|length| u32::try_from(length).unwrap_or(u32::MAX))
}
