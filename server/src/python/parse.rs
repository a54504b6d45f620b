//! Parses with ruff's parser, and copies its tree into ours.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use ruff_python_ast::token::TokenKind;
use ruff_python_ast::visitor::source_order::{self, SourceOrderVisitor};
use ruff_python_ast::{self as ast, AnyParameterRef, ArgOrKeyword, Expr, PySourceType, Stmt};
use ruff_python_parser::Parsed;
use ruff_text_size::{Ranged, TextLen, TextRange, TextSize};

use super::ipython;
use super::syntax::{Entry, Field, FileId, Kind, Tree};

/// Code nested deeper than this counts as a syntax error. Python stops at 100 blocks or 200 brackets.
const MAX_DEPTH: usize = 500;
/// More stack than one level of the tree takes, even in a debug build.
const STACK_PER_LEVEL: usize = 32 << 10;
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
        stacker::maybe_grow(STACK_PER_LEVEL, 32 * STACK_PER_LEVEL, || children(self));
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

    fn statement(&mut self, statement: &Stmt) {
        let kind = match statement {
            Stmt::FunctionDef(function) => return self.function(function),
            Stmt::ClassDef(class) => return self.class(class),
            Stmt::Assign(_) | Stmt::AnnAssign(_) => Kind::Assignment,
            Stmt::AugAssign(_) => Kind::AugmentedAssignment,
            Stmt::Break(_) => Kind::Break,
            Stmt::Continue(_) => Kind::Continue,
            Stmt::Delete(_) => Kind::Delete,
            Stmt::Expr(_) => Kind::ExpressionStatement,
            Stmt::For(_) => Kind::For,
            Stmt::Global(_) | Stmt::Nonlocal(_) => Kind::Global,
            Stmt::If(_) => Kind::If,
            Stmt::Import(_) | Stmt::ImportFrom(_) => Kind::Import,
            Stmt::Match(_) => Kind::Match,
            Stmt::Raise(_) => Kind::Raise,
            Stmt::Return(_) => Kind::Return,
            Stmt::Try(_) => Kind::Try,
            Stmt::While(_) => Kind::While,
            Stmt::With(_) => Kind::With,
            _ => Kind::Other,
        };
        self.node(kind, Field::Other, statement.range(), |copier| copier.parts_of_statement(statement));
    }

    fn parts_of_statement(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Assign(assignment) => {
                assignment.targets.iter().for_each(|target| self.expression(Field::Left, target));
                self.expression(Field::Right, &assignment.value);
            }
            Stmt::AnnAssign(assignment) => {
                self.expression(Field::Left, &assignment.target);
                self.expression(Field::Type, &assignment.annotation);
                self.optional(Field::Right, assignment.value.as_deref());
            }
            Stmt::AugAssign(assignment) => {
                self.expression(Field::Left, &assignment.target);
                self.expression(Field::Right, &assignment.value);
            }
            Stmt::For(repeat) => {
                self.expression(Field::Left, &repeat.target);
                self.expression(Field::Right, &repeat.iter);
                self.block(Field::Body, &repeat.body);
                self.clause(Kind::Else, &repeat.orelse);
            }
            Stmt::While(repeat) => {
                self.expression(Field::Condition, &repeat.test);
                self.block(Field::Body, &repeat.body);
                self.clause(Kind::Else, &repeat.orelse);
            }
            Stmt::If(branching) => {
                self.expression(Field::Condition, &branching.test);
                self.block(Field::Other, &branching.body);
                branching.elif_else_clauses.iter().for_each(|clause| self.other_branch(clause));
            }
            Stmt::With(with) => {
                let items = span(&with.items).unwrap_or(TextRange::empty(with.start()));
                self.node(Kind::Other, Field::Other, items, |copier| {
                    with.items.iter().for_each(|item| copier.with_item(item));
                });
                self.block(Field::Body, &with.body);
            }
            Stmt::Try(attempt) => {
                self.block(Field::Body, &attempt.body);
                attempt.handlers.iter().for_each(|handler| self.handler(handler));
                self.clause(Kind::Else, &attempt.orelse);
                self.clause(Kind::Finally, &attempt.finalbody);
            }
            Stmt::Import(import) => import.names.iter().for_each(|alias| self.alias(alias)),
            Stmt::ImportFrom(import) => {
                self.leaf(Kind::Other, Field::Module, self.module_of(import));
                import.names.iter().for_each(|alias| self.alias(alias));
            }
            Stmt::Global(ast::StmtGlobal { names, .. }) | Stmt::Nonlocal(ast::StmtNonlocal { names, .. }) => {
                names.iter().for_each(|name| self.name(Field::Other, name));
            }
            _ => source_order::walk_stmt(self, statement),
        }
    }

    fn function(&mut self, function: &ast::StmtFunctionDef) {
        let keyword = if function.is_async { "async" } else { "def" };
        let own = self.without_decorators(keyword, &function.name, function.range);
        self.decorated(&function.decorator_list, function.range, |copier| {
            copier.node(Kind::Function, Field::Other, own, |copier| {
                copier.name(Field::Name, &function.name);
                copier.parameters(&function.parameters);
                copier.optional(Field::Type, function.returns.as_deref());
                copier.block(Field::Body, &function.body);
            });
        });
    }

    fn class(&mut self, class: &ast::StmtClassDef) {
        let own = self.without_decorators("class", &class.name, class.range);
        self.decorated(&class.decorator_list, class.range, |copier| {
            copier.node(Kind::Class, Field::Other, own, |copier| {
                copier.name(Field::Name, &class.name);
                if let Some(bases) = &class.arguments {
                    copier.arguments(Field::Superclasses, bases);
                }
                copier.block(Field::Body, &class.body);
            });
        });
    }

    fn without_decorators(&self, keyword: &str, name: &ast::Identifier, whole: TextRange) -> TextRange {
        let head = self.text.get(whole.start().into()..name.start().into()).unwrap_or_default();
        whole.add_start(TextSize::new(head.rfind(keyword).unwrap_or(0) as u32))
    }

    fn decorated(
        &mut self,
        decorators: &[ast::Decorator],
        whole: TextRange,
        definition: impl FnOnce(&mut Self),
    ) {
        if decorators.is_empty() {
            return definition(self);
        }
        self.node(Kind::Decorated, Field::Other, whole, |copier| {
            for decorator in decorators {
                copier.holder(Kind::Decorator, decorator.range, &decorator.expression);
            }
            definition(copier);
        });
    }

    fn parameters(&mut self, parameters: &ast::Parameters) {
        self.node(Kind::Other, Field::Parameters, parameters.range, |copier| {
            for parameter in parameters {
                let kind = match parameter {
                    AnyParameterRef::Variadic(_) => Kind::Splat,
                    AnyParameterRef::NonVariadic(_) => Kind::Parameter,
                };
                copier.node(kind, Field::Other, parameter.range(), |copier| {
                    copier.name(Field::Name, parameter.name());
                    copier.optional(Field::Type, parameter.annotation());
                    copier.optional(Field::Value, parameter.default());
                });
            }
        });
    }

    fn block(&mut self, field: Field, statements: &[Stmt]) {
        if let Some(range) = span(statements) {
            self.node(Kind::Block, field, range, |copier| {
                statements.iter().for_each(|it| copier.statement(it))
            });
        }
    }

    fn clause(&mut self, kind: Kind, statements: &[Stmt]) {
        if let Some(range) = span(statements) {
            self.node(kind, Field::Other, range, |copier| copier.block(Field::Body, statements));
        }
    }

    fn other_branch(&mut self, clause: &ast::ElifElseClause) {
        let Some(test) = &clause.test else { return self.clause(Kind::Else, &clause.body) };
        self.node(Kind::Elif, Field::Other, clause.range, |copier| {
            copier.expression(Field::Condition, test);
            copier.block(Field::Other, &clause.body);
        });
    }

    fn with_item(&mut self, item: &ast::WithItem) {
        self.expression(Field::Other, &item.context_expr);
        if let Some(target) = &item.optional_vars {
            self.holder(Kind::AsTarget, target.range(), target);
        }
    }

    fn handler(&mut self, ast::ExceptHandler::ExceptHandler(handler): &ast::ExceptHandler) {
        self.node(Kind::Except, Field::Other, handler.range, |copier| {
            copier.optional(Field::Type, handler.type_.as_deref());
            if let Some(name) = &handler.name {
                copier
                    .node(Kind::AsTarget, Field::Other, name.range, |copier| copier.name(Field::Other, name));
            }
            copier.block(Field::Other, &handler.body);
        });
    }

    /// The module after `from`, with the dots that make it relative.
    fn module_of(&self, import: &ast::StmtImportFrom) -> TextRange {
        let text = &self.text[import.range];
        let dots = text.find('.').filter(|_| import.level > 0);
        let dots = dots
            .map(|index| TextRange::at(TextSize::new(index as u32), import.level.into()) + import.start());
        let name = import.module.as_ref().map(Ranged::range);
        dots.into_iter().chain(name).reduce(TextRange::cover).unwrap_or(TextRange::empty(import.start()))
    }

    fn alias(&mut self, alias: &ast::Alias) {
        self.node(Kind::Alias, Field::Other, alias.range, |copier| {
            copier.name(Field::Name, &alias.name);
            if let Some(local) = &alias.asname {
                copier.name(Field::Alias, local);
            }
        });
    }

    fn optional(&mut self, field: Field, expression: Option<&Expr>) {
        if let Some(expression) = expression {
            self.expression(field, expression);
        }
    }

    /// A node with one expression in it.
    fn holder(&mut self, kind: Kind, range: TextRange, expression: &Expr) {
        self.node(kind, Field::Other, range, |copier| copier.expression(Field::Other, expression));
    }

    fn expression(&mut self, field: Field, expression: &Expr) {
        let kind = match expression {
            Expr::Name(name) => return self.leaf(Kind::Identifier, field, name.range),
            Expr::Attribute(_) => Kind::Attribute,
            Expr::BinOp(_) => Kind::Binary,
            Expr::BoolOp(_) => Kind::Boolean,
            Expr::BooleanLiteral(literal) if literal.value => Kind::True,
            Expr::BooleanLiteral(_) => Kind::False,
            Expr::Call(_) => Kind::Call,
            Expr::Compare(_) => Kind::Comparison,
            Expr::Dict(_) => Kind::Dict,
            Expr::DictComp(_) => Kind::DictComprehension,
            Expr::If(_) => Kind::Conditional,
            Expr::Lambda(_) => Kind::Lambda,
            Expr::List(_) if field == Field::Left => Kind::Tuple,
            Expr::List(_) => Kind::List,
            Expr::ListComp(_) => Kind::ListComprehension,
            Expr::Named(_) => Kind::Walrus,
            Expr::NoneLiteral(_) => Kind::None,
            Expr::NumberLiteral(_) => Kind::Number,
            Expr::Starred(_) => Kind::Splat,
            Expr::StringLiteral(_) | Expr::FString(_) => Kind::String,
            Expr::Subscript(_) => Kind::Subscript,
            Expr::Tuple(_) => Kind::Tuple,
            Expr::UnaryOp(_) => Kind::Unary,
            Expr::Yield(_) | Expr::YieldFrom(_) => Kind::Yield,
            _ => Kind::Other,
        };
        self.node(kind, field, expression.range(), |copier| copier.parts_of_expression(expression));
    }

    fn parts_of_expression(&mut self, expression: &Expr) {
        match expression {
            Expr::Attribute(attribute) => {
                self.expression(Field::Object, &attribute.value);
                self.name(Field::Attribute, &attribute.attr);
            }
            Expr::BinOp(binary) => {
                self.expression(Field::Left, &binary.left);
                self.expression(Field::Right, &binary.right);
            }
            Expr::Call(call) => {
                self.expression(Field::Function, &call.func);
                self.arguments(Field::Arguments, &call.arguments);
            }
            Expr::Dict(dict) => {
                dict.iter().for_each(|item| self.pair(Field::Other, item.key.as_ref(), &item.value));
            }
            Expr::DictComp(comprehension) => {
                self.pair(Field::Body, comprehension.key.as_deref(), &comprehension.value);
                comprehension.generators.iter().for_each(|clause| self.visit_comprehension(clause));
            }
            Expr::If(conditional) => {
                self.expression(Field::Other, &conditional.body);
                self.expression(Field::Condition, &conditional.test);
                self.expression(Field::Other, &conditional.orelse);
            }
            Expr::Lambda(lambda) => {
                if let Some(parameters) = &lambda.parameters {
                    self.parameters(parameters);
                }
                self.expression(Field::Body, &lambda.body);
            }
            Expr::ListComp(comprehension) => {
                self.expression(Field::Body, &comprehension.elt);
                comprehension.generators.iter().for_each(|clause| self.visit_comprehension(clause));
            }
            Expr::Named(walrus) => {
                self.expression(Field::Name, &walrus.target);
                self.expression(Field::Value, &walrus.value);
            }
            Expr::Subscript(subscript) => {
                self.expression(Field::Value, &subscript.value);
                self.expression(Field::Subscript, &subscript.slice);
            }
            _ => source_order::walk_expr(self, expression),
        }
    }

    fn pair(&mut self, field: Field, key: Option<&Expr>, value: &Expr) {
        let Some(key) = key else { return self.holder(Kind::Splat, value.range(), value) };
        self.node(Kind::Pair, field, key.range().cover(value.range()), |copier| {
            copier.expression(Field::Key, key);
            copier.expression(Field::Value, value);
        });
    }

    fn arguments(&mut self, field: Field, arguments: &ast::Arguments) {
        self.node(Kind::Arguments, field, arguments.range, |copier| {
            for argument in arguments.iter_source_order() {
                match argument {
                    ArgOrKeyword::Arg(value) => copier.expression(Field::Other, value),
                    ArgOrKeyword::Keyword(keyword) => copier.keyword(keyword),
                }
            }
        });
    }

    fn keyword(&mut self, keyword: &ast::Keyword) {
        let Some(name) = &keyword.arg else { return self.holder(Kind::Splat, keyword.range, &keyword.value) };
        self.node(Kind::Keyword, Field::Other, keyword.range, |copier| {
            copier.name(Field::Name, name);
            copier.expression(Field::Value, &keyword.value);
        });
    }
}

/// Copies the children of the nodes that have no fields.
impl SourceOrderVisitor<'_> for Copier<'_> {
    fn visit_expr(&mut self, expression: &Expr) {
        self.expression(Field::Other, expression);
    }

    fn visit_comprehension(&mut self, clause: &ast::Comprehension) {
        self.node(Kind::ForClause, Field::Other, clause.range, |copier| {
            copier.expression(Field::Left, &clause.target);
            copier.expression(Field::Right, &clause.iter);
            clause.ifs.iter().for_each(|test| copier.expression(Field::Other, test));
        });
    }

    fn visit_match_case(&mut self, case: &ast::MatchCase) {
        self.node(Kind::Case, Field::Other, case.range, |copier| {
            copier.visit_pattern(&case.pattern);
            copier.optional(Field::Other, case.guard.as_deref());
            copier.block(Field::Other, &case.body);
        });
    }

    fn visit_pattern(&mut self, pattern: &ast::Pattern) {
        self.node(Kind::Other, Field::Other, pattern.range(), |copier| {
            source_order::walk_pattern(copier, pattern)
        });
    }
}

fn span(items: &[impl Ranged]) -> Option<TextRange> {
    Some(items.first()?.range().cover(items.last()?.range()))
}
