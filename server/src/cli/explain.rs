//! `torchmedic explain`

use std::process::ExitCode;

use anyhow::{Result, bail};
use serde_json::json;

use super::output::{self, DIM, Format};
use crate::render::{self, markdown};
use crate::workspace::Specimen;

const REPRODUCED: &str = "Reproduced: torchmedic's tests provoke this problem on a CPU, and run a fix.";
const NOT_REPRODUCED: &str = "Not reproduced: torchmedic's tests do not run this advice.";

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A card's id, as `torchmedic cards` lists it
    id: String,
}

pub(super) fn run(Arguments { id }: &Arguments, format: Format) -> Result<ExitCode> {
    let engine = super::load_engine();
    let Some(specimen) = engine.specimen(id) else {
        let ids = engine.deck.cards().iter().map(|card| card.id.as_str());
        let close: Vec<&str> =
            ids.filter(|other| id.split('-').all(|word| other.contains(word))).take(5).collect();
        let help = if close.is_empty() {
            "`torchmedic cards` lists them".to_owned()
        } else {
            format!("did you mean {}?", close.join(", "))
        };
        bail!("no card has the id {id:?}; {help}");
    };
    let advice = render::advice_for_specimen(&specimen);
    let Specimen { card, example, .. } = specimen;
    match format {
        Format::Json => output::print_json(&json!({
            "id": card.id,
            "title": card.title,
            "severity": card.severity,
            "reproduced": card.reproduced,
            "example": example,
            "advice": advice.markdown,
            "links": advice.links,
        }))?,
        Format::Text => {
            let example = example.map(|example| {
                format!("  {DIM}For example: {}{DIM:#}\n\n", markdown::clipped(&example, 500))
            });
            let page = output::page(&advice.markdown);
            let testing = if card.reproduced { REPRODUCED } else { NOT_REPRODUCED };
            output::print(&format!(
                "{}{}\n\n  {DIM}{testing}{DIM:#}",
                example.unwrap_or_default(),
                page.trim_end()
            ))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
