//! A rule that was added by hand, where the code keeps its rules as resources of their own, becomes one more of
//! those, with an `import` block.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value as Json;

use super::edit::Edit;
use super::literal::{self, Style};
use super::{Draft, Refusal, Subject};
use crate::hcl::syntax::Block;
use crate::knowledge::Standalone;
use crate::model::value::{Change, Value};
use crate::plan::value_of;

const MAX_NAME_CHARACTERS: usize = 60;
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{([a-z0-9_.|]+)\}").expect("it is valid"));

/// Inline blocks would fight the standalone resources.
pub fn is_needed(subject: &Subject, block: &Block, change: &Change) -> bool {
    let (parent, name) = (&subject.resource.address.type_name, change.path.attribute());
    let is_inline =
        block.attribute(name).is_some() || block.blocks_of(name).chain(block.dynamic_blocks_of(name)).next().is_some();
    let echoes = subject.knowledge.echoes(parent, name);
    let has_children =
        || subject.plan.resources.iter().any(|it| echoes.iter().any(|echo| echo.child.matches(&it.address.type_name)));
    !is_inline && !change.members.is_empty() && (subject.knowledge.standalone(parent, name).is_some() || has_children())
}

pub fn draft(subject: &Subject, changes: &[Change]) -> Result<Draft, Refusal> {
    let mut draft = Draft { edits: Vec::new(), notes: Vec::new() };
    let root = subject.code.root().into_iter().flat_map(|root| root.blocks.keys());
    let (mut taken, mut imported): (BTreeSet<String>, BTreeSet<String>) = (root.cloned().collect(), BTreeSet::new());
    for change in changes {
        let (attribute, element) = (change.path.attribute(), &change.members[0].before);
        let table = subject.knowledge.standalone(&subject.resource.address.type_name, attribute);
        let table = table.filter(|_| *element != Value::Null).ok_or_else(|| {
            Refusal(format!(
                "The code keeps {attribute} as resources of their own, and no table says how to write {} as one. Add or remove it by hand.",
                change.path
            ))
        })?;
        for (item, own) in parts(table, element) {
            let member = NewResource { subject, table, attribute, element, item };
            let id = member.fill(&table.import_id)?;
            if imported.insert(id.clone()) {
                let name = member.name(&mut taken)?;
                draft.edits.push(Edit::Append(home(subject)?, member.text(&name, &id, own)?));
                draft.notes.push(format!("The next apply imports {}.{name}.", table.type_name));
            }
        }
    }
    Ok(draft)
}

/// Only the root module can import. That is the file of the parent, or of the call that leads to it.
fn home(subject: &Subject) -> Result<usize, Refusal> {
    let block = match subject.resource.address.modules.first() {
        Some((call, _)) => subject.code.root().and_then(|root| root.blocks.get(&format!("module.{call}"))),
        None => Some(subject.block()?),
    };
    Ok(subject.editable(block.and_then(|block| block.span))?.file)
}

/// The resources that one element makes: each with its `{item}`, and the arguments that only it has.
fn parts<'a>(table: &'a Standalone, element: &Value) -> Vec<(Value, Option<&'a BTreeMap<String, Json>>)> {
    let of_field = |(field, arguments): (&String, &'a BTreeMap<String, Json>)| {
        let items = match element.get(field) {
            Value::Bool(true) => vec![field.as_str().into()],
            list => list.items().to_vec(),
        };
        items.into_iter().map(move |item| (item, Some(arguments)))
    };
    if table.each.is_empty() { vec![(element.clone(), None)] } else { table.each.iter().flat_map(of_field).collect() }
}

struct NewResource<'a> {
    subject: &'a Subject<'a>,
    table: &'a Standalone,
    attribute: &'a str,
    element: &'a Value,
    item: Value,
}

impl NewResource<'_> {
    /// `a|b` is the first of those that has a value.
    fn look_up(&self, names: &str) -> Value {
        let one = |name: &str| match (name, name.strip_prefix("parent.")) {
            (_, Some(field)) => self.subject.resource.cloud.get(field).clone(),
            ("attribute", _) => self.attribute.into(),
            ("item", _) => self.item.clone(),
            _ => self.element.get(name).clone(),
        };
        names.split('|').map(one).find(|value| !value.is_empty()).unwrap_or_default()
    }

    fn fill(&self, template: &str) -> Result<String, Refusal> {
        for found in PLACEHOLDER.captures_iter(template) {
            Style::default().value(&self.look_up(&found[1]))?;
        }
        let text = |found: &Captures| self.look_up(&found[1]).scalar_text().unwrap_or_default();
        Ok(PLACEHOLDER.replace_all(template, text).into_owned())
    }

    fn argument(&self, template: &Json) -> Result<Value, Refusal> {
        Ok(match template {
            Json::String(text) => match PLACEHOLDER.captures(text).filter(|found| found[0] == *text) {
                Some(only) => self.look_up(&only[1]),
                None => Value::String(self.fill(text)?),
            },
            Json::Array(items) => Value::List(items.iter().map(|item| self.argument(item)).collect::<Result<_, _>>()?),
            other => value_of(other.clone()),
        })
    }

    fn name(&self, taken: &mut BTreeSet<String>) -> Result<String, Refusal> {
        let filled = self.fill(&self.table.name)?.to_lowercase();
        let last = filled.rsplit('/').next().unwrap_or_default();
        let words = last.split(|character: char| !character.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let whole =
            std::iter::once(self.subject.resource.address.name.as_str()).chain(words).collect::<Vec<_>>().join("_");
        let base: String = whole.chars().take(MAX_NAME_CHARACTERS).collect();
        let mut numbered = std::iter::once(base.clone()).chain((2..).map(|number| format!("{base}_{number}")));
        Ok(numbered.find(|name| taken.insert(format!("{}.{name}", self.table.type_name))).unwrap_or_default())
    }

    fn text(&self, name: &str, id: &str, own: Option<&BTreeMap<String, Json>>) -> Result<String, Refusal> {
        let (subject, style, type_name) = (self.subject, Style::default(), &self.table.type_name);
        let is_in_root = subject.resource.address.modules.is_empty();
        let provider = subject.block()?.value("provider").and_then(|it| it.span).filter(|_| is_in_root);
        let provider = provider.map(|span| format!("provider = {}", subject.text(span)));
        let mut arguments = Vec::from_iter(provider);
        for (argument, template) in self.table.arguments.iter().chain(own.into_iter().flatten()) {
            let of_parent = template.as_str().and_then(|text| text.strip_prefix("{parent.")?.strip_suffix('}'));
            match (of_parent.filter(|field| is_in_root && literal::is_bare_word(field)), self.argument(template)?) {
                (_, value) if value.is_empty() => {}
                (Some(field), _) => arguments.push(format!("{argument} = {}.{field}", subject.resource.label)),
                (None, value) => arguments.push(style.entry(argument, &value)?),
            }
        }
        let copied =
            self.element.entries().filter(|(field, _)| self.table.copy.as_ref().is_some_and(|it| it.matches(field)));
        for (field, value) in copied.filter(|(_, value)| !value.is_empty()) {
            arguments.push(style.entry(field, value)?);
        }
        let import = [format!("to = {type_name}.{name}"), format!("id = {}", style.string(id))];
        let resource = literal::block(&format!("resource \"{type_name}\" \"{name}\""), &arguments);
        Ok(format!("{resource}\n\n{}", literal::block("import", &import)))
    }
}
