//! What to do about the causes that no value fixes, naming the lines.

use super::Subject;
use crate::diagnose::list;
use crate::hcl::Scope;
use crate::hcl::syntax::Span;
use crate::model::facts::Action;
use crate::model::finding::{Cause, Kind, Link, ShownChange};

pub fn for_cause(subject: &Subject) -> Vec<String> {
    let finding = &subject.verdict.finding;
    let address = &finding.address;
    let here = subject.place(subject.block().ok().and_then(|block| block.span));
    let advice = match (finding.kind, finding.cause) {
        (Kind::Deleted, _) => format!(
            "To have it back, use the strategy revert. To let it go, remove it from the code at {here}, with whatever refers to it."
        ),
        (Kind::KnockOn, _) => return for_chain(subject),
        (_, Cause::TwoOwners) => format!(
            "{} Keep one owner. To give it up here, replace the block at {here} with a data source and a `removed` block that has `destroy = false`. To share it, ignore here what the other one sets: {}.",
            finding.summary,
            lines_that_set_it(subject)
        ),
        (_, Cause::InlineConflict) => format!(
            "Use one form only. Either turn the inline blocks ({}) into resources of their own and import them, or write the standalone ones inline and drop them with `removed` blocks that have `destroy = false`.",
            lines_that_set_it(subject)
        ),
        (_, Cause::UnstableExpression) => format!(
            "Take the value of {} from a variable, or from a resource that keeps it, such as time_static or random_uuid. Or keep the first value with the strategy ignore.",
            lines_that_set_it(subject)
        ),
        (_, Cause::Tainted) => {
            format!("If the object is sound, run `untaint` on {address}. If not, let the next apply replace it.")
        }
        _ if subject.resource.action == Action::Destroy => {
            "To keep the object, restore its block, or add a `removed` block that has `destroy = false`.".into()
        }
        _ if subject.resource.action == Action::Create => format!("Apply it, or remove it from the code at {here}."),
        _ => return Vec::new(),
    };
    std::iter::once(advice).chain(subject.verdict.code_places.iter().cloned()).collect()
}

/// Advice on the root cause, and on each data source that passes it on.
fn for_chain(subject: &Subject) -> Vec<String> {
    let mut advice = Vec::new();
    for (position, link) in subject.verdict.finding.chain.iter().enumerate() {
        let Some(instance) = link.address.instance() else { continue };
        if instance.is_data {
            advice.push(for_deferred_read(subject, link, &Scope::of(subject.code, &instance)));
        } else if position == 0 {
            advice.push(format!("Fix {} first: this is planned only because it {}.", with_place(link), link.role));
        }
    }
    advice
}

/// A data source also waits for the `depends_on` of each module around it.
fn for_deferred_read<'a>(subject: &Subject<'a>, link: &Link, scope: &Scope<'a>) -> String {
    let data_source = with_place(link);
    let depends_on = scope.with_callers(subject.code).filter_map(|scope| scope.block?.argument("depends_on"));
    let places: Vec<String> = depends_on.map(|argument| subject.place(argument.span)).collect();
    if places.is_empty() {
        return format!(
            "{data_source} is read only during the apply, because it refers to something that changes. Use that resource's own attributes in its place, or pass the value through a local."
        );
    }
    format!(
        "{data_source} is read only during the apply, because of the depends_on at {}. Remove that, or use the resource's own attributes in place of the data source.",
        places.join(" and ")
    )
}

fn with_place(link: &Link) -> String {
    match &link.source {
        Some(source) => format!("{} ({source})", link.address),
        None => link.address.to_string(),
    }
}

/// The finding's attributes, each with the line that sets it, if there is one.
fn lines_that_set_it(subject: &Subject) -> String {
    let names = subject.verdict.finding.changes.iter().filter_map(ShownChange::attribute);
    let with_line = |name: &str| match span_of_attribute(subject, name) {
        Some(span) => format!("{name} at {}", subject.place(Some(span))),
        None => name.to_owned(),
    };
    list(names.map(with_line).collect())
}

fn span_of_attribute(subject: &Subject, name: &str) -> Option<Span> {
    let block = subject.block().ok()?;
    let of_argument = block.argument(name).and_then(|argument| argument.span);
    of_argument.or_else(|| block.plain_and_dynamic_blocks_of(name).next()?.span)
}
