//! Each folder here is a test: its recorded plans go through the core, and the verdicts must match its snapshot.
//!
//! `README.md` says how to add one. The snapshots are model-labelled.

#![allow(clippy::disallowed_methods, reason = "the core reads no files, but its cases lie in folders")]

mod findings;
mod recording;
mod replay;
mod snapshot;

use std::fs;
use std::path::Path;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Failed, Trial};

use crate::recording::Recording;
use crate::replay::Judged;

/// Each secret in a case begins with this.
const SECRET_PREFIX: &str = "PLANTED";

fn main() -> ExitCode {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let mut trials = Vec::new();
    for entry in fs::read_dir(cases).unwrap().map(Result::unwrap) {
        let folder = entry.path();
        if folder.is_dir() {
            trials.push(Trial::test(entry.file_name().to_string_lossy(), move || test_case(&folder)));
        }
    }
    trials.sort_by(|left, right| left.name().cmp(right.name()));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn test_case(folder: &Path) -> Result<(), Failed> {
    let recording = Recording::read(folder)?;
    let checks = replay::replay(&recording)?;
    for judged in checks.iter().flatten() {
        ensure_no_secret_shows(judged)?;
    }
    let verdicts = snapshot::render(&recording, &checks);
    insta::with_settings!({snapshot_path => folder, prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!("verdicts", verdicts);
    });
    Ok(())
}

/// Looks at all that would be sent or stored, which is more than the snapshot shows.
fn ensure_no_secret_shows(judged: &Judged) -> Result<(), Failed> {
    let Judged { workspace, observation, diagnosis, .. } = judged;
    let findings: Vec<_> = diagnosis.verdicts.iter().map(|verdict| &verdict.finding).collect();
    let memories: Vec<_> = diagnosis.verdicts.iter().map(|verdict| &verdict.memory).collect();
    for (part, text) in [
        ("observation", serde_json::to_string_pretty(observation)?),
        ("findings", serde_json::to_string_pretty(&findings)?),
        ("memories", serde_json::to_string_pretty(&memories)?),
        ("noise", serde_json::to_string_pretty(&diagnosis.noise)?),
    ] {
        if let Some(line) = text.lines().find(|line| line.contains(SECRET_PREFIX)) {
            return Err(format!("a secret shows in the {part} of workspace {workspace}: {}", line.trim()).into());
        }
    }
    Ok(())
}
