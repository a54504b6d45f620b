//! The handlers. Each hands a change to the worker or answers from a snapshot, and none blocks the runtime.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use dashmap::DashMap;
use serde_json::Value;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::request::WorkDoneProgressCreate;
use tower_lsp::lsp_types::*;
use tower_lsp::{Client, ClientSocket, LanguageServer, LspService};

use super::addresses::{self, Addresses};
use super::extension::{
    self, Doctor, Explain, Notebook, OpenFiles, Search, StreamAppend, StreamId, StreamStart,
};
use super::outbox::Outbox;
use super::publisher::Publisher;
use super::to_proto::{self, Translator};
use super::worker::Worker;
use super::{actions, answer, from_proto, lookup, status, sync};
use crate::render;
use crate::workspace::{self, BufferKind, Change, FileKey, Setup, Snapshot};

/// After this, a hover in a log that is being read again is answered from its last reading.
const HOVER_PATIENCE: Duration = Duration::from_millis(3);

pub(super) struct Backend {
    client: Client,
    session: OnceLock<Session>,
    /// The number of the last change to each open file, which the latest snapshot may not show yet.
    last_changes: DashMap<FileKey, u64>,
    sync: sync::Running,
}

struct Session {
    worker: Worker,
    translator: Translator,
    /// The client sent its settings unasked, and may send more than the user set if it is asked.
    pushes_settings: bool,
}

pub(super) fn service() -> (LspService<Backend>, ClientSocket) {
    let backend = |client| Backend {
        client,
        session: OnceLock::new(),
        last_changes: DashMap::new(),
        sync: sync::Running::default(),
    };
    LspService::build(backend)
        .custom_method("torchmedic/streamStart", Backend::stream_start)
        .custom_method("torchmedic/streamAppend", Backend::stream_append)
        .custom_method("torchmedic/streamEnd", Backend::stream_end)
        .custom_method("torchmedic/streamForget", Backend::stream_forget)
        .custom_method("torchmedic/openFiles", Backend::open_files)
        .custom_method("torchmedic/notebook", Backend::notebook)
        .custom_method("torchmedic/explain", Backend::explain)
        .custom_method("torchmedic/search", Backend::search)
        .custom_method("torchmedic/doctor", Backend::doctor)
        .custom_method("torchmedic/status", Backend::status)
        .custom_method("window/workDoneProgress/cancel", Backend::cancel_progress)
        .custom_method("$/setTrace", Backend::set_trace)
        .finish()
}

#[tower_lsp::async_trait]
impl LanguageServer for Backend {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        workspace::set_trace_level(from_proto::trace_level(params.trace.unwrap_or_default()));
        let abilities = from_proto::abilities(&params);
        let translator = Translator { abilities, addresses: Addresses::default() };
        let settings = params.initialization_options.as_ref().and_then(from_proto::settings);
        let pushes_settings = settings.is_some();
        let roots = from_proto::roots(&params);
        tracing::info!(?roots, "starting");
        let setup = Setup { roots, settings: settings.unwrap_or_default(), line_ends: abilities.line_ends };
        let publisher = Publisher::new(Outbox::new(self.client.clone()), translator.clone());
        self.session.get_or_init(|| Session {
            worker: Worker::new(setup, publisher),
            translator,
            pushes_settings,
        });
        Ok(to_proto::introduction())
    }

    async fn initialized(&self, _: InitializedParams) {
        self.worker().start();
        if !self.session().pushes_settings {
            self.pull_settings();
        }
    }

    async fn shutdown(&self) -> Result<()> {
        self.sync.cancel();
        self.worker().snapshot().await.map(drop)
    }

    async fn did_open(&self, DidOpenTextDocumentParams { text_document }: DidOpenTextDocumentParams) {
        let file = self.translator().addresses.learn(&text_document.uri);
        let change = Change::Open(from_proto::buffer(file.clone(), text_document));
        self.last_changes.insert(file, self.worker().apply(change));
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        let file = addresses::file(&params.text_document.uri);
        let edits = params.content_changes.into_iter().map(from_proto::edit).collect();
        let change = Change::Edit { file: file.clone(), version: params.text_document.version, edits };
        self.last_changes.insert(file, self.worker().apply(change));
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        let file = addresses::file(&params.text_document.uri);
        self.last_changes.remove(&file);
        self.worker().apply(Change::Close(file));
    }

    async fn did_change_configuration(&self, params: DidChangeConfigurationParams) {
        match from_proto::settings(&params.settings) {
            Some(settings) => {
                self.worker().apply(Change::SetSettings(settings));
            }
            None => self.pull_settings(),
        }
    }

    async fn did_change_workspace_folders(&self, params: DidChangeWorkspaceFoldersParams) {
        let added = from_proto::folder_paths(&params.event.added);
        let removed = from_proto::folder_paths(&params.event.removed);
        self.worker().apply(Change::UpdateRoots { added, removed });
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        let TextDocumentPositionParams { text_document, position } = params.text_document_position_params;
        let file = addresses::file(&text_document.uri);
        let point = from_proto::point(position);
        let snapshot = self.snapshot_for_hover(&file).await?;
        let Some(view) = snapshot.views.get(&file) else { return Ok(None) };
        let mut cards: Vec<String> =
            view.annotations_at(point).into_iter().map(render::editor::card).collect();
        if cards.is_empty() && view.kind != BufferKind::Log {
            let pasted = blocking(move || snapshot.views[&file].pasted_at(point, &snapshot.engine)).await?;
            cards.extend(pasted.map(|diagnostic| render::advice(&diagnostic).markdown));
        }
        Ok(self.translator().hover(&cards))
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        let is_wanted =
            |kind: &CodeActionKind| *kind == CodeActionKind::QUICKFIX || *kind == CodeActionKind::EMPTY;
        if params.context.only.is_some_and(|only| !only.iter().any(is_wanted)) {
            return Ok(Some(Vec::new()));
        }
        let snapshot = self.worker().snapshot().await?;
        let view = snapshot.views.get(&addresses::file(&params.text_document.uri));
        let annotations = view.into_iter().flat_map(|view| &view.annotations);
        let touched = annotations.filter(|found| found.touches(from_proto::range(params.range)));
        Ok(Some(touched.flat_map(|found| actions::actions(found, self.translator())).collect()))
    }

    async fn document_symbol(&self, params: DocumentSymbolParams) -> Result<Option<DocumentSymbolResponse>> {
        let uri = params.text_document.uri;
        let snapshot = self.worker().snapshot().await?;
        let log = snapshot.views.get(&addresses::file(&uri)).filter(|view| view.kind == BufferKind::Log);
        Ok(log.map(|view| self.translator().symbols(&uri, &view.annotations)))
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        let argument = params.arguments.into_iter().next().unwrap_or_default();
        let apply = |change| {
            self.worker().apply(change);
        };
        match params.command.as_str() {
            extension::SYNC => {
                return self.sync(params.work_done_progress_params.work_done_token).await.map(Some);
            }
            extension::CANCEL_SYNC => self.sync.cancel(),
            extension::CLEAR => apply(Change::Clear),
            extension::DISMISS => apply(Change::Dismiss(parsed(argument)?)),
            extension::MUTE => apply(Change::Mute(parsed(argument)?)),
            extension::RESTORE => apply(Change::Restore),
            extension::OPEN_THREAD => self.open_thread(parsed(argument)?)?,
            extension::SHOW_ANSWER => self.show_answer(argument).await?,
            extension::APPLY_EDIT => self.apply_edit(parsed(argument)?),
            unknown => return Err(Error::invalid_params(format!("no command is called {unknown:?}"))),
        }
        // By the answer, a dismissal is on disk.
        self.worker().snapshot().await.map(|_| None)
    }
}

impl Backend {
    async fn stream_start(&self, StreamStart { id, command, cwd, cell }: StreamStart) {
        let cell = cell.as_ref().map(addresses::file);
        self.worker().apply(Change::StartStream(workspace::StreamStart { id, command, folder: cwd, cell }));
    }

    async fn stream_append(&self, StreamAppend { id, text, tail }: StreamAppend) {
        self.worker().apply(Change::AppendToStream {
            id,
            text: text.unwrap_or_default(),
            tail: tail.unwrap_or_default(),
        });
    }

    async fn stream_end(&self, StreamId { id }: StreamId) {
        self.worker().apply(Change::EndStream(id));
    }

    async fn stream_forget(&self, StreamId { id }: StreamId) {
        self.worker().apply(Change::ForgetStream(id));
    }

    async fn open_files(&self, OpenFiles { uris }: OpenFiles) {
        let files: Vec<FileKey> = uris.iter().map(|uri| self.translator().addresses.learn(uri)).collect();
        let paths = files.iter().filter_map(FileKey::path).map(ToOwned::to_owned);
        self.worker().apply(Change::SetLargeFiles(paths.collect()));
    }

    async fn notebook(&self, Notebook { uri, cells }: Notebook) {
        let cells = cells.iter().map(addresses::file).collect();
        self.worker().apply(Change::SetCells { notebook: addresses::file(&uri), cells });
    }

    async fn explain(&self, params: Explain) -> Result<Value> {
        let snapshot = self.worker().snapshot().await?;
        let translator = self.translator().clone();
        blocking(move || lookup::explain(params, &snapshot.engine, &translator)).await?
    }

    async fn search(&self, Search { query }: Search) -> Result<Value> {
        let snapshot = self.worker().snapshot().await?;
        blocking(move || lookup::search(&query, &snapshot.engine)).await
    }

    async fn doctor(&self, params: Doctor) -> Result<Value> {
        let snapshot = self.worker().snapshot().await?;
        blocking(move || lookup::doctor(params, &snapshot.engine)).await?
    }

    async fn status(&self) -> Result<Value> {
        let snapshot = self.worker().snapshot().await?;
        let engine = snapshot.engine.clone();
        let threads = blocking(move || engine.forum.summary().threads).await?;
        let counts = status::counts(&snapshot, threads, self.sync.is_running());
        Ok(status::with_failures(counts, &snapshot, self.translator()))
    }

    async fn cancel_progress(&self, _: WorkDoneProgressCancelParams) {
        self.sync.cancel();
    }

    async fn set_trace(&self, SetTraceParams { value }: SetTraceParams) {
        workspace::set_trace_level(from_proto::trace_level(value));
    }

    async fn sync(&self, given: Option<ProgressToken>) -> Result<Value> {
        let failure = |message: String| Error { message: message.into(), ..Error::internal_error() };
        let ticket = self.sync.start().ok_or_else(|| failure("a sync is already running".to_owned()))?;
        let snapshot = self.worker().snapshot().await?;
        let token = if given.is_some() { given } else { self.create_token().await };
        let cancel = ticket.0.clone();
        let worker = self.worker().clone();
        let outbox = Outbox::new(self.client.clone());
        let outcome = blocking(move || {
            worker.set_syncing(true);
            let outcome = sync::run(&snapshot, &cancel, token, &outbox);
            worker.set_syncing(false);
            outcome
        });
        outcome.await?.map(Value::String).map_err(failure)
    }

    async fn create_token(&self) -> Option<ProgressToken> {
        if !self.translator().abilities.progress {
            return None;
        }
        let client = self.client.clone();
        let token = ProgressToken::String(extension::SYNC.to_owned());
        let params = WorkDoneProgressCreateParams { token: token.clone() };
        // On a task of its own, since tower-lsp panics at the reply to a request that nobody awaits any more.
        let created =
            tokio::spawn(async move { client.send_request::<WorkDoneProgressCreate>(params).await });
        created.await.ok()?.ok().map(|()| token)
    }

    fn pull_settings(&self) {
        if !self.translator().abilities.configuration {
            return;
        }
        let client = self.client.clone();
        let worker = self.worker().clone();
        tokio::spawn(async move {
            let item = ConfigurationItem { scope_uri: None, section: Some("torchmedic".to_owned()) };
            match client.configuration(vec![item]).await.as_deref() {
                Ok([Value::Object(settings)]) => {
                    worker.apply(Change::SetSettings(settings.clone()));
                }
                Ok(_) => tracing::debug!("the client has no settings for us"),
                Err(error) => tracing::warn!(%error, "the client did not give its settings"),
            }
        });
    }

    fn open_thread(&self, uri: Url) -> Result<()> {
        if !matches!(uri.scheme(), "http" | "https") {
            return Err(Error::invalid_params("give an http or https address"));
        }
        let client = self.client.clone();
        let can_show = self.translator().abilities.show_document;
        tokio::spawn(async move {
            let params = ShowDocumentParams {
                uri: uri.clone(),
                external: Some(true),
                take_focus: None,
                selection: None,
            };
            if !can_show || client.show_document(params).await != Ok(true) {
                client.show_message(MessageType::INFO, uri).await;
            }
        });
        Ok(())
    }

    async fn show_answer(&self, argument: Value) -> Result<()> {
        let addresses: Option<Vec<String>> = parsed(argument)?;
        let ids: anyhow::Result<Vec<_>> = addresses.iter().flatten().map(|address| address.parse()).collect();
        let ids = ids.map_err(|error| Error::invalid_params(error.to_string()))?;
        let snapshot = self.worker().snapshot().await?;
        answer::show(ids, snapshot, Outbox::new(self.client.clone()), self.translator().abilities);
        Ok(())
    }

    fn apply_edit(&self, edit: WorkspaceEdit) {
        let client = self.client.clone();
        tokio::spawn(async move {
            if let Err(error) = client.apply_edit(edit).await {
                tracing::warn!(%error, "the client did not apply an edit");
            }
        });
    }

    /// A hover waits only for changes to its own file, and not long for those to a log.
    async fn snapshot_for_hover(&self, file: &FileKey) -> Result<Arc<Snapshot>> {
        let Some(latest) = self.worker().latest() else { return self.worker().snapshot().await };
        let last_change = self.last_changes.get(file).map(|number| *number);
        let is_up_to_date = last_change.is_none_or(|number| number <= latest.change);
        match latest.snapshot.views.get(file) {
            Some(view) if is_up_to_date && view.version.is_some() == last_change.is_some() => {
                Ok(latest.snapshot)
            }
            Some(view) if view.kind == BufferKind::Log && view.version.is_some() => {
                let fresh = tokio::time::timeout(HOVER_PATIENCE, self.worker().snapshot()).await;
                fresh.unwrap_or(Ok(latest.snapshot))
            }
            _ => self.worker().snapshot().await,
        }
    }

    fn worker(&self) -> &Worker {
        &self.session().worker
    }

    fn translator(&self) -> &Translator {
        &self.session().translator
    }

    fn session(&self) -> &Session {
        self.session.get().expect("tower-lsp passes nothing on before `initialize`")
    }
}

fn parsed<T: serde::de::DeserializeOwned>(argument: Value) -> Result<T> {
    serde_json::from_value(argument).map_err(|error| Error::invalid_params(error.to_string()))
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|_| Error::internal_error())
}
