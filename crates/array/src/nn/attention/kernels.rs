//! The two kernels of attention.
//!
//! Each goes through the keys a block at a time. A query keeps its greatest score so far, and the sums of its weights and of its
//! weighted values relative to that. `x` is what is added to the scores. A hidden key has the score `F::MIN`, since a GPU need not
//! compute with −∞.

use lanework_lang::prelude::*;

/// The items of [`attend_by_queries`], and the keys whose scores each holds in registers.
pub(super) const QUERIES: usize = 32;
const BLOCK: usize = 8;

/// The items of [`attend_by_keys`].
pub(super) const KEYS: usize = 64;

/// The number of keys that a query sees.
#[device]
fn seen(query: usize, queries: usize, keys: usize, reach: usize) -> usize {
    (query + 1 + reach).saturating_sub(queries).min(keys)
}

#[device]
fn capped<F: Float>(product: F, cap: F, is_capped: bool) -> F {
    if is_capped {
        cap * (product / cap).tanh()
    } else {
        product
    }
}

#[device]
fn visible<F: Float>(product: F, addend: F, is_seen: bool) -> F {
    if is_seen & (addend.is_nan() | (addend > F::MIN)) {
        product + addend
    } else {
        F::MIN
    }
}

#[device(float = F)]
fn weight<F: Float>(score: F, top: F) -> F {
    if score == F::MIN {
        0.0
    } else {
        (score - top).exp()
    }
}

#[device(float = F)]
fn inverse<F: Float>(sum: F) -> F {
    if sum == 0.0 { 0.0 } else { 1.0 / sum }
}

/// An item for each query, so that all read the same keys and values. `work` has a group's queries and sums, side by side.
#[kernel(group = [1, QUERIES], float = F)]
#[expect(
    clippy::too_many_arguments,
    reason = "a kernel takes each buffer by itself"
)]
pub(super) fn attend_by_queries<T: Float, F: Float>(
    at: Item<2>,
    result: &mut View<F, 3>,
    work: &mut View<F, 3>,
    x: &View<F, 3>,
    q: &View<T, 4>,
    k: &View<T, 4>,
    v: &View<T, 4>,
    factors: [F; 2],
    #[comptime] is_capped: bool,
    reach: usize,
) {
    let [scale, cap] = factors;
    let ([_, heads, queries, width], [_, _, keys, outputs]) = (q.shape(), v.shape());
    let ([batch, tile], me) = (at.group(), at.local()[1]);
    let (outer, head, mine) = (
        batch / heads,
        batch % heads,
        batch * at.group_count()[1] + tile,
    );
    let query = (tile * QUERIES + me).min(queries.saturating_sub(1));
    for c in 0..width {
        work[[mine, c, me]] = q[[outer, head, query, c]] as F * scale;
    }
    for c in 0..outputs {
        work[[mine, width + c, me]] = 0.0;
    }
    let own_end = seen(query, queries, keys, reach);
    let (mut top, mut sum) = (F::MIN, 0.0);
    for first in (0..seen(tile * QUERIES + QUERIES - 1, queries, keys, reach)).step_by(BLOCK) {
        let key = |j: usize| (first + j).min(keys.saturating_sub(1));
        let mut scores = [0.0; BLOCK];
        for c in 0..width {
            let part = work[[mine, c, me]];
            #[unroll]
            for j in 0..BLOCK {
                scores[j] = part.mul_add(k[[outer, head, key(j), c]] as F, scores[j]);
            }
        }
        let before = top;
        #[unroll]
        for j in 0..BLOCK {
            let product = capped(scores[j], cap, is_capped);
            scores[j] = visible(product, x[[batch, query, key(j)]], first + j < own_end);
            top = if scores[j] > top { scores[j] } else { top };
        }
        let shrink = weight(before, top);
        sum *= shrink;
        #[unroll]
        for j in 0..BLOCK {
            scores[j] = weight(scores[j], top);
            sum += scores[j];
        }
        for c in 0..outputs {
            let mut total = work[[mine, width + c, me]] * shrink;
            #[unroll]
            for j in 0..BLOCK {
                total = scores[j].mul_add(v[[outer, head, key(j), c]] as F, total);
            }
            work[[mine, width + c, me]] = total;
        }
    }
    if tile * QUERIES + me < queries {
        let factor = inverse(sum);
        for c in 0..outputs {
            result[[batch, query, c]] = work[[mine, width + c, me]] * factor;
        }
    }
}

/// A group for each of a few queries. An item scores a key, and then sums an output.
#[kernel(group = [1, 1, KEYS], float = F)]
#[expect(
    clippy::too_many_arguments,
    reason = "a kernel takes each buffer by itself"
)]
pub(super) fn attend_by_keys<T: Float, F: Float>(
    at: Item<3>,
    result: &mut View<F, 3>,
    x: &View<F, 3>,
    q: &View<T, 4>,
    k: &View<T, 4>,
    v: &View<T, 4>,
    factors: [F; 2],
    #[comptime] is_capped: bool,
    reach: usize,
) {
    let [scale, cap] = factors;
    let weights = shared!([F; KEYS]);
    let ([_, heads, queries, width], [_, _, keys, outputs]) = (q.shape(), v.shape());
    let ([batch, query, _], me) = (at.group(), at.local()[2]);
    let (outer, head, end) = (
        batch / heads,
        batch % heads,
        seen(query, queries, keys, reach),
    );
    for c in (me..outputs).step_by(KEYS) {
        result[[batch, query, c]] = 0.0;
    }
    let (mut top, mut sum) = (F::MIN, 0.0);
    for first in (0..end).step_by(KEYS) {
        let mut score = F::MIN;
        if first + me < end {
            let mut product = 0.0;
            for c in 0..width {
                product = (q[[outer, head, query, c]] as F)
                    .mul_add(k[[outer, head, first + me, c]] as F, product);
            }
            product = capped(product * scale, cap, is_capped);
            score = visible(product, x[[batch, query, first + me]], true);
        }
        let before = top;
        top = top.max(at.group_max(score));
        weights[me] = weight(score, top);
        let shrink = weight(before, top);
        sum = sum * shrink + at.group_sum(weights[me]);
        for start in (0..outputs).step_by(KEYS) {
            let c = start + me;
            if c < outputs {
                let mut total = result[[batch, query, c]] * shrink;
                for j in 0..KEYS.min(end.saturating_sub(first)) {
                    total = weights[j].mul_add(v[[outer, head, first + j, c]] as F, total);
                }
                result[[batch, query, c]] = total;
            }
        }
    }
    for c in (me..outputs).step_by(KEYS) {
        result[[batch, query, c]] *= inverse(sum);
    }
}
