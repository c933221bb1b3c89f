//! Patched files as a diff for `git apply`.

use std::path::Path;

use similar::TextDiff;

use super::Refusal;
use crate::model::finding::PatchedFile;
use crate::plan::Scrubber;

pub struct Diff {
    pub text: String,
    pub note: Option<String>,
}

/// Paths start at `top`. The lines around an edit are the user's code, which may hold a secret, so they are left
/// out as far as need be.
pub fn diff(files: &[PatchedFile], top: &Path, scrubber: &Scrubber) -> Result<Diff, Refusal> {
    for context in [3, 1, 0] {
        let text: String = files.iter().map(|file| of_file(file, top, context)).collect();
        // A secret of several lines is found only without the sign that opens each line of a diff.
        let unmarked: String = text.split_inclusive('\n').map(|line| line.get(1..).unwrap_or_default()).collect();
        if !scrubber.holds_secret(&unmarked) {
            let note = "A secret stands next to the edit, so the diff has no context. Use `git apply --unidiff-zero`.";
            return Ok(Diff { text, note: if context == 0 { Some(note.into()) } else { None } });
        }
    }
    Err(Refusal("The lines to edit hold a secret, and a secret never enters a patch. Edit them by hand.".into()))
}

fn of_file(file: &PatchedFile, top: &Path, context: usize) -> String {
    let path = file.path.strip_prefix(top).unwrap_or(&file.path).to_string_lossy();
    let old = quoted(&format!("a/{path}"));
    let new = quoted(&format!("b/{path}"));
    // git ends a line at `\n` alone.
    let before: Vec<&str> = file.before.split_inclusive('\n').collect();
    let after: Vec<&str> = file.after.split_inclusive('\n').collect();
    let lines = TextDiff::configure().newline_terminated(true).diff_slices(&before, &after);
    format!("diff --git {old} {new}\n{}", lines.unified_diff().context_radius(context).header(&old, &new))
}

/// Quotes a path with unusual characters, as git does.
fn quoted(path: &str) -> String {
    if !path.contains(|character: char| character.is_control() || [' ', '"', '\\'].contains(&character)) {
        return path.to_owned();
    }
    let escape = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        _ if character.is_ascii_control() => format!("\\{:03o}", character as u8),
        _ => character.to_string(),
    };
    format!("\"{}\"", path.chars().map(escape).collect::<String>())
}
