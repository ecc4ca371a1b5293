//! A sum of doubles and integers without any rounding. So it cannot overflow or drift, and does not depend on their order.

const FRACTION_BITS: u32 = 52;
/// The values of a double's exponent field. The last is that of NaN and the infinities.
const EXPONENTS: usize = 2048;
/// The exponent field of a double whose last bit stands for 1.
const EXPONENT_OF_ONE: usize = 1075;

pub(super) struct ExactSum {
    /// By sign and exponent field: the sum of the significands. Each has room for 2^75 of them.
    significands: Box<[u128; 2 * EXPONENTS]>,
    integers: i128,
}

impl Default for ExactSum {
    fn default() -> Self {
        Self { significands: Box::new([0; 2 * EXPONENTS]), integers: 0 }
    }
}

impl ExactSum {
    /// NaN and the infinities do not count.
    #[inline]
    pub(super) fn add_float(&mut self, value: f64) {
        let (bits, implied) = (value.to_bits(), u64::from(value.abs() >= f64::MIN_POSITIVE) << FRACTION_BITS);
        self.significands[(bits >> FRACTION_BITS) as usize] += u128::from(bits & ((1 << FRACTION_BITS) - 1) | implied);
    }

    pub(super) fn add_integer(&mut self, value: i128) {
        self.integers += value;
    }

    pub(super) fn multiply(&mut self, factor: u64) {
        self.significands.iter_mut().for_each(|sum| *sum *= u128::from(factor));
        self.integers *= i128::from(factor);
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.significands.iter_mut().zip(&*other.significands).for_each(|(own, other)| *own += other);
        self.integers += other.integers;
    }

    /// The binary digits of `sign` times the sum, from that for 2^-1075 up, unless that is negative.
    fn digits(&self, sign: i128) -> Option<Vec<bool>> {
        let [positive, negative] = [0, EXPONENTS].map(|start| &self.significands[start..start + EXPONENTS - 1]);
        let mut terms = Vec::from_iter(positive.iter().zip(negative).map(|(&up, &down)| up as i128 - down as i128));
        // Subnormal numbers have the scale of the smallest normal ones.
        terms[1] += std::mem::take(&mut terms[0]);
        terms[EXPONENT_OF_ONE] += self.integers;
        let mut carry = 0;
        let digit = |term: i128| {
            let sum = carry + sign * term;
            carry = sum >> 1;
            sum & 1 == 1
        };
        let digits = Vec::from_iter(terms.into_iter().chain([0; i128::BITS as usize]).map(digit));
        (carry == 0).then_some(digits)
    }

    /// The double that is nearest to the sum divided by `count`, which is the number of terms or more.
    pub(super) fn mean(&self, count: u128) -> f64 {
        match self.digits(1) {
            Some(digits) => quotient(&digits, count),
            None => -quotient(&self.digits(-1).unwrap_or_default(), count),
        }
    }
}

/// Long division, as far as one digit beyond a double's last. Ties go to the even neighbour.
fn quotient(digits: &[bool], divisor: u128) -> f64 {
    let (mut place, mut remainder, mut kept) = (digits.len(), 0u128, 0u64);
    while place > 0 && kept < 2 << FRACTION_BITS {
        place -= 1;
        remainder = 2 * remainder + u128::from(digits[place]);
        kept = 2 * kept + u64::from(remainder >= divisor);
        remainder = remainder.checked_sub(divisor).unwrap_or(remainder);
    }
    let (significand, is_inexact) = (kept >> 1, remainder != 0 || digits[..place].contains(&true));
    let rounds_up = kept & 1 == 1 && (is_inexact || significand & 1 == 1);
    // The significand's leading one, and a carry out of it, add to the exponent field.
    f64::from_bits(((place as u64) << FRACTION_BITS) + significand + u64::from(rounds_up))
}
