//! A source file that can be written back in its own encoding, all at once or not at all.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use tempfile::NamedTempFile;

pub(crate) struct TextFile {
    /// With its byte-order mark, if it has one.
    pub text: String,
    bytes: Vec<u8>,
    encoding: &'static Encoding,
}

impl TextFile {
    pub fn read(path: &Path) -> Result<Self> {
        Self::from_reader(File::open(path)?)
    }

    pub fn from_reader(mut reader: impl Read) -> Result<Self> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes)?;
        let encoding = match Encoding::for_bom(&bytes) {
            Some((marked, _)) => marked,
            None if std::str::from_utf8(&bytes).is_ok() => UTF_8,
            // Any bytes at all survive a round trip through Windows-1252.
            None => declared_encoding(&bytes).unwrap_or(WINDOWS_1252),
        };
        let text = encoding.decode_without_bom_handling(&bytes).0.into_owned();
        ensure!(
            !text.contains('\0'),
            "it holds NUL bytes, so it is not Python source; is it binary, or UTF-16?"
        );
        Ok(Self { text, bytes, encoding })
    }

    pub fn replace(&self, path: &Path, text: &str) -> Result<()> {
        ensure!(self.encode(&self.text) == self.bytes, "it is not valid {}", self.encoding.name());
        // A link has to stay a link.
        let path = fs::canonicalize(path)?;
        let metadata = fs::metadata(&path)?;
        ensure!(metadata.is_file(), "it is not a regular file");
        ensure!(!metadata.permissions().readonly(), "it is read-only");
        let mut copy = NamedTempFile::new_in(path.parent().context("it is in no folder")?)?;
        copy.write_all(&self.encode(text))?;
        keep_owner(copy.as_file(), &metadata).context("its owner cannot be kept")?;
        copy.as_file().set_permissions(metadata.permissions())?;
        keep_attributes(copy.as_file(), &File::open(&path)?).context("its access list cannot be kept")?;
        copy.as_file().sync_all()?;
        ensure!(fs::read(&path)? == self.bytes, "it changed while it was being checked");
        copy.persist(&path).map_err(|failure| failure.error)?;
        Ok(())
    }

    fn encode(&self, text: &str) -> Vec<u8> {
        // encoding_rs reads UTF-16 but does not write it.
        match self.encoding {
            it if it == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            it if it == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            it => it.encode(text).0.into_owned(),
        }
    }
}

/// That of a comment such as `# -*- coding: gbk -*-` in the first two lines.
fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let declared = bytes.split(|byte| *byte == b'\n').take(2).find_map(|line| {
        let line = String::from_utf8_lossy(line);
        let rest = line.trim_start().strip_prefix('#')?.split_once("coding")?.1.strip_prefix([':', '='])?;
        Encoding::for_label(rest.split_whitespace().next()?.as_bytes())
    });
    declared.filter(|encoding| encoding.is_ascii_compatible() && *encoding != UTF_8)
}

#[cfg(unix)]
fn keep_owner(copy: &File, original: &fs::Metadata) -> std::io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};
    let made = copy.metadata()?;
    if (made.uid(), made.gid()) == (original.uid(), original.gid()) {
        return Ok(());
    }
    fchown(copy, Some(original.uid()), Some(original.gid()))
}

/// Extended attributes, among which Linux keeps a file's access control list.
#[cfg(target_os = "linux")]
fn keep_attributes(copy: &File, original: &File) -> std::io::Result<()> {
    use rustix::fs::{XattrFlags, fremovexattr, fsetxattr};
    let wanted = attributes(original)?;
    let present = attributes(copy)?;
    // The copy may have inherited its folder's default list.
    for name in present.keys().filter(|name| !wanted.contains_key(*name)) {
        fremovexattr(copy, name.as_slice())?;
    }
    for (name, value) in wanted.iter().filter(|(name, value)| present.get(*name) != Some(value)) {
        fsetxattr(copy, name.as_slice(), value, XattrFlags::empty())?;
    }
    Ok(())
}

#[cfg(target_os = "linux")]
fn attributes(file: &File) -> std::io::Result<std::collections::BTreeMap<Vec<u8>, Vec<u8>>> {
    /// The kernel's limit for the list of names, and for a value.
    const MAX_BYTES: usize = 64 << 10;
    let mut names = vec![0; MAX_BYTES];
    let length = match rustix::fs::flistxattr(file, &mut names[..]) {
        Err(rustix::io::Errno::NOTSUP) => 0,
        listed => listed?,
    };
    let read = |name: &[u8]| {
        let mut value = vec![0; MAX_BYTES];
        let length = rustix::fs::fgetxattr(file, name, &mut value[..])?;
        Ok((name.to_vec(), value[..length].to_vec()))
    };
    names[..length].split(|byte| *byte == 0).filter(|name| !name.is_empty()).map(read).collect()
}

#[cfg(not(target_os = "linux"))]
fn keep_attributes(_copy: &File, _original: &File) -> std::io::Result<()> {
    Ok(())
}

#[cfg(not(unix))]
fn keep_owner(_copy: &File, _original: &fs::Metadata) -> std::io::Result<()> {
    Ok(())
}
