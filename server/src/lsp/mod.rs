//! The language server: a thin shell over the workspace. No other part knows an LSP type.
//!
//! ```text
//! framing -> transport -> backend -> from_proto -> worker -> publisher -> to_proto
//!                            ^                       |
//!                            +------ snapshots ------+
//! ```
//!
//! One thread, the [`worker`], owns the workspace and applies changes in order. Requests are answered from
//! its latest snapshot while it works.

mod actions;
mod addresses;
mod alert;
mod answer;
mod backend;
mod extension;
mod framing;
mod from_proto;
mod lookup;
mod outbox;
mod publisher;
mod status;
mod sync;
mod to_proto;
mod transport;
mod worker;

use std::io;
use std::process::ExitCode;

/// Speaks the protocol on standard input and output until the client says `exit` or goes away.
pub(crate) fn serve() -> anyhow::Result<ExitCode> {
    // This can overlap the handshake and the loading of the cards.
    std::thread::spawn(crate::workspace::warm_up);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let (service, socket) = backend::service();
    let code = runtime.block_on(transport::serve(service, socket, io::stdin(), io::stdout()));
    runtime.shutdown_background();
    Ok(code)
}
