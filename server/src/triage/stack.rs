//! Where a failure's program was when it stopped.

use std::collections::BTreeSet;

use super::frames;
use super::incident::Case;
use crate::cards::Role;
use crate::log::{Event, Frame, Kind};

#[derive(Clone, Debug)]
pub(crate) struct StackFrame {
    pub(crate) frame: Frame,
    pub(crate) is_users: bool,
}

/// The user's line at which some of a job's ranks stopped.
#[derive(Clone, Debug)]
pub(crate) struct Stop {
    pub(crate) ranks: BTreeSet<u32>,
    pub(crate) frame: Frame,
}

/// The traceback that holds `source`, or else the cause's own.
pub(super) fn of(case: &Case, source: Option<&Frame>) -> Vec<StackFrame> {
    let mut messages =
        case.members().flat_map(|member| std::iter::once(member.message).chain(&member.event.chain));
    let with_source = source.and_then(|source| messages.find(|message| message.frames.contains(source)));
    let stack = with_source.unwrap_or(case.cause.message).frames.iter();
    stack.map(|frame| StackFrame { frame: frame.clone(), is_users: frames::is_users(frame) }).collect()
}

/// The file that was started, if a traceback reaches up to it.
pub(super) fn entry_script(event: &Event) -> Option<&str> {
    event.chain.iter().find_map(|message| {
        let outermost = message.frames.iter().find(|frame| frames::is_users(frame))?;
        (outermost.function == "<module>").then_some(outermost.path.as_str())
    })
}

/// The user's outermost file, which is the best guess at the script when the traceback starts below it.
pub(super) fn outermost_user_file<'a>(case: &Case<'a>) -> Option<&'a str> {
    let exceptions = case.members().filter(|member| member.kind() == Kind::Exception);
    let mut stacks = exceptions.flat_map(|member| &member.event.chain).flat_map(|message| &message.frames);
    stacks.find(|frame| frames::is_users(frame)).map(|frame| frame.path.as_str())
}

pub(super) fn stops(case: &Case) -> Vec<Stop> {
    let mut stops = Vec::new();
    for member in
        case.members().filter(|member| member.role < Role::Wrapper && member.kind() != Kind::Warning)
    {
        if let Some(frame) = member.user_frame() {
            add_stop(&mut stops, Stop { ranks: member.event.ranks.clone(), frame: frame.clone() });
        }
    }
    stops
}

/// A rank stops once, so the first word on it stands.
pub(super) fn add_stop(stops: &mut Vec<Stop>, mut new: Stop) {
    new.ranks.retain(|rank| !stops.iter().any(|stop| stop.ranks.contains(rank)));
    if new.ranks.is_empty() {
        return;
    }
    match stops.iter_mut().find(|stop| stop.frame.is_at_same_line(&new.frame)) {
        Some(stop) => stop.ranks.append(&mut new.ranks),
        None => stops.push(new),
    }
}
