//! Copies of a kernel with changes that make it smaller. A copy need not be valid IR.

use std::collections::{HashMap, HashSet};

use lanework_ir::{Builder, Inst, Kernel, Op, Region, Value, Values};

/// What becomes of an instruction.
#[derive(Clone, Copy)]
pub(super) enum Edit {
    /// It goes, and its results are constants with these bits.
    Drop(u64),
    /// It goes, and one of its arguments stands for its result.
    Forward(usize),
    /// One of its regions stands in its place. For a loop, that and the one before it run once.
    Inline(usize),
    /// A loop's carried value stays what it is at first.
    Freeze(usize),
}

/// The kernel with these edits, and without the results of branches and loops that nothing uses.
pub(super) fn edited(old: &Kernel, edits: &HashMap<Inst, Edit>) -> Kernel {
    let mut used = HashSet::new();
    for inst in old.walk(old.body()) {
        let yields = old[inst]
            .regions
            .iter()
            .flat_map(|&region| &old[region].yields);
        used.extend(old[inst].args.iter().chain(yields));
    }
    let mut editor = Editor {
        old,
        edits,
        used,
        b: Builder::like(old),
        values: HashMap::new(),
    };
    editor.inline(old.body());
    editor.b.finish()
}

struct Editor<'a> {
    old: &'a Kernel,
    edits: &'a HashMap<Inst, Edit>,
    used: HashSet<Value>,
    b: Builder,
    values: HashMap<Value, Value>,
}

impl Editor<'_> {
    /// A value that is gone is zero.
    fn get(&mut self, old: &[Value]) -> Values {
        let one = |value| match self.values.get(value) {
            Some(&new) => new,
            None => self.b.bits(self.old.ty(*value), 0),
        };
        old.iter().map(one).collect()
    }

    fn bind(&mut self, old: &[Value], new: &[Value]) {
        self.values
            .extend(old.iter().copied().zip(new.iter().copied()));
    }

    fn inline(&mut self, region: Region) {
        for &inst in &self.old[region].insts {
            self.inst(inst);
        }
    }

    fn inst(&mut self, inst: Inst) {
        let (old, data) = (self.old, &self.old[inst]);
        self.b.set_span(data.span);
        let results = match self.edits.get(&inst) {
            None => return self.copy(inst, None),
            Some(&Edit::Freeze(place)) => return self.copy(inst, Some(place)),
            Some(Edit::Drop(0)) => return,
            Some(&Edit::Drop(bits)) => data
                .results
                .iter()
                .map(|&result| self.b.bits(old.ty(result), bits))
                .collect(),
            Some(&Edit::Forward(place)) => self.get(&data.args[place..=place]),
            Some(&Edit::Inline(last)) if data.op == Op::Loop => {
                let head = &old[data.regions[0]];
                let first = self.get(&data.args);
                self.bind(&head.params, &first);
                data.regions[..=last]
                    .iter()
                    .for_each(|&region| self.inline(region));
                self.get(&head.yields[1..])
            }
            Some(&Edit::Inline(arm)) => {
                self.inline(data.regions[arm]);
                self.get(&old[data.regions[arm]].yields)
            }
        };
        self.bind(&data.results, &results);
    }

    fn copy(&mut self, inst: Inst, frozen: Option<usize>) {
        let (old, data) = (self.old, &self.old[inst]);
        let is_kept: Vec<_> = data
            .results
            .iter()
            .map(|result| data.regions.is_empty() || self.used.contains(result))
            .collect();
        let kept = |values: &[Value]| -> Values {
            values
                .iter()
                .zip(&is_kept)
                .filter_map(|(&value, &is_kept)| is_kept.then_some(value))
                .collect()
        };
        let carried = |values: &[Value]| -> Values {
            let places = values.iter().enumerate();
            places
                .filter_map(|(place, &value)| (Some(place) != frozen).then_some(value))
                .collect()
        };
        let args = self.get(&data.args);
        let mut regions = Vec::new();
        for (place, &region) in data.regions.iter().enumerate() {
            let (params, yields) = (&old[region].params, &old[region].yields);
            self.bind(params, &args);
            let params = carried(params);
            let types: Vec<_> = params.iter().map(|&param| old.ty(param)).collect();
            let new = self.b.open(&types);
            self.bind(&params, &new);
            self.inline(region);
            let yields = match (data.op, place) {
                (Op::Loop, 0) => [&yields[..1], &kept(&yields[1..])].concat().into(),
                (Op::Loop, _) => carried(yields),
                _ => kept(yields),
            };
            let yields = self.get(&yields);
            regions.push(self.b.close(&yields));
        }
        let results = kept(&data.results);
        let types: Vec<_> = results.iter().map(|&result| old.ty(result)).collect();
        self.b.set_span(data.span);
        let new = self.b.inst(data.op, &carried(&args), &types, &regions);
        self.bind(&results, &new);
    }
}
