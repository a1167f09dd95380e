//! The loops, each compiled for the widest vectors that the CPU has.

use std::iter::zip;
use std::ops::{Deref, DerefMut};

use rayon::prelude::*;

/// The elements of a task. A running `f32` sum over more would miss the tolerance.
const CHUNK: usize = 4096;

/// The fewest chunks that Rayon hands to a thread at once.
const CHUNKS: usize = 16;

const HUGE_PAGE: usize = 2 << 20;

/// Elements that lie as a device's buffers do: aligned to a cache line, and in huge pages where the system gives them on request.
pub struct Aligned<T> {
    memory: Vec<T>,
    start: usize,
}

pub fn aligned<T: Copy + Default>(elements: &[T]) -> Aligned<T> {
    let mut memory = Vec::<T>::with_capacity(elements.len() + HUGE_PAGE / size_of::<T>());
    let start = memory.as_ptr().align_offset(HUGE_PAGE);
    #[cfg(target_os = "linux")]
    {
        unsafe extern "C" {
            fn madvise(start: *mut std::ffi::c_void, length: usize, advice: i32) -> i32;
        }
        const MADV_HUGEPAGE: i32 = 14;
        let first = memory.as_mut_ptr().wrapping_add(start).cast();
        // SAFETY: the range is within the vector's capacity, and this advice changes no contents.
        unsafe { madvise(first, size_of_val(elements), MADV_HUGEPAGE) };
    }
    memory.resize(start, T::default());
    memory.extend_from_slice(elements);
    Aligned { memory, start }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.memory[self.start..]
    }
}

impl<T> DerefMut for Aligned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.memory[self.start..]
    }
}

/// Declares a function that picks its instructions when it is called.
macro_rules! widest {
    (fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)? $body:block) => {
        fn $name($($argument: $type),*) $(-> $result)? {
            #[cfg(target_arch = "x86_64")]
            {
                #[target_feature(enable = "avx512f")]
                fn avx512($($argument: $type),*) $(-> $result)? $body
                #[target_feature(enable = "avx2")]
                fn avx2($($argument: $type),*) $(-> $result)? $body
                if is_x86_feature_detected!("avx512f") {
                    // SAFETY: the CPU has the feature.
                    return unsafe { avx512($($argument),*) };
                }
                if is_x86_feature_detected!("avx2") {
                    // SAFETY: the CPU has the feature.
                    return unsafe { avx2($($argument),*) };
                }
            }
            $body
        }
    };
}

widest! {
    fn sum_chunk(x: &[f32]) -> f32 {
        let (rows, rest) = x.as_chunks::<64>();
        let mut sums = [0.0; 64];
        for row in rows {
            for (sum, x) in zip(&mut sums, row) {
                *sum += x;
            }
        }
        for half in [32, 16, 8, 4, 2, 1] {
            for lane in 0..half {
                sums[lane] += sums[lane + half];
            }
        }
        sums[0] + rest.iter().sum::<f32>()
    }
}

pub fn sum(x: &[f32]) -> f32 {
    x.par_chunks(CHUNK * CHUNKS).map(sum_chunk).sum()
}

widest! {
    fn scan_chunk(result: &mut [f32], x: &[f32], base: f32) {
        let ((to, to_rest), (from, rest)) = (result.as_chunks_mut::<4>(), x.as_chunks::<4>());
        let mut total = 0.0;
        // One addition in four waits for the one before.
        for (to, &[a, b, c, d]) in zip(to, from) {
            let through = [a, a + b, a + b + c, a + b + (c + d)];
            *to = through.map(|through| base + total + through);
            total += through[3];
        }
        for (to, x) in zip(to_rest, rest) {
            total += x;
            *to = base + total;
        }
    }
}

pub fn scan(result: &mut [f32], x: &[f32]) {
    let chunks = || x.par_chunks(CHUNK).with_min_len(CHUNKS);
    let mut bases: Vec<_> = chunks().map(sum_chunk).collect();
    let mut total = 0.0;
    for base in &mut bases {
        (*base, total) = (total as f32, total + f64::from(*base));
    }
    (result.par_chunks_mut(CHUNK).zip(chunks()).zip(bases))
        .for_each(|((result, x), base)| scan_chunk(result, x, base));
}

widest! {
    fn chain_chunk(result: &mut [f32], a: &[f32], b: &[f32], c: &[f32]) {
        for ((result, a), (b, c)) in zip(zip(result, a), zip(b, c)) {
            *result = ((a * 2.0 + b) * c - a).abs();
        }
    }
}

pub fn chain(result: &mut [f32], a: &[f32], b: &[f32], c: &[f32]) {
    let [a, b, c] = [a, b, c].map(|x| x.par_chunks(CHUNK * CHUNKS));
    (result.par_chunks_mut(CHUNK * CHUNKS), a, b, c)
        .into_par_iter()
        .for_each(|(result, a, b, c)| chain_chunk(result, a, b, c));
}
