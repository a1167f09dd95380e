//! Logic, and where it holds.

use burn_backend::read_sync;

use crate::support::*;

tests!(logic, casts, places, other_stores_become_bools);

fn logic(on: &Target) {
    each!(on, BOOL, [bools(WHOLE)], |x| (x): bool_not);
    each!(on, BOOL, [bools(THIN), bools(&[1, 3, 19])], |x, y| (x, y):
        bool_equal bool_not_equal bool_and bool_or bool_xor);
    for value in [false, true] {
        each!(on, BOOL, [bools(WHOLE)], |x| (x, value.into()): bool_equal_elem bool_not_equal_elem);
    }
}

fn casts(on: &Target) {
    for &to in INTS.iter().filter(|&&to| on.has(to)) {
        each!(on, BOOL, [bools(WHOLE)], |x| (x, to.into()): bool_into_int);
    }
    each!(on, BOOL, [bools(WHOLE)], |x| (x, FloatDType::F32): bool_into_float);
    // `burn-ndarray` has no 16-bit floats.
    for &to in FLOATS[1..].iter().filter(|&&to| on.has(to)) {
        let cast = op!(|x| B::bool_into_float(x, to.into()), plain: |x| vec![x[0].clone().of(to)]);
        on.sweep(&cast, BOOL, &[bools(WHOLE)]);
    }
}

fn places(on: &Target) {
    let found = op!(|x| read_sync(B::bool_argwhere(x, IntDType::I32)));
    on.cover(&found, BOOL, &[bools(WHOLE)]);
    on.sweep(&found, BOOL, &[ints(&[5], 0..1)]);
}

fn other_stores_become_bools(on: &Target) {
    type B = Lanework;
    for store in [BoolStore::U8, BoolStore::U32] {
        let mask = bools(WHOLE);
        let x = B::bool_from_data(mask.data(NATIVE).convert_dtype(store.into()), &on.device);
        let ones = B::bool_ones(x.shape(), &on.device, store);
        assert_eq!(read(B::bool_and(x, ones)), mask.data(NATIVE));
    }
}
