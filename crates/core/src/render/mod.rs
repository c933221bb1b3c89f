//! Reports and news in each format. Text from users or their cloud stays text in all of them.

pub mod alertmanager;
pub mod card;
pub mod csv;
pub mod email;
pub mod ignore_rule;
pub mod markdown;
pub mod pagerduty;
pub mod sarif;
pub mod slack;
pub mod teams;
pub mod text;
pub mod webhook;

use jiff::SignedDuration;
use serde_json::Value as Json;

use crate::model::finding::{Finding, Kind, Location, OnApply, ShownChange, WorkspaceReport};
pub use crate::model::text::shorten;
use crate::model::value::{Path, Step};

/// How much of a message is sent. A receiver may take less than its service documents.
#[derive(Clone, Copy, PartialEq)]
pub enum Length {
    Full,
    Short,
    Shortest,
}

impl Length {
    pub fn shorter(self) -> Option<Self> {
        match self {
            Self::Full => Some(Self::Short),
            Self::Short => Some(Self::Shortest),
            Self::Shortest => None,
        }
    }
}

pub fn path(change: &ShownChange) -> String {
    let step = |step: &Json| match step.as_u64() {
        Some(index) => Step::Index(index as usize),
        None => Step::Key(step.as_str().unwrap_or_default().to_owned()),
    };
    Path(change.path.iter().map(step).collect()).to_string()
}

/// On one line, and without an element's unset fields.
pub fn value(json: &Json, max_characters: usize) -> String {
    fn whole(json: &Json) -> String {
        match json {
            Json::Null => "(none)".into(),
            Json::Object(fields) if fields.len() == 1 && json["sensitive"] == true => "(sensitive)".into(),
            Json::Object(fields) if fields.len() == 1 && json["unknown"] == true => "(known after apply)".into(),
            Json::Object(fields) => {
                let set = fields.iter().filter(|(_, field)| !is_unset(field));
                format!(
                    "{{{}}}",
                    set.map(|(name, field)| format!("{name} = {}", whole(field))).collect::<Vec<_>>().join(", ")
                )
            }
            Json::Array(items) => format!("[{}]", items.iter().map(whole).collect::<Vec<_>>().join(", ")),
            scalar => scalar.to_string(),
        }
    }
    shorten(&whole(json), max_characters)
}

pub fn is_unset(field: &Json) -> bool {
    field.is_null() || *field == "" || field.as_array().is_some_and(Vec::is_empty)
}

pub fn change(change: &ShownChange, max_characters: usize) -> String {
    let [before, after] = [&change.before, &change.after].map(|side| value(side, max_characters));
    format!("{}: {before} → {after}", shorten(&path(change), max_characters))
}

/// In its largest unit.
pub fn span(length: SignedDuration) -> String {
    match length.as_secs() {
        ..10 => format!("{:.1} s", length.as_secs_f64()),
        seconds @ 10..120 => format!("{seconds} s"),
        120..7200 => format!("{} min", length.as_mins()),
        7200..172_800 => format!("{} h", length.as_hours()),
        _ => format!("{} days", length.as_hours() / 24),
    }
}

/// None for a downloaded module, which the repository does not hold.
pub fn source_link(template: &str, Location { file, line }: &Location) -> Option<String> {
    let escaped = file.replace('%', "%25").replace('#', "%23").replace('?', "%3F");
    let url = url::Url::parse(&template.replace("{line}", &line.to_string()).replace("{file}", &escaped)).ok()?;
    (!file.starts_with(".terraform/") && url.scheme().starts_with("http")).then(|| url.into())
}

/// Without line breaks, terminal escapes, or the marks that reverse the direction of text.
fn one_line(text: &str) -> String {
    let is_invisible = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(is_invisible, " ")
}

/// What a change's two values are.
fn sides(finding: &Finding) -> [&'static str; 2] {
    if finding.kind == Kind::Changed { ["state", "cloud"] } else { ["cloud", "code"] }
}

pub fn on_apply(finding: &Finding) -> &'static str {
    match finding.on_apply {
        OnApply::Nothing => "apply does nothing",
        OnApply::Update => "apply updates it",
        OnApply::Replace => "apply replaces it",
        OnApply::Create => "apply creates it",
        OnApply::Destroy => "apply destroys it",
        OnApply::Unknown => "apply not planned",
    }
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn headline(workspace: &WorkspaceReport) -> String {
    match workspace.findings.len() {
        0 => workspace.status.to_string(),
        number => format!("{}, {}", workspace.status, count(number, "finding")),
    }
}
