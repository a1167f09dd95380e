//! What the machine code's report of a fault means.

use lanework_client::Fault;
use lanework_ir::{Builder, Inst, Kernel, Level, Op};

use crate::Abi;

/// The words that an [`Entry`](crate::Entry) leaves in `fault`.
pub(crate) type Report = [u64; Abi::FAULT_WORDS];

/// A lowered kernel's faults, which are all that is kept of it.
pub(crate) struct Faults {
    /// The number that each reports: that of its instruction in the lowered kernel.
    numbers: Vec<u32>,
    /// A kernel whose body is just those instructions, with their causes and places. So they have a text form.
    sites: Kernel,
}

impl Faults {
    pub(crate) fn of(lowered: &Kernel) -> Self {
        let mut sites = Builder::new(lowered.name(), lowered.rank());
        sites.set_level(Level::Run);
        let mut numbers = Vec::new();
        for inst in lowered.walk(lowered.body()) {
            if let Op::Fault(cause) = lowered[inst].op {
                let span = sites.intern(lowered[lowered[inst].span].clone());
                sites.set_span(span);
                let cause = sites.cause(lowered[cause].clone());
                sites.statement(Op::Fault(cause), &[]);
                numbers.push(inst.as_u32());
            }
        }
        let sites = sites.finish();
        Self { numbers, sites }
    }

    pub(crate) fn decode(&self, [number, index, length, rest @ ..]: Report) -> Fault {
        let sites = &self.sites;
        let site = self.insts().find(|&(_, known)| number == known.into());
        let site = site.map(|(inst, _)| (sites[inst].op, sites[inst].span));
        let Some((Op::Fault(cause), span)) = site else {
            panic!("machine code reports only fault instructions, not inst{number}");
        };
        let (item, values) = rest.split_at(sites.rank());
        let cause = sites[cause].with_values(values);
        Fault::new(
            sites.name(),
            sites[span].clone(),
            item,
            cause,
            index,
            length,
        )
    }

    /// A line of numbers, and then the kernel.
    pub(crate) fn to_text(&self) -> String {
        let numbers: Vec<_> = self.numbers.iter().map(u32::to_string).collect();
        format!("{}\n{}", numbers.join(" "), self.sites)
    }

    pub(crate) fn from_text(text: &str) -> Option<Self> {
        let (numbers, sites) = text.split_once('\n')?;
        let numbers = numbers.split_whitespace().map(|number| number.parse().ok());
        let faults = Self {
            numbers: numbers.collect::<Option<_>>()?,
            sites: lanework_ir::parse(sites).ok()?,
        };
        (faults.insts().count() == faults.numbers.len()).then_some(faults)
    }

    fn insts(&self) -> impl Iterator<Item = (Inst, u32)> {
        let insts = self.sites[self.sites.body()].insts.iter().copied();
        insts.zip(self.numbers.iter().copied())
    }
}
