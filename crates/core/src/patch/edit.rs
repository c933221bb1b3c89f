//! What a patch does to the code, before it is a matter of bytes.

use std::rc::Rc;

use super::{Refusal, Subject};
use crate::hcl::syntax::{Block, Expr, Span, Syntax};

/// New text is written from the left margin, and is indented where it lands.
#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    Replace(Span, String),
    /// Not indented, as a heredoc needs.
    Overwrite(Span, String),
    /// Without `after`, in the first place.
    Add {
        holder: Holder,
        after: Option<usize>,
        text: String,
    },
    Remove {
        holder: Holder,
        item: usize,
    },
    /// At the end of a file.
    Append(usize, String),
}

/// Anything with items between brackets.
#[derive(Clone, Debug, PartialEq)]
pub struct Holder {
    /// Ends with the closing bracket.
    pub span: Span,
    pub items: Rc<[Span]>,
    pub separator: Separator,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Separator {
    Line,
    Comma,
    Either,
}

impl Holder {
    pub fn of_block(subject: &Subject, block: &Block) -> Result<Self, Refusal> {
        let span = subject.editable(block.span)?;
        let all = block.attributes.iter().map(|it| it.span).chain(block.blocks.iter().map(|it| it.span));
        // An override file adds items that lie elsewhere.
        let mut items: Vec<Span> = all.flatten().filter(|item| span.holds(*item)).collect();
        items.sort();
        Ok(Self { span, items: items.into(), separator: Separator::Line })
    }

    /// Of a list, an object, or a call's arguments.
    pub fn of_expression(subject: &Subject, expression: &Expr) -> Result<Self, Refusal> {
        let span = subject.editable(expression.span)?;
        let (items, separator): (Option<Rc<[Span]>>, _) = match &expression.syntax {
            Syntax::List(items) | Syntax::Call(_, items) => {
                (items.iter().map(|it| it.span).collect(), Separator::Comma)
            }
            Syntax::Object(entries) => {
                let whole = |(key, value): &(Expr, Expr)| Some(Span { end: value.span?.end, ..key.span? });
                (entries.iter().map(whole).collect(), Separator::Either)
            }
            _ => (None, Separator::Comma),
        };
        let items = items.filter(|_| subject.text(span).ends_with([']', '}', ')']));
        items.map(|items| Self { span, items, separator }).ok_or_else(|| Refusal::computed(subject, expression))
    }

    fn position(&self, item: Option<Span>) -> Option<usize> {
        self.items.binary_search(&item?).ok()
    }

    pub fn add_last(self, text: String) -> Edit {
        Edit::Add { after: self.items.len().checked_sub(1), holder: self, text }
    }

    /// After the last of these items, or else at the end.
    pub fn add_after(self, items: impl Iterator<Item = Option<Span>>, text: String) -> Edit {
        match items.filter_map(|item| self.position(item)).max() {
            None => self.add_last(text),
            after => Edit::Add { holder: self, after, text },
        }
    }

    pub fn slot(self, item: Option<Span>) -> Result<(Self, usize), Refusal> {
        let place = self.position(item).ok_or_else(|| Refusal("An override file sets it. Change it there.".into()))?;
        Ok((self, place))
    }
}

/// An argument goes after the other arguments, and a block at the end.
pub fn add_to_block(subject: &Subject, block: &Block, text: String) -> Result<Edit, Refusal> {
    let holder = Holder::of_block(subject, block)?;
    let arguments = block.attributes.iter().map(|attribute| attribute.span);
    Ok(if is_block(&text) { holder.add_last(text) } else { holder.add_after(arguments, text) })
}

pub fn is_block(item: &str) -> bool {
    item.split_whitespace().nth(1).is_some_and(|word| word.starts_with(['{', '"']))
}

impl Refusal {
    pub(super) fn computed(subject: &Subject, expression: &Expr) -> Self {
        subject.editable(expression.span).err().unwrap_or_else(|| {
            Self(format!(
                "An expression at {} computes it. Change that expression or what it reads.",
                subject.place(expression.span)
            ))
        })
    }
}

impl Edit {
    pub fn span(&self) -> Option<Span> {
        match self {
            Self::Replace(span, _) | Self::Overwrite(span, _) => Some(*span),
            Self::Add { holder, .. } | Self::Remove { holder, .. } => Some(holder.span),
            Self::Append(..) => None,
        }
    }
}
