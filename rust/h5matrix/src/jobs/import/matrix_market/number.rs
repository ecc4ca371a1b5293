//! The values of entries, which are read into one of the three widest types.

use bytemuck::Pod;

use super::lines::quoted;
use crate::element::Element;
use crate::error::{Error, Result, ensure, error};
use crate::jobs::import::caller::{Caller, Setting};
use crate::jobs::import::digits::whole_number;

pub(super) trait Number: Element + Pod {
    const ONE: Self;

    fn parse(word: &[u8], caller: Caller) -> Result<Self>;

    fn opposite(self) -> Option<Self>;
}

impl Number for f64 {
    const ONE: Self = 1.0;

    fn parse(word: &[u8], _: Caller) -> Result<Self> {
        double(word)
    }

    fn opposite(self) -> Option<Self> {
        Some(-self)
    }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Number for $type {
            const ONE: Self = 1;

            fn parse(word: &[u8], caller: Caller) -> Result<Self> {
                let value = integer(word)?.and_then(|value| value.try_into().ok());
                value.ok_or_else(|| {
                    let option = caller.spell(Setting::Type(None));
                    error!(Conversion, "{} does not fit {}; {option} names another", quoted(word), Self::TYPE)
                })
            }

            fn opposite(self) -> Option<Self> {
                self.checked_neg()
            }
        }
    )*};
}
integers!(i64, u64);

fn double(word: &[u8]) -> Result<f64> {
    let text = str::from_utf8(word).map_err(|_| not_a_number(word))?;
    // Fortran starts the exponent of a double with D.
    let value: f64 = text.parse().or_else(|_| text.replace(['d', 'D'], "e").parse()).map_err(|_| not_a_number(word))?;
    ensure!(
        !value.is_infinite() || !word.iter().any(u8::is_ascii_digit),
        Conversion,
        "{} does not fit float64",
        quoted(word)
    );
    Ok(value)
}

fn not_a_number(word: &[u8]) -> Error {
    error!(Corrupt, "{} is not a number", quoted(word))
}

/// Digits, with nothing before or after them, that are too few to overflow.
pub(super) fn few_digits(word: &[u8]) -> Option<u64> {
    let add = |sum: u64, byte: &u8| byte.is_ascii_digit().then(|| sum * 10 + u64::from(byte - b'0'));
    (1..=19).contains(&word.len()).then(|| word.iter().try_fold(0, add))?
}

/// The exact value, in any notation, unless it has a fraction or is vast.
fn integer(word: &[u8]) -> Result<Option<i128>> {
    let (sign, unsigned) = match word {
        [b'-', rest @ ..] => (-1, rest),
        [b'+', rest @ ..] => (1, rest),
        _ => (1, word),
    };
    if let Some(value) = few_digits(unsigned) {
        return Ok(Some(sign * i128::from(value)));
    }
    double(word)?;
    Ok(str::from_utf8(word).ok().and_then(whole_number))
}
