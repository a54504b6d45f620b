//! The command line: a thin shell over the engine, with a file for each command.

mod cards;
mod check;
mod doctor;
mod explain;
mod follow;
mod import;
mod output;
mod progress;
mod run;
mod scan;
mod search;
mod status;
mod sync;
mod thread;

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use tracing::level_filters::LevelFilter;

use crate::workspace::{self, Engine, LoadedSettings};
use output::Format;

const FOUND_AN_ERROR: u8 = 1;
const COULD_NOT_WORK: u8 = 2;

/// Finds the cause of a failed PyTorch run, and shows the fix and the forum thread that resolved it.
#[derive(Parser)]
#[command(name = "torchmedic", version, max_term_width = 100)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// How to print the result
    #[arg(long, global = true, value_enum, default_value_t)]
    format: Format,
}

#[derive(Subcommand)]
enum Command {
    /// Find the failures in logs, folders of logs and notebooks
    Scan(scan::Arguments),
    /// Run a command, show its output, then explain its failure
    Run(run::Arguments),
    /// Find PyTorch mistakes in Python source
    Check(check::Arguments),
    /// Find what does not fit in a Python environment: builds, drivers, GPUs and versions
    Doctor(doctor::Arguments),
    /// Show one card
    Explain(explain::Arguments),
    /// List the cards
    Cards(cards::Arguments),
    /// Search the cards and the stored forum threads
    Search(search::Arguments),
    /// Show one stored forum thread
    Thread(thread::Arguments),
    /// Store forum threads from files
    Import(import::Arguments),
    /// Store threads from a Discourse forum; no other command uses the network
    Sync(sync::Arguments),
    /// Show the version, the folders, the settings in force and the number of stored threads
    Status,
    /// Run the language server on standard input and output
    Lsp {
        /// Accepted for clients that always pass it
        #[arg(long)]
        stdio: bool,
    },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

/// Runs the language server, which is the other shell.
type Serve = fn() -> Result<ExitCode>;

/// Runs the command that the process's arguments name.
pub(crate) fn run(serve: Serve) -> ExitCode {
    let Arguments { command, format } = Arguments::parse();
    workspace::set_trace_level(LevelFilter::OFF);
    dispatch(command, format, serve).unwrap_or_else(|error| {
        let is_closed_pipe = |cause: &io::Error| cause.kind() == io::ErrorKind::BrokenPipe;
        if error.downcast_ref().is_some_and(is_closed_pipe) {
            return ExitCode::SUCCESS;
        }
        output::complain(&format!("{error:#}"));
        ExitCode::from(COULD_NOT_WORK)
    })
}

fn dispatch(command: Command, format: Format, serve: Serve) -> Result<ExitCode> {
    match command {
        Command::Scan(arguments) => scan::run(arguments, format),
        Command::Run(arguments) => run::run(arguments, format),
        Command::Check(arguments) => check::run(arguments, format),
        Command::Doctor(arguments) => doctor::run(arguments, format),
        Command::Explain(arguments) => explain::run(&arguments, format),
        Command::Cards(arguments) => cards::run(&arguments, format),
        Command::Search(arguments) => search::run(arguments, format),
        Command::Thread(arguments) => thread::run(&arguments, format),
        Command::Import(arguments) => import::run(arguments, format),
        Command::Sync(arguments) => sync::run(arguments, format),
        Command::Status => status::run(format),
        Command::Lsp { .. } => serve(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "torchmedic", &mut script);
            output::print(String::from_utf8_lossy(&script).trim_end())?;
            Ok(ExitCode::SUCCESS)
        }
    }
}

fn load_settings() -> LoadedSettings {
    workspace::load_settings(std::env::current_dir().ok().as_deref(), &serde_json::Map::new())
}

/// The engine for the current folder. Unusable settings and cards are reported, and the rest apply.
fn load_engine() -> Engine {
    let engine = Engine::new(load_settings());
    engine.problems.iter().for_each(|problem| output::complain(problem));
    engine
}
