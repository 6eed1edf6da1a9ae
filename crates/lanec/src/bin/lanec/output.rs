//! Writes the output file so that it is either whole or as it was.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

/// Writes beside the file and renames. A device or a pipe cannot be replaced, and is written to in place.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let Ok(entry) = fs::symlink_metadata(path) else { return write_and_rename(path, bytes, None) };
    if entry.is_file() {
        return write_and_rename(path, bytes, Some(entry.permissions()));
    }
    // `/dev/stdout` is a link too, but to a file that the shell has open.
    let is_descriptor =
        path.starts_with("/dev/fd") || path.starts_with("/proc") || path.parent() == Some("/dev".as_ref());
    match fs::canonicalize(path) {
        Ok(target) if target.is_file() && !is_descriptor => replace(&target, bytes),
        _ => File::options().append(true).create(true).open(path)?.write_all(bytes),
    }
}

fn write_and_rename(path: &Path, bytes: &[u8], permissions: Option<fs::Permissions>) -> io::Result<()> {
    let (draft, mut file) = (0u32..)
        .map(|attempt| path.with_file_name(format!(".lanec-{}-{attempt}", std::process::id())))
        .find_map(|draft| match File::create_new(&draft) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => None,
            created => Some(created.map(|file| (draft, file))),
        })
        .unwrap_or_else(|| Err(io::ErrorKind::AlreadyExists.into()))?;
    let written = file.write_all(bytes).and_then(|()| permissions.map_or(Ok(()), |old| file.set_permissions(old)));
    drop(file);
    written.and_then(|()| fs::rename(&draft, path)).inspect_err(|_| drop(fs::remove_file(&draft)))
}
