//! Which device a name stands for, and which is chosen when none is named.

use std::fmt;

use lanework_client::{Device, Error, Result};

use super::machine::{Adapter, Machine};
use super::name::{Api, CpuRuntime, Name};

/// A device, and why it was chosen. It prints as "DEVICE, because REASON".
#[derive(Clone, Debug)]
pub struct DeviceChoice {
    device: Device,
    reason: String,
}

impl DeviceChoice {
    /// The device.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Why it was chosen: a clause for people, which can follow "because".
    pub fn reason(&self) -> &str {
        &self.reason
    }
}

impl fmt::Display for DeviceChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, because {}", self.device, self.reason)
    }
}

/// The devices that a user has asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// At least one name, the most wanted first.
    pub names: Vec<Name>,
    /// The variable or the file that has them.
    pub origin: String,
}

/// The first device of a request that works. Without a request, the best GPU or else the CPU.
pub fn choose(machine: &dyn Machine, request: Option<&Request>) -> Result<DeviceChoice> {
    let Some(Request { names, origin }) = request else {
        return automatic(machine);
    };
    let mut passed = Vec::new();
    for &name in names {
        let asked = format!("{origin} asks for `{name}`");
        let choice = match name {
            Name::Auto => automatic(machine).map(|choice| DeviceChoice {
                reason: format!("{asked}, and {}", choice.reason),
                ..choice
            }),
            _ => open(machine, name).map(|device| DeviceChoice {
                device,
                reason: asked,
            }),
        };
        match choice {
            Ok(mut choice) => {
                if !passed.is_empty() {
                    choice.reason += &format!(", after {}", list(&passed));
                }
                return Ok(choice);
            }
            Err(error) => passed.push((name, Absence::of(error)?)),
        }
    }
    let (name, absence) = passed.remove(0);
    let others = match passed[..] {
        [] => String::new(),
        _ => format!(", or else for {}", list(&passed)),
    };
    let remedy = format!("{}\n  {origin} asks for it{others}", absence.remedy);
    Err(Error::unavailable(name.to_string(), absence.reason, remedy))
}

pub(super) fn open(machine: &dyn Machine, name: Name) -> Result<Device> {
    match name {
        Name::Auto => automatic(machine).map(|choice| choice.device),
        Name::Gpu => best_gpu(machine),
        Name::Api(api) => best_adapter(machine, api, |_| true),
        Name::Adapter(api, index) => adapter(machine, api, index),
        Name::Cpu => best_cpu(machine),
        Name::Runtime(runtime) => machine.open_cpu(runtime),
    }
}

fn automatic(machine: &dyn Machine) -> Result<DeviceChoice> {
    match open(machine, Name::Gpu) {
        Ok(device) => Ok(DeviceChoice {
            device,
            reason: "it is the best GPU that works".into(),
        }),
        Err(error) => Ok(DeviceChoice {
            reason: format!("there is no working GPU: {}", Absence::of(error)?.reason),
            device: best_cpu(machine)?,
        }),
    }
}

fn best_cpu(machine: &dyn Machine) -> Result<Device> {
    match machine.open_cpu(CpuRuntime::Tiered) {
        Err(Error::Unavailable { .. }) => machine.open_cpu(CpuRuntime::Interpreter),
        other => other,
    }
}

/// The best GPU of the first API that has one that works. The later APIs' drivers are not loaded.
fn best_gpu(machine: &dyn Machine) -> Result<Device> {
    let (mut reasons, mut remedies) = (Vec::new(), Vec::new());
    let mut last_resort = None;
    for api in Api::ALL {
        if api == Api::Cuda && !machine.is_cuda_automatic() {
            last_resort = (machine.is_compiled_in(Name::Api(api)))
                .then(|| "name `cuda`, which is not tried unasked".to_owned());
            continue;
        }
        match best_adapter(machine, api, |adapter| adapter.kind.is_gpu()) {
            Ok(device) => return Ok(device),
            Err(error) => {
                let Absence { reason, remedy } = Absence::of(error)?;
                reasons.push(format!("`{}` ({reason})", api.name()));
                remedies.push(remedy);
            }
        }
    }
    remedies.extend(last_resort);
    Err(Error::unavailable(
        Name::Gpu.to_string(),
        format!("tried {}", reasons.join(" and ")),
        remedies.join("; or "),
    ))
}

/// An API's first adapter that is allowed and works. Processes that share the machine start at different ones of those
/// that are of the best kind, so that none gets an integrated GPU beside the others' discrete ones.
fn best_adapter(machine: &dyn Machine, api: Api, allows: fn(&Adapter) -> bool) -> Result<Device> {
    let adapters = machine.adapters(api)?;
    let best = adapters.first().expect("a list of adapters is not empty");
    let equals = (adapters.iter()).take_while(|adapter| adapter.kind == best.kind);
    let equals = equals.count();
    let mut order = Vec::from_iter(0..adapters.len());
    if best.kind.is_gpu() {
        order[..equals].rotate_left(machine.turn() % equals);
    }

    let mut passed = Vec::new();
    for index in order {
        let (adapter, this) = (&adapters[index], Name::Adapter(api, index));
        let absence = if allows(adapter) {
            match machine.open_adapter(api, index) {
                Ok(device) => return Ok(device),
                Err(error) => Absence::of(error)?,
            }
        } else {
            Absence {
                reason: format!("{} is a software adapter", adapter.name),
                remedy: format!(
                    "install a GPU's driver, or name `{this}` to use the software adapter"
                ),
            }
        };
        passed.push(absence);
    }
    let mut reasons: Vec<&str> = passed.iter().map(|absence| &*absence.reason).collect();
    reasons.dedup();
    Err(Error::unavailable(
        api.name(),
        reasons.join("; "),
        &passed[0].remedy,
    ))
}

fn adapter(machine: &dyn Machine, api: Api, index: usize) -> Result<Device> {
    let adapters = machine.adapters(api)?;
    if index < adapters.len() {
        return machine.open_adapter(api, index);
    }
    let known: Vec<String> = (adapters.iter().enumerate())
        .map(|(index, adapter)| format!("`{}` for {}", Name::Adapter(api, index), adapter.name))
        .collect();
    Err(Error::unavailable(
        Name::Adapter(api, index).to_string(),
        "there is no adapter with that index",
        format!("use {}", known.join(", or ")),
    ))
}

/// Why a device cannot run, and what to do about it.
pub(super) struct Absence {
    pub(super) reason: String,
    pub(super) remedy: String,
}

impl Absence {
    /// Gives a bad setting back as the error, so that it is not hidden by a slower device.
    fn of(error: Error) -> Result<Self> {
        match error {
            Error::Setting { .. } => Err(error),
            _ => Ok(error.into()),
        }
    }
}

impl From<Error> for Absence {
    fn from(error: Error) -> Self {
        if let Error::Unavailable { reason, remedy, .. } = error {
            return Self { reason, remedy };
        }
        let message = error.to_string();
        let (reason, remedy) = message
            .rsplit_once("\n  ")
            .unwrap_or((&message, "use another device"));
        Self {
            reason: reason.into(),
            remedy: remedy.into(),
        }
    }
}

fn list(passed: &[(Name, Absence)]) -> String {
    let each = passed
        .iter()
        .map(|(name, absence)| format!("`{name}` ({})", absence.reason));
    each.collect::<Vec<_>>().join(" and ")
}
