//! Patterns match places, and references may point to one of several.

use super::oracle::{per_index, per_value};
use super::structs::mix;
use crate::harness::*;

pub(super) const TESTS: &[Test] = &[
    per_value!(guard_that_changes_the_scrutinee),
    per_value!(guard_is_tried_for_each_alternative),
    per_value!(variables_in_alternatives),
    per_value!(references_from_alternatives),
    per_value!(ref_patterns),
    per_value!(let_in_a_guard),
    per_value!(many_arms_with_guards_and_jumps),
    per_value!(hundreds_of_arms),
    per_value!(reference_to_one_of_two_elements),
    per_value!(reference_that_is_set_again),
    per_value!(loop_over_an_array_of_tuples),
    per_index!(slice_or_array),
    case!(choice_between_buffers),
    case!(payload_of_another_variant_is_not_followed),
];

#[device]
fn bumped(count: &mut u32, limit: u32) -> bool {
    *count += 1;
    *count > limit
}

#[device]
fn guard_that_changes_the_scrutinee(x: u32, k: u32) -> u32 {
    let mut pair = (x % 10, k);
    match pair.0 {
        _ if bumped(&mut pair.0, 5) => 100,
        later => later,
    }
}

#[device]
#[allow(clippy::manual_range_patterns, reason = "the cases overlap on purpose")]
fn guard_is_tried_for_each_alternative(x: u32, k: u32) -> u32 {
    let (mut tries, pair) = (0, (x % 3, x / 3 % 3));
    let found = match pair {
        (first, _) | (_, first) if first == k % 3 => 10 + first,
        (0 | ..2, 1.. | 2) if bumped(&mut tries, 3) => 20,
        _ => 30,
    };
    mix(found, tries)
}

#[device]
fn variables_in_alternatives(x: u32, k: u32) -> u32 {
    let ((0, mut other, _) | (mut other, 0, _) | (_, _, mut other)) = (x % 2, x % 3, k);
    other += 1;
    match (x % 4, [x % 5, k]) {
        (0, [a, b]) | (a @ 1..=2, [_, b]) => mix(10 * a + b, other),
        _ => other,
    }
}

#[device]
enum Side {
    Left(u32),
    Right(u32),
}

#[device]
fn references_from_alternatives(x: u32, k: u32) -> u32 {
    let mut side = if x.is_multiple_of(2) {
        Side::Left(k)
    } else {
        Side::Right(x % 100)
    };
    let (Side::Left(value) | Side::Right(value)) = &mut side;
    *value += 7;
    match side {
        Side::Left(value) => value,
        Side::Right(value) => 1000 + value,
    }
}

#[device]
fn ref_patterns(x: u32, k: u32) -> u32 {
    let mut triple = (x % 4, [k, 2], 0);
    if let (1.., [ref first, ref mut second], ref mut last) = triple {
        *second += first;
        *last = 9;
    }
    let (ref mut temporary, _) = (x % 8, k);
    *temporary += 1;
    mix(mix(triple.1[1], triple.2), *temporary)
}

#[device]
fn let_in_a_guard(x: u32, k: u32) -> u32 {
    match x % 4 {
        0 | 1 if let Some(half) = (x % 8 < 4).then_some(k / 2) => half,
        rest => 50 + rest,
    }
}

#[device]
fn many_arms_with_guards_and_jumps(x: u32, k: u32) -> u32 {
    let (mut hash, mut tries) = (0, 0);
    for step in 0..4 {
        let word = match (x % 16 + step, k) {
            (0, _) => 5,
            (1 | 2, 0) => continue,
            (3, scale) => 7 * scale,
            (_, 3) if bumped(&mut tries, 2) => 11,
            (4..=6, _) => 13,
            (7, _) => break,
            (8, 9) => return 1,
            (value, _) if value % 2 == 0 => value,
            (9, _) => 17,
            (11.., _) if bumped(&mut tries, 1) => 19,
            _ => 23,
        };
        hash = mix(hash, word);
    }
    mix(hash, tries)
}

/// A function whose `match` has an arm for each number.
macro_rules! flat_match {
    ($name:ident: $($number:literal)*) => {
        #[device]
        fn $name(x: u32, k: u32) -> u32 {
            match x % 277 {
                $($number => k + $number * 3,)*
                _ => 0,
            }
        }
    };
}

flat_match! {
    hundreds_of_arms:
    0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34 35 36 37 38 39 40
    41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63 64 65 66 67 68 69 70 71 72 73 74 75 76 77
    78 79 80 81 82 83 84 85 86 87 88 89 90 91 92 93 94 95 96 97 98 99 100 101 102 103 104 105 106 107 108 109 110
    111 112 113 114 115 116 117 118 119 120 121 122 123 124 125 126 127 128 129 130 131 132 133 134 135 136 137 138
    139 140 141 142 143 144 145 146 147 148 149 150 151 152 153 154 155 156 157 158 159 160 161 162 163 164 165 166
    167 168 169 170 171 172 173 174 175 176 177 178 179 180 181 182 183 184 185 186 187 188 189 190 191 192 193 194
    195 196 197 198 199 200 201 202 203 204 205 206 207 208 209 210 211 212 213 214 215 216 217 218 219 220 221 222
    223 224 225 226 227 228 229 230 231 232 233 234 235 236 237 238 239 240 241 242 243 244 245 246 247 248 249 250
    251 252 253 254 255 256 257 258 259 260 261 262 263 264 265 266 267 268 269
}

#[device]
fn reference_to_one_of_two_elements(x: u32, k: u32) -> u32 {
    let (mut array, mut single) = ([1, 2], 3);
    let element = if x.is_multiple_of(2) {
        &mut array[0]
    } else {
        &mut array[1]
    };
    *element += 10;
    let any = match x % 3 {
        0 => element,
        1 => &mut single,
        _ => &mut array[k as usize % 2],
    };
    *any *= 5;
    mix(mix(array[0], array[1]), single)
}

#[device]
fn reference_that_is_set_again(x: u32, k: u32) -> u32 {
    let (mut first, mut second) = (1, 2);
    for step in 0..3 {
        let mut target = &mut first;
        if (x >> step) % 2 == 1 {
            target = &mut second;
        }
        *target += k + step;
    }
    mix(first, second)
}

#[device]
fn loop_over_an_array_of_tuples(x: u32, k: u32) -> u32 {
    let (mut table, mut hash) = ([(1, x % 10), (2, k), (3, 0)], 0);
    table[2].1 = 4;
    for (count, value) in &mut table {
        *value += *count;
    }
    for (count, value) in &table {
        hash = mix(hash, count * value);
    }
    hash
}

#[device]
fn slice_or_array(i: usize, x: &[u32], k: usize) -> u32 {
    let own = [i as u32, k as u32, 7];
    let chosen: &[u32] = if x[i].is_multiple_of(2) { x } else { &own };
    mix(chosen[i % chosen.len()], chosen.len() as u32)
}

fn choice_between_buffers(device: &Device) -> Result<()> {
    #[kernel]
    fn deal(at: Item, even: &mut [u32], odd: &mut [u32], x: &[u32]) {
        let to = if at.index() % 2 == 0 { even } else { odd };
        to[at.index() / 2] = x[at];
    }

    let (mut even, mut odd) = (device.filled(3, UNTOUCHED)?, device.filled(2, UNTOUCHED)?);
    deal(&mut even, &mut odd, &device.upload(&[1, 2, 3, 4, 5])?).launch(5)?;
    same("even", &even.to_vec()?, [1, 3, 5]);
    same("odd", &odd.to_vec()?, [2, 4]);
    Ok(())
}

fn payload_of_another_variant_is_not_followed(device: &Device) -> Result<()> {
    #[kernel]
    fn first(at: Item, out: &mut [u32], x: &[u32]) {
        let first = if x.is_empty() { None } else { Some(&x[0]) };
        out[at] = matches!(first, Some(&0)) as u32 + (first == Some(&0)) as u32;
        if let Some(&value) = first {
            out[at] += value + 1;
        }
    }

    let mut out = device.filled(2, UNTOUCHED)?;
    first(&mut out, &device.filled(0, 0)?).launch(2)?;
    same("from no elements", &out.to_vec()?, [0; 2]);
    Ok(())
}
