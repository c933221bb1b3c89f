//! What to do about the causes that no value fixes, naming the lines.

use super::Subject;
use crate::diagnose::list;
use crate::hcl::Scope;
use crate::model::facts::Action;
use crate::model::finding::{Cause, Kind, Link};
use crate::model::value::Address;

pub fn for_cause(subject: &Subject) -> Vec<String> {
    let finding = &subject.verdict.finding;
    let (address, here) = (&finding.address, subject.place(subject.block().ok().and_then(|block| block.span)));
    let places = || finding.evidence.iter().filter(|line| line.contains(" is at ") || line.contains(" is called at "));
    let advice = match (finding.kind, finding.cause) {
        (Kind::Deleted, _) => format!(
            "To have it back, use the strategy revert. To let it go, remove it from the code at {here}, with whatever refers to it."
        ),
        (Kind::KnockOn, _) => return finding.chain.iter().enumerate().filter_map(|it| for_link(subject, it)).collect(),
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
    std::iter::once(advice).chain(places().cloned()).collect()
}

fn for_link(subject: &Subject, (place, link): (usize, &Link)) -> Option<String> {
    let at = link.source.as_ref().map_or_else(String::new, |source| format!(" ({source})"));
    let address = Address::parse(&link.address)?;
    if !address.is_data {
        return (place == 0)
            .then(|| format!("Fix {}{at} first: this is planned only because it {}.", link.address, link.role));
    }
    let scopes = std::iter::successors(Some(Scope::of(subject.code, &address)), |scope| scope.caller(subject.code));
    let waits = scopes.filter_map(|scope| scope.block?.attribute("depends_on")).map(|it| subject.place(it.span));
    Some(match waits.collect::<Vec<_>>().join(" and ") {
        waits if waits.is_empty() => format!(
            "{}{at} is read only during the apply, because it refers to something that changes. Use that resource's own attributes in its place, or pass the value through a local.",
            link.address
        ),
        waits => format!(
            "{}{at} is read only during the apply, because of the depends_on at {waits}. Remove that, or use the resource's own attributes in place of the data source.",
            link.address
        ),
    })
}

fn lines_that_set_it(subject: &Subject) -> String {
    let names = subject.verdict.finding.changes.iter().filter_map(|change| change.path.first()?.as_str());
    let places = names.map(|name| {
        let written = subject.block().ok().and_then(|block| {
            let nested = || block.blocks_of(name).chain(block.dynamic_blocks_of(name)).next()?.span;
            block.attribute(name).and_then(|attribute| attribute.span).or_else(nested)
        });
        written.map_or_else(|| name.to_owned(), |span| format!("{name} at {}", subject.place(Some(span))))
    });
    list(places.collect())
}
