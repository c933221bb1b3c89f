//! Native HCL into the syntax tree.

use hcl_edit::expr::{Expression, ObjectKey, TraversalOperator};
use hcl_edit::structure::Body;
use hcl_edit::template::{Directive, Element};

use super::syntax::{Attribute, Block, Expr, Span, Syntax, SyntaxError};
use crate::model::value::Value;
use crate::plan::value_of;

pub fn parse_file(text: &str, file: usize) -> Result<Block, SyntaxError> {
    // The error's own `Display` quotes the line, which may hold a secret.
    let body = hcl_edit::parser::parse_body(text)
        .map_err(|error| SyntaxError { line: error.location().line(), message: error.message().to_owned() })?;
    Ok(Converter { origin: Some((file, 0)) }.body(&body))
}

pub fn parses(text: &str) -> bool {
    parse_file(text, 0).is_ok()
}

/// The JSON in a heredoc, which reads as HCL too, interpolations included.
pub fn parse_heredoc(text: &str, span: Span) -> Option<Expr> {
    let (head, rest) = text.starts_with("<<").then(|| text.split_once('\n'))??;
    let body = rest.trim_end().rsplit_once('\n')?.0.trim_end();
    let (json, margin) = (body.trim_start(), body.len() - body.trim_start().len());
    let expression = hcl_edit::parser::parse_expr(json).ok()?;
    Some(Converter { origin: Some((span.file, span.start + head.len() + 1 + margin)) }.expression(&expression))
}

pub fn parse_expression(text: &str) -> Option<Expr> {
    let expression = hcl_edit::parser::parse_expr(text).ok()?;
    Some(Converter { origin: None }.expression(&expression))
}

pub fn parse_template(text: &str) -> Option<Expr> {
    let template = hcl_edit::parser::parse_template(text).ok()?;
    Some(Converter { origin: None }.template(template.iter()).into())
}

/// References may be written in quotes, and in JSON they must be.
pub fn unquoted(entry: &Expr) -> Expr {
    entry.as_str().and_then(parse_expression).unwrap_or_else(|| entry.clone())
}

struct Converter {
    /// The file, and where in it the text starts.
    origin: Option<(usize, usize)>,
}

impl Converter {
    fn span(&self, node: &impl hcl_edit::Span) -> Option<Span> {
        let ((file, offset), range) = self.origin.zip(node.span())?;
        Some(Span { file, start: offset + range.start, end: offset + range.end })
    }

    fn body(&self, body: &Body) -> Block {
        let attributes = body.attributes().map(|attribute| Attribute {
            name: attribute.key.as_str().to_owned(),
            value: self.expression(&attribute.value),
            span: self.span(attribute),
        });
        let blocks = body.blocks().map(|block| Block {
            kind: block.ident.as_str().to_owned(),
            labels: block.labels.iter().map(|label| label.as_str().to_owned()).collect(),
            span: self.span(block),
            ..self.body(&block.body)
        });
        Block { attributes: attributes.collect(), blocks: blocks.collect(), ..Block::default() }
    }

    fn call<'a>(&self, name: &str, arguments: impl IntoIterator<Item = &'a Expression>) -> Syntax {
        Syntax::Call(name.to_owned(), arguments.into_iter().map(|argument| self.expression(argument)).collect())
    }

    fn expression(&self, expression: &Expression) -> Expr {
        let syntax = match expression {
            Expression::Null(_) => Syntax::Literal(Value::Null),
            Expression::Bool(flag) => Syntax::Literal(Value::Bool(*flag.value())),
            Expression::Number(number) => {
                Syntax::Literal(number.value().to_string().parse().map_or(Value::Unknown, Value::Number))
            }
            Expression::String(text) => Syntax::Literal(value_of(text.value().as_str().into())),
            Expression::Array(items) => Syntax::List(items.iter().map(|item| self.expression(item)).collect()),
            Expression::Object(entries) => Syntax::Object(
                entries.iter().map(|(key, value)| (self.key(key), self.expression(value.expr()))).collect(),
            ),
            Expression::StringTemplate(template) => self.template(template.iter()),
            Expression::HeredocTemplate(heredoc) => self.template(heredoc.template.iter()),
            Expression::Parenthesis(inner) => match self.expression(inner.inner()) {
                // Its span has to end with its own bracket.
                collection @ Expr { syntax: Syntax::List(_) | Syntax::Object(_), .. } => return collection,
                other => other.syntax,
            },
            Expression::Variable(name) => Syntax::Variable(name.as_str().to_owned()),
            Expression::Conditional(choice) => {
                self.call("?", [&choice.cond_expr, &choice.true_expr, &choice.false_expr])
            }
            Expression::FuncCall(call) if call.args.expand_final() || call.name.is_namespaced() => {
                self.call(&format!("({})", call.name.name.as_str()), call.args.iter())
            }
            Expression::FuncCall(call) => self.call(call.name.name.as_str(), call.args.iter()),
            Expression::Traversal(traversal) => {
                let steps = traversal.operators.iter().map(|operator| self.step(operator.value()));
                Syntax::Access(Box::new(self.expression(&traversal.expr)), steps.collect())
            }
            Expression::UnaryOp(operation) => self.call(operation.operator.as_str(), [&operation.expr]),
            Expression::BinaryOp(operation) => {
                self.call(operation.operator.as_str(), [&operation.lhs_expr, &operation.rhs_expr])
            }
            Expression::ForExpr(each) => {
                let parts = [&each.intro.collection_expr, &each.value_expr].into_iter().chain(&each.key_expr);
                self.call(
                    if each.cond.is_some() { "for if" } else { "for" },
                    parts.chain(each.cond.iter().map(|filter| &filter.expr)),
                )
            }
        };
        Expr { syntax, span: self.span(expression) }
    }

    fn key(&self, key: &ObjectKey) -> Expr {
        match key {
            ObjectKey::Ident(name) => Expr { syntax: Syntax::Literal(name.as_str().into()), span: self.span(name) },
            ObjectKey::Expression(expression) => self.expression(expression),
        }
    }

    fn step(&self, operator: &TraversalOperator) -> Option<Expr> {
        match operator {
            TraversalOperator::GetAttr(name) => Some(Syntax::Literal(name.as_str().into()).into()),
            TraversalOperator::Index(index) => Some(self.expression(index)),
            TraversalOperator::LegacyIndex(index) => {
                Some(Syntax::Literal(Value::Number((*index.value()).into())).into())
            }
            TraversalOperator::AttrSplat(_) | TraversalOperator::FullSplat(_) => None,
        }
    }

    fn template<'a>(&self, elements: impl Iterator<Item = &'a Element>) -> Syntax {
        let mut parts: Vec<Expr> = elements.map(|element| self.template_part(element)).collect();
        // A template of one interpolation is that value itself, whatever its type.
        match parts.pop() {
            Some(only) if parts.is_empty() => match only.as_str() {
                Some(text) => Syntax::Literal(value_of(text.into())),
                None => only.syntax,
            },
            last => Syntax::Template(parts.into_iter().chain(last).collect()),
        }
    }

    fn template_part(&self, element: &Element) -> Expr {
        let (subject, bodies) = match element {
            Element::Literal(text) => return Syntax::Literal(text.as_str().into()).into(),
            Element::Interpolation(interpolation) => return self.expression(&interpolation.expr),
            Element::Directive(directive) => match &**directive {
                Directive::If(choice) => {
                    let otherwise = choice.else_expr.as_ref().map(|branch| &branch.template);
                    (&choice.if_expr.cond_expr, [Some(&choice.if_expr.template), otherwise])
                }
                Directive::For(each) => (&each.for_expr.collection_expr, [Some(&each.for_expr.template), None]),
            },
        };
        let bodies = bodies.into_iter().flatten().map(|body| self.template(body.iter()).into());
        Syntax::Call("%".into(), std::iter::once(self.expression(subject)).chain(bodies).collect()).into()
    }
}
