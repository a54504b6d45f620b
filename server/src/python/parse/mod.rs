//! Parses with ruff's parser, and copies its tree into ours.

mod expressions;
mod statements;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use ruff_python_ast::token::TokenKind;
use ruff_python_ast::{self as ast, PySourceType};
use ruff_python_parser::Parsed;
use ruff_text_size::{Ranged, TextLen, TextRange};

use super::ipython;
use super::syntax::{Entry, Field, FileId, Kind, Tree};

/// Code nested deeper than this counts as a syntax error. Python stops at 100 blocks or 200 brackets.
const MAX_DEPTH: usize = 500;
/// More stack than one level of the tree takes, even in a debug build.
const STACK_PER_LEVEL: usize = 32 << 10;
/// The room on the stack is looked at once in this many levels.
const LEVELS_PER_LOOK: usize = 12;
/// More stack than it takes to drop one level of ruff's tree.
const STACK_PER_DROP: usize = 512;

/// The byte range of each comment, from its `#` to the end of its line.
pub(crate) fn comments(source: &str) -> Vec<Range<usize>> {
    Tree::parse(FileId::default(), source.into()).comments
}

pub(crate) fn count_errors(source: &str) -> usize {
    Tree::parse(FileId::default(), source.into()).errors.len()
}

impl Tree {
    pub(super) fn parse(file: FileId, source: Arc<str>) -> Self {
        let plain = Self::parse_as(file, &source, &source);
        if plain.errors.is_empty() {
            return plain;
        }
        match ipython::mask(&source) {
            Some(masked) => Self::parse_as(file, &source, &masked),
            None => plain,
        }
    }

    /// `text` is the source, or a stand-in with the same offsets.
    fn parse_as(file: FileId, source: &Arc<str>, text: &str) -> Self {
        let parsed = ruff_python_parser::parse_unchecked_source(text, PySourceType::Python);
        let entries = Vec::with_capacity(parsed.tokens().len());
        let mut copier = Copier { text, entries, open: Vec::new(), too_deep: Vec::new() };
        copier.node(Kind::Other, Field::Other, TextRange::up_to(text.text_len()), |copier| {
            parsed.suite().iter().for_each(|statement| copier.statement(statement));
        });
        let comments = parsed.tokens().iter().filter(|token| token.kind() == TokenKind::Comment);
        let comments = comments.map(|token| token.range().into()).collect();
        let mut errors: Vec<Range<usize>> =
            parsed.errors().iter().map(|error| error.location.into()).collect();
        if !copier.too_deep.is_empty() {
            errors.extend(copier.too_deep);
            drop_deep(parsed);
        }
        errors.sort_by_key(|error| error.start);
        Self {
            file,
            source: source.clone(),
            comments,
            errors,
            entries: copier.entries,
            spellings: OnceLock::new(),
        }
    }
}

/// Dropping ruff's tree recurses, at worst once for each token.
fn drop_deep(parsed: Parsed<ast::ModModule>) {
    stacker::grow(parsed.tokens().len() * STACK_PER_DROP + STACK_PER_LEVEL, || drop(parsed));
}

struct Copier<'a> {
    text: &'a str,
    entries: Vec<Entry>,
    /// The entries whose children are being copied, outermost first.
    open: Vec<u32>,
    too_deep: Vec<Range<usize>>,
}

impl Copier<'_> {
    fn node(&mut self, kind: Kind, field: Field, range: TextRange, children: impl FnOnce(&mut Self)) {
        if self.open.len() >= MAX_DEPTH {
            self.too_deep.push(range.end().into()..range.end().into());
            return self.leaf(Kind::Other, field, range);
        }
        let index = self.entries.len();
        self.leaf(kind, field, range);
        self.open.push(index as u32);
        if self.open.len() % LEVELS_PER_LOOK == 1 {
            let needed = LEVELS_PER_LOOK * STACK_PER_LEVEL;
            stacker::maybe_grow(needed, 4 * needed, || children(self));
        } else {
            children(self);
        }
        self.open.pop();
        self.entries[index].after = self.entries.len() as u32;
    }

    fn leaf(&mut self, kind: Kind, field: Field, range: TextRange) {
        let parent = self.open.last().copied().unwrap_or(0);
        let scope = match self.entries.get(parent as usize) {
            Some(Entry { kind: Kind::Function | Kind::Class | Kind::Lambda, .. }) | None => parent,
            Some(entry) => entry.scope,
        };
        let after = self.entries.len() as u32 + 1;
        let range = range.start().into()..range.end().into();
        self.entries.push(Entry { kind, field, parent, scope, after, range });
    }

    fn name(&mut self, field: Field, name: &ast::Identifier) {
        self.leaf(Kind::Identifier, field, name.range);
    }
}
