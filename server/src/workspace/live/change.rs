//! Everything that can happen to a workspace.

use std::path::PathBuf;

use serde_json::{Map, Value};

use super::Workspace;
use super::background::Found;
use super::buffer::{self, Buffer, BufferEdit, BufferKind, NewBuffer};
use super::dismissals::Ending;

use super::stream::{MAX_STREAMS, Stream, StreamStart};
use crate::host::watch::Update;
use crate::workspace::FileKey;

pub(crate) enum Change {
    Open(NewBuffer),
    Edit {
        file: FileKey,
        version: i32,
        edits: Vec<BufferEdit>,
    },
    Close(FileKey),
    /// A notebook's code cells in order; none when it closes.
    SetCells {
        notebook: FileKey,
        cells: Vec<FileKey>,
    },
    /// All the files that are open, but too large for the editor to send.
    SetLargeFiles(Vec<PathBuf>),
    SetSettings(Map<String, Value>),
    UpdateRoots {
        added: Vec<PathBuf>,
        removed: Vec<PathBuf>,
    },
    StartStream(StreamStart),
    /// `tail` is provisional, and the next append replaces it.
    AppendToStream {
        id: String,
        text: String,
        tail: String,
    },
    EndStream(String),
    ForgetStream(String),
    /// Dismisses every failure so far, except inside open logs.
    Clear,
    /// Dismisses the problem of which this is an occurrence.
    Dismiss(u64),
    /// Mutes a card in this project.
    Mute(String),
    /// Takes back every dismissal and mute.
    Restore,
    /// From the workspace's own threads.
    Found(Found),
    /// Something to tell the user.
    Notice(String),
}

impl Workspace {
    pub(crate) fn apply(&mut self, change: Change) {
        // Most of what a program prints changes nothing; its diagnosis will tell.
        self.has_changed |= !matches!(change, Change::AppendToStream { .. });
        match change {
            Change::Open(new) => self.open(new),
            Change::Edit { file, version, edits } => self.edit(&file, version, edits),
            Change::Close(file) => self.close(&file),
            Change::SetCells { notebook, cells } => self.set_cells(notebook, cells),
            Change::SetLargeFiles(paths) => {
                self.large_logs =
                    paths.into_iter().filter(|path| buffer::is_log(path, &self.config.scope)).collect();
                self.pin_open_logs();
            }
            Change::SetSettings(settings) if settings == self.config.from_editor => {}
            Change::SetSettings(settings) => self.reconfigure(self.config.roots.clone(), settings),
            Change::UpdateRoots { added, removed } => {
                let mut roots = self.config.roots.clone();
                roots.retain(|root| !removed.contains(root) && !added.contains(root));
                roots.extend(added);
                self.reconfigure(roots, self.config.from_editor.clone());
            }
            Change::StartStream(start) => self.start_stream(start),
            Change::AppendToStream { id, text, tail } => self.append_to_stream(id, &text, tail),
            Change::EndStream(id) => {
                if let Some(stream) = self.stream(&id) {
                    stream.has_ended = true;
                }
            }
            Change::ForgetStream(id) => self.forget_stream(&id),
            Change::Clear => {
                self.analyse_all();
                self.occurrences.end_where(Ending::Cleared, |_| true);
            }
            Change::Dismiss(id) => self.occurrences.dismiss_problem_of(id),
            Change::Mute(card) => {
                self.dismissals.mute(&self.config.roots, card);
                self.reconfigure(self.config.roots.clone(), self.config.from_editor.clone());
            }
            Change::Restore => {
                self.occurrences.restore();
                self.dismissals.unmute_all(&self.config.roots);
                self.reconfigure(self.config.roots.clone(), self.config.from_editor.clone());
            }
            Change::Found(Found::OnDisk(update)) => self.take_from_disk(*update),
            Change::Found(Found::Sources(files)) => self.take_sources(files),
            Change::Found(Found::Threads(count)) => self.take_threads(count),
            Change::Found(Found::Gpus) => self.diagnose_all_again(),
            Change::Notice(notice) => self.notices.add(notice),
        }
    }

    fn open(&mut self, new: NewBuffer) {
        let file = new.file.clone();
        let buffer = Buffer::new(new, self.line_ends, &self.config.scope);
        if buffer.kind == BufferKind::Python {
            self.sources.buffers.insert(file.clone(), buffer.text.clone());
            self.locate_again();
        }
        self.buffers.insert(file, buffer);
        self.pin_open_logs();
    }

    fn edit(&mut self, file: &FileKey, version: i32, edits: Vec<BufferEdit>) {
        let Some(buffer) = self.buffers.get_mut(file) else { return };
        buffer.version = version;
        for edit in edits {
            buffer.edit(edit);
            if buffer.kind == BufferKind::Python {
                self.sources.buffers.insert(file.clone(), buffer.text.clone());
                self.occurrences.follow_edit(file, &buffer.text);
            }
        }
        if buffer.kind == BufferKind::Prose {
            buffer.classify(&self.config.scope);
            self.pin_open_logs();
        }
    }

    fn close(&mut self, file: &FileKey) {
        self.stop_checking(file);
        self.buffers.remove(file);
        self.sources.buffers.remove(file);
        self.occurrences.unfollow(|route| route.is_buffer(file));
        self.pin_open_logs();
    }

    fn set_cells(&mut self, notebook: FileKey, cells: Vec<FileKey>) {
        self.stop_checking(&notebook);
        let before = self.sources.notebooks.remove(&notebook).unwrap_or_default();
        for cell in before.iter().chain(&cells) {
            if let Some(buffer) = self.buffers.get_mut(cell) {
                buffer.is_stale = true;
            }
        }
        if !cells.is_empty() {
            self.sources.notebooks.insert(notebook, cells);
        }
    }

    fn start_stream(&mut self, start: StreamStart) {
        // The old run's last output may still be waiting, and has to meet its copies before it is taken back.
        self.analyse();
        self.occurrences.take_back(|route| route.is_stream(&start.id));
        self.streams.retain(|stream| stream.start.id != start.id);
        let stream = Stream::new(start, &self.config.engine);
        self.end_what_is_rerun_by(&stream);
        self.streams.push(stream);
        if self.streams.len() > MAX_STREAMS {
            self.drop_a_stream();
        }
    }

    fn append_to_stream(&mut self, id: String, text: &str, tail: String) {
        // The server may have been restarted while the command ran.
        if self.stream(&id).is_none() {
            self.apply(Change::StartStream(StreamStart { id: id.clone(), ..StreamStart::default() }));
        }
        if let Some(stream) = self.stream(&id) {
            stream.append(text, tail);
        }
    }

    fn forget_stream(&mut self, id: &str) {
        self.streams.retain(|stream| stream.start.id != id);
        self.occurrences.unfollow(|route| route.is_stream(id));
    }

    /// The oldest of those that will be missed least.
    fn drop_a_stream(&mut self) {
        let failing = self.occurrences.streams_with_standing_failures();
        let worth = |stream: &Stream| (!stream.has_ended, failing.contains(stream.start.id.as_str()));
        let Some(stream) = self.streams.iter().min_by_key(|stream| worth(stream)) else { return };
        if worth(stream) != (false, false) {
            self.notices.add(format!("more than {MAX_STREAMS} commands and cells; the oldest are forgotten"));
        }
        self.forget_stream(&stream.start.id.clone());
    }

    fn stream(&mut self, id: &str) -> Option<&mut Stream> {
        self.streams.iter_mut().rfind(|stream| stream.start.id == id)
    }

    fn take_from_disk(&mut self, mut update: Update) {
        self.disk_logs.take(&mut update);
        for path in &update.ended {
            self.occurrences.take_back(|route| route.is_on_disk_at(path));
            self.logs.remove(path);
        }
        for path in &update.dropped {
            self.occurrences.unfollow(|route| route.is_on_disk_at(path));
            self.logs.remove(path);
        }
        if !update.ended.is_empty() {
            self.find_reruns_in_logs();
        }
        if let Some(files) = update.python_files {
            self.sources.set_listing(files);
            self.locate_again();
        }
        update.notices.into_iter().for_each(|notice| self.notices.add(notice));
    }

    fn take_threads(&mut self, count: u32) {
        let is_first_count = self.threads.replace(count).is_none();
        if !is_first_count {
            self.config.engine.forget_threads();
            self.diagnose_all_again();
        }
    }

    /// For when there are new places to look for the source that a traceback names.
    fn locate_again(&mut self) {
        let is_lost = |annotations: &[super::Annotation]| {
            annotations
                .iter()
                .any(|found| found.diagnostic.source.is_some() && found.diagnostic.site.is_none())
        };
        for (path, log) in &self.logs {
            if is_lost(&log.annotations) {
                self.disk_logs.diagnose_again(path);
            }
        }
        for buffer in self.buffers.values_mut() {
            buffer.is_stale |= is_lost(&buffer.annotations);
        }
        for stream in &mut self.streams {
            if is_lost(&stream.annotations) {
                stream.diagnose_again();
            }
        }
    }
}
