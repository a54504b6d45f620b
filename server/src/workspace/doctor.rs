//! Examines an environment: the cards that its facts alone select.

use std::path::Path;

use anyhow::{Context, Result, bail};

use super::diagnostic::{Diagnosis, Place};
use super::engine::Engine;
use crate::base::facts::Facts;
use crate::base::position::{Position, Span};
use crate::host::environment::{Environment, Gpus, locate};

pub(crate) struct Examination {
    /// Those named `environment.*`.
    pub(crate) facts: Facts,
    pub(crate) diagnosis: Diagnosis,
}

impl Engine {
    /// Takes the `named` environment, or else the one in which the project's code would run.
    pub(crate) fn examine(&self, named: Option<&Path>, project: Option<&Path>) -> Result<Examination> {
        let environment = match named {
            Some(path) => read_named(path)?,
            None => read_default(project)?,
        };
        let mut facts = environment.facts();
        facts.extend(environment.gpu_facts(&Gpus::ask()));
        facts.extend(environment.toolkit_facts());

        let name = environment.root().display().to_string();
        let mut diagnosis = Diagnosis::default();
        for card in self.deck.matching_facts(&facts) {
            let place = Place::new(&name, Span { start: Position::START, end: Position::START });
            if let Some(mut diagnostic) = self.diagnostic_of_card(&card.id, &card.title, place) {
                diagnostic.facts = facts.clone();
                diagnosis.diagnostics.push(diagnostic);
            }
        }
        Ok(Examination { facts, diagnosis })
    }
}

fn read_named(path: &Path) -> Result<Environment> {
    path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
    match locate::named(path) {
        Some(layout) => Ok(Environment::read(layout)),
        None => bail!(
            "{} is no Python environment: it has no pyvenv.cfg, conda-meta or site-packages",
            path.display()
        ),
    }
}

/// conda's `base` is often active without being meant, so an environment with PyTorch wins over one without.
fn read_default(project: Option<&Path>) -> Result<Environment> {
    let mut without_torch = None;
    for layout in [locate::activated(), project.and_then(locate::of_project)].into_iter().flatten() {
        let environment = Environment::read(layout);
        if environment.has_torch() || environment.is_a_venv() {
            return Ok(environment);
        }
        without_torch.get_or_insert(environment);
    }
    let of_shell = locate::of_shell().map(Environment::read).filter(Environment::has_torch);
    without_torch.or(of_shell).context("found no Python environment: activate one, or name its folder")
}
