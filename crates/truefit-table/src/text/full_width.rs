//! Separators as they are typed on a Chinese or Japanese keyboard.
//!
//! They also punctuate remarks, so they count only in lines that have no ordinary delimiter.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use memchr::memmem;

use crate::input::Input;
use crate::limits;

const SEPARATORS: [(&str, u8); 3] = [("，", b','), ("；", b';'), ("\u{3000}", b' ')];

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
pub(super) fn narrowed(input: Input) -> io::Result<Input> {
    let (mut lines, mut line) = (BufReader::new(input), Vec::new());
    let mut copy = BufWriter::new(tempfile::tempfile()?);
    while lines.by_ref().take(limits::LINE_BYTES as u64).read_until(b'\n', &mut line)? > 0 {
        let mut done = 0;
        for at in if has_delimiter(&line) { 0..0 } else { 0..line.len() } {
            let starts_here = |(wide, _): &&(&str, u8)| line[at..].starts_with(wide.as_bytes());
            if let Some(&(wide, narrow)) = SEPARATORS.iter().find(starts_here) {
                copy.write_all(&line[done..at])?;
                copy.write_all(&[narrow])?;
                done = at + wide.len();
            }
        }
        copy.write_all(&line[done..])?;
        line.clear();
    }
    let file = copy.into_inner()?;
    let len = file.metadata()?.len();
    Ok(Input::new(file, len))
}
