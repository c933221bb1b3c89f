//! Adds to `lifecycle { ignore_changes }`.

use std::collections::BTreeSet;

use super::edit::{self, Edit, Holder};
use super::literal::{self, Style};
use super::{Draft, Refusal, Subject, adopt};
use crate::diagnose::{Copies, list};
use crate::hcl::syntax::Syntax;
use crate::hcl::{Reader, Scope};
use crate::model::value::{Change, Form, InstanceKey, Path, Step, Value};

/// The narrowest paths first. Some providers honour only a whole attribute.
pub fn drafts(subject: &Subject) -> Result<Vec<Draft>, Refusal> {
    let copies = Copies::new(subject.knowledge, &subject.resource.address.type_name);
    let narrow: Vec<Path> = adopt::differences(subject)
        .iter()
        .flat_map(|change| unsettled_keys(subject, change).unwrap_or_else(|| vec![narrowest(change)]))
        .collect();
    let original = |path: &Path| copies.original(path).map_or_else(|| path.clone(), |(_, original)| original);
    let originals: Vec<Path> = narrow.iter().map(original).collect();
    let whole: Vec<Path> = originals.iter().map(|path| Path(path.0[..1].to_vec())).collect();
    let with_copies = [originals.clone(), narrow].concat();
    [originals, with_copies, whole].iter().map(|paths| draft(subject, paths)).collect()
}

/// Terraform can name a key or a list position, but not a set's element or a part of a string.
fn narrowest(change: &Change) -> Path {
    let comes_or_goes = change.members.iter().find(|it| it.before == Value::Null || it.after == Value::Null);
    let end = comes_or_goes.map(|member| member.depth).into_iter().chain(change.document_depth).min();
    let steps = change.path.0.iter().take(end.unwrap_or(usize::MAX));
    Path(steps.take_while(|step| !matches!(step, Step::Member(_))).cloned().collect())
}

/// Some providers plan a whole map as unknown when one of its values is. The code tells which.
fn unsettled_keys(subject: &Subject, change: &Change) -> Option<Vec<Path>> {
    let ([name], Value::Unknown) = (&change.path.0[..], &change.after) else { return None };
    let written = subject.block().ok()?.value(&name.text())?;
    let (reader, scope) =
        (Reader::new(subject.code, &subject.plan.variables), Scope::of(subject.code, &subject.resource.address));
    let is_settled = |key: &String, cloud: &Value| {
        let value = reader.value_of(reader.resolve(written, &scope, [InstanceKey::Name(key.clone())].into()));
        value.is_some_and(|value| value.scalar_text() == cloud.scalar_text())
    };
    let unsettled = change.before.entries().filter(|(key, cloud)| !is_settled(key, cloud));
    Some(unsettled.map(|(key, _)| Path(vec![name.clone(), Step::Key(key.clone())])).collect::<Vec<_>>())
        .filter(|all| !all.is_empty())
}

fn draft(subject: &Subject, paths: &[Path]) -> Result<Draft, Refusal> {
    let mut outermost: Vec<&Path> = BTreeSet::from_iter(paths).into_iter().collect();
    outermost.dedup_by(|inner, outer| inner.0.starts_with(&outer.0));
    let entries: Vec<String> = outermost.into_iter().map(|path| written(subject, path)).collect();
    if entries.is_empty() {
        return Err(Refusal("No value differs, so there is nothing to ignore.".into()));
    }
    let mut notes = vec![format!(
        "This hides the difference and does not remove it. Terraform and anchorwatch will overlook every later change to {}, in the cloud and in the code.",
        entries.join(", ")
    )];
    let others: BTreeSet<String> = subject.siblings().map(|sibling| sibling.label.clone()).collect();
    notes.extend(
        (!others.is_empty()).then(|| format!("The block is shared, so it also hides that in {}.", list(others))),
    );
    Ok(Draft { edits: edits(subject, entries)?, notes })
}

fn edits(subject: &Subject, entries: Vec<String>) -> Result<Vec<Edit>, Refusal> {
    let block = subject.block()?;
    let argument = format!("ignore_changes = [{}]", entries.join(", "));
    let existing = block.blocks_of("lifecycle").find_map(|lifecycle| lifecycle.value("ignore_changes"));
    Ok(match (existing, block.blocks_of("lifecycle").next()) {
        (Some(list), _) if matches!(list.syntax, Syntax::List(_)) => {
            let holder = Holder::of_expression(subject, list)?;
            entries.into_iter().map(|entry| holder.clone().add_last(entry)).collect()
        }
        (Some(_), _) => return Err(Refusal("The block already ignores all changes.".into())),
        (None, Some(lifecycle)) => vec![edit::add_to_block(subject, lifecycle, argument)?],
        (None, None) => vec![edit::add_to_block(subject, block, literal::block("lifecycle", &[argument]))?],
    })
}

fn written(subject: &Subject, path: &Path) -> String {
    let attribute = subject.shape.and_then(|shape| shape.field(path.attribute()));
    let mut shapes = attribute.into_iter().flat_map(|shape| shape.along(path));
    let steps = path.0.iter().skip(1).map(|step| match (step, shapes.next().map(|shape| &shape.form)) {
        (Step::Key(name), Some(Form::Object(_))) if literal::is_bare_word(name) => format!(".{name}"),
        (Step::Key(key), _) => format!("[{}]", Style::default().string(key)),
        (step, _) => format!("[{}]", step.text()),
    });
    std::iter::once(path.attribute().to_owned()).chain(steps).collect()
}
