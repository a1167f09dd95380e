//! Shares out a node's cores among its ranks.

use std::num::NonZero;
use std::thread;

use mpi::traits::{Communicator, CommunicatorCollectives};

use crate::select::Seat;

/// As many as Linux's `cpu_set_t` holds, and as a pool may have threads.
const MAX_CORES: usize = 1024;

/// This rank's part of its node. All ranks of the communicator call it together.
pub(super) fn seat(communicator: &impl Communicator) -> Seat {
    let node = communicator.split_shared(communicator.rank());
    let (turn, ranks) = (node.rank() as usize, node.size() as usize);
    let allowed = thread::available_parallelism().map_or(1, NonZero::get);
    let own = affinity().unwrap_or_else(|| (0..MAX_CORES).map(|core| core < allowed).collect());
    let mut all = vec![false; ranks * MAX_CORES];
    node.all_gather_into(&own[..], &mut all[..]);
    let threads = share(&Vec::from_iter(all.chunks(MAX_CORES)), turn, allowed);
    Seat { turn, threads }
}

/// The threads of one rank, given the cores that each may run on and the most that its control group allows.
fn share(affinities: &[&[bool]], rank: usize, allowed: usize) -> usize {
    let own = affinities[rank];
    let users = |core: usize| (0..affinities.len()).filter(move |&user| affinities[user][core]);
    // Each core goes to the poorest rank that can use it, and those that few can use go first.
    let mut cores = Vec::from_iter(0..own.len());
    cores.sort_by_cached_key(|&core| users(core).count());
    let mut dealt = vec![0; affinities.len()];
    for core in cores {
        if let Some(poorest) = users(core).min_by_key(|&user| dealt[user]) {
            dealt[poorest] += 1;
        }
    }
    // A quota that shows is taken to be the whole node's.
    let has_quota = allowed < own.iter().filter(|&&is_usable| is_usable).count();
    let most = match has_quota {
        true => allowed.saturating_sub(rank).div_ceil(affinities.len()),
        false => allowed,
    };
    most.min(dealt[rank]).max(1)
}

/// Whether this thread may run on each core.
#[cfg(target_os = "linux")]
fn affinity() -> Option<Vec<bool>> {
    // SAFETY: the set is plain bits, the call is given its size, and it has `MAX_CORES` of them.
    unsafe {
        let mut set: libc::cpu_set_t = std::mem::zeroed();
        let is_known = libc::sched_getaffinity(0, size_of_val(&set), &mut set) == 0;
        is_known.then(|| Vec::from_iter((0..MAX_CORES).map(|core| libc::CPU_ISSET(core, &set))))
    }
}

#[cfg(not(target_os = "linux"))]
fn affinity() -> Option<Vec<bool>> {
    None
}

#[cfg(test)]
mod tests {
    use super::share;

    #[test]
    fn cores_are_shared_within_each_binding_and_the_quota() {
        for (bindings, quota, expected) in [
            (&["xxxxxxxx"][..], 8, &[8][..]),
            (&["xxxxxxxx"; 3], 8, &[3, 3, 2]),
            (&["xx"; 4], 2, &[1, 1, 1, 1]),
            (&["x...", ".x.."], 4, &[1, 1]),
            (&["xxxx....", "....xxxx", "xxxx...."], 8, &[2, 4, 2]),
            (&["xxxx", "xx.."], 4, &[2, 2]),
            (&["xxxxxxxx"; 2], 5, &[3, 2]),
            (&["xxxxxxxx"; 4], 2, &[1, 1, 1, 1]),
        ] {
            let parse = |binding: &&str| Vec::from_iter(binding.chars().map(|core| core == 'x'));
            let affinities = Vec::from_iter(bindings.iter().map(parse));
            let affinities = Vec::from_iter(affinities.iter().map(Vec::as_slice));
            let threads = bindings.iter().enumerate().map(|(rank, binding)| {
                share(&affinities, rank, binding.matches('x').count().min(quota))
            });
            assert_eq!(Vec::from_iter(threads), expected, "{bindings:?}");
        }
    }
}
