//! What running a piece of code leads to, and what leads to it, from file to file.

use super::call::Call;
use super::program::Program;
use super::syntax::{Field, Kind, Node};

/// Calls into the project's own functions are followed this deep.
const MAX_DEPTH: usize = 5;
/// One question reads no more functions, or follows no more callers, than this.
const MAX_FUNCTIONS: usize = 128;

#[derive(Default)]
struct Trace<'p, 'a> {
    calls: Vec<&'p Call<'a>>,
    /// The functions that had nothing to leave out, and so need no second reading.
    read_whole: Vec<Node<'a>>,
    functions_read: usize,
}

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
        self.trace_without(region, |_, _| false)
    }

    /// As `trace`, less each call of a function for which `is_skipped(call, site)` holds when `site` runs it.
    pub fn trace_without(
        &self,
        region: Node<'a>,
        is_skipped: impl Fn(Node<'a>, &Call<'a>) -> bool,
    ) -> Vec<&Call<'a>> {
        let mut trace = Trace::default();
        self.extend_trace(self.own_calls(region), 0, &is_skipped, &mut trace);
        trace.calls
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
        calls: Vec<&'p Call<'a>>,
        depth: usize,
        is_skipped: &impl Fn(Node<'a>, &Call<'a>) -> bool,
        trace: &mut Trace<'p, 'a>,
    ) {
        for site in calls {
            trace.calls.push(site);
            for body in self.functions_run(site).into_iter().filter_map(|it| it.field(Field::Body)) {
                let is_too_far = depth == MAX_DEPTH || trace.functions_read == MAX_FUNCTIONS;
                if is_too_far || trace.read_whole.contains(&body) {
                    continue;
                }
                trace.functions_read += 1;
                let mut taken = self.own_calls(body);
                let written = taken.len();
                taken.retain(|call| !is_skipped(call.node, site));
                if taken.len() == written {
                    trace.read_whole.push(body);
                }
                self.extend_trace(taken, depth + 1, is_skipped, trace);
            }
        }
    }

    /// Without those of nested functions. A call runs after the calls that it is made of.
    fn own_calls(&self, region: Node<'a>) -> Vec<&Call<'a>> {
        let is_own = |call: &&Call<'a>| call.node.scope() == region.scope();
        let mut calls: Vec<_> = self.calls_in(region).iter().filter(is_own).collect();
        calls.sort_by_key(|call| call.node.end());
        calls
    }
}
