//! Formats that are not read, some of which would pass for a table.

use memchr::memmem;

use crate::error::{Error, Result};
use crate::input::Input;
use crate::options::Options;
use crate::text::BOM;

/// Refuses, by its name, the file that starts with `head`.
pub(crate) fn refuse_others(head: &[u8], input: &Input, options: &Options) -> Result<()> {
    let text = head.strip_prefix(BOM).unwrap_or(head);
    let signs = Vec::from_iter(
        text.iter().filter(|b| !b.is_ascii_whitespace()).map(u8::to_ascii_uppercase),
    );
    let has = |sign: &str| memmem::find(&signs, sign.as_bytes()).is_some();
    let tail = input.slice(input.len.saturating_sub(64), 64)?;
    let name = match (&signs[..], tail.trim_ascii_end().last()) {
        ([0x1f, 0x8b, ..], _) => {
            let cause = "this file is compressed; unpack it, or pipe it in with gzip -dc";
            return Err(Error::data(cause));
        }
        _ if options.lines.is_some() => return Ok(()),
        ([b'{', b'"', ..] | [b'[', b'{' | b'[', ..], Some(b'}' | b']')) => "JSON",
        ([b'<', b'?' | b'!', ..] | [b'<', b'H', b'T', b'M', b'L', ..], Some(b'>')) => "XML or HTML",
        _ if has("##XYDATA=(X++(") => "JCAMP-DX with several values of y packed in a line",
        _ if has("~V") && has("WRAP.YES") => "LAS with each row wrapped over several lines",
        _ => return Ok(()),
    };
    Err(Error::data(format!("this is {name}, which is not read; save the table as CSV")))
}
