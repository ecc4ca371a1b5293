//! Multiplies blocks of integers, the commonest kind, several at a time. The blocks that share a loop are a *team*.

use super::block::{Form, POWERS_OF_TEN, PackedBlock, widen};
use super::kernels::{self, TEAM};

/// Blocks of one strip whose codes have the same size.
#[derive(Clone, Copy, Default)]
pub(super) struct Team<'a> {
    members: usize,
    code_size: usize,
    lines: [usize; TEAM],
    codes: [&'a [u8]; TEAM],
    biases: [f64; TEAM],
    inverse_powers: [f64; TEAM],
}

/// The teams that are not full yet, for codes of one, two and four bytes.
#[derive(Default)]
pub(super) struct Teams<'a>([Team<'a>; 3]);

impl<'a> Teams<'a> {
    pub(super) fn admit(block: &PackedBlock<'_>) -> bool {
        let has_integers = matches!(block.form, Form::Integers1 | Form::Integers2 | Form::Integers4);
        has_integers && block.is_plain() && block.scale.nan.is_none()
    }

    /// Gives the block's team if that is now full.
    pub(super) fn join(&mut self, line: usize, block: &PackedBlock<'a>) -> Option<Team<'a>> {
        let code_size = block.form.code_bytes(1);
        let team = &mut self.0[code_size / 2];
        let member = team.members;
        (team.members, team.code_size) = ((member + 1) % TEAM, code_size);
        (team.lines[member], team.codes[member], team.biases[member]) = (line, block.codes, block.scale.bias);
        team.inverse_powers[member] = 1.0 / POWERS_OF_TEN[usize::from(block.scale.decimals)];
        (team.members == 0).then_some(*team)
    }

    /// The lines that found no full team.
    pub(super) fn left_over(&self) -> impl Iterator<Item = usize> {
        self.0.iter().flat_map(|team| team.lines.into_iter().take(team.members))
    }
}

impl Team<'_> {
    /// `factors` has an entry for each line of the strip.
    pub(super) fn add_scaled(&self, factors: &[f64], sums: &mut [f64]) {
        let factors = self.lines.map(|line| factors[line]);
        match self.code_size {
            1 => kernels::add_scaled_team(self.codes::<1>(), self.value(), factors, sums),
            2 => kernels::add_scaled_team(self.codes::<2>(), self.value(), factors, sums),
            _ => kernels::add_scaled_team(self.codes::<4>(), self.value(), factors, sums),
        }
    }

    /// `sums` has an entry for each line of the strip.
    pub(super) fn add_dots(&self, weights: &[f64], sums: &mut [f64]) {
        let dots = match self.code_size {
            1 => kernels::dot_team(self.codes::<1>(), self.value(), weights),
            2 => kernels::dot_team(self.codes::<2>(), self.value(), weights),
            _ => kernels::dot_team(self.codes::<4>(), self.value(), weights),
        };
        self.lines.into_iter().zip(dots).for_each(|(line, dot)| sums[line] += dot);
    }

    fn codes<const N: usize>(&self) -> [&[[u8; N]]; TEAM] {
        self.codes.map(|codes| codes.as_chunks().0)
    }

    /// The same values as a block gives with [`Precision::Close`](super::block::Precision::Close).
    fn value<const N: usize>(&self) -> impl Fn(usize, [u8; N]) -> f64 + Copy {
        let Self { biases, inverse_powers, .. } = *self;
        move |member, code| (f64::from(widen(code)) + biases[member]) * inverse_powers[member]
    }
}
