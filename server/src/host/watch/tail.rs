//! Reads what is new in one file, and notices when it is no longer the same log.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use super::Stamp;
use crate::cards::Deck;
use crate::host::files;
use crate::log::{LineNumber, Log, Reader};

/// Read in every turn, however late it is.
const SHORTEST_TURN_BYTES: u64 = 256 << 10;
const OPENING_BYTES: usize = 4 << 10;
const CHUNK_BYTES: u64 = 128 << 10;
const EDGE_BYTES: u64 = 256;
const JUST_BEGUN_BYTES: u64 = 16 << 10;
/// A short run can print the very same bytes again. A longer log with a new time and nothing else was only
/// touched, as NFS does when it flushes.
const REPEATABLE_BYTES: u64 = 64 << 10;

pub(super) struct Tail {
    /// The file as first seen. It is replaced when the file is truncated, rewritten or rotated.
    pub(super) origin: Stamp,
    pub(super) stamp: Stamp,
    /// When the file was created, or the epoch if that is not known.
    pub(super) began: SystemTime,
    /// The first and last bytes at `stamp`. They betray a rewrite that has already outgrown the old text.
    edges: Vec<u8>,
    /// The first bytes that have been read.
    pub(super) opening: Vec<u8>,
    /// The reader, and how many bytes it has had.
    reading: Option<(Reader, u64)>,
    /// The length of the file when it was last too old to follow, and the line that this falls on.
    old_bytes: u64,
    pub(super) first_new_line: LineNumber,
}

impl Tail {
    pub(super) fn new(path: &Path, stamp: Stamp) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let edges = edges(&mut file, stamp.length)?;
        // NFS keeps no time of creation.
        let guess = if stamp.length < JUST_BEGUN_BYTES { stamp.modified } else { SystemTime::UNIX_EPOCH };
        let began = file.metadata()?.created().unwrap_or(guess);
        Ok(Self {
            origin: stamp,
            stamp,
            began,
            edges,
            opening: Vec::new(),
            reading: None,
            old_bytes: 0,
            first_new_line: LineNumber(1),
        })
    }

    /// Takes note of a change. The file's new bytes are left for [`Self::read_on`].
    pub(super) fn update(&mut self, path: &Path, stamp: Stamp) -> io::Result<()> {
        let mut file = File::open(path)?;
        let is_touched = stamp.length == self.stamp.length && stamp.length > REPEATABLE_BYTES;
        let may_go_on = stamp.inode == self.stamp.inode && (stamp.length > self.stamp.length || is_touched);
        if may_go_on && edges(&mut file, self.stamp.length)? == self.edges {
            self.edges = edges(&mut file, stamp.length)?;
            self.stamp = stamp;
        } else {
            *self = Self::new(path, stamp)?;
        }
        Ok(())
    }

    /// Lets the text so far go, as too old to be of interest.
    pub(super) fn retire(&mut self) {
        self.reading = None;
        self.old_bytes = self.stamp.length;
    }

    pub(super) fn rewind(&mut self) {
        self.reading = None;
    }

    pub(super) fn is_a_log(&self) -> bool {
        !files::is_a_program(&self.edges)
    }

    pub(super) fn is_behind(&self) -> bool {
        self.reading.as_ref().is_none_or(|(_, read)| *read < self.stamp.length)
    }

    /// Reads for one turn. Gives the log so far once it has caught up with the file.
    pub(super) fn read_on(
        &mut self,
        path: &Path,
        deck: &Arc<Deck>,
        deadline: Instant,
    ) -> io::Result<Option<Log>> {
        let new_reader = || Reader::new(deck.clone());
        let mut file = File::open(path)?;
        if path.extension().is_some_and(|extension| extension == "gz") {
            // An archive cannot be read from the middle, and one still being written ends too soon.
            let mut reader = new_reader();
            if let Err(error) = files::feed(&mut reader, file) {
                tracing::debug!(?path, %error, "an archive ends early");
            }
            self.reading = Some((new_reader(), self.stamp.length));
            return Ok(Some(reader.finish()));
        }
        let (reader, read) = self.reading.get_or_insert_with(|| (new_reader(), 0));
        let promised = *read + SHORTEST_TURN_BYTES;
        let mut chunk = Vec::new();
        while *read < self.stamp.length && (*read < promised || Instant::now() < deadline) {
            let stop = if *read < self.old_bytes { self.old_bytes } else { self.stamp.length };
            chunk.clear();
            append(&mut file, *read, CHUNK_BYTES.min(stop - *read), &mut chunk)?;
            if chunk.is_empty() {
                // It has shrunk meanwhile, as its next stamp will show.
                *read = self.stamp.length;
                break;
            }
            if *read == self.opening.len() as u64 {
                self.opening.extend(chunk.iter().take(OPENING_BYTES - self.opening.len()));
            }
            reader.feed(&chunk);
            *read += chunk.len() as u64;
            if *read == self.old_bytes {
                self.first_new_line = reader.snapshot().last_line;
            }
        }
        reader.shrink();
        Ok((*read >= self.stamp.length).then(|| reader.snapshot()))
    }
}

/// The first and the last bytes that the file had when it was `length` bytes long.
pub(crate) fn edges(file: &mut File, length: u64) -> io::Result<Vec<u8>> {
    let size = EDGE_BYTES.min(length);
    let mut edges = Vec::new();
    append(file, 0, size, &mut edges)?;
    append(file, length - size, size, &mut edges)?;
    Ok(edges)
}

fn append(file: &mut File, start: u64, length: u64, bytes: &mut Vec<u8>) -> io::Result<usize> {
    file.seek(SeekFrom::Start(start))?;
    bytes.reserve(length as usize);
    file.take(length).read_to_end(bytes)
}
