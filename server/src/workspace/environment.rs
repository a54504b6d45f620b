//! Adds to a failure what this machine knows of its run: the files beside its log, and its environment if
//! the run was here. A cluster's log never gets a laptop's driver.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Once, OnceLock};
use std::thread;
use std::time::{Duration, SystemTime};

use dashmap::DashMap;

use super::diagnostic::file_name;
use super::engine::NamedLog;
use crate::base::facts::{Facts, Origin};
use crate::base::pattern::pattern;
use crate::cards::{Card, Deck};
use crate::host::environment::{Environment, Gpus, Layout, locate, small_text};
use crate::host::run_files;
use crate::log::Frame;
use crate::triage::Failure;

/// A card whose text holds one of these needs `nvidia-smi`.
const GPU_WORDS: [&str; 8] = [
    "environment.gpu",
    "environment.capability",
    "environment.driver",
    "environment.architectures",
    "environment.unsupported_gpu",
    "environment.forward_compatibility",
    "install_torch(",
    "torch_supports_gpu(",
];
/// Allows for file systems that round their times.
const CLOCK_SLACK: Duration = Duration::from_secs(2);
const MAX_REMEMBERED_ENVIRONMENTS: usize = 16;

/// A driver changes only with a reboot.
static GPUS: OnceLock<Gpus> = OnceLock::new();

#[derive(Default)]
pub(super) struct Machine {
    /// By their folders, since the server diagnoses again at each keystroke.
    environments: DashMap<PathBuf, Arc<Known>>,
    on_late_facts: OnceLock<Arc<dyn Fn() + Send + Sync>>,
}

struct Known {
    environment: Environment,
    facts: Facts,
    gpu_facts: OnceLock<Facts>,
    asking: Once,
}

impl Machine {
    /// From now on a diagnosis does without `nvidia-smi` until it has answered, and then this is called.
    pub(super) fn never_wait(&self, on_late_facts: impl Fn() + Send + Sync + 'static) {
        self.on_late_facts.get_or_init(|| Arc::new(on_late_facts));
    }

    /// The failure with the facts named `run_files.*` and `environment.*`, and the card that they select.
    pub(super) fn informed(&self, logged: &Failure, log: &NamedLog, deck: &Deck) -> Failure {
        let mut failure = logged.clone();
        failure.facts.extend(files_of_run(logged, log));
        let started = log.run.program.as_deref().and_then(locate::of_program);
        let is_surely_here = started.is_some();
        let known = environment_in_traceback(logged).or(started).map(|layout| self.known(layout));
        let known = known.filter(|known| !known.has_had_another_torch_since(log.run.written));
        if let Some(known) = &known {
            failure.facts.extend(known.facts.clone());
        }
        if failure.facts != logged.facts {
            failure.reconsider(deck);
        }
        if let Some(known) = known.filter(|_| needs_gpus(&failure, deck))
            && let Some(gpu_facts) = self.gpu_facts(&known)
            && (is_surely_here || ran_on_these_gpus(&failure.facts))
        {
            failure.facts.extend(gpu_facts);
            failure.reconsider(deck);
        }
        failure
    }

    fn known(&self, layout: Layout) -> Arc<Known> {
        let remembered = self.environments.get(&layout.root).map(|known| known.clone());
        if let Some(known) = remembered.filter(|known| known.environment.is_current()) {
            return known;
        }
        if self.environments.len() >= MAX_REMEMBERED_ENVIRONMENTS {
            self.environments.clear();
        }
        let root = layout.root.clone();
        let environment = Environment::read(layout);
        let facts = environment.facts();
        let known = Arc::new(Known { environment, facts, gpu_facts: OnceLock::new(), asking: Once::new() });
        self.environments.insert(root, known.clone());
        known
    }

    /// `None` while an editor's question is still open.
    fn gpu_facts(&self, known: &Arc<Known>) -> Option<Facts> {
        let Some(on_late_facts) = self.on_late_facts.get() else {
            return Some(known.wait_for_gpus().clone());
        };
        known.asking.call_once(|| {
            let known = known.clone();
            let on_late_facts = on_late_facts.clone();
            let asking = thread::Builder::new().spawn(move || {
                known.wait_for_gpus();
                on_late_facts();
            });
            if let Err(error) = asking {
                tracing::warn!(%error, "cannot ask for the GPUs");
            }
        });
        known.gpu_facts.get().cloned()
    }
}

impl Known {
    fn has_had_another_torch_since(&self, failure: SystemTime) -> bool {
        self.environment.torch_installed_at().is_some_and(|installed| installed > failure + CLOCK_SLACK)
    }

    fn wait_for_gpus(&self) -> &Facts {
        self.gpu_facts.get_or_init(|| self.environment.gpu_facts(GPUS.get_or_init(Gpus::ask)))
    }
}

fn files_of_run(failure: &Failure, log: &NamedLog) -> Facts {
    let mut facts = Facts::default();
    let Some(folder) = &log.run.folder else { return facts };
    // A later run has written over the files that lie beside the log.
    if !failure.earlier {
        facts = run_files::beside(&folder.join(file_name(log.name)));
    }
    if let Some(name) = failure.facts.get(Origin::Log, "wandb_run").and_then(|name| name.as_str()) {
        facts.extend(run_files::of_wandb_run(name, folder));
    }
    facts
}

/// The environment that the failure passed through, if its files are here as the log shows them.
fn environment_in_traceback(failure: &Failure) -> Option<Layout> {
    let frames: Vec<&Frame> = failure.frames().iter().filter(|frame| names_a_source_file(frame)).collect();
    if !frames.iter().all(|frame| is_local_file(&frame.path)) {
        return None;
    }
    let installed: Vec<&Frame> =
        frames.into_iter().filter(|frame| frame.path.contains("-packages")).collect();
    let Some(innermost) = installed.last() else {
        // A library that cannot be loaded is named by the message alone.
        let library =
            pattern!(r"(?:[A-Za-z]:\\|/)[^\s'\x22:]*-packages[^\s'\x22:)]*").find(&failure.message)?;
        return is_local_file(library.as_str()).then(|| locate::holding(Path::new(library.as_str())))?;
    };
    if !still_reads_as_logged(innermost) {
        return None;
    }
    let telling = installed.iter().rfind(|frame| !locate::is_the_users(Path::new(&frame.path)));
    locate::holding(Path::new(&telling.unwrap_or(innermost).path))
}

/// Relative paths, and the files of notebook cells and generated code, prove nothing either way.
fn names_a_source_file(frame: &Frame) -> bool {
    let is_absolute = pattern!(r"^(?:[/\\]|[A-Za-z]:)").is_match(&frame.path);
    is_absolute && frame.path.ends_with(".py") && !pattern!("ipykernel_|torchinductor_").is_match(&frame.path)
}

/// Merely looking at a path such as `\\host\share` would open a connection.
fn is_local_file(path: &str) -> bool {
    !pattern!(r"^[/\\]{2}").is_match(path) && Path::new(path).is_absolute() && Path::new(path).is_file()
}

fn still_reads_as_logged(frame: &Frame) -> bool {
    let Some(source) = small_text(Path::new(&frame.path)) else { return false };
    let line = source.lines().nth((frame.line as usize).saturating_sub(1)).unwrap_or_default().trim();
    frame.code.is_empty()
        || (!line.is_empty() && (frame.code.starts_with(line) || line.starts_with(&frame.code)))
}

/// Whether the failure's card, or one that could take its place, reads a fact about the GPUs.
fn needs_gpus(failure: &Failure, deck: &Deck) -> bool {
    let reads_gpus = |card: &Card| GPU_WORDS.iter().any(|word| card.mentions(word));
    let selects_on_gpus = |card: &Card| {
        card.conditions().any(|condition| GPU_WORDS.iter().any(|word| condition.contains(word)))
    };
    let own = failure.matched.as_ref().map(|matched| &matched.card);
    let mut rivals = deck.cards_anchored_in(&failure.message);
    rivals.extend(own.into_iter().flat_map(|own| deck.refinements_of(&own.id)));
    own.is_some_and(|card| reads_gpus(card)) || rivals.into_iter().any(|card| selects_on_gpus(card))
}

/// A cluster shares its files between a login node and nodes with other GPUs.
fn ran_on_these_gpus(facts: &Facts) -> bool {
    let named = [Origin::RunFiles, Origin::Log].iter().find_map(|&origin| facts.get(origin, "gpu")?.as_str());
    match named {
        Some(name) => GPUS.get().is_some_and(|gpus| gpus.has(name)),
        None => !Gpus::may_be_elsewhere(),
    }
}
