//! Element-wise operations that have yet to run.
//!
//! They form a graph of [`Node`]s. A [`Plan`] lays the graph out for one launch, and its code then either becomes a kernel that
//! stores each element ([`write`]), or takes the place of a buffer in another kernel ([`Fused`]).

mod function;
mod fused;
mod plan;
mod program;
mod splice;
mod store;

use std::cmp::Reverse;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use lanework_client::{Device, Error, RawBuffer, Result};
use lanework_ir::{Const, Layout, Op, Scalar};
pub(crate) use lanework_lang::__private::Stub;

pub(crate) use self::function::Function;
pub(crate) use self::fused::Fused;
pub(crate) use self::plan::strides_for;
use self::program::Program;
pub(crate) use self::store::write;

/// The most steps in one kernel. A longer chain is cut, so that a loop cannot grow one without end.
const MAX_STEPS: usize = 96;

/// The most steps that take about as long as storing their result and reading it again.
const FEW_STEPS: usize = 8;

/// The most buffers that a chain reads, and those that are left for the kernel around it.
const MAX_BUFFERS: usize = 16;
const SPARE_BUFFERS: usize = 4;

/// The elements of an array, or how to compute them.
pub(crate) struct Node {
    pub(crate) device: Device,
    pub(crate) element: Scalar,
    pub(crate) shape: Vec<usize>,
    /// It is taken by the thread that computes `data`, which frees the operands.
    recipe: Mutex<Option<Recipe>>,
    /// That thread holds this until `data` is set.
    computing: Mutex<()>,
    data: OnceLock<RawBuffer>,
    /// The elements in one contiguous axis, once something has needed them so.
    flat: OnceLock<RawBuffer>,
}

#[derive(Clone)]
struct Recipe {
    step: Step,
    /// They broadcast to the node's shape.
    operands: Vec<Arc<Node>>,
    /// At least what all the steps up to this one took when it was added.
    cost: Cost,
}

/// What gives an element from those of the operands.
#[derive(Clone)]
pub(crate) enum Step {
    /// An argument of the launch, so that another value needs no other kernel.
    Scalar(Const),
    /// The element's place in row-major order.
    Index,
    Op(Op),
    Call(Arc<Function>),
}

#[derive(Clone, Copy)]
struct Cost {
    steps: usize,
    buffers: usize,
}

impl Node {
    pub(crate) fn stored(buffer: RawBuffer) -> Arc<Self> {
        let node = Self::new(
            buffer.device(),
            buffer.element(),
            buffer.shape().into(),
            None,
        );
        node.data.get_or_init(|| buffer);
        node
    }

    pub(crate) fn lazy(
        device: &Device,
        element: Scalar,
        shape: Vec<usize>,
        step: Step,
        operands: Vec<Arc<Self>>,
    ) -> Result<Arc<Self>> {
        crate::axes::count(&shape)?;
        let most = most_buffers(device);
        let fits = |cost: Cost| cost.steps <= MAX_STEPS && cost.buffers <= most;
        let own = Cost {
            steps: 1,
            buffers: if let Step::Call(function) = &step {
                function.buffers()
            } else {
                0
            },
        };
        // The quick sum counts what the operands share once for each.
        let mut cost = operands.iter().fold(own, |sum, x| sum.plus(x.cost()));
        while !fits(cost) {
            cost = own.plus(Program::of(&operands).cost());
            let waiting = operands.iter().filter(|x| x.recipe().is_some());
            match waiting.max_by_key(|x| x.cost().steps) {
                Some(longest) if !fits(cost) => _ = longest.data()?,
                _ => break,
            }
        }
        let recipe = Recipe {
            step,
            operands,
            cost,
        };
        Ok(Self::new(device, element, shape, Some(recipe)))
    }

    fn new(
        device: &Device,
        element: Scalar,
        shape: Vec<usize>,
        recipe: Option<Recipe>,
    ) -> Arc<Self> {
        Arc::new(Self {
            device: device.clone(),
            element,
            shape,
            recipe: Mutex::new(recipe),
            computing: Mutex::new(()),
            data: OnceLock::new(),
            flat: OnceLock::new(),
        })
    }

    pub(crate) fn data(self: &Arc<Self>) -> Result<&RawBuffer> {
        if let Some(data) = self.data.get() {
            return Ok(data);
        }
        let _computing = lock(&self.computing);
        if let Some(data) = self.data.get() {
            return Ok(data);
        }
        // No other thread can reach the operands through this twin, so one that only it holds may be overwritten.
        let recipe = lock(&self.recipe).take();
        let twin = Self::new(&self.device, self.element, self.shape.clone(), recipe);
        let computed = store::consume(&twin);
        let computed = computed.inspect_err(|_| *lock(&self.recipe) = twin.recipe())?;
        Ok(self.data.get_or_init(|| computed))
    }

    /// Whether to compute it again takes more than a few steps, or reads more than its own elements would.
    pub(crate) fn is_costly(self: &Arc<Self>) -> bool {
        let fits = |cost: Cost| cost.steps <= FEW_STEPS && cost.buffers <= 1;
        if fits(self.cost()) {
            return false;
        }
        let program = Program::of(std::slice::from_ref(self));
        !fits(Cost {
            buffers: program.stored().filter(|x| x.shape == self.shape).count(),
            ..program.cost()
        })
    }

    /// Whether it is a chain that unpacks what is stored in 1 bit for each element or more, but in half their size or less.
    pub(crate) fn unpacks(self: &Arc<Self>) -> bool {
        if self.data.get().is_some() {
            return false;
        }
        let size: usize = self.shape.iter().product();
        let read = Program::of(std::slice::from_ref(self)).bytes();
        (size.div_ceil(8)..=size / 2 * self.element.bytes()).contains(&read)
    }

    /// Those of its data, or else of the first stored operand that has its shape.
    pub(crate) fn strides(self: &Arc<Self>) -> Result<Option<Vec<isize>>> {
        let program = Program::of(std::slice::from_ref(self));
        let whole = program.stored().find(|x| x.shape == self.shape);
        (whole.map(|x| Ok(x.data()?.strides().into()))).transpose()
    }

    pub(crate) fn flat(self: &Arc<Self>) -> Result<&RawBuffer> {
        if let Some(flat) = self.flat.get() {
            return Ok(flat);
        }
        let flat = self.flattened()?;
        Ok(self.flat.get_or_init(|| flat))
    }

    /// [`Node::flat`], but the node does not keep a copy that this makes.
    pub(crate) fn flattened(self: &Arc<Self>) -> Result<RawBuffer> {
        match self.data()? {
            data if data.is_contiguous() => data.reshape(&[data.len()]),
            data => self.copy()?.reshape(&[data.len()]),
        }
    }

    /// Makes the elements contiguous and this handle's alone. Both of the node's buffers then show what is written.
    pub(crate) fn data_mut(this: &mut Arc<Self>, layout: Layout) -> Result<&mut RawBuffer> {
        this.data()?;
        let is_own = Arc::get_mut(this).is_some_and(|node| {
            node.flat.take();
            (node.data.get()).is_some_and(|data| data.is_contiguous() && !data.is_shared())
        });
        if !is_own {
            *this = Self::stored(this.copy()?);
        }
        if layout == Layout::Contiguous {
            this.flat()?;
        }
        let node = Arc::get_mut(this).expect("it has no other handle");
        Ok((node.flat.get_mut().or(node.data.get_mut())).expect("it was computed"))
    }

    pub(crate) fn check_device(&self, operation: &str, other: &Self) -> Result<()> {
        let what = || format!("an array of `{operation}`");
        self.device.check_same(&other.device, what)
    }

    fn copy(self: &Arc<Self>) -> Result<RawBuffer> {
        let mut buffer = self.device.unwritten_raw(self.element, &self.shape)?;
        write(self, &mut buffer)?;
        Ok(buffer)
    }

    /// Its steps. Each that was computed since the chain was made has become a buffer, so the chain may need another cut.
    fn program(self: &Arc<Self>) -> Result<Program> {
        let program = || Program::of(std::slice::from_ref(self));
        let fits = |program: &Program| program.cost().buffers <= most_buffers(&self.device);
        let whole = program();
        let Some(recipe) = self.recipe().filter(|_| !fits(&whole)) else {
            return Ok(whole);
        };
        let mut operands = Vec::new();
        for operand in &recipe.operands {
            operands.push((operand.program()?.cost().buffers, operand));
        }
        operands.sort_by_key(|&(buffers, _)| Reverse(buffers));
        for (buffers, operand) in operands {
            if buffers > 1 && !fits(&program()) {
                operand.data()?;
            }
        }
        Ok(program())
    }

    fn recipe(&self) -> Option<Recipe> {
        lock(&self.recipe).clone()
    }

    fn cost(&self) -> Cost {
        let stored = Cost {
            steps: 1,
            buffers: 1,
        };
        self.recipe().map_or(stored, |recipe| recipe.cost)
    }
}

impl Cost {
    fn plus(self, other: Self) -> Self {
        Self {
            steps: self.steps + other.steps,
            buffers: self.buffers + other.buffers,
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn most_buffers(device: &Device) -> usize {
    let bindable = device.info().limits.buffer_arguments as usize;
    MAX_BUFFERS.min(bindable.saturating_sub(SPARE_BUFFERS))
}

/// The kernel under a key, which is built and verified at its first use.
fn cached<K: Clone + Eq + std::hash::Hash>(
    cache: &Kernels<K>,
    key: &K,
    build: impl FnOnce() -> lanework_ir::Kernel,
) -> Result<lanework_ir::Verified> {
    let verify = || lanework_ir::verify(build()).map_err(Error::from);
    cache.cell(key).get_or_init(verify).clone()
}

type Kernels<K> = lanework_client::runtime::compile::Cache<K, Result<lanework_ir::Verified>>;

/// The most kernels of one sort that are kept.
const MAX_KERNELS: usize = 1024;
