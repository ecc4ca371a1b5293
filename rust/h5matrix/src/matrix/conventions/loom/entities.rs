//! Loom spells the characters beyond ASCII as XML does.

/// The length of `&#x0010FFFF;`. A longer search for the semicolon would take quadratic time on a string of ampersands.
const LONGEST: usize = 12;

/// Replaces each entity with its character. Any other ampersand stands for itself.
pub(super) fn decoded(text: String) -> String {
    if !text.contains('&') {
        return text;
    }
    let (mut plain, mut rest) = (String::with_capacity(text.len()), &*text);
    while let Some((before, after)) = rest.split_once('&') {
        let end = after.bytes().take(LONGEST - 1).position(|byte| byte == b';');
        let entity = end.and_then(|end| Some((character(&after[..end])?, &after[end + 1..])));
        let (character, following) = entity.unwrap_or(('&', after));
        plain.push_str(before);
        plain.push(character);
        rest = following;
    }
    plain + rest
}

fn character(name: &str) -> Option<char> {
    let Some(number) = name.strip_prefix('#') else {
        let named = [("amp", '&'), ("lt", '<'), ("gt", '>'), ("quot", '"'), ("apos", '\'')];
        return named.into_iter().find(|entity| entity.0 == name).map(|entity| entity.1);
    };
    let (digits, radix) = number.strip_prefix(['x', 'X']).map_or((number, 10), |digits| (digits, 16));
    let code = u32::from_str_radix(digits, radix).ok().filter(|&code| code != 0 && !digits.starts_with('+'))?;
    char::from_u32(code)
}
