//! Reads logs, cards and other text from disk.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::mpsc;
use std::thread;

use flate2::read::MultiGzDecoder;

use super::walk;
use crate::base::decode::decode;
use crate::base::pattern::pattern;
use crate::cards::{self, Card};
use crate::log::Reader;

/// Small enough to stay in the cache of the processor, and to be reused by the allocator.
const BUFFER_BYTES: usize = 64 << 10;
/// A shorter log is not worth a second thread.
const LONG_LOG_BYTES: usize = 4 << 20;
/// Large enough that handing it to another thread costs little. Larger ones fall out of the processor's cache.
const CHUNK_BYTES: usize = 128 << 10;
const CHUNKS_AHEAD: usize = 4;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// ELF, Mach-O and zip. A compiled `a.out` holds the text of every CUDA error.
const PROGRAM_MAGICS: [&[u8]; 3] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"PK\x03\x04"];

/// Feeds all of `input` to the reader, unpacking it if it is gzip. On an error, what came before is kept.
pub(crate) fn feed(reader: &mut Reader, input: impl Read + Send) -> io::Result<()> {
    let mut input = unpacked(input)?;
    let mut buffer = vec![0; BUFFER_BYTES];
    let mut bytes_read = 0;
    loop {
        let length = read_some(&mut input, &mut buffer)?;
        if length == 0 {
            return Ok(());
        }
        reader.feed(&buffer[..length]);
        bytes_read += length;
        if bytes_read >= LONG_LOG_BYTES {
            match feed_reading_ahead(reader, &mut input) {
                Some(outcome) => return outcome,
                None => bytes_read = 0,
            }
        }
    }
}

/// `None`, with nothing read, if the system allows no further thread.
fn feed_reading_ahead(reader: &mut Reader, input: &mut (impl Read + Send)) -> Option<io::Result<()>> {
    let search = reader.searcher();
    let (sender, chunks) = mpsc::sync_channel(CHUNKS_AHEAD);
    // Buffers go round, since clearing a new one for each chunk would cost a tenth of the time.
    let (give_back, used_buffers) = mpsc::channel::<Vec<u8>>();
    let read_ahead = move || loop {
        let mut buffer = used_buffers.try_recv().unwrap_or_default();
        let outcome = read_chunk(input, &mut buffer);
        let is_last = buffer.len() < CHUNK_BYTES;
        if sender.send(search(buffer)).is_err() || is_last {
            return outcome;
        }
    };
    thread::scope(|scope| {
        let reading = thread::Builder::new().spawn_scoped(scope, read_ahead).ok()?;
        for chunk in chunks {
            // Once the input has ended, nobody takes it.
            let _ = give_back.send(reader.feed_chunk(chunk));
        }
        Some(reading.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// Leaves what it read in `buffer`, even on an error.
fn read_chunk(input: &mut impl Read, buffer: &mut Vec<u8>) -> io::Result<()> {
    buffer.resize(CHUNK_BYTES, 0);
    let mut filled = 0;
    while filled < CHUNK_BYTES {
        match read_some(input, &mut buffer[filled..]) {
            Ok(length @ 1..) => filled += length,
            end => {
                buffer.truncate(filled);
                return end.map(drop);
            }
        }
    }
    Ok(())
}

/// Reads nothing only at the end of the input.
fn read_some(input: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    loop {
        match input.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            length => return length,
        }
    }
}

fn unpacked<'a>(mut input: impl Read + Send + 'a) -> io::Result<Box<dyn Read + Send + 'a>> {
    let mut start = Vec::new();
    input.by_ref().take(GZIP_MAGIC.len() as u64).read_to_end(&mut start)?;
    let is_gzip = start == GZIP_MAGIC;
    let whole = io::Cursor::new(start).chain(input);
    Ok(if is_gzip { Box::new(MultiGzDecoder::new(whole)) } else { Box::new(whole) })
}

pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    Ok(decode(&std::fs::read(path)?))
}

/// Whether a file that was found, not named, is worth reading as a log.
pub(crate) fn is_a_log(path: &Path) -> bool {
    if !is_named_like_a_log(path) {
        return false;
    }
    let mut start = [0; 4];
    let could_read = File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok();
    !(could_read && is_a_program(&start))
}

pub(crate) fn is_a_program(start: &[u8]) -> bool {
    PROGRAM_MAGICS.iter().any(|magic| start.starts_with(magic))
}

/// Whether a file is named as logs are: by scripts, SLURM, PBS, torchrun or a rotation.
pub(crate) fn is_named_like_a_log(path: &Path) -> bool {
    let names = pattern!(
        r"(?i)(?:\.(?:log|out|err|stdout|stderr|[oe]\d+)|^std(?:out|err)(?:\.txt)?|(?:^|[_.-])logs?(?:[_.-].*)?\.(?:txt|jsonl?)|^workerlog)(?:\.[\d-]+|\.rank\d+)?(?:\.gz)?$"
    );
    path.file_name().is_some_and(|name| names.is_match(&name.to_string_lossy()))
}

/// Without `..`, and without resolving links, which an editor does not resolve either.
pub(crate) fn normalised(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(component);
        }
    }
    plain
}

/// The cards in a folder with their files. Each that cannot be used adds a line to `problems`.
pub(crate) fn read_cards(folder: &Path, problems: &mut Vec<String>) -> Vec<(PathBuf, Card)> {
    let mut read: Vec<(PathBuf, Card)> = Vec::new();
    for path in walk::all_files(folder) {
        let Ok(path) = path.map_err(|error| problems.push(format!("card folder: {error}"))) else { continue };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let Some(id) = name.strip_suffix(".md").filter(|&id| id != "README") else { continue };
        let text = read_text(&path).map_err(|error| format!(" {error}"));
        match text.and_then(|text| cards::parse(id, &text).map_err(|error| error.to_string())) {
            Ok(_) if read.iter().any(|(_, card)| card.id == id) => {
                problems.push(format!("{}:1: another card in the folder has this id", path.display()));
            }
            Ok(card) => read.push((path, card)),
            Err(error) => problems.push(format!("{}:{error}", path.display())),
        }
    }
    read
}
