//! Changes that come from running programs: their streams, and their logs on disk.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Workspace;
use crate::host::watch::{Report, Update};
use crate::lsp::annotation::Annotation;
use crate::lsp::extension::{StreamAppend, StreamStart};
use crate::lsp::failures::Route;
use crate::lsp::locate::{self, Run};
use crate::lsp::streams::{self, MAX_STREAMS, Stream};

impl Workspace {
    pub(in crate::lsp) fn start_stream(&mut self, start: StreamStart) {
        // The old run's last output may still be waiting, and has to meet its copies before it is taken back.
        self.analyse();
        let route = Route::Stream(start.id.clone());
        self.failures.end(|other| *other == route);
        self.streams.retain(|stream| stream.start.id != start.id);
        self.streams
            .iter_mut()
            .filter(|old| streams::is_rerun(&start, &old.start))
            .for_each(Stream::supersede);
        self.streams.push(Stream::new(start, &self.config.engine));
        if self.streams.len() > MAX_STREAMS {
            self.drop_a_stream();
        }
        self.analyse();
    }

    pub(in crate::lsp) fn append_to_stream(&mut self, append: StreamAppend) {
        // The server may have been restarted while the command ran.
        if self.stream(&append.id).is_none() {
            self.start_stream(StreamStart { id: append.id.clone(), ..StreamStart::default() });
        }
        if let Some(stream) = self.stream(&append.id) {
            stream.append(append);
        }
    }

    pub(in crate::lsp) fn end_stream(&mut self, id: &str) {
        self.stream(id).into_iter().for_each(|stream| stream.has_ended = true);
    }

    pub(in crate::lsp) fn forget_stream(&mut self, id: &str) {
        self.streams.retain(|stream| stream.start.id != id);
        self.failures.unfollow(|route| matches!(route, Route::Stream(own) if own == id));
        self.has_changed = true;
    }

    pub(in crate::lsp) fn clear(&mut self) {
        self.analyse();
        self.failures.clear();
        self.streams.iter_mut().for_each(Stream::clear);
        self.has_changed = true;
    }

    pub(in crate::lsp) fn take_from_disk(&mut self, update: Update) {
        for path in &update.ended {
            self.failures.end(|route| route.is_on_disk_at(path));
        }
        for path in &update.dropped {
            self.failures.unfollow(|route| route.is_on_disk_at(path));
        }
        for path in update.ended.iter().chain(&update.dropped) {
            self.logs.remove(path);
            self.attempts.remove(path);
        }
        let mut reported = Vec::new();
        for Report { path, origin, written, attempt, findings } in update.reports {
            let place = |finding| Arc::new(Annotation::on_disk(finding, self.abilities.line_ends));
            let annotations: Vec<_> = findings.into_iter().map(place).collect();
            let run = Run { folder: path.parent().map(Path::to_owned), cell: None, written };
            self.failures.report(&Route::Disk(path.clone(), origin), &run, &annotations);
            self.attempts.extend(attempt.map(|attempt| (path.clone(), attempt)));
            self.logs.insert(path.clone(), annotations);
            reported.push(path);
        }
        self.erase_marks_rerun_in(&reported);
        if let Some(mut sources) = update.sources {
            sources.retain(|source| locate::is_original(source, &self.config.roots));
            self.sources = Some(sources);
            self.failures.search_again();
        }
        update.notices.into_iter().for_each(|notice| self.announce(notice));
        self.has_changed = true;
    }

    fn erase_marks_rerun_in(&mut self, logs: &[PathBuf]) {
        let new: Vec<_> = logs.iter().filter_map(|log| self.attempts.get(log)).collect();
        self.failures.erase_marks(|route, failed| {
            let old = route.path().and_then(|path| self.attempts.get(&path));
            old.is_some_and(|old| new.iter().any(|new| new.repeats(old, failed)))
        });
    }

    fn stream(&mut self, id: &str) -> Option<&mut Stream> {
        self.streams.iter_mut().find(|stream| stream.start.id == id)
    }

    /// The oldest of those that will be missed least.
    fn drop_a_stream(&mut self) {
        let worth = |stream: &Stream| {
            (!stream.has_ended, stream.annotations.iter().any(|found| !found.finding.earlier))
        };
        let Some(stream) = self.streams.iter().min_by_key(|stream| worth(stream)) else { return };
        let (id, is_missed) = (stream.start.id.clone(), worth(stream) != (false, false));
        self.forget_stream(&id);
        if is_missed {
            self.announce(format!("more than {MAX_STREAMS} commands and cells; the oldest are forgotten"));
        }
    }
}
