//! Separators as they are typed on a Chinese or Japanese keyboard.
//!
//! They also punctuate remarks, so they count only in lines that have no ordinary delimiter.

use std::io::{BufRead, BufReader, Read, Write};

use memchr::memmem;

use crate::error::{Error, Result};
use crate::input::Input;
use crate::limits;

const SEPARATORS: [(&str, &str); 3] = [("，", ","), ("；", ";"), ("\u{3000}", " ")];

fn has_delimiter(line: &[u8]) -> bool {
    line.iter().any(|byte| b",;\t|".contains(byte))
}

/// Whether one stands between two numbers in some line of `sample`.
pub(super) fn are_used(sample: &[u8]) -> bool {
    let parts_numbers = |line: &[u8], separator: &str| {
        memmem::find_iter(line, separator).any(|at| {
            let after = &line[at + separator.len()..];
            line[..at].last().is_some_and(u8::is_ascii_digit)
                && after.iter().take(8).any(u8::is_ascii_digit)
        })
    };
    !sample.is_ascii()
        && sample.split(|&byte| byte == b'\n').any(|line| {
            !has_delimiter(line) && SEPARATORS.iter().any(|(wide, _)| parts_numbers(line, wide))
        })
}

/// A copy of `input` with ordinary separators.
pub(super) fn narrowed(input: Input) -> Result<Input> {
    let (mut lines, mut line) = (BufReader::new(input), Vec::new());
    let mut read =
        |line: &mut _| lines.by_ref().take(limits::LINE_BYTES as u64).read_until(b'\n', line);
    let narrow = |text: String, (wide, narrow): &(&str, &str)| text.replace(wide, narrow);
    Input::written(|copy| {
        while read(&mut line).map_err(Error::io)? > 0 {
            if !has_delimiter(&line) {
                line = SEPARATORS.iter().fold(String::from_utf8_lossy(&line).into(), narrow).into();
            }
            copy.write_all(&std::mem::take(&mut line)).map_err(Error::temporary)?;
        }
        Ok(())
    })
}
