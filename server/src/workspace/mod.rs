//! The engine behind both shells. It knows no protocol.
//!
//! [`engine`] is the one way from logs to [`diagnostic`]s; it [`locate`]s the user's line in the [`sources`].
//! [`scan`], [`follow`] and [`run`] feed it for the command line, and [`live`] for an editor.

mod card_check;
mod check;
mod diagnostic;
mod disk_logs;
mod doctor;
mod engine;
mod environment;
mod follow;
mod live;
mod locate;
mod lookup;
mod repair;
mod run;
mod scan;
mod sources;
pub(crate) mod threads;
mod uses_pytorch;

pub(crate) use check::{CheckAction, CheckOutcome, check};
pub(crate) use diagnostic::{
    Diagnosis, Diagnostic, Explanation, FileKey, Fix, MatchKind, Site, State, file_name,
};
pub(crate) use doctor::Examination;
pub(crate) use engine::{Engine, NamedLog, RunContext};
pub(crate) use follow::{Followed, follow};
pub(crate) use live::{
    Annotation, BufferEdit, BufferKind, Change, Echo, Location, NewBuffer, Problem, Setup, Snapshot,
    StreamStart, View, Workspace,
};
pub(crate) use lookup::{CheckedCards, Specimen, check_cards};
pub(crate) use run::{Inspection, run_command};
pub(crate) use scan::{STANDARD_INPUT, Scan, scan};
pub(crate) use sources::Sources;

pub(crate) use crate::base::pattern::pattern;
pub(crate) use crate::base::text::{LineEnds, Point, TextRange};
pub(crate) use crate::cards::{Card, Severity};
pub(crate) use crate::host::settings::{LoadedSettings, data_folder, load as load_settings};
pub(crate) use crate::host::trace::set_level as set_trace_level;

/// Compiles the reader's patterns, which otherwise waits for the first log.
pub(crate) fn warm_up() {
    let traceback =
        "Traceback (most recent call last):\n  File \"a.py\", line 1, in f\n    g()\nRuntimeError: CUDA 1\n";
    crate::log::error_messages(traceback);
}
