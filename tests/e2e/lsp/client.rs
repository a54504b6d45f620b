//! An editor in miniature. It waits for messages, never for time.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use url::Url;

use crate::support::Sandbox;

/// Seconds to wait for a message, unless `PATIENCE_SECONDS` says otherwise.
const PATIENCE: u64 = 120;

pub struct Editor {
    pub server: Child,
    folder: PathBuf,
    incoming: Receiver<Value>,
    last_number: i64,
    /// Everything that the server has sent.
    pub received: Vec<Value>,
    diagnostics: HashMap<String, Value>,
}

impl Editor {
    pub fn start(sandbox: &Sandbox) -> Self {
        Self::start_with(sandbox, json!({}))
    }

    /// The fields of `changes` replace those of the usual `initialize`.
    pub fn start_with(sandbox: &Sandbox, changes: Value) -> Self {
        Self::launch(sandbox.command(&["lsp", "--stdio"]), sandbox, changes)
    }

    pub fn launch(mut command: Command, sandbox: &Sandbox, changes: Value) -> Self {
        let mut server = command.stderr(std::process::Stdio::inherit()).spawn().unwrap();
        let mut output = BufReader::new(server.stdout.take().unwrap());
        let (sender, incoming) = mpsc::channel();
        std::thread::spawn(move || {
            std::iter::from_fn(|| read(&mut output)).try_for_each(|message| sender.send(message))
        });
        let (received, diagnostics) = Default::default();
        let mut editor =
            Self { server, folder: sandbox.folder(), incoming, last_number: 0, received, diagnostics };
        let mut params = json!({
            "rootUri": Url::from_file_path(sandbox.folder()).unwrap().as_str(),
            "capabilities": {
                "window": { "workDoneProgress": true, "showDocument": { "support": true }, "showMessage": {} },
                "textDocument": {
                    "publishDiagnostics": { "relatedInformation": true, "codeDescriptionSupport": true },
                    "codeAction": {
                        "codeActionLiteralSupport": { "codeActionKind": { "valueSet": ["quickfix"] } },
                        "isPreferredSupport": true,
                    },
                },
            },
            "initializationOptions": { "client": { "notifications": true } },
        });
        params.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        editor.request("initialize", params);
        editor.notify("initialized", json!({}));
        editor
    }

    /// `name` is a path in the sandbox, or already a URI.
    pub fn uri(&self, name: &str) -> String {
        if name.contains(':') {
            name.to_owned()
        } else {
            Url::from_file_path(self.folder.join(name)).unwrap().into()
        }
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.server.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    pub fn send_body(&mut self, body: &[u8]) {
        self.send_bytes(&[format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat());
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({ "method": method, "params": params }));
    }

    /// Gives the request's id.
    pub fn ask(&mut self, method: &str, params: Value) -> i64 {
        self.last_number += 1;
        self.send(json!({ "id": self.last_number, "method": method, "params": params }));
        self.last_number
    }

    #[track_caller]
    pub fn response(&mut self, id: i64) -> Value {
        self.message(|message| message["id"] == id && message["method"].is_null())
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.ask(method, params);
        let response = self.response(id);
        response.get("result").unwrap_or_else(|| panic!("{response}")).clone()
    }

    pub fn open(&mut self, name: &str, language: &str, text: &str) {
        let document = json!({ "uri": self.uri(name), "languageId": language, "version": 0, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }

    pub fn close(&mut self, name: &str) {
        self.notify("textDocument/didClose", json!({ "textDocument": { "uri": self.uri(name) } }));
    }

    /// With a null `range`, replaces the whole text.
    pub fn edit(&mut self, name: &str, range: Value, text: &str) {
        self.last_number += 1;
        let document = json!({ "uri": self.uri(name), "version": self.last_number });
        let changes = json!([{ "range": range, "text": text }]);
        self.notify("textDocument/didChange", json!({ "textDocument": document, "contentChanges": changes }));
    }

    /// The hover's text; empty if there is none.
    pub fn hover(&mut self, name: &str, line: usize, character: usize) -> String {
        let position = json!({ "line": line, "character": character });
        let params = json!({ "textDocument": { "uri": self.uri(name) }, "position": position });
        self.request("textDocument/hover", params)["contents"]["value"]
            .as_str()
            .unwrap_or_default()
            .to_owned()
    }

    pub fn actions(&mut self, name: &str, line: usize) -> Value {
        let (document, range) = (json!({ "uri": self.uri(name) }), range((line, 0), (line, 0)));
        let params = json!({ "textDocument": document, "range": range, "context": { "diagnostics": [] } });
        self.request("textDocument/codeAction", params)
    }

    pub fn command(&mut self, name: &str, arguments: Value) -> i64 {
        self.ask("workspace/executeCommand", json!({ "command": name, "arguments": arguments }))
    }

    /// Starts a stream in the sandbox's folder and sends it `output`.
    pub fn run(&mut self, id: &str, command: &str, output: &str) {
        self.notify("torchmedic/streamStart", json!({ "id": id, "command": command, "cwd": self.folder }));
        self.notify("torchmedic/streamAppend", json!({ "id": id, "text": output }));
    }

    /// The status once the server has worked through everything sent so far.
    pub fn status(&mut self) -> Value {
        self.request("torchmedic/status", Value::Null)
    }

    /// Waits until the latest status notification has this value.
    #[track_caller]
    pub fn await_status(&mut self, key: &str, value: u64) -> Value {
        self.wait(|editor| editor.sent("torchmedic/status").pop().filter(|status| status[key] == value))
    }

    /// The diagnostics once the server has worked through everything sent so far.
    pub fn diagnostics(&mut self, name: &str) -> Vec<Value> {
        self.status();
        self.shown(name)
    }

    /// Expects diagnostics on just these lines, with no wait for the disk.
    #[track_caller]
    pub fn check(&mut self, name: &str, lines: &[u64]) {
        let diagnostics = self.diagnostics(name);
        assert_eq!(lines_of(&diagnostics), lines, "{diagnostics:#?}");
    }

    /// Waits until there are diagnostics on just these lines.
    #[track_caller]
    pub fn await_lines(&mut self, name: &str, lines: &[u64]) -> Vec<Value> {
        self.wait(|editor| Some(editor.shown(name)).filter(|shown| lines_of(shown) == lines))
    }

    /// The parameters of each message with this method so far.
    pub fn sent(&self, method: &str) -> Vec<Value> {
        let messages = self.received.iter().filter(|message| message["method"] == method);
        messages.map(|message| message["params"].clone()).collect()
    }

    #[track_caller]
    pub fn await_notice(&mut self, words: &str) {
        self.message(|message| {
            message["method"] == "window/showMessage"
                && message["params"]["message"].to_string().contains(words)
        });
    }

    #[track_caller]
    pub fn message(&mut self, is_it: impl Fn(&Value) -> bool) -> Value {
        self.wait(|editor| editor.received.iter().rfind(|message| is_it(message)).cloned())
    }

    #[track_caller]
    pub fn wait<T>(&mut self, find: impl Fn(&Self) -> Option<T>) -> T {
        let patience = std::env::var("PATIENCE_SECONDS").map_or(PATIENCE, |seconds| seconds.parse().unwrap());
        let deadline = Instant::now() + Duration::from_secs(patience);
        loop {
            if let Some(found) = find(self) {
                return found;
            }
            let Ok(message) = self.incoming.recv_timeout(deadline.saturating_duration_since(Instant::now()))
            else {
                let last: Vec<String> = self.received.iter().rev().take(5).map(Value::to_string).collect();
                panic!("it never came; the last messages, newest first:\n{}", last.join("\n"));
            };
            self.take(message);
        }
    }

    fn take(&mut self, message: Value) {
        let (id, params) = (&message["id"], &message["params"]);
        match message["method"].as_str() {
            Some("textDocument/publishDiagnostics") => {
                self.diagnostics
                    .insert(params["uri"].as_str().unwrap().to_owned(), params["diagnostics"].clone());
            }
            Some("window/showDocument") => self.send(json!({ "id": id, "result": { "success": true } })),
            Some("window/workDoneProgress/create") => self.send(json!({ "id": id, "result": null })),
            _ => {}
        }
        self.received.push(message);
    }

    fn shown(&self, name: &str) -> Vec<Value> {
        self.diagnostics.get(&self.uri(name)).and_then(Value::as_array).cloned().unwrap_or_default()
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        self.send_body(message.to_string().as_bytes());
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        self.server.kill().and_then(|()| self.server.wait()).ok();
    }
}

pub fn range(start: (usize, usize), end: (usize, usize)) -> Value {
    let position = |(line, character)| json!({ "line": line, "character": character });
    json!({ "start": position(start), "end": position(end) })
}

fn lines_of(diagnostics: &[Value]) -> Vec<u64> {
    let mut lines: Vec<u64> =
        diagnostics.iter().map(|found| found["range"]["start"]["line"].as_u64().unwrap()).collect();
    lines.sort();
    lines
}

/// Panics at anything on standard output that is not a frame.
fn read(output: &mut impl BufRead) -> Option<Value> {
    let header = output.lines().next()?.ok()?;
    let length: usize = header.strip_prefix("Content-Length: ").expect(&header).parse().unwrap();
    let mut body = vec![0; "\r\n".len() + length];
    output.read_exact(&mut body).ok()?;
    Some(serde_json::from_slice(&body).unwrap())
}
