//! Loops over doubles that the compiler vectorises, in versions that are chosen at run time.
//!
//! None fuses or reorders arithmetic, so every version gives the same bits.

use multiversion::multiversion;

/// Independent sums: enough to hide the latency of an addition.
const LANES: usize = 16;

/// The same bits, which `==` does not tell for zeros and NaN.
#[inline(always)]
pub(super) fn is_same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits()
}

#[multiversion(targets("x86_64+avx2"))]
pub(super) fn count<F: Fn(f64) -> bool>(values: &[f64], counts: F) -> usize {
    let mut total = 0;
    for &value in values {
        total += usize::from(counts(value));
    }
    total
}

#[multiversion(targets("x86_64+avx2"))]
pub(super) fn map<S: Copy, T, F: Fn(S) -> T>(from: &[S], to: &mut [T], convert: F) {
    for (to, &from) in to.iter_mut().zip(from) {
        *to = convert(from);
    }
}

/// The least and the greatest of the values within `reach` of `centre`, or infinities in the wrong order.
#[multiversion(targets("x86_64+avx2"))]
pub(super) fn extremes(values: &[f64], centre: f64, reach: f64) -> [f64; 2] {
    let (mut least, mut greatest) = ([f64::INFINITY; LANES], [f64::NEG_INFINITY; LANES]);
    let (groups, rest) = values.as_chunks::<LANES>();
    let mut padded = [f64::NAN; LANES];
    padded[..rest.len()].copy_from_slice(rest);
    for part in [groups, &[padded]] {
        for group in part {
            for lane in 0..LANES {
                let value = if (group[lane] - centre).abs() <= reach { group[lane] } else { f64::NAN };
                least[lane] = if value < least[lane] { value } else { least[lane] };
                greatest[lane] = if value > greatest[lane] { value } else { greatest[lane] };
            }
        }
    }
    [least.into_iter().fold(f64::INFINITY, f64::min), greatest.into_iter().fold(f64::NEG_INFINITY, f64::max)]
}

/// Calls `each` with every position at which the bits differ, in order.
#[multiversion(targets("x86_64+avx2"))]
pub(super) fn differences<F: FnMut(usize)>(a: &[f64], b: &[f64], mut each: F) {
    for (number, (a, b)) in a.chunks(64).zip(b.chunks(64)).enumerate() {
        if a.iter().zip(b).fold(0, |any, (a, b)| any | (a.to_bits() ^ b.to_bits())) == 0 {
            continue;
        }
        let mut mask = 0u64;
        for (index, (&a, &b)) in a.iter().zip(b).enumerate() {
            mask |= u64::from(!is_same(a, b)) << index;
        }
        while mask != 0 {
            each(64 * number + mask.trailing_zeros() as usize);
            mask &= mask - 1;
        }
    }
}

/// Sets the bits, lowest first, of the values that are `marked`.
#[multiversion(targets("x86_64+avx2"))]
pub(super) fn to_bits(values: &[f64], marked: f64, bits: &mut [u8]) {
    for (values, bytes) in values.chunks(64).zip(bits.chunks_mut(8)) {
        let mut mask = 0u64;
        for (index, &value) in values.iter().enumerate() {
            mask |= u64::from(is_same(value, marked)) << index;
        }
        bytes.copy_from_slice(&mask.to_le_bytes()[..bytes.len()]);
    }
}

/// Gives each of `out` the one of `pair` that its bit names, starting at bit `first`.
#[multiversion(targets("x86_64+avx2"))]
pub(super) fn from_bits(bits: &[u8], first: usize, pair: [f64; 2], out: &mut [f64]) {
    let (head, body) = out.split_at_mut((first.next_multiple_of(8) - first).min(out.len()));
    let (groups, tail) = body.as_chunks_mut::<8>();
    let tail_start = first + head.len() + 8 * groups.len();
    if !groups.is_empty() {
        let by_nibble: [[f64; 4]; 16] =
            std::array::from_fn(|nibble| std::array::from_fn(|bit| pair[nibble >> bit & 1]));
        for (group, &byte) in groups.iter_mut().zip(&bits[first.div_ceil(8)..]) {
            group[..4].copy_from_slice(&by_nibble[usize::from(byte & 15)]);
            group[4..].copy_from_slice(&by_nibble[usize::from(byte >> 4)]);
        }
    }
    for (value, at) in head.iter_mut().zip(first..).chain(tail.iter_mut().zip(tail_start..)) {
        *value = pair[usize::from(bits[at / 8] >> (at % 8) & 1)];
    }
}

/// Adds `factor` times the value of each code to its sum.
#[multiversion(targets("x86_64+avx2"))]
pub(super) fn add_scaled<C: Copy, F: Fn(C) -> f64>(codes: &[C], value: F, factor: f64, sums: &mut [f64]) {
    for (sum, &code) in sums.iter_mut().zip(codes) {
        *sum += value(code) * factor;
    }
}

/// The sum of each code's value times its weight. There are as many weights as codes.
#[multiversion(targets("x86_64+avx2"))]
pub(super) fn dot<C: Copy, F: Fn(C) -> f64>(codes: &[C], value: F, weights: &[f64]) -> f64 {
    let ((codes, last_codes), (weights, last_weights)) = (codes.as_chunks::<LANES>(), weights.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (codes, weights) in codes.iter().zip(weights) {
        for lane in 0..LANES {
            sums[lane] += value(codes[lane]) * weights[lane];
        }
    }
    let last = last_codes.iter().zip(last_weights).map(|(&code, weight)| value(code) * weight);
    sums.into_iter().chain(last).fold(0.0, |total, sum| total + sum)
}

/// The columns that are multiplied in one loop. They share the loads of the vector, and memory serves several streams
/// faster than one.
pub(super) const TEAM: usize = 4;
const TEAM_LANES: usize = 8;

/// Adds the columns, each times its factor, to the sums. `value` takes the number of a column and one of its codes.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
pub(super) fn add_scaled_team<C: Copy, F: Fn(usize, C) -> f64>(
    columns: [&[C]; TEAM],
    value: F,
    factors: [f64; TEAM],
    sums: &mut [f64],
) {
    let [a, b, c, d] = columns;
    for ((((sum, &a), &b), &c), &d) in sums.iter_mut().zip(a).zip(b).zip(c).zip(d) {
        let codes = [a, b, c, d];
        for member in 0..TEAM {
            *sum += value(member, codes[member]) * factors[member];
        }
    }
}

/// [`dot`] for each of the columns. `value` takes the number of a column and one of its codes.
pub(super) fn dot_team<C: Copy>(
    columns: [&[C]; TEAM],
    value: impl Fn(usize, C) -> f64 + Copy,
    weights: &[f64],
) -> [f64; TEAM] {
    let (groups, last_weights) = weights.as_chunks();
    let sums = team_lanes(columns.map(|codes| codes.as_chunks().0), value, groups);
    std::array::from_fn(|member| {
        let last = columns[member][TEAM_LANES * groups.len()..].iter().zip(last_weights);
        let last = last.map(|(&code, weight)| value(member, code) * weight);
        sums[member].into_iter().chain(last).fold(0.0, |total, sum| total + sum)
    })
}

/// Where the compiler sees the totals too, it vectorises across the columns instead of along them, at half the speed.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
fn team_lanes<C: Copy, F: Fn(usize, C) -> f64>(
    columns: [&[[C; TEAM_LANES]]; TEAM],
    value: F,
    weights: &[[f64; TEAM_LANES]],
) -> [[f64; TEAM_LANES]; TEAM] {
    let ([a, b, c, d], mut sums) = (columns, [[0.0; TEAM_LANES]; TEAM]);
    for ((((weights, a), b), c), d) in weights.iter().zip(a).zip(b).zip(c).zip(d) {
        let codes = [a, b, c, d];
        for member in 0..TEAM {
            for lane in 0..TEAM_LANES {
                sums[member][lane] += value(member, codes[member][lane]) * weights[lane];
            }
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::*;

    /// Every length around the sizes of vectors, with values of all kinds.
    fn inputs() -> impl Iterator<Item = Vec<f64>> {
        let mut rng = SmallRng::seed_from_u64(1);
        let odd = [0.0, -0.0, 1.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
        (0..200).map(move |length| {
            let mut value = || odd.get(rng.random_range(0..12)).copied().unwrap_or(rng.random_range(-9.0..9.0));
            (0..length).map(|_| value()).collect()
        })
    }

    #[test]
    fn surveys_match_scalar_loops() {
        for values in inputs() {
            assert_eq!(count(&values, |value| value > 0.5), values.iter().filter(|&&value| value > 0.5).count());

            let near = || values.iter().copied().filter(|value| (-2.0..=4.0).contains(value));
            let expected = [near().fold(f64::INFINITY, f64::min), near().fold(f64::NEG_INFINITY, f64::max)];
            assert_eq!(extremes(&values, 1.0, 3.0), expected);

            let (mut sizes, mut found) = (vec![0.0; values.len()], Vec::new());
            map(&values, &mut sizes, f64::abs);
            differences(&values, &sizes, |at| found.push(at));
            assert_eq!(found, Vec::from_iter((0..values.len()).filter(|&at| values[at].is_sign_negative())));
        }
    }

    #[test]
    fn bits_match_scalar_loops() {
        for values in inputs() {
            let mut bits = vec![0xAA; values.len().div_ceil(8)];
            to_bits(&values, 0.0, &mut bits);
            let expected = Vec::from_iter(values.iter().map(|value| f64::from(value.to_bits() == 0)));
            assert!(expected.iter().enumerate().all(|(at, &bit)| f64::from(bits[at / 8] >> (at % 8) & 1) == bit));
            for first in 0..values.len().min(18) {
                for end in [first, first + 1, values.len()] {
                    let mut out = vec![7.0; end - first];
                    from_bits(&bits, first, [0.0, 1.0], &mut out);
                    assert_eq!(out, expected[first..end]);
                }
            }
        }
    }

    #[test]
    fn products_match_scalar_loops() {
        let mut rng = SmallRng::seed_from_u64(2);
        for length in 0..200 {
            let codes = Vec::from_iter((0..length).map(|_| rng.random::<u16>()));
            // Whole weights make the sum exact in any order.
            let weights = Vec::from_iter((0..length).map(|_| f64::from(rng.random::<i16>())));
            let terms = || codes.iter().map(|&code| f64::from(code)).zip(&weights);
            assert_eq!(dot(&codes, f64::from, &weights), terms().map(|(value, weight)| value * weight).sum());

            let mut sums = weights.clone();
            add_scaled(&codes, f64::from, 0.1, &mut sums);
            assert_eq!(sums, Vec::from_iter(terms().map(|(value, sum)| sum + value * 0.1)));

            let others = [1, 2, 3, 4].map(|shift| Vec::from_iter(codes.iter().map(|code| code.rotate_left(shift))));
            let (team, factors) = (others.each_ref().map(Vec::as_slice), [0.1, -0.2, 0.3, 7.0]);
            let value = |member: usize, code: u16| f64::from(code) - member as f64;
            let scalar_dot = |member: usize| (0..length).map(|at| value(member, team[member][at]) * weights[at]).sum();
            assert_eq!(dot_team(team, value, &weights), std::array::from_fn::<f64, TEAM, _>(scalar_dot));

            let add = |at| (0..TEAM).fold(weights[at], |sum, one| sum + value(one, team[one][at]) * factors[one]);
            sums.clone_from(&weights);
            add_scaled_team(team, value, factors, &mut sums);
            assert_eq!(sums, Vec::from_iter((0..length).map(add)));
        }
    }
}
