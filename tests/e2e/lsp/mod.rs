//! The language server, driven over standard input and output.

mod answers;
mod capabilities;
pub mod client;
mod disk;
mod doctor;
mod edits;
mod faults;
mod logs;
mod marks;
mod projects;
mod python;
mod settings;
mod states;
mod streams;
mod threads;

pub const MISMATCH: &str = "RuntimeError: mat1 and mat2 shapes cannot be multiplied (32x2304 and 1600x120)";
const CARD: &str = "matmul-shape-mismatch";
pub const WARNING: &str = "train.py:4: UserWarning: Implicit dimension choice for softmax has been deprecated. \
                       Change the call to include dim=X as an argument.\n  return head(features)\n";
/// The failing line is the one with index 3.
pub const SCRIPT: &str =
    "from model import head\n\ndef step(features):\n    return head(features)\n\nstep(None)\n";

/// What [`SCRIPT`] prints when run from `path`. The message is on the line with index 6.
pub fn failed_run(path: &str) -> String {
    format!(
        "Loading the data set\nTraceback (most recent call last):\n  File \"{path}\", line 6, in <module>\n    step(None)\n  \
         File \"{path}\", line 4, in step\n    return head(features)\n{MISMATCH}\n"
    )
}

pub fn append(path: &std::path::Path, text: &str) {
    use std::io::Write;
    std::fs::File::options().append(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
}
