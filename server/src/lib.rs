//! Finds the cause of a failed PyTorch run, and says how to fix it.
//!
//! The interface is the `torchmedic` command and its language server; `docs/architecture.md` maps the parts.

mod base;
mod cards;
mod cli;
mod host;
mod lint;
mod log;
mod lsp;
mod python;
mod render;
mod threads;
mod triage;
mod workspace;

pub use cli::run_command_line;
