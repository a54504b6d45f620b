//! Carries messages between the client and tower-lsp's service.
//!
//! It stands in for `tower_lsp::Server`, which reorders notifications, dies with a handler and outlives `exit`.

use std::io::{BufReader, Read, Write};
use std::panic::AssertUnwindSafe;
use std::process::ExitCode;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures_util::{FutureExt, SinkExt, StreamExt};
use serde::Serialize;
use serde_json::json;
use tokio::sync::mpsc::{self, UnboundedReceiver};
use tokio::task::JoinSet;
use tower_lsp::jsonrpc::{Error, Id, Request, Response};
use tower_lsp::lsp_types::MessageType;
use tower_lsp::{ClientSocket, LanguageServer, LspService};
use tower_service::Service;

use super::framing::{self, Incoming, MAX_MESSAGE_BYTES};

/// How long the end waits for answers that are still being worked out.
const LAST_ANSWERS: Duration = Duration::from_secs(1);

pub(super) async fn serve(
    mut service: LspService<impl LanguageServer>,
    socket: ClientSocket,
    input: impl Read + Send + 'static,
    output: impl Write + Send + 'static,
) -> ExitCode {
    let output = Output(Arc::new(Mutex::new(output)));
    let (to_client, mut from_client) = socket.split();
    let pump = output.clone();
    tokio::spawn(to_client.map(move |request| pump.send(&request)).collect::<()>());
    let mut messages = read_on_a_thread(input);
    let mut answers = JoinSet::new();
    let mut has_shut_down = false;
    let code = loop {
        while answers.try_join_next().is_some() {}
        match messages.recv().await {
            None => break ExitCode::SUCCESS,
            Some(Incoming::Request(request)) if request.method() == "exit" => {
                break ExitCode::from(u8::from(!has_shut_down));
            }
            Some(Incoming::Request(request)) => {
                has_shut_down |= request.method() == "shutdown";
                let id = request.id().cloned();
                let keeps_order = id.is_none() || matches!(request.method(), "initialize" | "shutdown");
                let mut answer = Box::pin(answer(service.call(request), id, output.clone()));
                // The first poll takes a request as far as the worker's queue, ahead of any later edit.
                if keeps_order {
                    answer.await;
                } else if (&mut answer).now_or_never().is_none() {
                    answers.spawn(answer);
                }
            }
            Some(Incoming::Response(response)) => drop(from_client.send(response).await),
            Some(Incoming::Refused(id, error)) => output.send(&Response::from_error(id, error)),
            Some(Incoming::TooLarge) => refuse_as_too_large(&output),
        }
    };
    tokio::time::timeout(LAST_ANSWERS, answers.join_all()).await.ok();
    code
}

async fn answer<E>(
    handler: impl Future<Output = Result<Option<Response>, E>>,
    id: Option<Id>,
    output: Output,
) {
    let response = match AssertUnwindSafe(handler).catch_unwind().await {
        Ok(Ok(response)) => response,
        _ => id.map(|id| Response::from_error(id, Error::internal_error())),
    };
    response.iter().for_each(|response| output.send(response));
}

fn refuse_as_too_large(output: &Output) {
    let message = format!("torchmedic skipped a message of more than {} MiB", MAX_MESSAGE_BYTES >> 20);
    let notice = json!({ "type": MessageType::WARNING, "message": message });
    output.send(&Request::build("window/showMessage").params(notice).finish());
    output
        .send(&Response::from_error(Id::Null, Error { message: message.into(), ..Error::invalid_request() }));
}

/// The queue has no bound, so that a client which writes without reading cannot lock both sides.
fn read_on_a_thread(input: impl Read + Send + 'static) -> UnboundedReceiver<Incoming> {
    let (sender, messages) = mpsc::unbounded_channel();
    std::thread::spawn(move || {
        let mut input = BufReader::with_capacity(64 << 10, input);
        std::iter::from_fn(|| framing::read(&mut input).ok().flatten())
            .try_for_each(|frame| sender.send(frame).ok())
    });
    messages
}

#[derive(Clone)]
struct Output(Arc<Mutex<dyn Write + Send>>);

impl Output {
    fn send(&self, message: &impl Serialize) {
        let Ok(body) = serde_json::to_string(message) else { return };
        let frame = format!("Content-Length: {}\r\n\r\n{body}", body.len());
        let mut output = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // A client that has gone also closes our input, which ends the server.
        output.write_all(frame.as_bytes()).and_then(|()| output.flush()).ok();
    }
}

#[cfg(test)]
mod tests {
    use std::io::{self, Cursor};

    use tower_lsp::jsonrpc::Result;
    use tower_lsp::lsp_types::{InitializeParams, InitializeResult, InitializedParams};

    use super::*;

    struct Faulty;

    #[tower_lsp::async_trait]
    impl LanguageServer for Faulty {
        async fn initialize(&self, _: InitializeParams) -> Result<InitializeResult> {
            Ok(InitializeResult::default())
        }

        async fn initialized(&self, _: InitializedParams) {
            panic!("in a notification");
        }

        async fn shutdown(&self) -> Result<()> {
            panic!("in a request");
        }
    }

    #[tokio::test]
    async fn a_panic_costs_one_message() {
        let requests = [
            Request::build("initialize").id(1).params(json!({ "capabilities": {} })),
            Request::build("initialized").params(json!({})),
            Request::build("shutdown").id(2),
            Request::build("exit"),
        ];
        let framed = requests.map(|request| request.finish().to_string());
        let framed = framed.map(|body| format!("Content-Length: {}\r\n\r\n{body}", body.len())).concat();
        let (service, socket) = LspService::new(|_| Faulty);
        let (written, output) = io::pipe().unwrap();
        assert_eq!(serve(service, socket, Cursor::new(framed), output).await, ExitCode::SUCCESS);
        let second = {
            let mut written = BufReader::new(written);
            framing::read(&mut written).and_then(|_| framing::read(&mut written))
        };
        assert_eq!(
            second.unwrap(),
            Some(Incoming::Response(Response::from_error(2.into(), Error::internal_error())))
        );
    }
}
