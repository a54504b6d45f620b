//! A file's bytes as text, however it was compressed and encoded, and which format that text is in.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;
use std::rc::Rc;

use anyhow::bail;
use encoding_rs::{UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

/// Several times the whole PyTorch forum. It bounds the time that a gzip bomb takes; memory is bounded anyway.
pub(super) const LARGEST_DECOMPRESSED: u64 = 16_000_000_000;
const SNIFFED_BYTES: u64 = 4096;

pub(super) struct Input {
    pub(super) format: Format,
    /// UTF-8 if the file was Unicode, and otherwise still in its code page.
    pub(super) text: Box<dyn Read>,
    /// How many bytes of the file itself have been read.
    pub(super) consumed: Rc<Cell<u64>>,
}

#[derive(Clone, Copy)]
pub(super) enum Format {
    Topics,
    Titles,
}

impl Input {
    pub(super) fn open(path: &Path) -> anyhow::Result<Input> {
        if path == Path::new("-") {
            return Input::new(io::stdin(), LARGEST_DECOMPRESSED);
        }
        Input::new(File::open(path)?, LARGEST_DECOMPRESSED)
    }

    pub(super) fn new(source: impl Read + 'static, largest_decompressed: u64) -> anyhow::Result<Input> {
        let consumed = Rc::new(Cell::new(0));
        let (mut head, mut bytes) = peek(Metered { source, count: Rc::clone(&consumed), limit: u64::MAX })?;
        if head.starts_with(b"\x1f\x8b") {
            let source = MultiGzDecoder::new(bytes);
            (head, bytes) = peek(Metered { source, count: Rc::default(), limit: largest_decompressed })?;
        }
        let encoding = match head[..] {
            [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                bail!("it is a workbook or a zip archive; save it as CSV, or unpack it")
            }
            [0x1f, 0x8b, ..]
            | [0xfd, b'7', b'z', ..]
            | [0x28, 0xb5, 0x2f, 0xfd, ..]
            | [b'B', b'Z', b'h', ..] => {
                bail!("it is compressed with something other than one layer of gzip; unpack it")
            }
            _ if head.get(257..262) == Some(b"ustar") => {
                bail!("it is a tar archive; unpack it and import the folder")
            }
            [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => bail!("it is in UTF-32; save it as UTF-8"),
            [1..=127, 0, 1..=127, 0, ..] => Some(UTF_16LE),
            [0, 1..=127, 0, 1..=127, ..] => Some(UTF_16BE),
            _ => None,
        };
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(encoding)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(bytes);
        let (head, text) = peek(decoded)?;
        let format = match head.trim_ascii_start() {
            [] if head.len() < SNIFFED_BYTES as usize => bail!("it is empty"),
            [] | [b'[' | b'{', ..] => Format::Topics,
            // A piece of an export that starts in mid-topic, or one with a line of something else before it.
            _ if memchr::memmem::find(&head, b"\"post_").is_some()
                && memchr::memmem::find(&head, b"\":").is_some() =>
            {
                Format::Topics
            }
            _ => Format::Titles,
        };
        Ok(Input { format, text, consumed })
    }
}

/// The first bytes of `source`, and all of it still to be read. An error after the first byte is met later.
fn peek(mut source: impl Read + 'static) -> io::Result<(Vec<u8>, Box<dyn Read>)> {
    let mut head = Vec::new();
    let rest: Box<dyn Read> = match source.by_ref().take(SNIFFED_BYTES).read_to_end(&mut head) {
        Ok(_) => Box::new(source),
        Err(error) if head.is_empty() => return Err(error),
        Err(error) => Box::new(Failing(error)),
    };
    Ok((head.clone(), Box::new(Cursor::new(head).chain(rest))))
}

struct Failing(io::Error);

impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::new(self.0.kind(), self.0.to_string()))
    }
}

struct Metered<R> {
    source: R,
    count: Rc<Cell<u64>>,
    limit: u64,
}

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.count.get() > self.limit {
            let gigabytes = self.limit as f64 / 1e9;
            return Err(io::Error::other(format!(
                "it unpacks to more than the limit of {gigabytes:.2} GB; split it"
            )));
        }
        let length = self.source.read(buffer)?;
        self.count.set(self.count.get() + length as u64);
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::super::outline;

    const TOPIC: &str = r#"{"id": 7, "title": "Café – loss"}"#;
    const TITLES: &str = "id,title\r\n7,Café – loss\r\n";

    fn gzip(bytes: &[u8]) -> Vec<u8> {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    }

    #[test]
    fn every_encoding_reads_alike() {
        for (text, expect) in [(TOPIC, "7 Café – loss"), (TITLES, "7 Café – loss (solved)")] {
            let marked = format!("\u{feff}{text}");
            let little = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
            let big = |text: &str| text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>();
            let western = encoding_rs::WINDOWS_1252.encode(text).0.into_owned();
            for bytes in
                [marked.clone().into_bytes(), little(&marked), little(text), big(&marked), big(text), western]
            {
                assert_eq!(outline(&bytes), [expect], "{bytes:?}");
                assert_eq!(outline(&gzip(&bytes)), [expect], "{bytes:?}");
            }
        }
    }

    #[test]
    fn a_row_in_a_code_page_leaves_the_others_whole() {
        let table = [TITLES.as_bytes(), b"8,Gr\xf6\xdfe des Modells\r\n"].concat();
        assert_eq!(outline(&table), ["7 Café – loss (solved)", "8 Größe des Modells (solved)"]);
    }

    #[test]
    fn other_kinds_of_file_are_named() {
        assert_eq!(
            outline(b"PK\x03\x04...."),
            ["it is a workbook or a zip archive; save it as CSV, or unpack it"]
        );
        assert_eq!(outline(b" \n"), ["it is empty"]);
    }

    #[test]
    fn a_cut_off_archive_keeps_what_came_before() {
        let archive = [gzip(format!("{TOPIC}\n").as_bytes()), gzip(TOPIC.as_bytes())[..15].to_vec()].concat();
        let found = outline(&archive);
        assert_eq!(found[0], "7 Café – loss");
        assert!(found.last().unwrap().starts_with("line 2: the rest of the file"), "{found:?}");
    }

    #[test]
    fn a_bomb_stops_at_the_limit() {
        let archive = [gzip(TOPIC.as_bytes()), gzip(&[0; 1 << 20]).repeat(100)].concat();
        let found = outline(&archive);
        assert_eq!(found[0], "7 Café – loss");
        assert!(found.last().unwrap().ends_with("more than the limit of 0.07 GB; split it"), "{found:?}");
    }
}
