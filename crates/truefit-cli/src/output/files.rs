//! Output files, which are written whole or not at all, and never over an input or each other.
//!
//! Each is written under a temporary name in its folder, and all are renamed once all are complete.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;
use tempfile::NamedTempFile;

use crate::failure::{Failure, Result};

/// The output files of one command.
pub struct Files {
    complete: Vec<(NamedTempFile, PathBuf)>,
}

/// A regular file's identity, whatever links lead to it.
fn identity(path: &Path) -> Option<Handle> {
    path.is_file().then(|| Handle::from_path(path).ok())?
}

fn stream_identity(stream: io::Result<Handle>) -> Option<Handle> {
    (stream.ok()).filter(|stream| stream.as_file().metadata().is_ok_and(|it| it.is_file()))
}

/// Where `path` leads once links are followed, whether or not a file is there yet.
fn destination(path: &Path) -> io::Result<PathBuf> {
    let missing = match fs::canonicalize(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => error,
        resolved => return resolved,
    };
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let folder = fs::canonicalize(folder.unwrap_or(Path::new(".")))?;
    let names_folder = path.to_string_lossy().ends_with(std::path::is_separator);
    match (fs::read_link(path), path.file_name()) {
        (Ok(target), _) => destination(&folder.join(target)),
        (_, Some(name)) if !names_folder => Ok(folder.join(name)),
        _ => Err(missing),
    }
}

/// Whether `path` is a device or a pipe, which must be written to and not replaced.
fn is_stream(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

pub fn has_extension(path: &Path, kind: &str) -> bool {
    (path.extension()).is_some_and(|extension| extension.eq_ignore_ascii_case(kind))
}

impl Files {
    /// Checks, before any work is done, the `outputs` that are given. Each comes with its option.
    pub fn plan(inputs: &[Option<&Path>], outputs: &[(&str, Option<&Path>)]) -> Result<Self> {
        let inputs = inputs.iter().flatten();
        if inputs.clone().filter(|path| path.as_os_str() == "-").count() > 1 {
            return Err(Failure::Usage(
                "standard input (-) can be read only once; name a file for the other input".into(),
            ));
        }
        let inputs: Vec<_> = inputs
            .filter_map(|path| match path.as_os_str() == "-" {
                true => stream_identity(Handle::stdin()),
                false => identity(path),
            })
            .collect();
        let stdout = stream_identity(Handle::stdout());
        if stdout.as_ref().is_some_and(|stdout| inputs.contains(stdout)) {
            return Err(Failure::Usage(
                "standard output goes to an input file; send it to another file".into(),
            ));
        }
        let mut planned = vec![("standard output", PathBuf::new(), stdout)];
        for &(option, path) in outputs {
            let Some(path) = path.filter(|path| !is_stream(path)) else {
                continue;
            };
            let refuse = |why: &str| Failure::Usage(format!("{option} '{}' {why}", path.display()));
            let place = destination(path)
                .map_err(|error| refuse(&format!("cannot be written: {error}")))?;
            let file = identity(path);
            let is_same = |(_, other_place, other): &&(&str, PathBuf, Option<Handle>)| {
                *other_place == place || other.is_some() && *other == file
            };
            if path.as_os_str() == "-" {
                return Err(refuse("is not a file's name; standard output holds the report"));
            } else if place.is_dir() {
                return Err(refuse("is a folder; name a file in it"));
            } else if file.as_ref().is_some_and(|file| inputs.contains(file)) {
                return Err(refuse("would overwrite an input file; choose another name"));
            } else if fs::metadata(&place).is_ok_and(|found| found.permissions().readonly()) {
                return Err(refuse("is read-only; choose another name"));
            } else if ["xlsx", "xls", "parquet"].iter().any(|kind| has_extension(path, kind)) {
                return Err(refuse(
                    "would hold text, which its name belies; end it in .csv or .json",
                ));
            } else if let Some((other, ..)) = planned.iter().find(is_same) {
                return Err(refuse(&format!("is the same file as {other}; give each its own")));
            }
            planned.push((option, place, file));
        }
        Ok(Self { complete: Vec::new() })
    }

    /// Lets `fill` write what is to be at `path`, which was planned.
    pub fn write_with<T>(
        &mut self,
        path: &Path,
        fill: impl FnOnce(&mut File) -> Result<T>,
    ) -> Result<T> {
        let failed = |error| cannot_write(path, &error);
        if is_stream(path) {
            return fill(&mut File::options().write(true).open(path).map_err(failed)?);
        }
        let place = destination(path).map_err(failed)?;
        let mut draft = tempfile::Builder::new()
            .prefix(".truefit-")
            .make_in(place.parent().unwrap_or(&place), |name| File::create_new(name))
            .map_err(failed)?;
        if let Ok(old) = fs::metadata(&place) {
            (draft.as_file().set_permissions(old.permissions())).map_err(failed)?;
        }
        let value = fill(draft.as_file_mut())?;
        self.complete.push((draft, place));
        Ok(value)
    }

    pub fn write(&mut self, path: &Path, bytes: &[u8]) -> Result<()> {
        self.write_with(path, |file| {
            (file.write_all(bytes)).map_err(|error| cannot_write(path, &error))
        })
    }

    /// Gives every file its name. Without this call none of them appears.
    pub fn commit(self) -> Result<()> {
        for (draft, place) in self.complete {
            (draft.persist(&place)).map_err(|error| cannot_write(&place, &error.error))?;
        }
        Ok(())
    }
}

fn cannot_write(path: &Path, error: &io::Error) -> Failure {
    Failure::Data(format!("cannot write '{}': {error}", path.display()))
}
