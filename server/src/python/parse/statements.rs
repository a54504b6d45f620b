//! Copies statements, with their blocks and clauses.

use ruff_python_ast::visitor::source_order;
use ruff_python_ast::{self as ast, AnyParameterRef, Stmt};
use ruff_text_size::{Ranged, TextRange, TextSize};

use super::Copier;
use crate::python::syntax::{Field, Kind};

impl Copier<'_> {
    pub(super) fn statement(&mut self, statement: &Stmt) {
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

    pub(super) fn parameters(&mut self, parameters: &ast::Parameters) {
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

    pub(super) fn block(&mut self, field: Field, statements: &[Stmt]) {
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
}

fn span(items: &[impl Ranged]) -> Option<TextRange> {
    Some(items.first()?.range().cover(items.last()?.range()))
}
