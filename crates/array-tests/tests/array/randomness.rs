//! Random numbers.

use lanework::Result;
use lanework::array::{Random, philox};
use lanework::ir::Scalar;
use lanework::prelude::*;

use crate::support::*;

tests!(
    known_answers,
    integers_follow_the_stream,
    uniform_floats,
    normal_floats,
    mistakes_are_errors
);

const SEED: u64 = 0x0123_4567_89ab_cdef;

/// The first numbers of a draw, each made of so many words with the first highest.
fn stream(draw: u32, words: usize, count: usize) -> impl Iterator<Item = u128> {
    let key = [SEED as u32, (SEED >> 32) as u32];
    let mut all = (0..).flat_map(move |index| philox([index, 0, draw, 0], key));
    (0..count)
        .map(move |_| (all.by_ref().take(words)).fold(0, |x, word| x << 32 | u128::from(word)))
}

#[kernel]
fn encrypt(at: Item, words: &mut [[u32; 4]], keys: &[[u32; 2]]) {
    words[at] = philox(words[at], keys[at]);
}

/// The vectors for Philox 4x32-10 that its authors publish with Random123.
fn known_answers(device: &Device) -> Result<()> {
    let counters = [
        [0; 4],
        [u32::MAX; 4],
        [0x243f_6a88, 0x85a3_08d3, 0x1319_8a2e, 0x0370_7344],
    ];
    let keys = [[0; 2], [u32::MAX; 2], [0xa409_3822, 0x299f_31d0]];
    let answers = [
        [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8],
        [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd],
        [0xd16c_fe09, 0x94fd_cceb, 0x5001_e420, 0x2412_6ea1],
    ];
    let mut words = device.upload(&counters)?;
    encrypt(&mut words, &device.upload(&keys)?).launch(3)?;
    assert_eq!(words.to_vec()?, answers);
    Ok(())
}

fn integers_follow_the_stream(device: &Device) -> Result<()> {
    let mut source = Random::new(device, SEED);
    for (draw, shape) in (0..).zip(SHAPES) {
        let got = source.integers::<u32>(shape, ..)?;
        assert_eq!(got.shape()?, shape);
        let want = stream(draw, 1, got.len()?).map(|bits| bits as u32);
        assert!(got.to_vec()?.into_iter().eq(want));
    }
    let mut source = Random::new(device, SEED);
    let want = stream(0, 2, 131).map(|bits| ((bits * 7) >> 64) as i8 - 3);
    assert!(
        source
            .integers::<i8>(131, -3..4)?
            .to_vec()?
            .into_iter()
            .eq(want)
    );
    if device.info().supports(Scalar::U64) {
        let want = stream(1, 4, 131).map(|bits| (bits >> 88) as i64 - 5);
        let got = source.integers::<i64>(131, -5..(1 << 40) - 5)?;
        assert!(got.to_vec()?.into_iter().eq(want));
    }
    Ok(())
}

fn uniform_floats(device: &Device) -> Result<()> {
    let fractions = |draw, bits: i32| {
        let words = 1 + bits / 32;
        stream(draw, words as usize, 131)
            .map(move |all| (all >> (32 * words - bits)) as f64 / 2_f64.powi(bits))
    };
    let mut source = Random::new(device, SEED);
    assert!(
        (source
            .uniform::<f32>(131)?
            .to_vec()?
            .into_iter()
            .map(f64::from))
        .eq(fractions(0, 24))
    );
    assert!(
        (source
            .uniform::<bf16>(131)?
            .to_vec()?
            .into_iter()
            .map(f64::from))
        .eq(fractions(1, 8))
    );
    if device.info().supports(Scalar::F64) {
        assert!((source.uniform::<f64>(131)?.to_vec()?.into_iter()).eq(fractions(2, 53)));
    }
    Ok(())
}

/// Kolmogorov and Smirnov's test, which a true sample passes 999 times in 1,000.
fn normal_floats(device: &Device) -> Result<()> {
    const COUNT: usize = 10_007;
    let mut source = Random::new(device, SEED);
    let mut samples = vec![Vec::from_iter(
        source
            .normal::<f32>(COUNT)?
            .to_vec()?
            .into_iter()
            .map(f64::from),
    )];
    if device.info().supports(Scalar::F64) {
        samples.push(source.normal::<f64>(COUNT)?.to_vec()?);
    }
    for mut sample in samples {
        // Neighbours are made of the same words.
        let covariance = sample.windows(2).map(|x| x[0] * x[1]).sum::<f64>() / COUNT as f64;
        assert!(
            covariance.abs() < 3.3 / (COUNT as f64).sqrt(),
            "{covariance}"
        );
        sample.sort_by(f64::total_cmp);
        for (rank, x) in sample.into_iter().enumerate() {
            let below = 0.5 * libm::erfc(-x / 2_f64.sqrt());
            let gap = (below - rank as f64 / COUNT as f64).abs();
            assert!(gap < 1.95 / (COUNT as f64).sqrt(), "{x} has rank {rank}");
        }
    }
    Ok(())
}

fn mistakes_are_errors(device: &Device) -> Result<()> {
    let mut source = Random::new(device, SEED);
    assert_error(source.integers::<u8>(3, ..0), &["`integers`", "no integer"]);
    assert_error(source.integers::<f32>(3, ..), &["`integers`", "`f32`"]);
    assert_error(source.uniform::<f32>([1; 9]), &["axes"]);
    Ok(())
}
