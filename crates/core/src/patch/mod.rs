//! Turns a verdict into patches, likeliest first, or says why there is no safe one. A patch is only a proposal until
//! a plan of the patched code has proved it.

mod adopt;
pub mod advice;
mod edit;
mod elements;
mod ignore;
mod literal;
pub mod proof;
pub mod revert;
mod splice;
mod standalone;
#[cfg(test)]
mod tests;
mod trail;
pub mod unified;
mod walk;

use std::collections::BTreeMap;

use self::edit::Edit;
use crate::diagnose::Verdict;
use crate::hcl::syntax::{Block, Span};
use crate::hcl::{self, Code};
use crate::knowledge::Knowledge;
use crate::model::facts::Action;
use crate::model::finding::{Kind, Strategy};
use crate::model::value::Shape;
use crate::plan::{Plan, Resource};

/// Each costs a plan.
const MAX_PROPOSALS: usize = 4;
const MAX_DIFFERENCES: usize = 200;

/// One finding, with all that is known about it.
pub struct Subject<'a> {
    pub verdict: &'a Verdict,
    pub resource: &'a Resource,
    pub shape: Option<&'a Shape>,
    pub plan: &'a Plan,
    pub code: &'a Code,
    pub knowledge: &'a Knowledge,
}

#[derive(Debug)]
pub struct Proposal {
    /// The new text of each file, by its place in the code's files.
    pub files: BTreeMap<usize, String>,
    pub notes: Vec<String>,
}

/// Why there is no safe edit, and what to do instead.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal(pub String);

struct Draft {
    edits: Vec<Edit>,
    notes: Vec<String>,
}

pub fn propose(subject: &Subject, strategy: Strategy) -> Result<Vec<Proposal>, Refusal> {
    let Subject { verdict, resource, code, .. } = subject;
    if verdict.finding.kind == Kind::Deleted || matches!(resource.action, Action::Create | Action::Destroy) {
        return Err(Refusal("The whole resource comes or goes, so there is no value to patch.".into()));
    } else if verdict.drift.len().max(verdict.planned.len()) > MAX_DIFFERENCES && strategy == Strategy::Adopt {
        return Err(Refusal(format!("It has more than {MAX_DIFFERENCES} differences. Write its block anew.")));
    }
    let drafts = if strategy == Strategy::Ignore { ignore::drafts(subject) } else { adopt::drafts(subject) }?;
    let mut proposals: Vec<Proposal> = Vec::new();
    for Draft { edits, mut notes } in drafts {
        let files = splice::apply(code, &edits).filter(|files| files.values().all(|text| hcl::parses(text)));
        let Some(files) = files.filter(|files| !files.is_empty()) else { continue };
        let outside = files.keys().map(|file| &code.files[*file].path).filter(|path| path.starts_with("../"));
        notes.extend(outside.map(|path| {
            format!("{path} lies outside this workspace. The proof does not cover other workspaces that use it.")
        }));
        if proposals.len() < MAX_PROPOSALS && proposals.iter().all(|earlier| earlier.files != files) {
            proposals.push(Proposal { files, notes });
        }
    }
    if proposals.is_empty() {
        return Err(Refusal("No edit of the code expresses this difference.".into()));
    }
    Ok(proposals)
}

impl<'a> Subject<'a> {
    fn block(&self) -> Result<&'a Block, Refusal> {
        self.code.block(&self.resource.address).ok_or_else(|| Refusal("Its block is not in the code.".into()))
    }

    /// The other resource instances that the same block declares, through `count`, `for_each` or another module call.
    fn siblings(&self) -> impl Iterator<Item = &'a Resource> {
        let own = self.code.block(&self.resource.address).map(std::ptr::from_ref);
        self.plan.resources.iter().filter(move |other| {
            other.label != self.resource.label
                && other.address.name == self.resource.address.name
                && self.code.block(&other.address).map(std::ptr::from_ref) == own
        })
    }

    fn place(&self, span: Option<Span>) -> String {
        self.code.location(span).map_or_else(|| "the code".into(), |location| location.to_string())
    }

    fn text(&self, span: Span) -> &'a str {
        &self.code.files[span.file].text[span.start..span.end]
    }

    /// Only the user's own files in native syntax are edited.
    fn editable(&self, span: Option<Span>) -> Result<Span, Refusal> {
        match span {
            None => Err(Refusal(
                "It is written in JSON syntax, which a program usually generates. Change it at its source.".into(),
            )),
            Some(span) if self.code.files[span.file].path.starts_with(".terraform/") => Err(Refusal(format!(
                "It is written in a downloaded module, at {}. Use an input of that module, or change it at its source.",
                self.place(Some(span))
            ))),
            Some(span) => Ok(span),
        }
    }
}
