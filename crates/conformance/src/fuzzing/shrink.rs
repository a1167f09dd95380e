//! Makes a failing case small, by trying one change after another and keeping those with which it still fails.

use std::collections::HashMap;

use lanework_ir::{Const, Inst, Kernel, Op, parse, verify};

use super::Case;
use super::edit::{Edit, edited};
use crate::raw::{Data, Input, Job};

/// A case that `fails` as `case` does, and that none of the shrinker's changes makes smaller.
///
/// A change may bring a race or an endless loop. `fails` must answer no to those.
pub fn shrink(case: Case, fails: &mut dyn FnMut(&Case) -> bool) -> Case {
    let mut shrinker = Shrinker { best: case, fails };
    loop {
        let before = shrinker.size();
        shrinker.shrink_range();
        shrinker.drop_statements();
        shrinker.simplify_instructions();
        shrinker.drop_declarations();
        shrinker.shrink_data();
        if shrinker.size() >= before {
            return shrinker.best;
        }
    }
}

struct Shrinker<'a> {
    best: Case,
    fails: &'a mut dyn FnMut(&Case) -> bool,
}

impl Shrinker<'_> {
    fn size(&self) -> usize {
        self.best.to_string().len()
    }

    fn insts(&self) -> Vec<Inst> {
        let kernel = self.best.kernel();
        kernel.walk(kernel.body()).collect()
    }

    /// Keeps a change if the case still fails with it.
    fn attempt(&mut self, change: impl FnOnce(&mut Job) -> Option<()>) -> bool {
        let mut candidate = self.best.clone();
        let is_kept = change(&mut candidate.0).is_some() && (self.fails)(&candidate);
        if is_kept {
            self.best = candidate;
        }
        is_kept
    }

    fn attempt_edits(&mut self, edits: impl IntoIterator<Item = (Inst, Edit)>) -> bool {
        let kernel = without_unused(edited(self.best.kernel(), &edits.into_iter().collect()));
        self.attempt(|job| verify(kernel).ok().map(|kernel| job.kernel = kernel))
    }

    fn shrink_range(&mut self) {
        for axis in 0..self.best.0.range.len() {
            let group = self
                .best
                .0
                .group
                .as_ref()
                .map_or(1, |group| group[axis] as usize);
            let extent = self.best.0.range[axis];
            let mut smaller = [1, group, 2 * group]
                .into_iter()
                .filter(|&size| size < extent);
            smaller.any(|size| {
                self.attempt(|job| {
                    job.range[axis] = size;
                    Some(())
                })
            });
        }
    }

    /// Drops runs of instructions that are there for their effects: long runs first, and from the end.
    fn drop_statements(&mut self) {
        let statements = |this: &Self| {
            let mut insts = this.insts();
            insts.retain(|&inst| !is_expression(this.best.kernel(), inst));
            insts
        };
        let mut length = statements(self).len();
        while length > 0 {
            length /= 2;
            let mut end = statements(self).len();
            while end > 0 {
                let (all, start) = (statements(self), end.saturating_sub(length.max(1)));
                let run = all.get(start..end.min(all.len())).unwrap_or_default();
                if !run.is_empty() {
                    self.attempt_edits(run.iter().map(|&inst| (inst, Edit::Drop(0))));
                }
                end = start;
            }
        }
    }

    fn simplify_instructions(&mut self) {
        // Counted from the end, since a change also takes away what came before it.
        let mut behind = 0;
        while let Some(&inst) = self.insts().iter().rev().nth(behind) {
            let before = self.insts().len();
            let edits = simpler(self.best.kernel(), inst);
            let changed = edits
                .into_iter()
                .any(|edit| self.attempt_edits([(inst, edit)]));
            behind += usize::from(!changed || self.insts().len() >= before);
        }
    }

    fn drop_declarations(&mut self) {
        let mut line = self.best.kernel().to_string().lines().count();
        while line > 0 {
            line -= 1;
            self.attempt(|job| {
                let (text, param) = without_declaration(&job.kernel.to_string(), line)?;
                job.kernel = verify(parse(&text).ok()?).ok()?;
                if let Some(param) = param {
                    job.args.remove(param);
                }
                Some(())
            });
        }
    }

    fn shrink_data(&mut self) {
        for place in 0..self.best.0.args.len() {
            // A period of 0 stands for zeros.
            [0, 1, 2, 4, 16].into_iter().any(|period| {
                self.attempt(|job| {
                    match &mut job.args[place] {
                        Input::Scalar(value) if period == 0 => *value = Const::zero(value.scalar()),
                        Input::Scalar(_) => return None,
                        Input::Read(data) | Input::Write(data) => *data = repeated(data, period),
                    }
                    Some(())
                })
            });
        }
    }
}

fn repeated(data: &Data, period: usize) -> Data {
    let values = data.values();
    let value = |at: usize| {
        at.checked_rem(period)
            .map_or(Const::zero(data.scalar), |at| values[at])
    };
    Data::new(data.scalar, &data.shape, (0..values.len()).map(value)).with_step(data.step)
}

/// Whether an instruction does nothing but give results.
fn is_expression(kernel: &Kernel, inst: Inst) -> bool {
    use lanework_ir::Effect::{Pure, Reads};
    matches!(kernel.effect(inst), Pure | Reads)
}

fn simpler(kernel: &Kernel, inst: Inst) -> Vec<Edit> {
    let data = &kernel[inst];
    if matches!(data.op, Op::Const(_)) {
        return Vec::new();
    }
    let mut edits: Vec<_> = (0..data.regions.len()).map(Edit::Inline).collect();
    if !data.results.is_empty() {
        edits.extend([Edit::Drop(0), Edit::Drop(1)]);
    }
    let places = 0..data.args.len();
    match data.results[..] {
        _ if data.op == Op::Loop => edits.extend(places.map(Edit::Freeze)),
        [result] => {
            let alike = places.filter(|&place| kernel.ty(data.args[place]) == kernel.ty(result));
            edits.extend(alike.map(Edit::Forward));
        }
        _ => {}
    }
    edits
}

/// The kernel without the expressions that nothing needs.
fn without_unused(kernel: Kernel) -> Kernel {
    let insts: Vec<_> = kernel.walk(kernel.body()).collect();
    let regions = insts.iter().flat_map(|&inst| &kernel[inst].regions);
    let yields = regions.flat_map(|&region| &kernel[region].yields);
    let mut needed: std::collections::HashSet<_> = yields.collect();
    let mut unused = HashMap::new();
    for &inst in insts.iter().rev() {
        if is_expression(&kernel, inst)
            && !kernel[inst]
                .results
                .iter()
                .any(|result| needed.contains(result))
        {
            unused.insert(inst, Edit::Drop(0));
        } else {
            needed.extend(&kernel[inst].args);
        }
    }
    edited(&kernel, &unused)
}

/// The text of a kernel without the unused declaration on a line, and the place of the parameter if it is one.
fn without_declaration(text: &str, line: usize) -> Option<(String, Option<usize>)> {
    let mut lines: Vec<_> = text.lines().collect();
    let is_param = |line: &str| line.starts_with("scalar ") || line.starts_with("buffer ");
    let declarations = 2..lines.iter().position(|line| line.starts_with("body"))?;
    let gone = declarations.contains(&line).then(|| lines.remove(line))?;
    let param = is_param(gone).then(|| lines[..line].iter().filter(|line| is_param(line)).count());
    let (letter, number) = handle(gone.split(' ').nth(1)?)?;

    let mut rest = String::new();
    for piece in lines.join("\n").split_inclusive([' ', ',', '\n']) {
        let word = piece.trim_end_matches([' ', ',', '\n']);
        match handle(word) {
            Some(found) if found == (letter, number) => return None,
            Some((other, later)) if other == letter && later > number => {
                rest += &format!("{letter}{}{}", later - 1, &piece[word.len()..]);
            }
            // Buffers count among the parameters too.
            Some(("p", later)) if param.is_some_and(|param| later > param) => {
                rest += &format!("p{}{}", later - 1, &piece[word.len()..]);
            }
            _ => rest += piece,
        }
    }
    Some((rest, param))
}

/// The letter and the number of a word such as `m3`.
fn handle(word: &str) -> Option<(&str, usize)> {
    let (letter, number) = word.split_at_checked(1)?;
    Some((letter, number.parse().ok()?))
}
