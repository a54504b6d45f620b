//! Diagnoses whatever has changed, and reports it to the occurrences.

use std::time::{Duration, Instant};

use super::annotation::Annotation;
use super::buffer::BufferKind;
use super::occurrence::Route;
use super::occurrences::Report;
use super::{DiagnosedLog, Workspace};
use crate::triage::Attempt;
use crate::workspace::{FileKey, NamedLog, RunContext};

/// Further logs on disk wait for the next refresh.
const TIME_FOR_LOGS: Duration = Duration::from_millis(30);

impl Workspace {
    pub(super) fn analyse(&mut self) {
        self.analyse_buffers();
        self.analyse_streams();
        self.analyse_logs_on_disk();
    }

    pub(super) fn analyse_all(&mut self) {
        self.analyse();
        while self.has_work() {
            self.analyse_logs_on_disk();
        }
    }

    fn analyse_buffers(&mut self) {
        while let Some((file, buffer)) = self.buffers.iter_mut().find(|(_, buffer)| buffer.is_stale) {
            // Marked first, so that a buffer that makes the analysis panic is not tried for ever.
            buffer.is_stale = false;
            buffer.annotations.clear();
            self.has_changed = true;
            let file = file.clone();
            match buffer.kind {
                BufferKind::Log => self.diagnose_open_log(file),
                BufferKind::Python if self.config.engine.settings.checks => self.check(&file),
                _ => self.occurrences.unfollow(|route| route.is_buffer(&file)),
            }
        }
    }

    fn diagnose_open_log(&mut self, file: FileKey) {
        let Some(buffer) = self.buffers.get_mut(&file) else { return };
        let engine = &self.config.engine;
        let log = buffer.checkpoints.read(buffer.text.as_str(), engine);
        let run = file.path().map_or_else(|| RunContext::live(None), RunContext::of_log);
        let diagnosis =
            engine.diagnose(&[NamedLog { name: &file.name(), log: &log, run: &run }], &self.sources);
        let placed =
            diagnosis.diagnostics.into_iter().map(|found| Annotation::in_text(found, &file, &buffer.text));
        buffer.annotations = placed.collect();
        let report = Report { route: Route::Buffer(file), annotations: &buffer.annotations, length: 0 };
        self.occurrences.report(&report, &self.sources, &self.dismissals);
        diagnosis.notices.into_iter().for_each(|notice| self.notices.add(notice));
    }

    fn analyse_streams(&mut self) {
        for stream in &mut self.streams {
            let Some(notices) = stream.diagnose(&self.config.engine, &self.sources) else { continue };
            let route = Route::Stream(stream.start.id.clone());
            let report = Report { route, annotations: &stream.annotations, length: 0 };
            self.occurrences.report(&report, &self.sources, &self.dismissals);
            notices.into_iter().for_each(|notice| self.notices.add(notice));
            self.has_changed = true;
        }
    }

    fn analyse_logs_on_disk(&mut self) {
        if !self.disk_logs.has_work() {
            return;
        }
        let deadline = Instant::now() + TIME_FOR_LOGS;
        while let Some(job) = self.disk_logs.diagnose_next(&self.config.engine, &self.sources) {
            for (log, diagnostics) in job.logs {
                let place = |found| Annotation::on_disk(found, self.line_ends);
                let annotations: Vec<Annotation> = diagnostics.into_iter().map(place).collect();
                let route = Route::Disk(log.path.clone(), log.origin);
                let report = Report { route, annotations: &annotations, length: log.stamp.length };
                self.occurrences.report(&report, &self.sources, &self.dismissals);
                let has_printed = !log.opening.trim().is_empty();
                let attempt = has_printed.then(|| Attempt::new(&log.path, &log.opening, log.began));
                self.logs.insert(log.path.clone(), DiagnosedLog { annotations, attempt });
            }
            job.notices.into_iter().for_each(|notice| self.notices.add(notice));
            if Instant::now() > deadline {
                break;
            }
        }
        self.find_reruns_in_logs();
        self.has_changed = true;
    }
}
