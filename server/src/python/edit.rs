//! Edits that keep the file's indentation, comments and line endings.
//!
//! Whole-line edits give `None` for a statement that shares its line, as in `if ready: step()`.

use std::ops::Range;

use super::syntax::{Field, FileId, Kind, Node};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Edit {
    pub file: FileId,
    /// In bytes.
    pub range: Range<usize>,
    pub text: String,
}

/// Edits to one file that remove a mistake. They are in source order, and do not overlap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fix {
    pub title: String,
    pub edits: Vec<Edit>,
    pub safety: Safety,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Safety {
    /// Every use of what the fix touches is known, so it may be applied unseen.
    Safe,
    /// It is right only if this holds, such as "nothing else reads the list", so a person has to choose it.
    Assumes(String),
}

impl Fix {
    /// `None` without edits, or if they are not all in one file.
    pub fn new(title: &str, mut edits: Vec<Edit>, safety: Safety) -> Option<Self> {
        let file = edits.first()?.file;
        edits.sort_by_key(|edit| edit.range.start);
        // Quoted source may span lines.
        let title = title.split_whitespace().collect::<Vec<_>>().join(" ");
        edits.iter().all(|edit| edit.file == file).then_some(Self { title, edits, safety })
    }

    pub fn file(&self) -> FileId {
        self.edits[0].file
    }

    /// The title, with what the fix assumes.
    pub fn label(&self) -> String {
        match &self.safety {
            Safety::Safe => self.title.clone(),
            Safety::Assumes(assumption) => format!("{} (assumes that {assumption})", self.title),
        }
    }

    /// From the start of the first edit to the end of the last.
    pub fn span(&self) -> Range<usize> {
        self.edits[0].range.start..self.edits[self.edits.len() - 1].range.end
    }
}

impl Safety {
    /// Safe if the assumption is known to hold.
    pub fn known(is_known: bool, assumption: impl Into<String>) -> Self {
        if is_known { Self::Safe } else { Self::Assumes(assumption.into()) }
    }

    /// The first doubt of the two.
    pub fn and(self, other: Self) -> Self {
        if self == Self::Safe { other } else { self }
    }
}

/// The source after these edits, which are in order and do not overlap.
pub(crate) fn apply<'a>(source: &str, edits: impl IntoIterator<Item = &'a Edit>) -> String {
    let mut result = String::with_capacity(source.len());
    let mut copied = 0;
    for edit in edits {
        result.push_str(&source[copied..edit.range.start]);
        result.push_str(&edit.text);
        copied = edit.range.end;
    }
    result + &source[copied..]
}

pub(crate) fn before(node: Node, text: impl Into<String>) -> Edit {
    splice(node, node.start()..node.start(), text)
}

pub(crate) fn after(node: Node, text: impl Into<String>) -> Edit {
    splice(node, node.end()..node.end(), text)
}

pub(crate) fn replace(node: Node, text: impl Into<String>) -> Edit {
    splice(node, node.range(), text)
}

/// Replaces some bytes of the file that holds `node`.
pub(crate) fn splice(node: Node, range: Range<usize>, text: impl Into<String>) -> Edit {
    Edit { file: node.file(), range, text: text.into() }
}

/// Calls a method, such as `.detach()`, on an expression, which gets brackets if it needs them.
pub(crate) fn call_on(value: Node, method_call: &str) -> Vec<Edit> {
    if is_atom(value) {
        vec![after(value, method_call)]
    } else {
        vec![before(value, "("), after(value, format!("){method_call}"))]
    }
}

/// Adds a keyword argument, such as `drop_last=True`, after a call's last argument.
pub(crate) fn add_keyword(call: Node, keyword: &str) -> Option<Edit> {
    let list = call.field(Field::Arguments)?;
    let Some(last) = list.last_child() else {
        return Some(splice(list, list.start() + 1..list.start() + 1, keyword));
    };
    // The last argument may stand in brackets of its own, and a lone generator would need some.
    let rest = list.source().get(last.end()..list.end() - 1)?;
    let is_bare = !rest.split('#').next()?.contains(')') && !rest.trim_end().ends_with(')');
    let is_generator = last.is(Kind::Other) && last.children().any(|it| it.is(Kind::ForClause));
    (is_bare && !is_generator).then(|| after(last, format!(", {keyword}")))
}

/// Leaves only `inner` of `outer`, unless that loses a comment or the brackets that join its lines.
pub(crate) fn unwrap(outer: Node, inner: Node) -> Option<Vec<Edit>> {
    if outer.text().contains(['\n', '\r']) || !outer.contains(inner) {
        return None;
    }
    let has_room = |parent: Node| {
        matches!(parent.kind(), Kind::Arguments | Kind::Assignment | Kind::Keyword | Kind::Return)
    };
    let binds_loosest = matches!(inner.kind(), Kind::Walrus | Kind::Yield);
    let is_clear = is_atom(inner) || (outer.parent().is_some_and(has_room) && !binds_loosest);
    let (open, close) = if is_clear { ("", "") } else { ("(", ")") };
    let ends =
        [splice(outer, outer.start()..inner.start(), open), splice(outer, inner.end()..outer.end(), close)];
    Some(ends.into_iter().filter(|edit| !edit.range.is_empty() || !edit.text.is_empty()).collect())
}

pub(crate) fn line_before(statement: Node, code: &str) -> Option<Edit> {
    let indent = indent(statement)?;
    let start = statement.start() - indent.len();
    Some(splice(statement, start..start, format!("{indent}{code}{}", line_ending(statement))))
}

/// Puts `header` and its one-line body before the statement, indented as the file is.
pub(crate) fn block_before(statement: Node, header: &str, body: &str) -> Option<Edit> {
    let first_block = statement.root().subtree().filter(|node| node.is(Kind::Block)).find_map(indent);
    let step = first_block.filter(|step| !step.is_empty()).unwrap_or("    ");
    line_before(statement, &format!("{header}{}{}{step}{body}", line_ending(statement), indent(statement)?))
}

pub(crate) fn line_after(statement: Node, code: &str) -> Option<Edit> {
    let text = format!("{}{}{code}", line_ending(statement), indent(statement)?);
    let end = statement.end() + trailer(statement)?.len();
    Some(splice(statement, end..end, text))
}

/// Removes a statement, but not its comment, nor the last one of a block.
pub(crate) fn remove(statement: Node) -> Option<Edit> {
    statement.parent()?.children().nth(1)?;
    let trailer = trailer(statement)?;
    let line_start = statement.start() - indent(statement)?.len();
    let start = match trailer.trim() {
        "" => without_line_ending(&statement.source()[..line_start]).len(),
        _ => statement.start(),
    };
    Some(splice(statement, start..statement.end() + trailer.len() - trailer.trim_start().len(), ""))
}

/// Moves a statement, with its comment, below a later one of the same block.
pub(crate) fn move_after(statement: Node, anchor: Node) -> Option<Vec<Edit>> {
    let (removal, code) = cut(statement).filter(|_| statement.parent() == anchor.parent())?;
    Some(vec![removal, line_after(anchor, code)?])
}

/// Moves a statement, with its comment, above an earlier one of the same block.
pub(crate) fn move_before(statement: Node, anchor: Node) -> Option<Vec<Edit>> {
    let (removal, code) = cut(statement).filter(|_| statement.parent() == anchor.parent())?;
    Some(vec![line_before(anchor, code)?, removal])
}

/// The removal of a statement with its comment, and their text.
fn cut<'a>(statement: Node<'a>) -> Option<(Edit, &'a str)> {
    let source = statement.source();
    let end = statement.end() + trailer(statement)?.len();
    let start = without_line_ending(&source[..statement.start() - indent(statement)?.len()]).len();
    Some((splice(statement, start..end, ""), &source[statement.start()..end]))
}

/// Whether `.name` may follow the expression as it is written.
fn is_atom(node: Node) -> bool {
    matches!(node.kind(), Kind::Call | Kind::Identifier | Kind::Attribute | Kind::Subscript)
}

pub(crate) fn line_start(source: &str, offset: usize) -> usize {
    source[..offset].rfind(['\n', '\r']).map_or(0, |index| index + 1)
}

pub(crate) fn line_end(source: &str, offset: usize) -> usize {
    source[offset..].find(['\n', '\r']).map_or(source.len(), |index| offset + index)
}

fn indent<'a>(statement: Node<'a>) -> Option<&'a str> {
    let before = &statement.source()[line_start(statement.source(), statement.start())..statement.start()];
    before.trim().is_empty().then_some(before)
}

/// The spaces and comment that end the statement's line.
fn trailer<'a>(statement: Node<'a>) -> Option<&'a str> {
    let after = &statement.source()[statement.end()..line_end(statement.source(), statement.end())];
    (after.trim().is_empty() || after.trim_start().starts_with('#')).then_some(after)
}

/// That of the line above, since the last line may have none.
fn line_ending<'a>(statement: Node<'a>) -> &'a str {
    let above = &statement.source()[..line_start(statement.source(), statement.start())];
    match &above[without_line_ending(above).len()..] {
        "" => "\n",
        ending => ending,
    }
}

fn without_line_ending(text: &str) -> &str {
    let text = text.strip_suffix('\n').unwrap_or(text);
    text.strip_suffix('\r').unwrap_or(text)
}
