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

/// Runs the command that the process's arguments name.
pub fn run_command_line() -> std::process::ExitCode {
    cli::run(lsp::serve)
}
