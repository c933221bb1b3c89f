//! State, cloud and code side by side: the differences, and the whole values folded away beneath them.

use std::collections::HashSet;

use anchorwatch_core::model::facts::{Attribute, Case};
use anchorwatch_core::model::finding::{Finding, Kind, OnApply, ShownChange};
use anchorwatch_core::model::value::Value;
use anchorwatch_core::render::{self, shorten};
use maud::{Markup, html};
use serde_json::Value as Json;

use super::parts::table_head;

const MAX_ROWS: usize = 100;
const MAX_CHARACTERS: usize = 6000;

/// `case` holds the whole values. Only an open finding has one.
pub fn card(finding: &Finding, case: Option<&Case>) -> Markup {
    if finding.changes.is_empty() {
        return html! {};
    }
    let changed_paths: HashSet<&[Json]> = finding.changes.iter().map(|change| change.path.as_slice()).collect();
    let is_only_planned = |planned: &&ShownChange| !changed_paths.contains(planned.path.as_slice());
    html! {
        section.card {
            header { h2 { @if finding.kind == Kind::Unmanaged { "Risky settings" } @else { "What differs" } } }
            table.values {
                (table_head(&["Path", "State", "Cloud", "Code"]))
                tbody {
                    @for change in finding.changes.iter().take(MAX_ROWS) {
                        @if matches!(finding.kind, Kind::Changed | Kind::Unmanaged) { (drift_row(finding, change)) } @else { (planned_row(change)) }
                    }
                    @for change in finding.planned.iter().filter(is_only_planned).take(MAX_ROWS) {
                        (planned_row(change))
                    }
                }
            }
            @if finding.changes.len() > MAX_ROWS {
                p.muted.padded { "The API has the other " (finding.changes.len() - MAX_ROWS) "." }
            }
            @if let Some(case) = case {
                @for (name, attribute) in &case.attributes {
                    @if is_changed(finding, name) && has_parts(attribute) { (whole_attribute(name, attribute)) }
                }
            }
        }
    }
}

/// Every change of a plan. None is left out, since somebody approves them.
pub fn before_and_after(changes: &[ShownChange]) -> Markup {
    html! {
        table.values {
            (table_head(&["Path", "Now", "After the apply"]))
            tbody {
                @for change in changes {
                    tr {
                        (path_cell(change))
                        td data-label="Now" { (value(&change.before)) }
                        td.odd data-label="After the apply" { (value(&change.after)) }
                    }
                }
            }
        }
    }
}

/// A change from the state to the cloud.
fn drift_row(finding: &Finding, change: &ShownChange) -> Markup {
    let cells = [value(&change.before), value(&change.after), value_in_code(finding, change)];
    row(change, cells, "Cloud")
}

/// A change from the cloud to the code.
fn planned_row(change: &ShownChange) -> Markup {
    let cells = [remark("as the cloud"), value(&change.before), value(&change.after)];
    row(change, cells, "Code")
}

/// The column `odd_one_out` is highlighted.
fn row(change: &ShownChange, cells: [Markup; 3], odd_one_out: &str) -> Markup {
    html! {
        tr {
            (path_cell(change))
            @for (column, cell) in ["State", "Cloud", "Code"].into_iter().zip(cells) {
                td.odd[column == odd_one_out] data-label=(column) { (cell) }
            }
        }
    }
}

/// A long path may wrap between its steps.
fn path_cell(change: &ShownChange) -> Markup {
    html! {
        th scope="row" {
            code { @for step in render::path(change).split_inclusive(['.', '[']) { (step) wbr; } }
        }
    }
}

/// What the code says about a path that has drifted, as far as the plan tells.
fn value_in_code(finding: &Finding, change: &ShownChange) -> Markup {
    if let Some(planned) = finding.planned.iter().find(|planned| planned.path == change.path) {
        return value(&planned.after);
    }
    let is_attribute_planned = finding.planned.iter().any(|planned| planned.path.first() == change.path.first());
    remark(match finding.on_apply {
        OnApply::Unknown => "not planned",
        _ if is_attribute_planned => "see the whole value",
        OnApply::Replace | OnApply::Destroy => "goes with the resource",
        _ => "does not manage it",
    })
}

fn is_changed(finding: &Finding, attribute: &str) -> bool {
    finding.changes.iter().any(|change| change.path.first().is_some_and(|first| first == attribute))
}

/// The row of an attribute without parts already shows all of it.
fn has_parts(attribute: &Attribute) -> bool {
    attribute.cloud.is_collection() || attribute.stored.is_collection() || matches!(attribute.cloud, Value::Document(_))
}

fn whole_attribute(name: &str, attribute: &Attribute) -> Markup {
    let planned = match &attribute.planned {
        Some(planned) => value(&planned.to_json()),
        None => remark("nothing planned"),
    };
    html! {
        details.inner {
            summary { "The whole of " code { (name) } }
            table.values.whole {
                tbody {
                    tr {
                        td data-label="State" { (value(&attribute.stored.to_json())) }
                        td data-label="Cloud" { (value(&attribute.cloud.to_json())) }
                        td data-label="Code" { (planned) }
                    }
                }
            }
        }
    }
}

/// Our own words in place of a value.
fn remark(text: &str) -> Markup {
    html! { em.muted { (text) } }
}

fn value(json: &Json) -> Markup {
    if let Some(reason) = why_no_value(json) {
        return remark(reason);
    }
    let text = match embedded_document(json).unwrap_or_else(|| without_unset(json)) {
        Json::String(lines) if lines.contains('\n') => lines,
        json => format!("{json:#}"),
    };
    html! { pre { (shorten(&text, MAX_CHARACTERS)) } }
}

/// A sensitive or unknown value is stored as an object with that one field.
fn why_no_value(json: &Json) -> Option<&'static str> {
    match json {
        Json::Null => Some("none"),
        Json::Object(fields) if fields.len() == 1 && json["sensitive"] == true => Some("sensitive"),
        Json::Object(fields) if fields.len() == 1 && json["unknown"] == true => Some("known after apply"),
        _ => None,
    }
}

/// Providers keep policies and the like as JSON inside a string.
fn embedded_document(json: &Json) -> Option<Json> {
    let text = json.as_str().filter(|text| text.starts_with(['{', '[']))?;
    serde_json::from_str(text).ok()
}

fn without_unset(json: &Json) -> Json {
    match json {
        Json::Array(items) => items.iter().map(without_unset).collect(),
        Json::Object(fields) => fields
            .iter()
            .filter(|(_, field)| !render::is_unset(field))
            .map(|(name, field)| (name.clone(), without_unset(field)))
            .collect(),
        scalar => scalar.clone(),
    }
}
