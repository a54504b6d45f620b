//! A table of solved threads, `id,title`, however a spreadsheet saved it.

use std::borrow::Cow;
use std::io::Read;

use csv::StringRecord;

use super::{Found, Sink};
use crate::base::decode::encoding_of;
use crate::base::pattern::pattern;
use crate::threads::field::clean_title;
use crate::threads::thread::{Extent, Thread};

/// The table is read whole. This is room for a million titles.
const LARGEST_TABLE: u64 = 64_000_000;
const DELIMITERS: [u8; 4] = *b",;\t|";
/// How far down the header may stand, below a heading or Excel's `sep=;`.
const ROWS_SEARCHED: usize = 20;

struct Layout {
    delimiter: u8,
    id: usize,
    title: usize,
    /// Without this column every thread is solved.
    solved: Option<usize>,
    columns: usize,
    /// The byte at which the threads start.
    start: usize,
}

pub(super) fn read(source: impl Read, sink: Sink) -> anyhow::Result<()> {
    let mut bytes = Vec::new();
    let fault = match source.take(LARGEST_TABLE + 1).read_to_end(&mut bytes) {
        Ok(length) if length as u64 <= LARGEST_TABLE => None,
        Ok(_) => {
            Some(format!("it is over the limit of {} MB for a table; split it", LARGEST_TABLE / 1_000_000))
        }
        Err(error) => Some(error.to_string()),
    };
    if fault.is_some() {
        bytes.truncate(memchr::memrchr(b'\n', &bytes).map_or(0, |at| at + 1));
    }
    let text = decode_rows(&bytes).replace("\r\n", "\n").replace('\r', "\n");
    drop(bytes);
    let Some(layout) = DELIMITERS
        .into_iter()
        .find_map(|delimiter| Layout::by_header(&text, delimiter))
        .or_else(|| DELIMITERS.into_iter().find_map(|delimiter| Layout::without_header(&text, delimiter)))
    else {
        let reason =
            "the file: it is neither Discourse JSON nor a table with the columns id and title".to_owned();
        return sink(Found::Broken { line: 1, reason });
    };
    let mut line = 1 + newlines(&text[..layout.start]);
    let mut rest = &text[layout.start..];
    let mut rows = Rows::new(rest, layout.delimiter);
    while let Some((record, written)) = rows.next() {
        let first = written.trim_start_matches('\n');
        let row_line = line + (written.len() - first.len()) as u64;
        let mut length = written.len();
        let found = if layout.has_open_quote(first) {
            length -= first.len() - first.find('\n').unwrap_or(first.len());
            rows = Rows::new(&rest[length..], layout.delimiter);
            Err("a row with a quote that is never closed".to_owned())
        } else {
            layout.thread(&record)
        };
        match found {
            Ok(Some(thread)) => sink(Found::Thread(thread, Extent::Part))?,
            Ok(None) => {}
            Err(reason) => sink(Found::Broken { line: row_line, reason })?,
        }
        line += newlines(&rest[..length]);
        rest = &rest[length..];
    }
    fault.map_or(Ok(()), |fault| {
        sink(Found::Broken { line, reason: format!("the rest of the file: {fault}") })
    })
}

/// Rows that a spreadsheet added in its code page must not garble those in UTF-8.
fn decode_rows(table: &[u8]) -> String {
    let code_page = encoding_of(table);
    let rows = table.split_inclusive(|&byte| byte == b'\n');
    rows.map(|row| str::from_utf8(row).map_or_else(|_| code_page.decode(row).0, Cow::Borrowed)).collect()
}

/// Records, each with the text that it was read from.
struct Rows<'a> {
    text: &'a str,
    reader: csv::Reader<&'a [u8]>,
}

impl<'a> Rows<'a> {
    fn new(text: &'a str, delimiter: u8) -> Self {
        let mut builder = csv::ReaderBuilder::new();
        Rows {
            text,
            reader: builder
                .delimiter(delimiter)
                .has_headers(false)
                .flexible(true)
                .from_reader(text.as_bytes()),
        }
    }
}

impl<'a> Iterator for Rows<'a> {
    type Item = (StringRecord, &'a str);

    fn next(&mut self) -> Option<Self::Item> {
        let start = self.reader.position().byte() as usize;
        let mut record = StringRecord::new();
        // Valid UTF-8 in memory, with any number of fields allowed, cannot fail to be read.
        self.reader
            .read_record(&mut record)
            .ok()?
            .then(|| (record, &self.text[start..self.reader.position().byte() as usize]))
    }
}

impl Layout {
    fn by_header(text: &str, delimiter: u8) -> Option<Layout> {
        let mut start = 0;
        text.split_inclusive('\n').take(ROWS_SEARCHED).find_map(|line| {
            start += line.len();
            let (record, _) = Rows::new(line, delimiter).next()?;
            let names: Vec<String> = record.iter().map(column_name).collect();
            let column = |wanted: &str| names.iter().position(|name| name == wanted);
            let (id, title) = (column("id")?, column("title")?);
            Some(Layout { delimiter, id, title, solved: column("solved"), columns: names.len(), start })
        })
    }

    fn without_header(text: &str, delimiter: u8) -> Option<Layout> {
        let is_thread = |row: &StringRecord| {
            row.len() == 2 && thread_number(&row[0]).is_some() && row[1].contains(char::is_alphabetic)
        };
        let mut rows = Rows::new(text, delimiter).take(ROWS_SEARCHED).peekable();
        (rows.peek().is_some() && rows.all(|(row, _)| is_thread(&row))).then_some(Layout {
            delimiter,
            id: 0,
            title: 1,
            solved: None,
            columns: 2,
            start: 0,
        })
    }

    /// Whether a quoted field ran on to the end of the file, or through what are rows of their own.
    fn has_open_quote(&self, written: &str) -> bool {
        let is_row = |line: &str| {
            let fields: Vec<&str> = line.split(char::from(self.delimiter)).collect();
            fields.len() >= self.columns && thread_number(fields[self.id]).is_some()
        };
        let opens_quote =
            written.starts_with('"') || written.contains(&format!("{}\"", char::from(self.delimiter)));
        opens_quote && (written.matches('"').count() == 1 || written.lines().skip(1).any(is_row))
    }

    /// `None` for a blank row or a repeated header.
    fn thread(&self, record: &StringRecord) -> Result<Option<Thread>, String> {
        let field = |column: usize| record.get(column).unwrap_or_default();
        if record.iter().all(|field| field.trim().is_empty()) || column_name(field(self.id)) == "id" {
            return Ok(None);
        }
        let Some(number) = thread_number(field(self.id)) else {
            let id: String = field(self.id).chars().take(40).collect();
            return Err(format!("a row whose id, \"{id}\", is not a thread's number written in full"));
        };
        // A last column that was not quoted is split at its own commas.
        let parts = if self.title + 1 == self.columns { usize::MAX } else { 1 };
        let delimiter = char::from(self.delimiter).to_string();
        let mut title: Vec<&str> = record.iter().skip(self.title).take(parts).collect();
        title.truncate(title.iter().rposition(|part| !part.is_empty()).map_or(0, |last| last + 1));
        let title = clean_title(&unquoted(&title.join(&delimiter)));
        if title.is_empty() {
            return Err(format!("thread {number}, which has no title"));
        }
        let says_yes =
            |column| ["true", "yes", "y", "1", "x"].contains(&&*field(column).trim().to_lowercase());
        Ok(Some(Thread { number, title, solved: self.solved.is_none_or(says_yes), ..Thread::default() }))
    }
}

/// `Topic ID`, `thread_id` and `"id"` are all `id`.
fn column_name(header: &str) -> String {
    let name: String = header.to_lowercase().chars().filter(char::is_ascii_alphanumeric).collect();
    name.trim_start_matches("topic").trim_start_matches("thread").to_owned()
}

/// The reader takes a quote for text when a space stands between it and the delimiter.
fn unquoted(field: &str) -> String {
    let quoted = field.strip_prefix(' ').and_then(|field| field.trim().strip_prefix('"')?.strip_suffix('"'));
    quoted.map_or_else(|| field.to_owned(), |inner| inner.replace("\"\"", "\""))
}

/// Takes `3663`, `3,663`, `3.663`, `3663.00` and `="3663"`, but not `3.66E+03`, which has lost digits.
fn thread_number(field: &str) -> Option<u32> {
    let number_pattern = pattern!(r"^([0-9]{1,3}(?:[,.'’ \u{a0}\u{202f}][0-9]{3})+|[0-9]+)(?:[.,]0+)?$");
    let written = number_pattern
        .captures(field.trim_matches(|c: char| c.is_whitespace() || "\u{feff}=\"'".contains(c)))?;
    written[1].replace(|c: char| !c.is_ascii_digit(), "").parse().ok().filter(|&number| number > 0)
}

fn newlines(text: &str) -> u64 {
    memchr::memchr_iter(b'\n', text.as_bytes()).count() as u64
}

#[cfg(test)]
mod tests {
    use super::super::outline;

    const BOTH: &[&str] = &["3663 Loss, then NaN (solved)", "7 A \"b\" (solved)"];

    #[track_caller]
    fn check(table: &str, expect: &[&str]) {
        assert_eq!(outline(table.as_bytes()), expect);
    }

    #[test]
    fn however_a_spreadsheet_saved_it() {
        check("id,title\n3663,\"Loss, then NaN\"\n7,\"A \"\"b\"\"\"\n", BOTH);
        check("sep=;\r\nID;Title\r\n3.663;Loss, then NaN\r\n;\r\n7,00;\"A \"\"b\"\"\"", BOTH);
        check("Solved threads\t\r\rTitle\tTopic ID\rLoss, then NaN\t3,663\rA \"b\"\t=\"7\"\r", BOTH);
        check(",id,title,views\n0,3663.0,\"Loss,\nthen NaN\",5\n1,7.0,A \"b\",6\n", BOTH);
        check("id, title\n3663, \"Loss, then NaN\"\nid, title\n7, A \"b\",,\n", BOTH);
        check("3663,\"Loss, then NaN\"\n7,A \"b\"\n", BOTH);
    }

    #[test]
    fn a_solved_column_is_believed() {
        check("id,title,solved\n1,A,TRUE\n2,B,false\n3,C,\n", &["1 A (solved)", "2 B", "3 C"]);
    }

    #[test]
    fn a_bad_row_costs_only_itself() {
        check(
            "id,title\n1.31E+05,A\n\n2,\"B\n3,C\n4,\"D\"\n5,\n6,\"Cut o",
            &[
                "line 2: a row whose id, \"1.31E+05\", is not a thread's number written in full",
                "line 4: a row with a quote that is never closed",
                "3 C (solved)",
                "4 D (solved)",
                "line 7: thread 5, which has no title",
                "line 8: a row with a quote that is never closed",
            ],
        );
    }

    #[test]
    fn another_table_is_refused() {
        let refusal =
            "line 1: the file: it is neither Discourse JSON nor a table with the columns id and title";
        check("epoch,loss\n1,0.5\n", &[refusal]);
        check("1,0.5\n2,0.4\n", &[refusal]);
    }
}
