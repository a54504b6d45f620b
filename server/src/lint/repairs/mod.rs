//! A *repair* is the edit that ends a crash. It is made only where one place in the code can be meant.

mod calls;
mod layers;
mod renames;
#[cfg(test)]
mod tests;

use crate::cards::Values;
use crate::python::call::Call;
use crate::python::edit::Fix;
use crate::python::program::Program;
use crate::python::syntax::{Kind, Node, Place};

/// A crash whose traceback matches the source.
pub(crate) struct Crash<'a> {
    pub(crate) message: &'a str,
    /// What its card took from the message.
    pub(crate) values: &'a Values,
    /// The user's lines, innermost first; never empty.
    pub(crate) lines: Vec<Place>,
    /// The file of the frame that the first of these called, as the log names it; `None` if it raised itself.
    pub(crate) called_file: Option<&'a str>,
}

#[derive(Default)]
pub(crate) struct Repair {
    /// The layer at fault as the code names it, and where it is made.
    pub(crate) layer: Option<(String, Place)>,
    pub(crate) fix: Option<Fix>,
}

pub(crate) type Repairer = for<'a> fn(&Program<'a>, &Crash) -> Option<Repair>;

pub(crate) fn repairer(card: &str) -> Option<Repairer> {
    Some(match card {
        "matmul-shape-mismatch" => layers::linear,
        "conv-channel-mismatch" => layers::convolution,
        "norm-channel-mismatch" => layers::channel_norm,
        "layernorm-shape-mismatch" => layers::layer_norm,
        "rnn-input-size" => layers::recurrent,
        "view-not-contiguous" => calls::reshape,
        "target-not-long" => calls::long_target,
        "target-not-float" => calls::float_target,
        "numpy-on-tensor-requiring-grad" | "gpu-tensor-to-numpy" => calls::detach_for_numpy,
        "input-weight-device-mismatch" | "device-mismatch" => calls::move_input,
        "load-device-unavailable" => calls::map_location,
        "batchnorm-single-value" => calls::drop_last,
        "library-api-changed" => renames::rename,
        _ => return None,
    })
}

impl Crash<'_> {
    fn number(&self, name: &str) -> Option<i64> {
        self.values.get(name)?.parse().ok()
    }

    /// Those of a shape such as `[8, 3, 32]`.
    fn numbers(&self, name: &str) -> Vec<i64> {
        let parts = self.values.get(name).into_iter().flat_map(|shape| shape.split(['[', ',', ']']));
        parts.filter_map(|part| part.trim().parse().ok()).collect()
    }

    /// Whether the failing line called straight into PyTorch's layers, or into none that has frames.
    fn is_raised_by_torch(&self) -> bool {
        self.called_file.is_none_or(|file| file.replace('\\', "/").contains("torch/"))
    }
}

impl Repair {
    fn of(fix: Option<Fix>) -> Option<Self> {
        Some(Self { layer: None, fix: Some(fix?) })
    }
}

impl<'a> Program<'a> {
    /// The calls whose name stands on the line, which is the line that a traceback gives for a call.
    fn calls_on(&self, line: &Place) -> Vec<&Call<'a>> {
        let is_on_it =
            |call: &&Call| line.range.start < call.callee.end() && call.callee.end() <= line.range.end;
        self.calls_in(self.root_of(line.file)).iter().filter(is_on_it).collect()
    }

    fn statement_on(&self, line: &Place) -> Option<Node<'a>> {
        let mut nodes = self.root_of(line.file).subtree().skip(1);
        Some(nodes.find(|node| line.range.contains(&node.start()) && !node.is(Kind::Block))?.statement())
    }
}

fn the_only<T>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut items = items.into_iter();
    let first = items.next()?;
    items.next().is_none().then_some(first)
}
