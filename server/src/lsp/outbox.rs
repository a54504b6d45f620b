//! Sends to the client from threads outside the runtime, in order.

use tokio::runtime::Handle;
use tower_lsp::Client;
use tower_lsp::lsp_types::notification::{Notification, ShowMessage};
use tower_lsp::lsp_types::{MessageType, ShowMessageParams};

use crate::render::markdown;

#[derive(Clone)]
pub(super) struct Outbox {
    pub(super) client: Client,
    pub(super) runtime: Handle,
}

impl Outbox {
    pub(super) fn new(client: Client) -> Self {
        Self { client, runtime: Handle::current() }
    }

    pub(super) fn send<N: Notification>(&self, params: N::Params) {
        self.runtime.block_on(self.client.send_notification::<N>(params));
    }

    pub(super) fn show(&self, typ: MessageType, message: &str) {
        self.send::<ShowMessage>(ShowMessageParams { typ, message: plain(message) });
    }
}

/// VS Code makes a link of `[text](target)` in a message, which may quote a file's name or a forum's reply.
pub(super) fn plain(message: &str) -> String {
    format!("torchmedic: {}", markdown::printable(message).replace("](", "] ("))
}
