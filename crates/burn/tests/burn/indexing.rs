//! Gathering and scattering, with indices that repeat.

use burn_backend::tensor::IndexingUpdateOp;

use crate::support::*;

tests!(
    of_floats,
    of_ints,
    of_bools,
    along_several_axes,
    any_type_of_index,
    many_indices,
    no_indices
);

macro_rules! indexes {
    ($test:ident, $types:expr, $input:expr; $gather:ident $scatter:ident $select:ident $select_assign:ident) => {
        fn $test(on: &Target) {
            let input = $input;
            for (dim, picked, types) in [(2, [2, 3, 7], $types), (1, [2, 5, 19], &$types[..1])] {
                let (each, line) = (indices(&picked, WHOLE[dim]), indices(&[picked[dim]], WHOLE[dim]));
                each!(on, types, [input(WHOLE), each.clone()], |x, i| (dim, x, i): $gather);
                each!(on, types, [input(WHOLE), each, input(&picked)], |x, i, y| (dim, x, i, y): $scatter);
                each!(on, types, [input(WHOLE), line.clone()], |x, i| (x, dim, i): $select);
                each!(on, types, [input(WHOLE), line, input(&picked)], |x, i, y| (x, dim, i, y): $select_assign);
            }
        }
    };
}

indexes!(of_floats, FLOATS, floats; float_gather float_scatter_add float_select float_select_add);
indexes!(of_ints, INTS, |shape: &[usize]| ints(shape, -15..16); int_gather int_scatter_add int_select int_select_add);
indexes!(of_bools, BOOL, bools; bool_gather bool_scatter_or bool_select bool_select_or);

fn along_several_axes(on: &Target) {
    use IndexingUpdateOp::{Add, Assign, Max, Min, Mul};
    let (whole, named) = (&[3, 4, 19], &[2, 2, 19]);
    let pairs = input(&[2, 2, 2], &[2.0, 3.0, 0.0, 1.0, 2.0, 3.0, 1.0, 0.0]).of(DType::I32);
    let inputs = [ints(whole, -5..6), pairs, ints(named, -5..6)];
    on.sweep(&op!(|x, i| B::float_gather_nd(x, i)), FLOATS, &inputs[..2]);
    on.sweep(&op!(|x, i| B::int_gather_nd(x, i)), INTS, &inputs[..2]);
    for how in [Assign, Add, Mul, Min, Max] {
        let (floats, ints) = if how == Mul {
            (FLOATS, INTS)
        } else {
            (F32, I32)
        };
        on.sweep(
            &op!(|x, i, y| B::float_scatter_nd(x, i, y, how)),
            floats,
            &inputs,
        );
        on.sweep(
            &op!(|x, i, y| B::int_scatter_nd(x, i, y, how)),
            ints,
            &inputs,
        );
    }
    let both = op!(|x, i, y| (
        B::float_gather_nd(x.clone(), i.clone()),
        B::float_scatter_nd(x, i, y, Add)
    ));
    on.sweep(
        &both,
        F32,
        &[floats(whole), indices(&[7, 3], 3), floats(&[7])],
    );
}

fn any_type_of_index(on: &Target) {
    let both = op!(|x, i| {
        let rows = B::float_select(x.clone(), 0, i.clone());
        (rows.clone(), B::float_select_add(x, 0, i, rows))
    });
    on.sweep(
        &both,
        INTS,
        &[floats(&[5, 19]).of(DType::F32), ints(&[7], 0..5)],
    );
}

/// A GPU sorts so many.
fn many_indices(on: &Target) {
    let inputs = [floats(&[5, 19]), indices(&[301], 5), floats(&[301, 19])];
    on.sweep(
        &op!(|x, i, y| B::float_select_add(x, 0, i, y)),
        F32,
        &inputs,
    );
}

fn no_indices(on: &Target) {
    let both = op!(|x, i, y| (
        B::float_select(x.clone(), 0, i.clone()),
        B::float_select_add(x, 0, i, y)
    ));
    on.sweep(
        &both,
        F32,
        &[floats(&[5, 19]), indices(&[0], 5), floats(&[0, 19])],
    );
    let (x, i, y) = (
        ints(&[5, 19], 0..9),
        indices(&[0, 1], 5),
        ints(&[0, 19], 0..9),
    );
    let inputs = [x, i, y];
    let how = IndexingUpdateOp::Add;
    let floats = op!(|x, i, y| (
        B::float_gather_nd(x.clone(), i.clone()),
        B::float_scatter_nd(x, i, y, how)
    ));
    on.check(&floats, DType::F32, Layout::Contiguous, &inputs);
    let ints = op!(|x, i, y| (
        B::int_gather_nd(x.clone(), i.clone()),
        B::int_scatter_nd(x, i, y, how)
    ));
    on.check(&ints, DType::I32, Layout::Contiguous, &inputs);
}
