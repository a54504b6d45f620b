//! `torchmedic cards`

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};

use super::FOUND_AN_ERROR;
use super::output::{self, BOLD, DIM, Format};
use crate::render::{self, markdown};
use crate::workspace::{self, Card};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Test the cards in a folder against their own examples, and report each mistake
    #[arg(long, value_name = "FOLDER")]
    check: Option<PathBuf>,
}

pub(super) fn run(arguments: &Arguments, format: Format) -> Result<ExitCode> {
    if let Some(folder) = &arguments.check {
        return check(folder, format);
    }
    let engine = super::load_engine();
    let mut cards: Vec<&Card> = engine.deck.cards().iter().map(Arc::as_ref).collect();
    cards.sort_by_key(|card| &card.id);
    match format {
        Format::Json => {
            output::print_json(&json!({ "cards": cards.iter().copied().map(summary).collect::<Vec<_>>() }))?
        }
        Format::Text => output::print(&table(&cards))?,
    }
    Ok(ExitCode::SUCCESS)
}

/// A card as JSON lists it.
pub(super) fn summary(card: &Card) -> Value {
    json!({ "id": card.id, "title": card.title, "reproduced": card.reproduced, "links": render::cited_links(card) })
}

pub(super) fn table(cards: &[&Card]) -> String {
    let width = cards.iter().map(|card| card.id.len()).max().unwrap_or(0);
    let rows = cards.iter().map(|card| {
        let mark = if card.reproduced { format!(" {DIM}(reproduced){DIM:#}") } else { String::new() };
        format!("{BOLD}{:width$}{BOLD:#}  {}{mark}", card.id, markdown::printable(&card.title))
    });
    rows.collect::<Vec<_>>().join("\n")
}

fn check(folder: &Path, format: Format) -> Result<ExitCode> {
    let workspace::CheckedCards { checked, problems } = workspace::check_cards(folder);
    match format {
        Format::Json => output::print_json(&json!({ "checked": checked, "problems": problems }))?,
        Format::Text => {
            let lines: String = problems.iter().map(|problem| markdown::printable(problem) + "\n").collect();
            output::print(&format!("{lines}Cards checked: {checked}. Problems: {}.", problems.len()))?;
        }
    }
    Ok(ExitCode::from(if problems.is_empty() { 0 } else { FOUND_AN_ERROR }))
}
