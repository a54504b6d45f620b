//! Reads a card's file: TOML front matter, then a template of Markdown.

use std::fmt;

use serde::Deserialize;
use toml::Spanned;

use super::card::{Card, OutsideThread, Role, Scene, Severity};
use super::signature::{self, LazyPattern, Signature};

const FENCE: &str = "+++";
const MAX_NOTE_CHARACTERS: usize = 100;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct CardError {
    pub(crate) line: usize,
    pub(crate) message: String,
}

#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields, default)]
struct FrontMatter {
    title: String,
    severity: Severity,
    role: Role,
    priority: i32,
    last_resort: bool,
    asynchronous: bool,
    explains: Vec<String>,
    refines: Vec<String>,
    when: Option<String>,
    signatures: Vec<Spanned<toml::Value>>,
    extract: Vec<Spanned<String>>,
    examples: Vec<Spanned<toml::Value>>,
    near_misses: Vec<Spanned<toml::Value>>,
    symptoms: Vec<String>,
    solved_threads: Vec<u64>,
    other_threads: Vec<u64>,
    resolutions: Vec<Spanned<OutsideThread>>,
    docs: Option<Spanned<String>>,
}

#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields, expecting = "a pattern, or a table with one")]
struct WrittenSignature {
    pattern: String,
    traceback: Option<String>,
    unless: Option<String>,
    when: Option<String>,
    #[serde(default)]
    generic: bool,
}

pub(crate) fn parse(id: &str, file: &str) -> Result<Card, CardError> {
    let file = file.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let line_at = |offset: usize| file.as_bytes()[..offset].iter().filter(|&&byte| byte == b'\n').count() + 1;
    let error_at =
        |offset: usize, message: &str| CardError { line: line_at(offset), message: message.to_owned() };

    if id.is_empty() || !id.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-')) {
        return Err(error_at(0, "the file's name must be lower-case letters, digits and hyphens"));
    }
    let start = file.len() - file.trim_start().len() + FENCE.len();
    let fenced = file.trim_start().strip_prefix(FENCE).and_then(|rest| rest.split_once("\n+++"));
    let (front_matter, body) =
        fenced.ok_or_else(|| error_at(0, "a card starts with TOML between two +++ lines"))?;
    let body = body.trim_start();
    let written: FrontMatter = toml::from_str(front_matter)
        .map_err(|error| error_at(start + error.span().map_or(0, |span| span.start), error.message()))?;

    if written.title.trim().is_empty() || body.is_empty() {
        return Err(error_at(0, "a card needs a title, and advice after its front matter"));
    }
    if let Some(docs) = &written.docs
        && !is_web_address(docs.get_ref())
    {
        return Err(error_at(start + docs.span().start, "docs must be an http or https address"));
    }
    for thread in &written.resolutions {
        check_outside_thread(thread.get_ref())
            .map_err(|message| error_at(start + thread.span().start, &message))?;
    }
    let read_all =
        |written| read_scenes(written).map_err(|(offset, message)| error_at(start + offset, &message));
    let (examples, examples_with_facts) = read_all(written.examples)?;
    let (near_misses, near_misses_with_facts) = read_all(written.near_misses)?;
    let signatures = written.signatures.into_iter().map(|value| {
        let offset = start + value.span().start;
        read_signature(value.into_inner()).map_err(|message| error_at(offset, &message))
    });
    let extract = written.extract.iter().map(|source| {
        let parsed = LazyPattern::parse(source.get_ref());
        parsed.map(|(pattern, _)| pattern).map_err(|message| error_at(start + source.span().start, &message))
    });
    Ok(Card {
        id: id.to_owned(),
        title: written.title.replace(char::is_control, " "),
        severity: written.severity,
        role: written.role,
        priority: written.priority,
        last_resort: written.last_resort,
        asynchronous: written.asynchronous,
        explains: written.explains,
        refines: written.refines,
        when: written.when,
        signatures: signatures.collect::<Result<_, _>>()?,
        extract: extract.collect::<Result<_, _>>()?,
        examples,
        near_misses,
        examples_with_facts,
        near_misses_with_facts,
        symptoms: written.symptoms,
        solved_threads: written.solved_threads,
        other_threads: written.other_threads,
        resolutions: written.resolutions.into_iter().map(Spanned::into_inner).collect(),
        docs: written.docs.map(Spanned::into_inner),
        reproduced: false,
        body: body.to_owned(),
        body_line: line_at(file.len() - body.len()),
    })
}

fn is_web_address(text: &str) -> bool {
    text.starts_with("https://") || text.starts_with("http://")
}

fn check_outside_thread(thread: &OutsideThread) -> Result<(), String> {
    if !is_web_address(&thread.url) {
        return Err("a resolution's url must be an http or https address".to_owned());
    }
    if thread.url.contains("://discuss.pytorch.org/") {
        return Err("a thread of the PyTorch forum goes in solved_threads or other_threads".to_owned());
    }
    if !(1..=MAX_NOTE_CHARACTERS).contains(&thread.note.trim().chars().count()) {
        return Err(format!("a resolution needs a note of at most {MAX_NOTE_CHARACTERS} characters"));
    }
    Ok(())
}

/// The plain pieces of log, and those with facts. An error has its offset.
fn read_scenes(written: Vec<Spanned<toml::Value>>) -> Result<(Vec<String>, Vec<Scene>), (usize, String)> {
    let mut logs = Vec::new();
    let mut scenes = Vec::new();
    for value in written {
        let offset = value.span().start;
        match value.into_inner() {
            toml::Value::String(log) => logs.push(log),
            table => scenes.push(
                table.try_into().map_err(|error: toml::de::Error| (offset, error.message().to_owned()))?,
            ),
        }
    }
    Ok((logs, scenes))
}

fn read_signature(value: toml::Value) -> Result<Signature, String> {
    let written = match value {
        toml::Value::String(pattern) => WrittenSignature { pattern, ..Default::default() },
        table => table.try_into().map_err(|error: toml::de::Error| error.message().to_owned())?,
    };
    let condition =
        |source: Option<String>| source.map(|source| Ok::<_, String>(LazyPattern::parse(&source)?.0));
    let (pattern, syntax) = LazyPattern::parse(&written.pattern)?;
    Ok(Signature {
        pattern,
        anchors: signature::anchors(&syntax).ok_or("a signature needs fixed text that every match holds")?,
        traceback: condition(written.traceback).transpose()?,
        unless: condition(written.unless).transpose()?,
        when: written.when,
        generic: written.generic,
    })
}

impl fmt::Display for CardError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: {}", self.line, self.message)
    }
}
