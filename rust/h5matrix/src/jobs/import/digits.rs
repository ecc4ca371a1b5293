//! Reads integers in any notation, without the rounding of a float.

/// The exact value of a number such as `12.0` or `1.2e1`, unless it has a fraction or is vast. `text` must be a number.
pub(super) fn whole_number(text: &str) -> Option<i128> {
    let (mantissa, exponent) = text.split_once(['e', 'E', 'd', 'D']).unwrap_or((text, "0"));
    let unsigned = mantissa.trim_start_matches(['+', '-']);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let (mut magnitude, mut zeros) = (0i128, 0u32);
    for digit in whole.chars().chain(fraction.chars()) {
        // Zeros wait for another digit, so that any number of them may end a fraction.
        zeros = zeros.checked_add(1)?;
        if digit != '0' {
            let shifted = if magnitude == 0 { 0 } else { magnitude.checked_mul(10i128.checked_pow(zeros)?)? };
            (magnitude, zeros) = (shifted.checked_add(digit.to_digit(10)?.into())?, 0);
        }
    }
    if magnitude == 0 {
        return Some(0);
    }
    let power = i64::from(exponent.parse::<i32>().ok()?) + i64::from(zeros) - fraction.len() as i64;
    let magnitude = magnitude.checked_mul(10i128.checked_pow(power.try_into().ok()?)?)?;
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}

#[test]
fn only_exact_integers_are_whole() {
    let long = format!("{0}7.{0}", "0".repeat(50));
    let whole =
        [("-0.0", 0), ("0e-400", 0), ("+1200", 1200), ("-1.02D2", -102), ("1200e-2", 12), (".5e1", 5), (&long, 7)];
    for (text, value) in whole.into_iter().chain([("9.007199254740993e15", (1 << 53) + 1)]) {
        assert_eq!(whole_number(text), Some(value), "{text}");
    }
    for text in ["0.5", "1e-400", "1.00000000000000000001", "1e39", "inf", "-Infinity", "nan"] {
        assert_eq!(whole_number(text), None, "{text}");
    }
}
