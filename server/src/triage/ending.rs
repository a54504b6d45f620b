//! What the shape of a traceback says about whether its exception ended the program.

use super::frames;
use crate::base::pattern::pattern;
use crate::log::{Event, Frame, Kind, Message};

/// Whether a traceback of the event starts at the top of a program, a process or a thread, as that of an
/// uncaught exception does.
pub(super) fn reaches_a_top(event: &Event) -> bool {
    let is_a_top = |frame: &Frame| {
        frame.starts_a_program()
            || ["_bootstrap", "_bootstrap_inner", "_wrap"].contains(&frame.function.as_str())
    };
    event.chain.iter().flat_map(|message| &message.frames).any(is_a_top)
}

/// Whether the exception, unless something shows that it was caught, stopped a program or a notebook's cell.
/// A failed test, a typo at the interpreter's prompt and a name in a logged sentence stop nothing.
pub(super) fn could_end_a_run(event: &Event, message: &Message) -> bool {
    if message.kind != Kind::Exception || is_a_librarys_own_affair(event, message) {
        return false;
    }
    let mut all_frames = event.chain.iter().flat_map(|message| &message.frames).peekable();
    if event.contained {
        return all_frames.any(|frame| pattern!(r"^In ?\[|ipython-input|ipykernel_").is_match(&frame.path));
    }
    all_frames.peek().is_some()
}

/// Such as a logger's failed upload or a finalizer's complaint: it arose in the background, far from the
/// user's code and PyTorch.
pub(super) fn is_a_librarys_own_affair(event: &Event, message: &Message) -> bool {
    let Some(outermost) = message.frames.first() else { return false };
    let is_in_the_background = outermost.path.ends_with("threading.py")
        || (outermost.path.ends_with("util.py") && outermost.function == "_run_finalizers")
        || (outermost.function == "emit" && outermost.path.contains("logging"));
    let is_foreign = |frame: &Frame| frames::is_library(frame) && !frames::is_gpu_stack(frame);
    is_in_the_background && event.chain.iter().flat_map(|message| &message.frames).all(is_foreign)
}
