//! One syntax tree for native HCL, for `.tf.json` and for the code recorded in a plan.

use crate::model::value::Value;

/// A byte range in one of the code's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub file: usize,
    pub start: usize,
    pub end: usize,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub syntax: Syntax,
    /// Only native syntax has positions.
    pub span: Option<Span>,
}

#[derive(Clone, Debug)]
pub enum Syntax {
    Literal(Value),
    List(Vec<Expr>),
    Object(Vec<(Expr, Expr)>),
    Template(Vec<Expr>),
    Variable(String),
    /// Attribute names and indexes applied to a value. `None` is a splat.
    Access(Box<Expr>, Vec<Option<Expr>>),
    /// A function, or an operator under its sign: `==`, `?`, `for`.
    Call(String, Vec<Expr>),
}

/// The name of a call that stands for an expression of which a plan records nothing.
pub const UNRECORDED: &str = "(unrecorded)";

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub kind: String,
    pub labels: Vec<String>,
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Block>,
    pub span: Option<Span>,
}

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: String,
    pub value: Expr,
    pub span: Option<Span>,
}

#[derive(Debug)]
pub struct SyntaxError {
    pub line: usize,
    pub message: String,
}

impl Span {
    pub fn holds(self, inner: Self) -> bool {
        self.file == inner.file && self.start <= inner.start && inner.end <= self.end
    }
}

impl From<Syntax> for Expr {
    fn from(syntax: Syntax) -> Self {
        Self { syntax, span: None }
    }
}

impl Expr {
    pub fn as_str(&self) -> Option<&str> {
        match &self.syntax {
            Syntax::Literal(value) => value.as_str(),
            _ => None,
        }
    }

    pub fn arguments_of(&self, function: &str) -> Option<&[Self]> {
        match &self.syntax {
            Syntax::Call(name, arguments) if name == function => Some(arguments),
            _ => None,
        }
    }

    pub fn children(&self) -> Vec<&Self> {
        match &self.syntax {
            Syntax::Literal(_) | Syntax::Variable(_) => Vec::new(),
            Syntax::List(parts) | Syntax::Template(parts) | Syntax::Call(_, parts) => parts.iter().collect(),
            Syntax::Object(entries) => entries.iter().flat_map(|(key, value)| [key, value]).collect(),
            Syntax::Access(base, steps) => std::iter::once(&**base).chain(steps.iter().flatten()).collect(),
        }
    }

    pub fn visit<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        self.children().into_iter().for_each(|child| child.visit(visit));
    }

    /// The steps of a static traversal, such as `tags["Owner"]` or `path.module`.
    pub fn static_steps(&self) -> Option<Vec<String>> {
        match &self.syntax {
            Syntax::Variable(name) => Some(vec![name.clone()]),
            Syntax::Literal(value) => Some(vec![value.scalar_text()?]),
            Syntax::Access(base, steps) => {
                let literal = |step: &Option<Self>| match &step.as_ref()?.syntax {
                    Syntax::Literal(value) => value.scalar_text(),
                    _ => None,
                };
                base.static_steps()?.into_iter().map(Some).chain(steps.iter().map(literal)).collect()
            }
            _ => None,
        }
    }
}

impl Block {
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }

    pub fn value(&self, name: &str) -> Option<&Expr> {
        self.attribute(name).map(|attribute| &attribute.value)
    }

    pub fn blocks_of<'a>(&'a self, kind: &str) -> impl Iterator<Item = &'a Self> {
        self.blocks.iter().filter(move |block| block.kind == kind)
    }

    pub fn dynamic_blocks_of<'a>(&'a self, kind: &str) -> impl Iterator<Item = &'a Self> {
        self.blocks_of("dynamic").filter(move |block| block.labels == [kind])
    }

    /// Every expression in the block and the blocks within it.
    pub fn expressions(&self) -> Vec<&Expr> {
        let own = self.attributes.iter().map(|attribute| &attribute.value);
        own.chain(self.blocks.iter().flat_map(Self::expressions)).collect()
    }

    pub fn is_repeated(&self) -> bool {
        self.value("count").or(self.value("for_each")).is_some()
    }

    /// `ignore_changes`, each entry as its steps. An empty entry is `all`.
    pub fn ignored_paths(&self) -> Vec<Vec<String>> {
        let list = self.blocks_of("lifecycle").find_map(|lifecycle| lifecycle.value("ignore_changes"));
        match list.map(|list| &list.syntax) {
            None => Vec::new(),
            Some(Syntax::List(entries)) => {
                entries.iter().filter_map(|entry| super::native::unquoted(entry).static_steps()).collect()
            }
            Some(_) => vec![Vec::new()],
        }
    }
}
