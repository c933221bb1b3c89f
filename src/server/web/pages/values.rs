//! State, cloud and code side by side: the differences, and the whole values folded away beneath them.

use anchorwatch_core::model::facts::Case;
use anchorwatch_core::model::finding::{Finding, Kind, OnApply, ShownChange};
use anchorwatch_core::model::value::Value;
use anchorwatch_core::render::{self, shorten};
use maud::{Markup, html};
use serde_json::Value as Json;

const MAX_ROWS: usize = 100;
const MAX_CHARACTERS: usize = 6000;

pub fn card(finding: &Finding, case: Option<&Case>) -> Markup {
    let is_drift = finding.kind == Kind::Changed;
    let is_listed =
        |name: &str| finding.changes.iter().any(|change| change.path.first().is_some_and(|first| first == name));
    let attributes = case.into_iter().flat_map(|case| &case.attributes).filter(|(name, it)| {
        is_listed(name)
            && (it.cloud.is_collection() || it.stored.is_collection() || matches!(it.cloud, Value::Document(_)))
    });
    let only_planned =
        finding.planned.iter().filter(|planned| finding.changes.iter().all(|change| change.path != planned.path));
    html! { @if !finding.changes.is_empty() { section.card {
        header { h2 { "What differs" } }
        table.values {
            (head())
            tbody {
                @for change in finding.changes.iter().take(MAX_ROWS) {
                    @if is_drift { (row(change, [value(&change.before), value(&change.after), code_of(finding, change)], 1)) }
                    @else { (row(change, [said("as the cloud"), value(&change.before), value(&change.after)], 2)) }
                }
                @for change in only_planned.take(MAX_ROWS) {
                    (row(change, [said("as the cloud"), value(&change.before), value(&change.after)], 2))
                }
            }
        }
        @if finding.changes.len() > MAX_ROWS { p.muted.padded { "The API has the other " (finding.changes.len() - MAX_ROWS) "." } }
        @for (name, attribute) in attributes { details.inner {
            summary { "The whole of " code { (name) } }
            table.values.whole { tbody { tr {
                @for (side, it) in [("State", Some(&attribute.stored)), ("Cloud", Some(&attribute.cloud)), ("Code", attribute.planned.as_ref())] {
                    td data-label=(side) { @match it { Some(it) => (value(&it.to_json())), None => (said("nothing planned")) } }
                }
            } } }
        } }
    } } }
}

fn head() -> Markup {
    html! { thead { tr { @for name in ["Path", "State", "Cloud", "Code"] { th scope="col" { (name) } } } } }
}

fn row(change: &ShownChange, cells: [Markup; 3], odd_one: usize) -> Markup {
    html! { tr {
        th scope="row" { code { @for part in render::path(change).split_inclusive(['.', '[']) { (part) wbr; } } }
        @for (place, (side, cell)) in ["State", "Cloud", "Code"].into_iter().zip(cells).enumerate() {
            td.odd[place == odd_one] data-label=(side) { (cell) }
        }
    } }
}

fn code_of(finding: &Finding, change: &ShownChange) -> Markup {
    let in_attribute = |planned: &&ShownChange| planned.path.first() == change.path.first();
    match (finding.planned.iter().find(|planned| planned.path == change.path), finding.on_apply) {
        (Some(planned), _) => value(&planned.after),
        (None, OnApply::Unknown) => said("not planned"),
        (None, _) if finding.planned.iter().any(|planned| in_attribute(&planned)) => said("see the whole value"),
        (None, OnApply::Replace | OnApply::Destroy) => said("goes with the resource"),
        (None, _) => said("does not manage it"),
    }
}

fn said(text: &str) -> Markup {
    html! { em.muted { (text) } }
}

fn value(json: &Json) -> Markup {
    let text = render::value(json, MAX_CHARACTERS);
    let document =
        json.as_str().filter(|text| text.starts_with(['{', '['])).and_then(|text| serde_json::from_str(text).ok());
    html! { @match document.unwrap_or_else(|| without_unset(json)) {
        Json::Null => (said("none")),
        _ if text.starts_with('(') => (said(text.trim_matches(['(', ')']))),
        Json::String(lines) if lines.contains('\n') => pre { (shorten(&lines, MAX_CHARACTERS)) },
        json => pre { (shorten(&format!("{json:#}"), MAX_CHARACTERS)) },
    } }
}

fn without_unset(json: &Json) -> Json {
    match json {
        Json::Array(items) => items.iter().map(without_unset).collect(),
        Json::Object(fields) => fields
            .iter()
            .filter(|(_, it)| !render::is_unset(it))
            .map(|(name, it)| (name.clone(), without_unset(it)))
            .collect(),
        scalar => scalar.clone(),
    }
}
