//! Finds one rule among many, in a list, in nested blocks or behind a `dynamic` block, and adds or removes one.

use std::collections::BTreeMap;

use similar::{DiffOp, DiffTag, TextDiff};

use super::Refusal;
use super::edit::{self, Edit, Holder};
use super::trail::Spot;
use super::walk::{Walk, Way};
use crate::hcl::syntax::{Block, Expr, Span, Syntax};
use crate::hcl::{Binding, Scope};
use crate::model::value::{Form, Member, Step, Value};

/// One element as the code writes it.
struct Element<'a> {
    written: Written<'a>,
    scope: Scope<'a>,
    value: Value,
    /// What holds it, and its place there.
    slot: Result<(Holder, usize), Refusal>,
}

#[derive(Clone, Copy)]
enum Written<'a> {
    Block(&'a Block),
    Expression(&'a Expr),
}

impl<'a> Walk<'a> {
    fn member(self, depth: usize) -> Option<&'a Member> {
        self.change.members.iter().find(|member| member.depth == depth).map(|member| &**member)
    }

    pub fn list(self, source: &Spot<'a>, depth: usize) -> Vec<Way> {
        let Some(member) = self.member(depth) else { return Vec::new() };
        // In a policy, one item stands for a list of one.
        let is_lone = self.is_in_document && !matches!(source.expression.syntax, Syntax::List(_) | Syntax::Call(..));
        let lists = match self.tracker.collections(source.clone()) {
            _ if is_lone => return self.lone_item(source, member, depth),
            Err(_) => return vec![self.replace(source.expression, self.cloud_at(depth))],
            Ok(lists) => lists,
        };
        let elements: Vec<Element> = lists.iter().flat_map(|list| self.items(list)).map(|(_, item)| item).collect();
        if member.after != Value::Null {
            return self.change_element(&elements, source.expression.span, depth);
        }
        let like = elements.last().map(|element| element.field_names()).unwrap_or_default();
        let add = |list: &Spot<'a>| {
            let text = self.style(list.expression.span).element(&member.before, self.shape_at(depth + 1), &like)?;
            Ok(vec![self.insert(self.holder(list.expression)?, &elements, text, depth)])
        };
        lists.iter().rev().map(add).collect()
    }

    /// An ordered list of plain values is rewritten in one go, since its edits depend on each other.
    pub fn sequence(self, source: &Spot<'a>, depth: usize) -> Option<Way> {
        let is_ordered = matches!(self.steps().get(depth), None | Some(Step::Index(_)));
        let (Syntax::List(items), Value::List(cloud), true) =
            (&source.expression.syntax, self.cloud_at(depth), is_ordered)
        else {
            return None;
        };
        let old: Vec<String> =
            items.iter().map(|it| self.tracker.value(it, &source.scope).scalar_text()).collect::<Option<_>>()?;
        let new: Vec<String> = cloud.iter().map(Value::scalar_text).collect::<Option<_>>()?;
        let [old, new] = [&old, &new].map(|texts| Vec::from_iter(texts.iter().map(String::as_str)));
        let style = self.style(source.expression.span);
        let edits = |holder: Holder| {
            let (mut edits, mut after) = (Vec::new(), None);
            for (tag, old, new) in TextDiff::from_slices(&old, &new).ops().iter().map(DiffOp::as_tag_tuple) {
                after = old.clone().last().or(after);
                if tag == DiffTag::Equal {
                    continue;
                }
                for (item, value) in old.clone().zip(&cloud[new.clone()]) {
                    edits.extend(self.replace(&items[item], value)?);
                }
                edits.extend(old.clone().skip(new.len()).map(|item| Edit::Remove { holder: holder.clone(), item }));
                for value in cloud[new].iter().skip(old.len()) {
                    edits.push(Edit::Add { holder: holder.clone(), after, text: style.value(value)? });
                }
            }
            Ok(edits)
        };
        // An item that is written elsewhere is followed there instead.
        Some(self.holder(source.expression).and_then(edits)).filter(Result::is_ok)
    }

    fn lone_item(self, source: &Spot<'a>, member: &Member, depth: usize) -> Vec<Way> {
        let (subject, expression, cloud) = (self.tracker.subject, source.expression, self.cloud_at(depth));
        match (&member.after, cloud.items()) {
            (code, [_]) if *code != Value::Null && member.before != Value::Null => {
                self.value(expression, &source.scope, depth + 1)
            }
            (_, [only]) => vec![self.replace(expression, only)],
            (Value::Null, [_, _]) => vec![subject.editable(expression.span).and_then(|span| {
                let new = self.style(Some(span)).value(&member.before)?;
                Ok(vec![Edit::Overwrite(span, format!("[{}, {new}]", subject.text(span).replace("\r\n", "\n")))])
            })],
            _ => vec![self.replace(expression, cloud)],
        }
    }

    /// A written list's or map's items, each with its key.
    fn items(self, collection: &Spot<'a>) -> Vec<(Value, Element<'a>)> {
        let (scope, holder) = (&collection.scope, self.holder(collection.expression));
        let items: Vec<(Value, &Expr)> = match &collection.expression.syntax {
            Syntax::List(items) => (0u64..).map(|at| Value::Number(at.into())).zip(items).collect(),
            Syntax::Object(entries) => entries.iter().map(|(key, it)| (self.tracker.value(key, scope), it)).collect(),
            _ => Vec::new(),
        };
        let element = |(place, (key, item)): (usize, (Value, &'a Expr))| {
            let (value, slot) = (self.tracker.value(item, scope), holder.clone().map(|holder| (holder, place)));
            (key, Element { written: Written::Expression(item), scope: scope.clone(), value, slot })
        };
        items.into_iter().enumerate().map(element).collect()
    }

    pub fn nested_blocks(self, parent: &'a Block, name: &str, scope: &Scope<'a>, depth: usize) -> Vec<Way> {
        let subject = self.tracker.subject;
        let holder = Holder::of_block(subject, parent);
        let written = parent.blocks_of(name).map(|block| Element {
            written: Written::Block(block),
            scope: scope.clone(),
            value: self.tracker.block_value(block, scope),
            slot: holder.clone().and_then(|holder| holder.slot(block.span)),
        });
        let dynamics: Vec<Dynamic> =
            parent.dynamic_blocks_of(name).filter_map(|it| Dynamic::of(self, it, scope)).collect();
        let elements: Vec<Element> = written.chain(dynamics.iter().flat_map(|it| it.elements(self, scope))).collect();
        let Some(member) = self.member(depth) else {
            return match (self.steps().get(depth), &elements[..]) {
                (Some(_), [only]) => only.descend(self, depth),
                _ => vec![Err(Refusal(format!("Its {name} blocks differ as a whole, or in their order.")))],
            };
        };
        if member.after != Value::Null {
            let mut ways = self.change_element(&elements, parent.span, depth);
            // Without any block, the provider would stop watching these.
            let needs_empty_list = self.cloud_at(depth).is_empty() && self.shape_at(depth).is_some_and(|it| !it.block);
            for edits in ways.iter_mut().flatten().filter(|_| needs_empty_list && dynamics.is_empty()) {
                edits.extend(edit::add_to_block(subject, parent, format!("{name} = []")));
            }
            return ways;
        }
        let like = elements.last().map(|element| element.field_names()).unwrap_or_default();
        let beside = holder.and_then(|holder| {
            let text = self.style(None).block(name, &member.before, self.shape_at(depth + 1), &like)?;
            Ok(vec![self.insert(holder, &elements, text, depth)])
        });
        dynamics.iter().filter_map(|dynamic| dynamic.add(self, &member.before)).chain([beside]).collect()
    }

    /// After its predecessor in the cloud where order matters, and otherwise after the last of its kind.
    fn insert(self, holder: Holder, elements: &[Element], text: String, depth: usize) -> Edit {
        let place = |element: &Element| element.slot.as_ref().ok().filter(|it| it.0.span == holder.span).map(|it| it.1);

        let is_ordered = !matches!(self.shape_at(depth).map(|shape| &shape.form), Some(Form::Set(_)));
        let successor = match self.steps()[depth] {
            Step::Index(index) if is_ordered => {
                let later = self.cloud_at(depth).items().iter().skip(index + 1);
                later.filter_map(|next| elements.iter().find(|it| likeness(&it.value, next).is_same())).find_map(place)
            }
            _ => None,
        };
        match (successor, elements.iter().filter_map(place).max()) {
            (Some(next), _) => Edit::Add { holder, after: next.checked_sub(1), text },
            (None, None) => holder.add_last(text),
            (None, after) => Edit::Add { holder, after, text },
        }
    }

    fn change_element(self, elements: &[Element<'a>], within: Option<Span>, depth: usize) -> Vec<Way> {
        let Some(member) = self.member(depth) else { return Vec::new() };
        let scores: Vec<Likeness> = elements.iter().map(|element| likeness(&element.value, &member.after)).collect();
        let best = scores.iter().map(|it| it.score()).max().filter(|best| *best >= 0);
        let tied: Vec<usize> = (0..elements.len()).filter(|place| Some(scores[*place].score()) == best).collect();
        let chosen = match (&tied[..], &self.steps()[depth]) {
            (_, Step::Index(index)) if tied.contains(index) => *index,
            ([only], _) => *only,
            ([first, ..], _) if scores[*first].is_same() && elements[*first].value == elements[tied[1]].value => *first,
            _ => {
                let place = self.tracker.subject.place(within);
                return vec![Err(Refusal(format!(
                    "An expression at or after {place} computes that element. Change it by hand."
                )))];
            }
        };
        let element = &elements[chosen];
        if member.before != Value::Null {
            return element.descend(self, depth + 1);
        }
        vec![element.slot.clone().map(|(holder, item)| vec![Edit::Remove { holder, item }])]
    }
}

impl<'a> Element<'a> {
    fn descend(&self, walk: Walk<'a>, depth: usize) -> Vec<Way> {
        match self.written {
            Written::Block(block) => walk.block(block, &self.scope, depth),
            Written::Expression(expression) => walk.value(expression, &self.scope, depth),
        }
    }

    fn field_names(&self) -> Vec<&'a str> {
        match self.written {
            Written::Block(block) => block.attributes.iter().map(|attribute| attribute.name.as_str()).collect(),
            Written::Expression(Expr { syntax: Syntax::Object(entries), .. }) => {
                entries.iter().filter_map(|(key, _)| key.as_str()).collect()
            }
            Written::Expression(_) => Vec::new(),
        }
    }
}

/// A `dynamic` block whose `for_each` is written out somewhere.
struct Dynamic<'a> {
    iterator: String,
    content: &'a Block,
    collections: Vec<Spot<'a>>,
}

impl<'a> Dynamic<'a> {
    fn of(walk: Walk<'a>, block: &'a Block, scope: &Scope<'a>) -> Option<Self> {
        let named = block.value("iterator").and_then(|name| name.static_steps()?.pop());
        Some(Self {
            iterator: named.or_else(|| block.labels.first().cloned())?,
            content: block.blocks_of("content").next()?,
            collections: walk.tracker.collections(Spot::whole(block.value("for_each")?, scope)).ok()?,
        })
    }

    fn elements(&self, walk: Walk<'a>, outer: &Scope<'a>) -> Vec<Element<'a>> {
        let generate = |(key, item): (Value, Element<'a>)| {
            let Written::Expression(value) = item.written else { return None };
            let mut scope = outer.clone();
            scope.iterators.push(Binding { name: self.iterator.clone(), key, value, scope: item.scope });
            let value = walk.tracker.block_value(self.content, &scope);
            Some(Element { written: Written::Block(self.content), scope, value, slot: item.slot })
        };
        self.collections.iter().flat_map(|collection| walk.items(collection)).filter_map(generate).collect()
    }

    /// Works back from a block to the item that would generate it.
    fn add(&self, walk: Walk<'a>, block: &Value) -> Option<Way> {
        let (mut key, mut whole, mut fields) = (None, None, BTreeMap::new());
        for argument in &self.content.attributes {
            let (expression, value) = match (&argument.value.syntax, block.get(&argument.name)) {
                (Syntax::List(written), Value::List(items)) if written.len() == 1 && items.len() == 1 => {
                    (&written[0], &items[0])
                }
                (_, value) => (&argument.value, value),
            };
            let steps = expression.static_steps().unwrap_or_default();
            match &steps.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                [name, "key"] if *name == self.iterator => key = value.scalar_text(),
                [name, "value"] if *name == self.iterator => whole = Some(value.clone()),
                [name, "value", field] if *name == self.iterator => {
                    drop(fields.insert((*field).to_owned(), value.clone()))
                }
                _ => {}
            }
        }
        let item = whole.or_else(|| (!fields.is_empty()).then_some(Value::Object(fields)))?;
        let (collection, style) = (self.collections.last()?.expression, walk.style(None));
        let is_map = matches!(collection.syntax, Syntax::Object(_));
        let text = if is_map { style.entry(&key?, &item) } else { style.value(&item) };
        Some(text.and_then(|text| Ok(vec![walk.holder(collection)?.add_last(text)])))
    }
}

/// How many written values a planned element has and lacks. What cannot be worked out counts as neither.
#[derive(Clone, Copy, Default)]
struct Likeness {
    equal: i64,
    unequal: i64,
}

impl Likeness {
    fn score(self) -> i64 {
        self.equal - self.unequal
    }

    fn is_same(self) -> bool {
        self.unequal == 0 && self.equal > 0
    }
}

fn likeness(written: &Value, planned: &Value) -> Likeness {
    let sum = |all: &mut dyn Iterator<Item = Likeness>| {
        all.fold(Likeness::default(), |sum, it| Likeness {
            equal: sum.equal + it.equal,
            unequal: sum.unequal + it.unequal,
        })
    };
    let verdict = |is_equal: bool| Likeness { equal: is_equal.into(), unequal: (!is_equal).into() };
    match (written, planned) {
        (Value::Unknown | Value::Null, _) | (_, Value::Unknown | Value::Sensitive(_)) => Likeness::default(),
        (Value::Object(fields), Value::Object(_)) => {
            sum(&mut fields.iter().map(|(name, field)| likeness(field, planned.get(name))))
        }
        (_, Value::List(others)) if !others.is_empty() => {
            let items = if let Value::List(items) = written { items } else { std::slice::from_ref(written) };
            let closest = |item| others.iter().map(|other| likeness(item, other)).max_by_key(|it| it.score());
            sum(&mut items.iter().filter_map(closest).chain([verdict(items.len() == others.len())]))
        }
        _ if written.is_zero() && planned.is_zero() => verdict(true),
        _ => {
            verdict(written == planned || written.scalar_text().is_some_and(|text| Some(text) == planned.scalar_text()))
        }
    }
}
