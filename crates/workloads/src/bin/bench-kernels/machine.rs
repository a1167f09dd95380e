//! What this machine can do at best, on all its cores and with its widest vectors.

use std::hint::black_box;
use std::iter::zip;
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use lanework_workloads::Work;
use lanework_workloads::harness::cores;
use memmap2::MmapMut;

use crate::Result;

/// A limit is the best of so many trials, each at least so long.
const TRIALS: usize = 5;
const TRIAL: Duration = Duration::from_millis(10);

/// Far more than a last cache.
const OUT_OF_CACHE: usize = 1 << 30;

/// Independent sums, enough to hide an FMA's latency, and the steps that each takes in a pass.
const CHAINS: usize = 12;
const STEPS: usize = 10_000;

/// Four cache lines.
type Block = [u32; 64];

/// The machine's peaks.
pub struct Machine {
    /// In `f32`, with a fused multiply-add as two operations.
    pub gflops: f64,
    /// Gigabytes a second, of reading far more than the caches hold.
    pub bandwidth: f64,
}

impl Machine {
    pub fn measure() -> Result<Self> {
        let operations = 2 * CHAINS * STEPS * multiply_add() * cores();
        let ms = best_ms(vec![(); cores()], |()| _ = multiply_add());
        let mut reading = Mover::new(Work {
            read: OUT_OF_CACHE,
            ..Work::default()
        })?;
        reading.turn();
        Ok(Self {
            gflops: operations as f64 / ms / 1e6,
            bandwidth: OUT_OF_CACHE as f64 / reading.times[0] / 1e6,
        })
    }
}

/// Plain vector code that only reads and writes as many bytes as a kernel does, again and again. So data that fit in a
/// cache are held to that cache's speed.
pub struct Mover {
    /// Each core's memory, and the blocks in it that are read, written and updated.
    maps: Vec<MmapMut>,
    blocks: [usize; 3],
    /// The least time of each turn.
    pub times: Vec<f64>,
}

impl Mover {
    pub fn new(work: Work) -> Result<Self> {
        let blocks =
            [work.read, work.written, work.updated].map(|n| n / size_of::<Block>() / cores());
        let bytes = blocks.iter().sum::<usize>() * size_of::<Block>();
        let maps = (0..cores()).map(|_| MmapMut::map_anon(bytes));
        let mut maps = maps.collect::<std::io::Result<Vec<_>>>()?;
        for map in &mut maps {
            // A system without huge pages has none for the runners either.
            #[cfg(target_os = "linux")]
            map.advise(memmap2::Advice::HugePage).ok();
            map.fill(1);
        }
        let times = Vec::new();
        Ok(Self {
            maps,
            blocks,
            times,
        })
    }

    /// Tries again. Other users of the machine's memory come and go, so this takes turns with the runners.
    pub fn turn(&mut self) {
        // Some cores reach their bandwidth only with several streams at once.
        let [one, four] = [1, 4].map(|streams| {
            best_ms(self.maps.iter_mut().collect(), |map| {
                let words: &mut [u32] = bytemuck::cast_slice_mut(map);
                let (read, rest) = words.as_chunks_mut().0.split_at_mut(self.blocks[0]);
                let (written, updated) = rest.split_at_mut(self.blocks[1]);
                move_widest(read, written, updated, streams);
            })
        });
        self.times.push(one.min(four));
    }
}

/// The least time in which threads together make one pass, each over its state.
fn best_ms<S: Send>(states: Vec<S>, pass: impl Fn(&mut S) + Sync) -> f64 {
    let barrier = Barrier::new(states.len());
    let trials = |mut state| {
        [(); TRIALS].map(|()| {
            barrier.wait();
            let (start, mut passes) = (Instant::now(), 0.0);
            while start.elapsed() < TRIAL {
                pass(&mut state);
                passes += 1.0;
            }
            passes / start.elapsed().as_secs_f64()
        })
    };
    let rates: Vec<_> = thread::scope(|scope| {
        let threads = Vec::from_iter(states.into_iter().map(|s| scope.spawn(|| trials(s))));
        let joined = threads.into_iter().map(|thread| thread.join());
        joined.map(|rates| rates.expect("a pass ends")).collect()
    });
    let mean = |trial: usize| rates.iter().map(|r| r[trial]).sum::<f64>() / rates.len() as f64;
    1e3 / (0..TRIALS).map(mean).fold(0.0, f64::max)
}

fn move_widest(read: &[Block], written: &mut [Block], updated: &mut [Block], streams: usize) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512f") {
        // SAFETY: the CPU has the feature.
        return unsafe { x86::move_512(read, written, updated, streams) };
    } else if is_x86_feature_detected!("avx2") {
        // SAFETY: the CPU has the feature.
        return unsafe { x86::move_256(read, written, updated, streams) };
    }
    move_blocks(read, written, updated, streams);
}

/// Passes over the three at the same pace, each from `streams` places at once.
#[inline(always)]
fn move_blocks(read: &[Block], written: &mut [Block], updated: &mut [Block], streams: usize) {
    let lengths = [read.len(), written.len(), updated.len()];
    let steps = lengths
        .into_iter()
        .fold(1, usize::max)
        .div_ceil(4 * streams);
    // In 65,536ths of a block.
    let paces = lengths.map(|length| (length << 16).div_ceil(steps * streams));
    let (mut sums, word) = ([0_u32; 64], black_box(0x0101_0101));
    for step in 0..steps {
        for at in (0..streams).map(|stream| stream * steps + step) {
            let part = |i: usize| {
                let edge = |at: usize| ((at * paces[i]) >> 16).min(lengths[i]);
                edge(at)..edge(at + 1)
            };
            for block in &read[part(0)] {
                zip(&mut sums, block).for_each(|(sum, x)| *sum ^= x);
            }
            written[part(1)].fill([word; 64]);
            for block in &mut updated[part(2)] {
                *block = block.map(|x| x ^ word);
            }
        }
    }
    black_box((sums, written, updated));
}

/// Makes a pass of multiply-adds, and gives the lanes of its vectors.
fn multiply_add() -> usize {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512f") {
        // SAFETY: the CPU has the feature.
        return unsafe { x86::multiply_add_512() };
    } else if is_x86_feature_detected!("fma") {
        // SAFETY: the CPU has the feature.
        return unsafe { x86::multiply_add_256() };
    }
    // Elsewhere `mul_add` may be a call.
    let fused = cfg!(target_arch = "aarch64");
    chains([0.5_f32; 4], |x, a| {
        std::array::from_fn(|i| match fused {
            true => a[i].mul_add(a[i], x[i]),
            false => x[i] * a[i] + a[i],
        })
    })
}

#[inline(always)]
fn chains<V: Copy>(half: V, step: impl Fn(V, V) -> V) -> usize {
    let (mut sums, half) = black_box(([half; CHAINS], half));
    for _ in 0..STEPS {
        for sum in &mut sums {
            *sum = step(*sum, half);
        }
    }
    black_box(sums);
    size_of::<V>() / size_of::<f32>()
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{_mm256_fmadd_ps, _mm256_set1_ps, _mm512_fmadd_ps, _mm512_set1_ps};

    use super::{Block, chains, move_blocks};

    #[target_feature(enable = "avx512f")]
    pub fn multiply_add_512() -> usize {
        chains(_mm512_set1_ps(0.5), |x, a| _mm512_fmadd_ps(x, a, a))
    }

    #[target_feature(enable = "fma")]
    pub fn multiply_add_256() -> usize {
        chains(_mm256_set1_ps(0.5), |x, a| _mm256_fmadd_ps(x, a, a))
    }

    #[target_feature(enable = "avx512f")]
    pub fn move_512(read: &[Block], written: &mut [Block], updated: &mut [Block], streams: usize) {
        move_blocks(read, written, updated, streams);
    }

    #[target_feature(enable = "avx2")]
    pub fn move_256(read: &[Block], written: &mut [Block], updated: &mut [Block], streams: usize) {
        move_blocks(read, written, updated, streams);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_pass_reaches_every_block_once() {
        for streams in [1, 4] {
            let (mut written, mut updated) = (vec![[0; 64]; 3], vec![[0; 64]; 101]);
            super::move_widest(&vec![[0; 64]; 1000], &mut written, &mut updated, streams);
            let mut blocks = written.iter().chain(&updated);
            assert!(blocks.all(|block| *block == [0x0101_0101; 64]));
        }
    }
}
