//! Users' text made safe to show, and measured.

use unicode_width::UnicodeWidthChar;

/// The width of `text` in terminal columns.
pub(crate) fn width(text: &str) -> i32 {
    text.chars().map(|c| c.width().unwrap_or(0) as i32).sum()
}

/// `text` on one line of at most `columns`, without what would steer a terminal or break XML.
pub(crate) fn fitted(text: &str, columns: i32) -> String {
    let forbidden = |c: char| {
        c.is_control()
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    let text: String = text.trim().chars().take(1000).collect();
    let words = text.split(|c: char| c.is_whitespace() || forbidden(c));
    let mut line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    if width(&line) > columns {
        while width(&line) >= columns && line.pop().is_some() {}
        line.push('…');
    }
    line
}
