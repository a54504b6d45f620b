//! `torchmedic search`

use std::io::{self, BufRead, Read};
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use serde_json::{Value, json};

use super::cards;
use super::output::{self, BOLD, DIM, Format};
use super::progress::Progress;
use crate::render;
use crate::workspace::Engine;
use crate::workspace::threads::FoundThread;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Plain words or a pasted error, or - to read them from standard input; no character is query syntax
    #[arg(required_unless_present = "each_line", allow_hyphen_values = true)]
    words: Vec<String>,
    /// The most threads to show
    #[arg(long, value_name = "N", default_value_t = 10)]
    limit: u16,
    /// Answer each line of standard input as a search of its own
    #[arg(long, conflicts_with = "words")]
    each_line: bool,
}

/// A word may start with a hyphen, so the options that follow the first word arrive as words.
#[derive(Parser)]
#[command(name = "torchmedic search", no_binary_name = true)]
struct TrailingOptions {
    #[arg(long, value_enum)]
    format: Option<Format>,
    #[arg(long, value_name = "N")]
    limit: Option<u16>,
    words: Vec<String>,
}

pub(super) fn run(mut arguments: Arguments, mut format: Format) -> Result<ExitCode> {
    let is_option = |word: &String| matches!(word.split('=').next(), Some("--format" | "--limit"));
    if let Some(first) = arguments.words.iter().skip(1).position(is_option) {
        let trailing = TrailingOptions::parse_from(arguments.words.split_off(first + 1));
        arguments.words.extend(trailing.words);
        format = trailing.format.unwrap_or(format);
        arguments.limit = trailing.limit.unwrap_or(arguments.limit);
    }
    let engine = super::load_engine();
    let mut progress = Progress::new();
    // The cards can still be searched, and so can an index that is merely behind.
    if let Err(error) = engine.forum.catch_up(&mut |done, total| progress.show("Indexing", done, Some(total)))
    {
        progress.complain(&format!("{error:#}"));
    }
    drop(progress);
    let answer = |query: &[u8]| answer(&engine, query, arguments.limit.into(), format);
    if arguments.each_line {
        io::stdin().lock().split(b'\n').try_for_each(|line| answer(&line?))?;
    } else if arguments.words == ["-"] {
        let mut pasted = Vec::new();
        io::stdin().read_to_end(&mut pasted)?;
        answer(&pasted)?;
    } else {
        answer(arguments.words.join(" ").as_bytes())?;
    }
    Ok(ExitCode::SUCCESS)
}

fn answer(engine: &Engine, query: &[u8], limit: usize, format: Format) -> io::Result<()> {
    let (found, threads) = engine.search(&String::from_utf8_lossy(query), limit);
    match format {
        Format::Json => output::print_json(&json!({
            "cards": found.into_iter().map(cards::summary).collect::<Value>(),
            "threads": threads.iter().map(FoundThread::to_json).collect::<Value>(),
        })),
        Format::Text => output::print(&describe(engine, &cards::table(&found), &threads)),
    }
}

/// Only the best thread shows its answer, so that the list stays on the screen.
fn describe(engine: &Engine, card_table: &str, threads: &[FoundThread]) -> String {
    let mut parts = Vec::new();
    if !card_table.is_empty() {
        parts.push(format!("{card_table}\n{DIM}`torchmedic explain ID` shows a card.{DIM:#}"));
    }
    for (position, thread) in threads.iter().enumerate() {
        let outcome = render::thread::outcome(thread);
        parts.push(format!("{BOLD}{}{BOLD:#} ({outcome})\n  {}", thread.title, thread.url));
        if position == 0 {
            parts.extend(render::thread::answer_in_brief(thread).map(|answer| output::page(&answer)));
        }
    }
    if !threads.is_empty() {
        parts.push(format!("{DIM}`torchmedic thread ADDRESS` shows a whole thread.{DIM:#}"));
    }
    if parts.is_empty() {
        parts.push("Nothing found.".to_owned());
    }
    if threads.is_empty() && engine.forum.summary().threads == 0 {
        parts.push(
            "No forum threads are stored; `torchmedic sync` or `torchmedic import` adds them.".to_owned(),
        );
    }
    parts.join("\n\n")
}
