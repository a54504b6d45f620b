//! Notices a program that counts steps on and on after a traceback which should have been its end.

use super::event::{Event, Kind};
use super::line::Line;
use super::progress::Progress;
use crate::base::position::Position;

/// Python can flush this much standard output after a fatal traceback.
pub(crate) const OUTPUT_BUFFER_BYTES: u64 = 8192;
const SUSTAINED_STEPS: usize = 20;

/// Where each stretch of sustained progress starts, once a script's traceback has been printed.
pub(super) fn starts(lines: &[Line], events: &[Event]) -> Vec<Position> {
    let mut troubles: Vec<&Event> = events
        .iter()
        .filter(|event| !matches!(event.chain[0].kind, Kind::Warning | Kind::CutOffTraceback))
        .collect();
    troubles.sort_by_key(|event| event.extent.end);
    let Some(first_crash) = troubles.iter().position(|event| ends_a_script(event)) else { return Vec::new() };
    let mut starts = Vec::new();
    for (index, trouble) in troubles.iter().enumerate().skip(first_crash) {
        let after = &lines[lines.partition_point(|line| line.first.start < trouble.extent.end)..];
        let length = match troubles.get(index + 1) {
            Some(next) => after.partition_point(|line| line.first.start < next.extent.start),
            None => after.len(),
        };
        let buffer_end = trouble.extent.end.offset.0 + OUTPUT_BUFFER_BYTES;
        let unbuffered = after[..length].iter().filter(|line| line.first.start.offset.0 > buffer_end);
        if is_sustained(unbuffered) {
            starts.push(after[0].first.start);
        }
    }
    starts
}

/// Python flushes a script's output before its traceback. After `python -m` it does not, and on a cluster's
/// file system the buffer may hold a whole run.
fn ends_a_script(event: &Event) -> bool {
    let mut outermost = event.chain.iter().filter_map(|message| message.frames.first());
    !event.contained && outermost.any(|frame| frame.function == "<module>")
}

fn is_sustained<'a>(lines: impl Iterator<Item = &'a Line<'a>>) -> bool {
    let mut latest = Progress::default();
    let mut steps = 0;
    for line in lines {
        // The cleaned text has lost its progress bars.
        let progress = Progress::of(&String::from_utf8_lossy(line.first.raw));
        if progress != Progress::default() && progress != latest {
            latest = progress;
            steps += 1;
        }
        if steps == SUSTAINED_STEPS {
            return true;
        }
    }
    false
}
