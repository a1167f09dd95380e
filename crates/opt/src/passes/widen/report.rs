//! The remarks on what an `items` becomes.

use std::collections::BTreeMap;

use lanework_ir::{CauseData, Inst, Kernel, Memory, Op, Region, RemarkKind, Space, Value};

use super::Widener;
use super::shuffles::{MAX_SHUFFLED, flipped};
use super::width::Width;
use crate::analysis::flow::{Sources, depends_on, sources};
use crate::analysis::shapes::Shape;
use crate::emit::Inspect;

impl Widener<'_> {
    pub(super) fn remark_on_items(
        &self,
        body: Region,
        width: &Width,
        rows: u64,
        is_narrowed: bool,
    ) {
        let (old, remarks) = (self.old, &self.rule.remarks);
        if self.rule.cold || !remarks.are_wanted() {
            return;
        }
        let sources = sources(old);
        let loops = old.walk(body).filter(|&inst| old[inst].op == Op::Loop);
        let walks = loops.filter_map(|inst| self.walk_of(inst));
        let transposed: Vec<_> = walks
            .flat_map(|walk| walk.reads)
            .map(|read| read.inst)
            .collect();
        // For each line, its first instruction and whether any works on vectors.
        let mut lines = BTreeMap::new();
        for inst in old.walk(body).filter(|&inst| !old[inst].args.is_empty()) {
            let data = &old[inst];
            let varies = data
                .args
                .iter()
                .chain(&data.results)
                .any(|&x| !self.shape(x).is_uniform());
            lines
                .entry((&old[data.span].file, old[data.span].line))
                .or_insert((data.span, false))
                .1 |= varies;
            if transposed.contains(&inst) {
                let why =
                    || "each item reads a few rounds at once, which are transposed".to_owned();
                remarks.add(old, data.span, RemarkKind::Rearranged, why);
            } else if let Some((kind, why)) = self.remark_on(&sources, inst) {
                remarks.add(old, data.span, kind, || why);
            }
        }
        let busy = if is_narrowed {
            ", and only for the items that pass the test"
        } else {
            ""
        };
        for (span, varies) in lines.into_values() {
            let (kind, why) = match (width.lanes, rows, varies) {
                (1, ..) => (
                    RemarkKind::Scalar,
                    format!("one item at a time{busy}: {}", width.why),
                ),
                (.., false) => (
                    RemarkKind::Scalar,
                    "once for all lanes, since it is the same in each".to_owned(),
                ),
                (lanes, 1, _) => (
                    RemarkKind::Vectorised,
                    format!("{lanes} items at a time{busy}"),
                ),
                (lanes, ..) => (
                    RemarkKind::Vectorised,
                    format!("{lanes} items of each of {rows} rows at a time{busy}"),
                ),
            };
            remarks.add(old, span, kind, || why);
        }
    }

    fn remark_on(&self, sources: &Sources, inst: Inst) -> Option<(RemarkKind, String)> {
        let (old, data) = (self.old, &self.old[inst]);
        let first = *data.args.first()?;
        Some(match data.op {
            Op::CheckIndex(cause) | Op::Assert(cause) => {
                let what = match &old[cause] {
                    CauseData::OutOfBounds { name, .. } => format!("the index of `{name}`"),
                    CauseData::DivisionByZero | CauseData::DivisionOverflow => {
                        "the divisor".to_owned()
                    }
                    _ => "the assertion".to_owned(),
                };
                let how = match self.shape(first) {
                    _ if self.rule.lanes == 1 => "for each item",
                    Shape::Varying => "in each lane",
                    _ => "once for each vector",
                };
                let why = match is_loaded(old, sources, first) {
                    true => "it depends on memory",
                    false => "its range is not known beforehand",
                };
                (RemarkKind::Check, format!("{what} is checked {how}: {why}"))
            }
            Op::If | Op::Loop => {
                let condition = old.condition(inst)?;
                let what = if data.op == Op::If {
                    "take different ways"
                } else {
                    "leave the loop at different times"
                };
                match self.shape(condition) {
                    Shape::Uniform => return None,
                    Shape::Varying => (RemarkKind::Masked, format!("lanes may {what}")),
                    _ => (
                        RemarkKind::Masked,
                        format!("only in the vectors whose lanes {what}"),
                    ),
                }
            }
            _ if self.rule.lanes == 1 => return None,
            op => self.remark_on_access(sources, inst, op.memory()?)?,
        })
    }

    fn remark_on_access(
        &self,
        sources: &Sources,
        inst: Inst,
        memory: Memory,
    ) -> Option<(RemarkKind, String)> {
        let (old, data, name) = (self.old, &self.old[inst], &self.old[memory].name);
        let (offset, is_private) = (data.args[0], old[memory].space == Space::Private);
        let (is_read, is_update) = (
            matches!(data.op, Op::Read(_)),
            matches!(data.op, Op::Update(..)),
        );
        let stride = self.shape(offset).stride();
        let is_shuffled = !is_private
            && !is_update
            && (flipped(old, offset, self.rule.lanes).is_some()
                || self.rule.zips.contains_key(&inst)
                || self.rule.unzips.contains_key(&inst)
                || stride.is_some_and(|stride| {
                    stride == -1 || (is_read && (2..=MAX_SHUFFLED).contains(&stride.unsigned_abs()))
                }));
        let why = match stride {
            _ if is_shuffled => {
                return Some((
                    RemarkKind::Rearranged,
                    format!("`{name}` takes plain vectors and shuffles"),
                ));
            }
            Some(0) => return None,
            Some(1) if !is_private && (!is_update || old[memory].space == Space::Shared) => {
                return None;
            }
            Some(1) if is_update => "other threads may update it too".to_owned(),
            Some(_) if is_private => "the index differs between items".to_owned(),
            Some(stride) => format!("neighbouring items are {stride} elements apart"),
            None if is_loaded(old, sources, offset) => "the index depends on memory".to_owned(),
            None => "the index does not step by a constant from one item to the next".to_owned(),
        };
        let kind = match (is_update, is_read) {
            (true, _) => RemarkKind::LaneByLane,
            (_, true) => RemarkKind::Gather,
            _ => RemarkKind::Scatter,
        };
        Some((kind, format!("`{name}`: {why}")))
    }
}

fn is_loaded(kernel: &Kernel, sources: &Sources, value: Value) -> bool {
    depends_on(kernel, sources, value, |inst| {
        kernel[inst].op.memory().is_some()
    })
}
