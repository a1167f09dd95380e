//! Finds the branches on which a group must decide as one.
//!
//! A condition around a barrier is the same for all items unless it comes from memory that changes meanwhile. Like
//! every runtime, the interpreter then gives all items the first one's answer. It finds those branches among its own
//! steps, so that it stays an oracle for the optimizer's way of doing so.

use crate::program::Step;

/// Makes a [`Step::Decide`] of each branch whose two ways lead to different meetings.
pub(crate) fn mark_decisions(steps: &mut [Step]) {
    // A new decision in a loop makes going round it differ from leaving it, which can call for more.
    while mark_once(steps) {}
}

/// Walks backwards, and tells whether it has marked anything.
fn mark_once(steps: &mut [Step]) -> bool {
    let mut last_meeting = None;
    let last_meetings: Vec<Option<usize>> = (steps.iter().enumerate())
        .map(|(at, step)| {
            last_meeting = step.is_meeting().then_some(at).or(last_meeting);
            last_meeting
        })
        .collect();
    // For each step, where an item is next seen. A loop without meetings is left by another way.
    let mut next = vec![None; steps.len()];
    let mut marked = false;
    for at in (0..steps.len()).rev() {
        next[at] = match steps[at] {
            Step::End => Some(at),
            ref step if step.is_meeting() => Some(at),
            Step::Jump { target } if target <= at => {
                (last_meetings[at] >= Some(target)).then_some(at)
            }
            Step::Jump { target } => next[target],
            Step::JumpUnless { condition, target } => match (next[at + 1], next[target]) {
                (Some(one), Some(other)) if one != other => {
                    steps[at] = Step::Decide { condition, target };
                    marked = true;
                    Some(at)
                }
                (one, other) => one.or(other),
            },
            _ => next[at + 1],
        };
    }
    marked
}
