//! The device of a process that shares its machine with others of one job.

use std::env;
use std::sync::OnceLock;

use lanework_client::{Device, Result};

use super::machine::{Adapter, Machine, ThisMachine};
use super::name::{Api, CpuRuntime, Name};
use super::{CHOICE, CpuOptions, DeviceChoice, choose};

/// A process's part of its machine.
pub(crate) struct Seat {
    /// Its place among the machine's processes.
    pub(crate) turn: usize,
    /// Its share of the cores.
    pub(crate) threads: usize,
}

impl Seat {
    /// The device for the first seat that this process takes. That is [`device()`](super::device) too, unless it has been
    /// called already.
    pub(crate) fn take(&self) -> Result<Device> {
        static SEATED: OnceLock<Result<DeviceChoice>> = OnceLock::new();
        let choice = SEATED.get_or_init(|| choose(self));
        CHOICE.get_or_init(|| choice.clone());
        choice.clone().map(|choice| choice.device().clone())
    }
}

impl Machine for Seat {
    fn is_compiled_in(&self, name: Name) -> bool {
        ThisMachine.is_compiled_in(name)
    }

    fn open_cpu(&self, runtime: CpuRuntime) -> Result<Device> {
        let setting = env::var_os("LANEWORK_THREADS").unwrap_or_default();
        match setting.to_string_lossy().trim() {
            "" => CpuOptions::new().threads(self.threads).start(runtime),
            _ => ThisMachine.open_cpu(runtime),
        }
    }

    fn adapters(&self, api: Api) -> Result<Vec<Adapter>> {
        ThisMachine.adapters(api)
    }

    fn open_adapter(&self, api: Api, index: usize) -> Result<Device> {
        ThisMachine.open_adapter(api, index)
    }

    fn turn(&self) -> usize {
        self.turn
    }
}
