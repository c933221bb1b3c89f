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
use crate::plan::{Resource, value_of};

const MAX_NAME_CHARACTERS: usize = 60;
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{([a-z0-9_.|]+)\}").expect("it is valid"));

/// Whether an element has to be adopted as a resource of its own. Inline blocks would fight the standalone resources.
pub fn is_needed(subject: &Subject, block: &Block, change: &Change) -> bool {
    let parent_type = &subject.resource.instance.type_name;
    let attribute = change.path.attribute();
    if block.writes(attribute) || change.members.is_empty() {
        return false;
    }
    let echoes = subject.knowledge.echoes(parent_type, attribute);
    let is_child = |resource: &Resource| echoes.iter().any(|echo| echo.child.matches(&resource.instance.type_name));
    subject.knowledge.standalone(parent_type, attribute).is_some() || subject.plan.resources.iter().any(is_child)
}

pub fn draft(subject: &Subject, changes: &[Change]) -> Result<Draft, Refusal> {
    let mut draft = Draft { edits: Vec::new(), notes: Vec::new() };
    let mut taken_names: BTreeSet<String> =
        subject.code.root().map(|root| root.blocks.keys().cloned().collect()).unwrap_or_default();
    let mut imported_ids = BTreeSet::new();
    for change in changes {
        for resource in new_resources(subject, change)? {
            let id = resource.fill(&resource.table.import_id)?;
            if imported_ids.insert(id.clone()) {
                let name = resource.take_free_name(&mut taken_names)?;
                draft.edits.push(Edit::Append(file_for_imports(subject)?, resource.to_hcl(&name, &id)?));
                draft.notes.push(format!("The next apply imports {}.{name}.", resource.table.type_name));
            }
        }
    }
    Ok(draft)
}

/// Only the root module can import. So this is the file of the parent, or of the call that leads to it.
fn file_for_imports(subject: &Subject) -> Result<usize, Refusal> {
    let block = match subject.resource.instance.modules.first() {
        Some((call, _)) => subject.code.root().and_then(|root| root.call(call)),
        None => Some(subject.block()?),
    };
    Ok(subject.editable(block.and_then(|block| block.span))?.file)
}

/// The resources that the changed element makes: one, or one for each item in the table's `each` fields.
fn new_resources<'a>(subject: &'a Subject<'a>, change: &'a Change) -> Result<Vec<NewResource<'a>>, Refusal> {
    let attribute = change.path.attribute();
    let element = &change.members[0].before;
    let table = match subject.knowledge.standalone(&subject.resource.instance.type_name, attribute) {
        Some(table) if *element != Value::Null => table,
        _ => {
            return Err(Refusal(format!(
                "The code keeps {attribute} as resources of their own, and no table says how to write {} as one. Add or remove it by hand.",
                change.path
            )));
        }
    };
    let new_resource = |item, item_arguments| NewResource { subject, table, attribute, element, item, item_arguments };
    if table.each.is_empty() {
        return Ok(vec![new_resource(element.clone(), None)]);
    }

    let mut resources = Vec::new();
    for (field, arguments) in &table.each {
        // A flag that is set counts as one item, which is the flag's name.
        let items = match element.get(field) {
            Value::Bool(true) => vec![field.as_str().into()],
            list => list.items().to_vec(),
        };
        resources.extend(items.into_iter().map(|item| new_resource(item, Some(arguments))));
    }
    Ok(resources)
}

struct NewResource<'a> {
    subject: &'a Subject<'a>,
    table: &'a Standalone,
    attribute: &'a str,
    element: &'a Value,
    /// What `{item}` stands for in the table's templates.
    item: Value,
    /// The arguments that this item's `each` field adds.
    item_arguments: Option<&'a BTreeMap<String, Json>>,
}

/// The field, if the template is nothing but `{parent.FIELD}`.
fn field_of_parent(template: &Json) -> Option<&str> {
    template.as_str()?.strip_prefix("{parent.")?.strip_suffix('}').filter(|field| literal::is_bare_word(field))
}

impl NewResource<'_> {
    /// The value of a placeholder. `a|b` is the first of the two that has a value.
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
        // Writing each value refuses those that are secret.
        for found in PLACEHOLDER.captures_iter(template) {
            Style::default().value(&self.look_up(&found[1]))?;
        }
        let text = |found: &Captures| self.look_up(&found[1]).scalar_text().unwrap_or_default();
        Ok(PLACEHOLDER.replace_all(template, text).into_owned())
    }

    /// A template that is a single placeholder gives that value with its type.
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

    /// The parent's name and the words of the table's name, with a number if that is taken.
    fn take_free_name(&self, taken: &mut BTreeSet<String>) -> Result<String, Refusal> {
        let filled = self.fill(&self.table.name)?.to_lowercase();
        let after_last_slash = filled.rsplit('/').next().unwrap_or_default();
        let mut words = vec![self.subject.resource.instance.name.as_str()];
        words.extend(
            after_last_slash
                .split(|character: char| !character.is_ascii_alphanumeric())
                .filter(|word| !word.is_empty()),
        );
        let base: String = words.join("_").chars().take(MAX_NAME_CHARACTERS).collect();

        let mut name = base.clone();
        let mut number = 1;
        while !taken.insert(format!("{}.{name}", self.table.type_name)) {
            number += 1;
            name = format!("{base}_{number}");
        }
        Ok(name)
    }

    /// The `resource` block and its `import` block.
    fn to_hcl(&self, name: &str, id: &str) -> Result<String, Refusal> {
        let type_name = &self.table.type_name;
        let resource = literal::block(&format!("resource \"{type_name}\" \"{name}\""), &self.arguments()?);
        let import = [format!("to = {type_name}.{name}"), format!("id = {}", Style::default().string(id))];
        Ok(format!("{resource}\n\n{}", literal::block("import", &import)))
    }

    fn arguments(&self) -> Result<Vec<String>, Refusal> {
        let subject = self.subject;
        let style = Style::default();
        // The new block stands in the root module, from where it cannot refer to what lies in another.
        let is_beside_parent = subject.resource.instance.modules.is_empty();
        let mut arguments = Vec::new();

        let provider = subject.block()?.value("provider").and_then(|provider| provider.span);
        if is_beside_parent && let Some(span) = provider {
            arguments.push(format!("provider = {}", subject.text(span)));
        }
        for (name, template) in self.table.arguments.iter().chain(self.item_arguments.into_iter().flatten()) {
            let value = self.argument(template)?;
            if value.is_empty() {
                continue;
            }
            arguments.push(match field_of_parent(template) {
                Some(field) if is_beside_parent => format!("{name} = {}.{field}", subject.resource.address),
                _ => style.entry(name, &value)?,
            });
        }
        if let Some(copied) = &self.table.copy {
            for (field, value) in
                self.element.entries().filter(|(field, value)| copied.matches(field) && !value.is_empty())
            {
                arguments.push(style.entry(field, value)?);
            }
        }
        Ok(arguments)
    }
}
