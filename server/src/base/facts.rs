//! What is known of a failure besides its message. Any fact may be missing.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Where a fact comes from. A card's template reads `log.batch_size` for that fact of [`Origin::Log`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Origin {
    /// The traceback: which package raised, which called it, in which phase.
    Frames,
    /// The rest of the same run's output.
    Log,
    /// Files that the same run wrote beside its log.
    RunFiles,
    /// The installed packages, the driver and the GPUs, if the run was on this machine.
    Environment,
    /// The user's code, if it still matches the traceback.
    Source,
    /// What `run --inspect` printed from inside the process.
    Probe,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Facts(BTreeMap<Origin, Map<String, Value>>);

impl Origin {
    pub(crate) const ALL: [Self; 6] =
        [Self::Frames, Self::Log, Self::RunFiles, Self::Environment, Self::Source, Self::Probe];

    /// The template variable that holds its facts.
    pub(crate) fn variable(self) -> &'static str {
        match self {
            Self::Frames => "frames",
            Self::Log => "log",
            Self::RunFiles => "run_files",
            Self::Environment => "environment",
            Self::Source => "source",
            Self::Probe => "probe",
        }
    }
}

impl Facts {
    /// `None` sets nothing, so that a template sees the fact as undefined.
    pub(crate) fn set(&mut self, origin: Origin, name: &str, value: impl Serialize) {
        match serde_json::to_value(value) {
            Ok(Value::Null) | Err(_) => {}
            Ok(value) => {
                self.0.entry(origin).or_default().insert(name.to_owned(), value);
            }
        }
    }

    pub(crate) fn get(&self, origin: Origin, name: &str) -> Option<&Value> {
        self.0.get(&origin)?.get(name)
    }

    /// Where both know a fact, `other`'s value is kept.
    pub(crate) fn extend(&mut self, other: Self) {
        for (origin, facts) in other.0 {
            self.0.entry(origin).or_default().extend(facts);
        }
    }

    pub(crate) fn of(&self, origin: Origin) -> impl Iterator<Item = (&String, &Value)> {
        self.0.get(&origin).into_iter().flatten()
    }
}
