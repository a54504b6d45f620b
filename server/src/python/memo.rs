//! Answers that are worked out once, to questions that may lead back to themselves.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::syntax::Node;

/// Questions of one kind wait on each other no deeper than this.
const MAX_DEPTH: usize = 8;

pub(crate) type Nodes<'a> = Rc<[Node<'a>]>;

#[derive(Default)]
pub(crate) struct Memo<'a> {
    /// `None` while the answer is being worked out.
    answers: RefCell<FxHashMap<Node<'a>, Option<Nodes<'a>>>>,
    depth: Cell<usize>,
}

impl<'a> Memo<'a> {
    /// `None` if the answer rests on itself, or on too long a chain of others.
    pub fn get(&self, question: Node<'a>, work_out: impl FnOnce() -> Vec<Node<'a>>) -> Option<Nodes<'a>> {
        if let Some(known) = self.answers.borrow().get(&question) {
            return known.clone();
        }
        let depth = self.depth.get();
        if depth == MAX_DEPTH {
            return None;
        }
        self.answers.borrow_mut().insert(question, None);
        self.depth.set(depth + 1);
        let answer = Nodes::from(stacker::maybe_grow(128 << 10, 1 << 20, work_out));
        self.depth.set(depth);
        self.answers.borrow_mut().insert(question, Some(answer.clone()));
        Some(answer)
    }
}
