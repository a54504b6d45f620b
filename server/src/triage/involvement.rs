//! Whether PyTorch raised an exception, or at least was part of the program that did.

use super::frames;
use crate::base::pattern::pattern;
use crate::cards::{Kinship, ecosystem};
use crate::log::{Event, Frame, Message, Surroundings};

/// What the text around the event and its own frames show to have been running.
pub(super) fn surroundings(event: &Event) -> Surroundings {
    let mut all_frames = event.chain.iter().flat_map(|message| &message.frames);
    let is_anothers = event.surroundings == Surroundings::AnotherFramework
        || all_frames.clone().any(frames::is_another_framework);
    if is_anothers {
        return event.surroundings;
    }
    let shows_pytorch = all_frames.any(is_in_a_pytorch_package) || event.chain.iter().any(needs_pytorch);
    if shows_pytorch { Surroundings::PyTorch } else { event.surroundings }
}

pub(super) fn is_raised_by_pytorch(event: &Event, message: &Message) -> bool {
    let passes_through_pytorch = message.frames.iter().any(frames::is_gpu_stack);
    let is_anothers = event.surroundings == Surroundings::AnotherFramework
        || message.frames.iter().any(frames::is_another_framework);
    if is_anothers && !passes_through_pytorch {
        return false;
    }
    if names_pytorch(message) {
        return true;
    }
    let Some(innermost) = message.frames.last() else { return false };
    if frames::is_gpu_stack(innermost) {
        return true;
    }
    if innermost.code.starts_with("raise ") || innermost.code.starts_with("assert ") {
        return false;
    }
    // An operator written in C++ leaves no frame of its own.
    let calls_an_operator = pattern!(r"\b(?:torch|F|nn|dist)\.\w").is_match(&innermost.code);
    match message.exception_name() {
        Some("RuntimeError") => calls_an_operator || passes_through_pytorch,
        Some("IndexError" | "TypeError" | "ValueError" | "NotImplementedError") => calls_an_operator,
        _ => false,
    }
}

fn names_pytorch(message: &Message) -> bool {
    // A word in a file's name, as in "data/torch/a.csv", names nothing.
    let is_about_something_else =
        pattern!(r"\[Errno \d+\]|^tensorflow|^jax|tf\.[A-Za-z]|[Kk]eras").is_match(message.head());
    let certain = &message.lines[..message.certain_lines];
    !is_about_something_else && certain.iter().any(|line| ecosystem().is_named_by(&line.text))
}

fn is_in_a_pytorch_package(frame: &Frame) -> bool {
    frames::is_gpu_stack(frame) || frames::package(frame).is_some_and(is_pytorchs_package)
}

/// Whether the user's code in the traceback handles tensors, or imports a package that needs PyTorch.
fn needs_pytorch(message: &Message) -> bool {
    let missing = pattern!(r"No module named '(\w+)").captures(message.head());
    let mut own_frames = message.frames.iter().filter(|frame| !frames::is_library(frame));
    missing.is_some_and(|missing| is_pytorchs_package(&missing[1]))
        || own_frames.any(|frame| frame.function == "forward" || ecosystem().handles_tensors(&frame.code))
}

fn is_pytorchs_package(name: &str) -> bool {
    matches!(ecosystem().kinship(name), Some(Kinship::GpuStack | Kinship::BuiltOnPyTorch))
}
