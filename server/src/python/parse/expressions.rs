//! Copies expressions.

use ruff_python_ast::visitor::source_order::{self, SourceOrderVisitor};
use ruff_python_ast::{self as ast, ArgOrKeyword, Expr};
use ruff_text_size::{Ranged, TextRange};

use super::Copier;
use crate::python::syntax::{Field, Kind};

impl Copier<'_> {
    pub(super) fn optional(&mut self, field: Field, expression: Option<&Expr>) {
        if let Some(expression) = expression {
            self.expression(field, expression);
        }
    }

    /// A node with one expression in it.
    pub(super) fn holder(&mut self, kind: Kind, range: TextRange, expression: &Expr) {
        self.node(kind, Field::Other, range, |copier| copier.expression(Field::Other, expression));
    }

    pub(super) fn expression(&mut self, field: Field, expression: &Expr) {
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

    pub(super) fn arguments(&mut self, field: Field, arguments: &ast::Arguments) {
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
