//! Numbers, names and tables as text.

pub(super) const UNDEFINED: &str = "undefined";
/// The significant digits of a figure of merit.
const DIGITS: usize = 6;

/// Rows of cells in columns, of which the first `left` are flush left and the others flush right.
pub(super) fn grid(rows: &[Vec<String>], left: usize) -> String {
    let mut widths = vec![0; rows.first().map_or(0, Vec::len)];
    for (column, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
        widths[column] = cell.chars().count().max(widths[column]);
    }
    let mut text = String::new();
    for row in rows {
        for (column, (cell, &width)) in row.iter().zip(&widths).enumerate() {
            let gap = " ".repeat(width - cell.chars().count());
            let [before, after] = if column < left { ["", &gap] } else { [&gap, ""] };
            text.extend(["  ", before, cell, after]);
        }
        text.truncate(text.trim_end_matches(' ').len());
        text.push('\n');
    }
    text
}

/// A user's name on one line, without the characters that a terminal would obey.
pub(super) fn harmless(name: &str) -> String {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    name.replace(|c: char| c.is_control() || reorders(c), " ")
}

/// The shortest digits that read back as `value`.
pub(super) fn in_full(value: f64) -> String {
    match value.abs() {
        size if size.is_nan() => UNDEFINED.to_owned(),
        size if size == 0.0 || (1e-4..1e12).contains(&size) => value.to_string(),
        _ => format!("{value:e}"),
    }
}

pub(super) fn rounded(value: f64, digits: usize) -> String {
    let text = format!("{value:.*e}", digits.clamp(1, 17) - 1);
    let near = text.parse().ok().filter(|near: &f64| near.is_finite());
    in_full(near.unwrap_or(value))
}

pub(super) fn short(value: f64) -> String {
    rounded(value, DIGITS)
}

/// `value` with enough digits to show a change of a hundredth of `step`.
pub(super) fn resolving(value: f64, step: f64) -> String {
    let decade = |number: f64| number.abs().log10().floor();
    let digits = decade(value) - decade(step) + 3.0;
    rounded(value, (digits as usize).max(3))
}

/// A share such as R², which must not look like 1 unless it is.
pub(super) fn share(value: f64) -> String {
    let nines = -(1.0 - value).log10();
    rounded(value, (nines as usize).saturating_add(3).max(DIGITS))
}

/// An information criterion, of which only differences matter.
pub(super) fn criterion(value: f64) -> String {
    match value.is_nan() {
        true => UNDEFINED.to_owned(),
        false => format!("{value:.2}"),
    }
}

pub(super) fn probability(p: f64) -> String {
    match p < 1e-300 {
        true => "<1e-300".to_owned(),
        false => rounded(p, 2),
    }
}
