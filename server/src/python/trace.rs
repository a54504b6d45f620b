//! What running a piece of code leads to, and what leads to it, from file to file.

use super::call::Call;
use super::program::Program;
use super::syntax::{Field, Kind, Node};

/// Calls into the project's own functions are followed this deep.
const MAX_DEPTH: usize = 5;
/// One question reads no more functions, or follows no more callers, than this.
const MAX_FUNCTIONS: usize = 128;

impl<'a> Program<'a> {
    /// `node`, the calls of its function, the calls of theirs, and so on.
    pub fn call_sites(&self, node: Node<'a>) -> Vec<Node<'a>> {
        let mut sites = vec![node];
        let mut next = 0;
        while next < sites.len() && sites.len() < MAX_FUNCTIONS {
            for call in self.callers(sites[next].scope()).into_iter().take(MAX_FUNCTIONS) {
                if !sites.contains(&call.node) {
                    sites.push(call.node);
                }
            }
            next += 1;
        }
        sites
    }

    /// The calls that running `region` makes, in order, following those into the project's functions.
    pub fn trace(&self, region: Node<'a>) -> Vec<&Call<'a>> {
        let mut trace = Vec::new();
        self.extend_trace(region, 0, &mut Vec::new(), &mut trace);
        trace
    }

    /// Whether such a word is in `region`, or in any function of the project that it may lead to.
    pub fn mentions(&self, region: Node<'a>, is_wanted: impl Fn(&str) -> bool) -> bool {
        let mut regions = vec![region];
        let mut next = 0;
        while let Some(region) = regions.get(next).copied() {
            if region.words().any(&is_wanted) {
                return true;
            }
            for function in self.functions_named_in(region) {
                // What is still being typed, or too much to read, may hold anything.
                if self.is_unfinished(function.file(), function.start()) || regions.len() > MAX_FUNCTIONS {
                    return true;
                }
                if !regions.contains(&function) {
                    regions.push(function);
                }
            }
            next += 1;
        }
        false
    }

    /// Those that are called, and those of the same file whose name is there at all, as a callback's is.
    fn functions_named_in(&self, region: Node<'a>) -> impl Iterator<Item = Node<'a>> {
        let functions = &self.module(region.file()).functions;
        let words = region.subtree().filter(|node| node.is(Kind::Identifier) && !node.fills(Field::Name));
        let by_name = words.flat_map(|word| {
            let candidates = functions.get(word.text()).into_iter().flatten().copied();
            candidates
                .filter(move |function| function.scope().is(Kind::Class) == word.fills(Field::Attribute))
        });
        by_name.chain(self.calls_in(region).iter().flat_map(|call| self.functions_run(call)))
    }

    fn extend_trace<'p>(
        &'p self,
        region: Node<'a>,
        depth: usize,
        seen: &mut Vec<Node<'a>>,
        trace: &mut Vec<&'p Call<'a>>,
    ) {
        let mut calls: Vec<_> =
            self.calls_in(region).iter().filter(|call| call.node.scope() == region.scope()).collect();
        // A call runs after the calls that it is made of.
        calls.sort_by_key(|call| call.node.end());
        for call in calls {
            trace.push(call);
            for body in self.functions_run(call).into_iter().filter_map(|it| it.field(Field::Body)) {
                if depth < MAX_DEPTH && seen.len() < MAX_FUNCTIONS && !seen.contains(&body) {
                    seen.push(body);
                    self.extend_trace(body, depth + 1, seen, trace);
                }
            }
        }
    }
}
