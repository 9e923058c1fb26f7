//! A number in any of the ways that people and spreadsheets write one.

use crate::options::Decimal;

/// Signs that say what a number counts and leave its value alone.
const SYMBOLS: [char; 8] = ['$', '€', '£', '¥', '￥', '₹', '%', '‰'];

/// The correctly rounded value of a whole cell, which may be infinite but is never NaN.
///
/// Beyond plain decimals this reads grouped thousands, Fortran's `D` exponent, `×10^3`, a
/// typographic or trailing minus, full-width digits, an accountant's brackets, a currency or percent
/// sign, and a trailing `# comment`.
pub(crate) fn parse(cell: &[u8], decimal: Decimal) -> Option<f64> {
    let text = str::from_utf8(cell).ok()?;
    if decimal == Decimal::Point
        && let Ok(value) = text.parse::<f64>()
    {
        return (!value.is_nan()).then_some(value);
    }
    // Full-width forms, as East Asian keyboards type them, lie in ASCII's order.
    let narrow =
        |c: char| ('！'..='～').contains(&c).then(|| char::from((c as u32 - 0xfee0) as u8));
    if text.contains(|c| narrow(c).is_some()) {
        return parse(
            String::from_iter(text.chars().map(|c| narrow(c).unwrap_or(c))).as_bytes(),
            decimal,
        );
    }
    if let Some((digits, exponent)) = text.split_once('^')
        && let Some(digits) =
            digits.strip_suffix("10")?.trim_end().strip_suffix(['×', 'x', '*', '·'])
        && !exponent.contains('^')
    {
        return parse(format!("{}e{exponent}", digits.trim_end()).as_bytes(), decimal);
    }
    let is_padding = |c: char| c.is_whitespace() || SYMBOLS.contains(&c) || "'\"=".contains(c);
    let text = text.split('#').next().filter(|head| head.ends_with(' ')).unwrap_or(text);
    let text = text.trim_matches(is_padding);
    let bracketed = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let negated = bracketed.or(text.strip_prefix(['-', '−', '–'])).or(text.strip_suffix('-'));
    let sign = if negated.is_some() { -1.0 } else { 1.0 };
    let text = negated.or(text.strip_prefix('+')).unwrap_or(text).trim_matches(is_padding);
    let infinities = ["inf", "infinity", "∞", "1.#inf"];
    if infinities.iter().any(|word| text.eq_ignore_ascii_case(word)) {
        return Some(sign * f64::INFINITY);
    }
    let mark = char::from(decimal.mark());
    if !text.starts_with(|c: char| c.is_ascii_digit() || c == mark) || text.ends_with(',') {
        return None;
    }
    let (whole, rest) = text.split_at(text.find([mark, 'e', 'E', 'd', 'D']).unwrap_or(text.len()));
    is_integer(whole, decimal).then_some(())?;
    let mut plain = String::from_iter(whole.chars().filter(char::is_ascii_digit));
    plain.extend(rest.chars().map(|c| match c {
        'd' | 'D' => 'e',
        '−' => '-',
        _ if c == mark => '.',
        '.' => ',',
        _ => c,
    }));
    plain.parse().ok().map(|value: f64| sign * value)
}

/// Whether `whole` is digits, in groups of thousands or lakhs if in any.
fn is_integer(whole: &str, decimal: Decimal) -> bool {
    let Some(separator) = whole.chars().find(|c| !c.is_ascii_digit()) else { return true };
    let (other, last) = (char::from(decimal.other().mark()), whole.matches(separator).count());
    let is_group = |(index, group): (usize, &str)| {
        let shortest =
            if index == 0 { 1 } else { 3 - usize::from(index < last && separator == ',') };
        (shortest..=3).contains(&group.len()) && group.bytes().all(|b| b.is_ascii_digit())
    };
    (separator == other || " '’\u{a0}\u{2009}\u{202f}".contains(separator))
        && !whole.starts_with('0')
        && whole.split(separator).enumerate().all(is_group)
}

/// What one cell says about the decimal mark. The least says most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Evidence {
    /// It is a number with this mark only.
    Proves(Decimal),
    /// It is `1.234` or `1,234`, a number either way; this is the mark that it contains.
    Either(Decimal),
}

pub(crate) fn evidence(cell: &[u8]) -> Option<Evidence> {
    if cell.is_ascii() {
        memchr::memchr2(b'.', b',', cell)?;
    }
    match (parse(cell, Decimal::Point), parse(cell, Decimal::Comma)) {
        (Some(_), None) => Some(Evidence::Proves(Decimal::Point)),
        (None, Some(_)) => Some(Evidence::Proves(Decimal::Comma)),
        (point, comma) if point == comma => None,
        (point, comma) if point?.abs() < comma?.abs() => Some(Evidence::Either(Decimal::Point)),
        _ => Some(Evidence::Either(Decimal::Comma)),
    }
}

/// A cell without the footnote mark at its end: `*`, `†`, `[2]` and the like.
pub(crate) fn unmarked(cell: &[u8]) -> &[u8] {
    let may_be_marked = !cell.last().is_some_and(u8::is_ascii_digit);
    let Some(Ok(text)) = may_be_marked.then(|| str::from_utf8(cell)) else { return cell };
    let reference = text.strip_suffix(']').and_then(|text| text.rsplit_once('['));
    let text = reference.filter(|(_, mark)| mark.len() <= 2).map_or(text, |(text, _)| text);
    text.trim_end_matches(['*', '#', '†', '‡', '§', '¶']).trim_end().as_bytes()
}

/// The value, past any footnote mark, with a decimal point or, failing that, a decimal comma.
pub(crate) fn parse_any(cell: &[u8]) -> Option<f64> {
    let cell = unmarked(cell);
    parse(cell, Decimal::Point).or_else(|| parse(cell, Decimal::Comma))
}

/// A whole number of up to 64 bits that is past the range in which doubles hold every one.
pub(crate) fn wide_integer(cell: &[u8]) -> Option<i128> {
    let integer: i128 = str::from_utf8(cell).ok()?.parse().ok()?;
    (1 << 53..1 << 64).contains(&integer.unsigned_abs()).then_some(integer)
}

/// `true` as 1, and `false` as 0.
pub(crate) fn truth(cell: &[u8]) -> Option<f64> {
    let words = [(&b"false"[..], 0.0), (b"true", 1.0)];
    words.iter().find(|(word, _)| word.eq_ignore_ascii_case(cell)).map(|&(_, value)| value)
}

pub(crate) fn is_number(cell: &[u8]) -> bool {
    parse_any(cell).is_some()
}

/// A cell's digits, and the suffix that scales them: a unit, a percent sign, or nothing.
pub(crate) fn split_suffix(cell: &[u8]) -> (&[u8], &[u8]) {
    let cell = unmarked(cell);
    let sign = ["%", "‰"].map(str::as_bytes).into_iter().find(|sign| cell.ends_with(sign));
    let measure = split_unit(cell).filter(|_| !is_number(cell));
    measure.unwrap_or((cell, sign.unwrap_or_default()))
}

/// Splits `12.5 mV` into its number and its unit.
pub(crate) fn split_unit(cell: &[u8]) -> Option<(&[u8], &[u8])> {
    let in_number = |b: &u8| b.is_ascii_digit() || b"+-.,".contains(b);
    let is_exponent =
        |at: usize| cell[at] | 0x20 == b'e' && cell.get(at + 1).is_some_and(in_number);
    let end = (0..cell.len()).find(|&at| !in_number(&cell[at]) && !is_exponent(at))?;
    let (number, unit) = (&cell[..end], cell[end..].trim_ascii());
    let unit = if unit == b"day" { b"days" } else { unit };
    let is_word = unit.first().is_some_and(|b| b.is_ascii_alphabetic() || !b.is_ascii());
    let is_short = unit.len() <= 8 && !unit.iter().any(|b| b" \t,;|".contains(b));
    (is_word && is_short && !number.ends_with(b"-") && is_number(number)).then_some((number, unit))
}
