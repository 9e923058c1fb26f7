//! The envelope of everything that users store: JSON with a format name and a version.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// The largest stored object that is read, in bytes. A model of the highest degree takes about 2 MB.
pub const MAX_STORED_BYTES: usize = 64 << 20;

#[derive(Serialize)]
struct Envelope<'a, T> {
    format: &'a str,
    version: u32,
    #[serde(flatten)]
    contents: &'a T,
}

#[derive(Deserialize)]
struct Label {
    format: String,
    version: u32,
}

#[cfg(feature = "json")]
pub(super) fn write<T: Serialize>(format: &str, version: u32, contents: &T) -> String {
    serde_json::to_string(&Envelope { format, version, contents })
        .expect("stored types have no map keys to refuse")
}

/// Reads an object that users call a `kind`, of any version up to `version`.
#[cfg(feature = "json")]
pub(super) fn read<T: DeserializeOwned>(
    kind: &'static str,
    format: &str,
    version: u32,
    bytes: &[u8],
) -> Result<T> {
    if bytes.len() > MAX_STORED_BYTES {
        return Err(Error::malformed(
            kind,
            format!("it is larger than the limit of {MAX_STORED_BYTES} bytes"),
        ));
    }
    let malformed = |error| Error::malformed(kind, error);
    let label: Label = serde_json::from_slice(bytes).map_err(malformed)?;
    if label.format != format {
        return Err(Error::malformed(kind, format!("its format is {:?}", label.format)));
    }
    if !(1..=version).contains(&label.version) {
        let reason = format!(
            "it has format version {}, and this release reads up to version {version}; upgrade truefit",
            label.version
        );
        return Err(Error::malformed(kind, reason));
    }
    serde_json::from_slice(bytes).map_err(malformed)
}
