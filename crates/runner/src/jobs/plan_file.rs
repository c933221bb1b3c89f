//! The outcome of a plan that somebody else made.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anchorwatch_core::hcl::Code;
use anchorwatch_core::knowledge::Knowledge;
use anchorwatch_core::model::finding::Diagnostic;
use anchorwatch_core::model::job::{CheckOutcome, Seen};
use anchorwatch_core::model::value::{MaskKey, Schemas};
use anchorwatch_core::model::workspace::Tool;
use anchorwatch_core::observe::{Evidence, observe};
use anchorwatch_core::plan::{self, MAX_PLAN_BYTES, Masking, Plan, PlanError, Secrets};
use anyhow::{Context, Result, ensure};

use crate::host;
use crate::terraform::source;

/// `folder` holds the plan's source code, which adds `ignore_changes`, locals and line numbers.
pub fn read_plan_file(
    file: &Path,
    folder: Option<(&Path, Tool)>,
    key: &MaskKey,
    knowledge: &Knowledge,
) -> CheckOutcome {
    let read = || {
        let (plan, mut code) = (read_plan(file, key).with_context(|| file.display().to_string())?, Code::default());
        if let Some((folder, tool)) = folder {
            ensure!(
                source::has_source_files(folder),
                "{} holds no .tf files. Name the plan's root module",
                folder.display()
            );
            source::index(&mut code, &fs::canonicalize(folder)?, tool, |_| {});
            code.ensure_whole()?;
        }
        code.add_recorded(&plan);
        let (schemas, memories) = (&Schemas::new(), &BTreeMap::new());
        let facts = observe(&Evidence { plan: &plan, code: &code, schemas, knowledge, key, mask_key: key, memories });
        Ok(CheckOutcome { seen: Seen::Facts(Box::new(facts)), ..reservations(&plan) })
    };
    read().unwrap_or_else(|error: anyhow::Error| CheckOutcome::failed(format!("{error:#}")))
}

fn read_plan(file: &Path, key: &MaskKey) -> Result<Plan> {
    ensure!(fs::metadata(file)?.len() <= MAX_PLAN_BYTES as u64, PlanError::TooLarge);
    Ok(plan::parse(&host::read_code(file)?, Masking { key, secrets: &mut Secrets::default(), checkout: None })?)
}

fn reservations(plan: &Plan) -> CheckOutcome {
    let is_empty = plan.in_state().next().is_none();
    let error = match () {
        () if plan.errored => {
            Some("the plan ended with an error, so it covers only a part of the workspace. Mend that and plan again")
        }
        () if plan.partial => Some("the plan is incomplete, as one made with -target is. Plan the whole workspace"),
        () if is_empty && !plan.has_actions => Some(
            "the state is empty and nothing is planned, so nothing was compared. Check the backend's key and the Terraform workspace",
        ),
        () => None,
    };
    let detail =
        "Everything is to be created. If this workspace has been applied before, the plan read the wrong state.";
    let warning = (is_empty && error.is_none()).then(|| Diagnostic::warning("The state is empty", detail.into()));
    let outcome = error.map_or_else(CheckOutcome::default, |error| CheckOutcome::failed(error.into()));
    CheckOutcome { diagnostics: warning.into_iter().collect(), ..outcome }
}
