//! Where passes leave their remarks.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

use lanework_ir::{Kernel, Remark, RemarkKind, Span};

/// The remarks so far, or nothing if nobody asked for them. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Remarks(Option<Rc<RefCell<Vec<Remark>>>>);

impl Remarks {
    pub(crate) fn wanted() -> Self {
        Self(Some(Rc::default()))
    }

    pub(crate) fn are_wanted(&self) -> bool {
        self.0.is_some()
    }

    pub(crate) fn add(
        &self,
        kernel: &Kernel,
        span: Span,
        kind: RemarkKind,
        why: impl FnOnce() -> String,
    ) {
        if let Some(remarks) = self.0.as_ref().filter(|_| kernel[span].line > 0) {
            (remarks.borrow_mut()).push(Remark::new(kernel[span].clone(), kind, why()));
        }
    }

    /// Each remark once, in the order of the source.
    pub(crate) fn finish(self) -> Vec<Remark> {
        let (mut remarks, mut seen) = (self.0.unwrap_or_default().take(), HashSet::new());
        remarks.retain(|remark| seen.insert(remark.clone()));
        remarks.sort_by_key(|remark| (remark.location.file.clone(), remark.location.line));
        remarks
    }
}
