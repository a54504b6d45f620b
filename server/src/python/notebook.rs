//! Reads a notebook's code and outputs, and writes fixed code back without touching any other byte of its JSON.

use std::ops::Range;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::cells::Cells;

const SOURCE_KEY: &str = "\"source\"";

pub(crate) struct Notebook<'a> {
    json: &'a str,
    cells: Vec<StoredCell>,
}

#[derive(Deserialize)]
struct Document {
    cells: Vec<StoredCell>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct StoredCell {
    cell_type: String,
    source: Option<Text>,
    outputs: Vec<Output>,
}

/// An output of another shape must not keep the code, or the other outputs, from being read.
#[derive(Deserialize)]
#[serde(untagged)]
enum Output {
    Error {
        ename: String,
        #[serde(default)]
        evalue: String,
        #[serde(default)]
        traceback: Vec<String>,
    },
    Stream {
        text: Text,
    },
    Other(serde::de::IgnoredAny),
}

#[derive(Deserialize, PartialEq)]
#[serde(untagged)]
enum Text {
    Whole(String),
    Lines(Vec<String>),
}

impl<'a> Notebook<'a> {
    pub fn parse(json: &'a str) -> serde_json::Result<Self> {
        let Document { cells } = serde_json::from_str(json.trim_start_matches('\u{feff}'))?;
        Ok(Self { json, cells })
    }

    pub fn cells(&self) -> Cells {
        let mut cells = Cells::default();
        for (number, cell) in (1..).zip(&self.cells) {
            if let (Some(source), "code") = (&cell.source, cell.cell_type.as_str()) {
                cells.push(number, &source.joined());
            }
        }
        cells
    }

    /// What each cell printed, in order. A Markdown cell counts, and prints nothing.
    pub fn outputs(&self) -> Vec<String> {
        self.cells.iter().map(|cell| cell.outputs.iter().map(Output::printed).collect()).collect()
    }

    /// The notebook's JSON with this code in place of its own.
    pub fn with(&self, fixed: &Cells) -> Result<String> {
        let mut stored = self.stored_sources();
        let mut json = String::new();
        let mut copied = 0;
        for (number, cell) in (1..).zip(&self.cells) {
            let Some(source) = &cell.source else { continue };
            let (_, range) =
                stored.find(|(found, _)| found == source).context("its JSON is laid out unusually")?;
            let new = fixed.iter().find(|cell| cell.number == Some(number)).map(|cell| fixed.text(cell));
            if let Some(new) = new.filter(|new| *new != source.joined()) {
                json += &self.json[copied..range.start];
                json += &source.rewritten(&self.json[range.clone()], new)?;
                copied = range.end;
            }
        }
        Ok(json + &self.json[copied..])
    }

    /// The value of every `source` key, with its place. Inside a string the key's quotes would be escaped.
    fn stored_sources(&self) -> impl Iterator<Item = (Text, Range<usize>)> {
        self.json.match_indices(SOURCE_KEY).filter_map(|(key, _)| {
            let rest = self.json[key + SOURCE_KEY.len()..].trim_start().strip_prefix(':')?.trim_start();
            let start = self.json.len() - rest.len();
            first_value(rest).map(|(source, length)| (source, start..start + length))
        })
    }
}

impl Output {
    fn printed(&self) -> String {
        let text = match self {
            Self::Error { ename, evalue, traceback } if traceback.is_empty() => format!("{ename}: {evalue}"),
            Self::Error { traceback, .. } => traceback.join("\n"),
            Self::Stream { text } => text.joined(),
            Self::Other(_) => String::new(),
        };
        if text.is_empty() || text.ends_with('\n') { text } else { text + "\n" }
    }
}

impl Text {
    fn joined(&self) -> String {
        match self {
            Self::Whole(text) => text.clone(),
            Self::Lines(lines) => lines.concat(),
        }
    }

    /// `new` as JSON, laid out like `stored`. Lines that have not changed keep their escapes.
    fn rewritten(&self, stored: &str, new: &str) -> Result<String> {
        let Self::Lines(_) = self else { return Ok(serde_json::to_string(new)?) };
        let mut lines = Vec::new();
        let mut end = 0;
        while let Some(start) = stored[end..].find('"').map(|index| end + index) {
            let (line, length) = first_value::<String>(&stored[start..]).context("a line is not a string")?;
            end = start + length;
            lines.push((line, start..end));
        }
        let opening = &stored[..lines.first().map_or(0, |(_, range)| range.start)];
        let separator = match &lines[..] {
            [(_, first), (_, second), ..] => stored[first.end..second.start].to_owned(),
            _ => opening.replacen('[', ",", 1),
        };
        let quote = |line: &str| match lines.iter().find(|(old, _)| old == line) {
            Some((_, range)) => Ok(stored[range.clone()].to_owned()),
            None => serde_json::to_string(line),
        };
        let quoted = new.split_inclusive('\n').map(quote).collect::<Result<Vec<_>, _>>()?;
        Ok(format!("{opening}{}{}", quoted.join(&separator), &stored[end..]))
    }
}

/// The JSON value that `text` starts with, and its length.
fn first_value<T: DeserializeOwned>(text: &str) -> Option<(T, usize)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    Some((values.next()?.ok()?, values.byte_offset()))
}
