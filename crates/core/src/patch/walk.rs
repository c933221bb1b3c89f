//! Walks one difference's path through the code, and lists the places where the cloud's value could be written.

use super::Refusal;
use super::edit::{self, Edit, Holder, Separator};
use super::literal::{self, Style};
use super::trail::{Spot, Tracker, Unpassed, ValueChain, is_constant};
use crate::diagnose::PathSet;
use crate::hcl::syntax::{Block, Expr, Span, Syntax};
use crate::hcl::{self, Keys, Scope};
use crate::model::value::{Change, InstanceKey, Path, Shape, Step, Value};

pub type Way = Result<Vec<Edit>, Refusal>;

/// A `depth` counts the steps of the path that lie behind. Ways are listed from the value's source back to the
/// resource: an edit nearer to the resource reaches fewer others.
#[derive(Clone, Copy)]
pub struct Walk<'a> {
    pub tracker: Tracker<'a>,
    /// Cloud, then code.
    pub change: &'a Change,
    /// The paths of all the differences that are being adopted.
    pub wanted: &'a PathSet,
    pub cloud: &'a Value,
    pub is_explicit: bool,
    pub is_in_document: bool,
    /// The JSON text of a heredoc, once the walk is inside it.
    pub json: Option<Span>,
}

impl<'a> Walk<'a> {
    pub fn steps(self) -> &'a [Step] {
        &self.change.path.0
    }

    pub fn cloud_at(self, depth: usize) -> &'a Value {
        self.steps()[..depth].iter().enumerate().fold(self.cloud, |value, (at, step)| match (step, value) {
            (Step::Key(key), Value::Document(document)) => document.tree.get(key),
            (Step::Key(key), _) => value.get(key),
            _ => self.change.members.iter().find(|member| member.depth == at).map_or(value, |member| &member.before),
        })
    }

    pub fn shape_at(self, depth: usize) -> Option<&'a Shape> {
        let path = &self.change.path;
        self.tracker.subject.shape?.field(path.attribute())?.along(path).nth(depth.checked_sub(1)?)
    }

    pub fn style(self, span: Option<Span>) -> Style {
        let is_json = self.json.zip(span).is_some_and(|(json, span)| json.holds(span));
        Style { is_explicit: self.is_explicit, is_json }
    }

    pub fn holder(self, collection: &Expr) -> Result<Holder, Refusal> {
        let holder = Holder::of_expression(self.tracker.subject, collection)?;
        Ok(if self.style(collection.span).is_json { Holder { separator: Separator::Comma, ..holder } } else { holder })
    }

    /// The cloud's value, less the keys in which nothing is being adopted.
    fn changed_part(self, depth: usize) -> Value {
        fn prune(value: &Value, path: &mut Path, wanted: &PathSet) -> Value {
            let mut within = |step: Step, part: &Value| {
                path.0.push(step);
                let kept = wanted.overlaps(path).then(|| prune(part, path, wanted));
                path.0.pop();
                kept
            };
            match (value, value.items()) {
                (Value::Object(fields), _) => Value::Object(
                    fields
                        .iter()
                        .filter_map(|(key, it)| Some((key.clone(), within(Step::Key(key.clone()), it)?)))
                        .collect(),
                ),
                (_, [only]) => Value::List(vec![within(Step::Index(0), only).unwrap_or_else(|| only.clone())]),
                _ => value.clone(),
            }
        }
        prune(self.cloud_at(depth), &mut Path(self.steps()[..depth].to_vec()), self.wanted)
    }

    pub fn block(self, block: &'a Block, scope: &Scope<'a>, depth: usize) -> Vec<Way> {
        let subject = self.tracker.subject;
        let Some(Step::Key(name)) = self.steps().get(depth) else {
            return vec![Err(Refusal(format!("The block at {} differs as a whole.", subject.place(block.span))))];
        };
        let (cloud, shape) = (self.cloud_at(depth + 1), self.shape_at(depth + 1));
        if shape.is_some_and(|shape| shape.read_only) {
            vec![Err(Refusal(format!("No code can set {name}. Change it in the cloud.")))]
        } else if let Some(argument) = block.attribute(name) {
            let mut ways = self.value(&argument.value, scope, depth + 1);
            if depth + 1 == self.steps().len() && (*cloud == Value::Null || (cloud.is_empty() && !self.is_explicit)) {
                ways.retain(|_| !is_constant(&argument.value));
                let slot = Holder::of_block(subject, block).and_then(|holder| holder.slot(argument.span));
                ways.push(slot.map(|(holder, item)| vec![Edit::Remove { holder, item }]));
            }
            ways
        } else if block.blocks_of(name).chain(block.dynamic_blocks_of(name)).next().is_some() {
            self.nested_blocks(block, name, scope, depth + 1)
        } else {
            let value = if self.is_explicit { cloud.clone() } else { self.changed_part(depth + 1) };
            // A `0` or `false` that is being adopted has to be written.
            let is_explicit = self.is_explicit || (self.change.before.is_zero() && shape.is_some_and(|it| it.block));
            let items = Style { is_explicit, is_json: false }.field(name, &value, shape);
            vec![items.and_then(|all| all.into_iter().map(|item| edit::add_to_block(subject, block, item)).collect())]
        }
    }

    pub fn value(self, expression: &'a Expr, scope: &Scope<'a>, depth: usize) -> Vec<Way> {
        let limit = self.change.document_depth.filter(|_| !self.is_in_document).unwrap_or(self.steps().len());
        let keys = self.steps()[depth..limit].iter().map_while(|step| match step {
            Step::Key(key) => Some(InstanceKey::Name(key.clone())),
            _ => None,
        });
        let keys: Keys = keys.collect();
        let end = depth + keys.len();
        let trail = self.tracker.follow(Spot { expression, scope: scope.clone(), keys });
        let mut ways = self.at_source(&trail, depth, end);
        let is_written_plainly = ways.iter().any(Result::is_ok);
        // A spot that is asked for more keys than the path has stands for something larger than the argument.
        let depth_of = |spot: &Spot| end.checked_sub(spot.keys.len()).filter(|at| *at >= depth);
        if let Some((unpassed, at)) = trail.unpassed.as_ref().and_then(|it| Some((it, depth_of(&it.default)?))) {
            ways.insert(0, self.pass(unpassed, at));
        }
        for (place, spot) in trail.spots.iter().enumerate().rev() {
            // For an argument of `merge`, that call is the better place.
            let is_merged = place > 0 && trail.spots[place - 1].expression.arguments_of("merge").is_some();
            let Some(at) = depth_of(spot).filter(|_| !is_merged && !self.style(spot.expression.span).is_json) else {
                continue;
            };
            ways.extend(self.overrule(spot, at, is_written_plainly));
            // A module's own map may be shared or out of reach, but it often merges one that its caller gives.
            let is_new_in_module = self.change.after == Value::Null && !spot.scope.modules.is_empty();
            let parts = spot.expression.arguments_of("merge").filter(|_| is_new_in_module && !spot.keys.is_empty());
            for part in parts.into_iter().flatten().rev().filter(|part| matches!(part.syntax, Syntax::Access(..))) {
                ways.extend(self.value(part, &spot.scope, at));
            }
        }
        ways
    }

    fn at_source(self, trail: &ValueChain<'a>, depth: usize, end: usize) -> Vec<Way> {
        let subject = self.tracker.subject;
        let is_last = end == self.steps().len();
        if is_last && end > depth && *self.cloud_at(end) == Value::Null {
            return vec![self.remove_entry(trail)];
        }
        let Some(source) = trail.spots.last() else { return Vec::new() };
        let (expression, left) = (source.expression, source.keys.len());
        if let Some(way) = self.sequence(source, end).filter(|_| left == 0) {
            return vec![way];
        }
        let computed = || Err(Refusal::computed(subject, expression));
        match (&trail.is_missing, source.keys.front()) {
            (Err(refusal), _) => vec![Err(refusal.clone())],
            (Ok(true), Some(key)) if end + 1 >= depth + left => {
                let entry = self.style(expression.span).entry(&key.to_string(), self.cloud_at(end + 1 - left));
                vec![self.holder(expression).and_then(|holder| Ok(vec![holder.add_last(entry?)]))]
            }
            (_, Some(_)) if end < depth + left => vec![computed()],
            (_, Some(_)) if matches!(expression.syntax, Syntax::Literal(Value::Null)) => {
                vec![self.replace(expression, &self.changed_part(end - left))]
            }
            _ if is_last || left > 0 => vec![self.replace(expression, self.cloud_at(end - left))],
            _ if !self.is_in_document && self.change.document_depth == Some(end) => self.document(source, end),
            _ => self.list(source, end),
        }
    }

    pub fn replace(self, expression: &Expr, value: &Value) -> Way {
        let subject = self.tracker.subject;
        if !is_constant(expression) {
            return Err(Refusal::computed(subject, expression));
        }
        let span = subject.editable(expression.span)?;
        let heredoc =
            value.as_str().filter(|_| !self.is_explicit).and_then(|text| literal::heredoc(subject.text(span), text));
        Ok(vec![match heredoc {
            Some(heredoc) => Edit::Overwrite(span, heredoc),
            None => Edit::Replace(span, self.style(Some(span)).value(value)?),
        }])
    }

    fn remove_entry(self, trail: &ValueChain<'a>) -> Way {
        let in_object = |spot: &Spot<'a>| {
            let (Syntax::Object(entries), 1) = (&spot.expression.syntax, spot.keys.len()) else { return None };
            let wanted = Some(spot.keys[0].to_string());
            let item =
                entries.iter().rposition(|(key, _)| self.tracker.value(key, &spot.scope).scalar_text() == wanted);
            Some((spot.expression, item?))
        };
        let (object, item) = trail.spots.iter().find_map(in_object).ok_or_else(|| {
            trail.is_missing.clone().err().unwrap_or_else(|| {
                let place = self.tracker.subject.place(trail.spots.last().and_then(|spot| spot.expression.span));
                Refusal(format!("The entry is not written at {place}: an expression or the provider adds it."))
            })
        })?;
        Ok(vec![Edit::Remove { holder: self.holder(object)?, item }])
    }

    fn document(self, source: &Spot<'a>, depth: usize) -> Vec<Way> {
        let subject = self.tracker.subject;
        let inside = Self { is_in_document: true, ..self };
        let heredoc = source.expression.span.and_then(|span| hcl::parse_heredoc(subject.text(span), span));
        let mut ways = match (source.expression.arguments_of("jsonencode"), &heredoc) {
            (Some([tree]), _) => inside.value(tree, &source.scope, depth),
            (_, Some(json)) => Walk { json: json.span, ..inside }.value(json, &source.scope, depth),
            _ => Vec::new(),
        };
        // A provider may compare the text, and then only the cloud's own will do.
        let whole = self.replace(source.expression, self.cloud_at(depth));
        ways.retain(|_| !self.is_explicit || whole.is_err());
        ways.extend(ways.iter().all(Result::is_err).then_some(whole));
        ways
    }

    /// Gives the module call the argument that it left out.
    fn pass(self, unpassed: &Unpassed<'a>, depth: usize) -> Way {
        let mut value = self.cloud_at(depth).clone();
        if !unpassed.default.keys.is_empty() {
            let default = self.tracker.value(unpassed.default.expression, &unpassed.default.scope);
            let path = |key: &str| Path([&self.steps()[..depth], &[Step::Key(key.into())]].concat());
            let changed = self.changed_part(depth);
            let kept = default.entries().filter(|(key, _)| !self.wanted.overlaps(&path(key)));
            let changed = changed.entries().map(|(key, _)| (key, value.get(key)));
            value = Value::Object(kept.chain(changed).map(|(key, part)| (key.clone(), part.clone())).collect());
        }
        let text = format!("{} = {}", unpassed.variable, self.style(None).value(&value)?);
        Ok(vec![edit::add_to_block(self.tracker.subject, unpassed.call, text)?])
    }

    /// Leaves a value that others share as it is, and sets this resource's own on the way.
    fn overrule(self, spot: &Spot<'a>, depth: usize, is_written_plainly: bool) -> Option<Way> {
        let (subject, style, cloud) = (self.tracker.subject, self.style(None), &self.change.before);
        let span = subject.editable(spot.expression.span).ok()?;
        let is_entry = spot.keys.len() == 1 && depth + 1 == self.steps().len() && *cloud != Value::Null;
        let is_entry = is_entry && (is_written_plainly || self.change.after == Value::Null);
        let edit = match &spot.expression.syntax {
            Syntax::Call(name, parts) if name == "merge" && is_entry => {
                let key = spot.keys[0].to_string();
                let last = parts.last().filter(|last| matches!(last.syntax, Syntax::Object(_)));
                match last {
                    Some(last) if *self.tracker.value(last, &spot.scope).get(&key) != Value::Null => return None,
                    Some(last) => style.entry(&key, cloud).and_then(|entry| Ok(self.holder(last)?.add_last(entry))),
                    None => {
                        let entries = style.value(&self.changed_part(depth));
                        entries.and_then(|entries| Ok(self.holder(spot.expression)?.add_last(entries)))
                    }
                }
            }
            Syntax::Access(..) if is_entry => {
                let entries = style.value(&self.changed_part(depth));
                entries.map(|entries| Edit::Replace(span, format!("merge({}, {entries})", subject.text(span))))
            }
            Syntax::Access(..) if spot.keys.is_empty() && is_written_plainly => {
                let value = Some(self.cloud_at(depth)).filter(|value| !value.any(&|part| part.fields().is_some()))?;
                style.value(value).map(|text| Edit::Replace(span, text))
            }
            _ => return None,
        };
        Some(edit.map(|edit| vec![edit]))
    }
}
