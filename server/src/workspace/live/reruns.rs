//! Ends the failures of programs that are run again. `triage` decides what counts as that.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::dismissals::Ending;
use super::occurrence::{Occurrence, Route};
use super::stream::Stream;
use super::{DiagnosedLog, Workspace};
use crate::triage::{Attempt, Program, Rerun};
use crate::workspace::{FileKey, file_name};

/// A failure is compared with this many of the newest logs of its series.
const NEWEST_COMPARED: usize = 20;

impl Workspace {
    /// Only what is known by now ends, since the new command's own log may be read at any moment.
    pub(super) fn end_what_is_rerun_by(&mut self, new: &Stream) {
        let repeated = self.streams.iter().filter(|old| new.repeats(old));
        let repeated: HashSet<&str> = repeated.map(|old| old.start.id.as_str()).collect();
        let programs = self.programs_run_by(new);
        self.occurrences.end_where(Ending::Rerun, |occurrence| {
            let entry = occurrence.latest().diagnostic.entry_file.as_ref().and_then(FileKey::path);
            let is_its_program =
                entry.is_some_and(|file| programs.iter().any(|program| program.starts_in(file)));
            is_its_program || occurrence.stream_ids().any(|id| repeated.contains(id))
        });
    }

    /// A terminal is gone after a restart, but logs are not, so this is worked out anew and never stored.
    pub(super) fn find_reruns_in_logs(&mut self) {
        let mut series: HashMap<&str, Vec<(&Attempt, &DiagnosedLog)>> = HashMap::new();
        for log in self.logs.values() {
            if let Some(attempt) = &log.attempt {
                series.entry(&attempt.series).or_default().push((attempt, log));
            }
        }
        for attempts in series.values_mut() {
            attempts.sort_by_key(|(attempt, _)| Reverse(attempt.began));
            attempts.truncate(NEWEST_COMPARED);
        }
        for occurrence in self.occurrences.iter_mut() {
            let log = occurrence.sightings().find_map(|seen| match &seen.route {
                Route::Disk(path, _) => self.logs.get(path),
                _ => None,
            });
            let Some(failed) = log.and_then(|log| log.attempt.as_ref()) else { continue };
            let later = series.get(failed.series.as_str()).into_iter().flatten();
            let verdicts = later.map(|(attempt, log)| verdict(occurrence, failed, attempt, log));
            occurrence.later_log = verdicts.max().unwrap_or_default();
        }
    }

    /// With the programs that its shell script runs, if it runs one.
    fn programs_run_by(&self, stream: &Stream) -> Vec<Program> {
        let mut programs: Vec<Program> = stream.program.iter().cloned().collect();
        if let Some(Program::Script(script)) = &stream.program
            && script.extension().is_some_and(|extension| extension == "sh")
            && let Some(text) = self.sources.text_on_disk(script)
        {
            let folder = stream.start.folder.as_deref().unwrap_or(Path::new(""));
            let joined = text.as_str().replace("\\\n", " ");
            programs.extend(joined.lines().filter_map(|line| Program::run_by(line, folder)));
        }
        programs
    }
}

fn verdict(occurrence: &Occurrence, failed: &Attempt, later: &Attempt, later_log: &DiagnosedLog) -> Rerun {
    if later.began <= occurrence.time {
        return Rerun::No;
    }
    // A run that fails alike mends nothing, and the two count as one problem.
    if later_log.annotations.iter().any(|found| found.diagnostic.likeness() == occurrence.likeness) {
        return Rerun::No;
    }
    let entry = occurrence.latest().diagnostic.entry_script.as_deref();
    later.repeats(failed, occurrence.time, entry.map(file_name))
}
