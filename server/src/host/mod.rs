//! This machine: its files, folders and processes. Knows no diagnostic and no protocol.

pub(crate) mod environment;
pub(crate) mod files;
pub(crate) mod process;
pub(crate) mod run_files;
pub(crate) mod settings;
pub(crate) mod text_file;
pub(crate) mod trace;
pub(crate) mod walk;
pub(crate) mod watch;
