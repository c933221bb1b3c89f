//! A check of a plan that somebody else made, from the file that `show -json` wrote. It starts no process.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anchorwatch_core::hcl::Code;
use anchorwatch_core::knowledge::Knowledge;
use anchorwatch_core::model::finding::Diagnostic;
use anchorwatch_core::model::job::{CheckOutcome, Seen};
use anchorwatch_core::model::value::{MaskKey, Schemas};
use anchorwatch_core::model::workspace::Tool;
use anchorwatch_core::observe::{CheckInputs, observe_alone};
use anchorwatch_core::plan::{self, MAX_PLAN_BYTES, Masking, Plan, PlanError, Secrets};
use anyhow::{Context, Result, ensure};

use crate::host;
use crate::terraform::source;

/// `source` is the plan's root module and the tool that it is for. Its code adds `ignore_changes`, locals and line
/// numbers to what the plan says.
pub fn read_plan_file(
    file: &Path,
    source: Option<(&Path, Tool)>,
    key: &MaskKey,
    knowledge: &Knowledge,
) -> CheckOutcome {
    examine(file, source, key, knowledge).unwrap_or_else(|error| CheckOutcome::failed(format!("{error:#}")))
}

fn examine(file: &Path, source: Option<(&Path, Tool)>, key: &MaskKey, knowledge: &Knowledge) -> Result<CheckOutcome> {
    let plan = read_plan(file, key).with_context(|| file.display().to_string())?;
    let mut code = match source {
        Some((folder, tool)) => index_code(folder, tool, &plan)?,
        None => Code::default(),
    };
    code.add_recorded(&plan);

    let facts = observe_alone(&CheckInputs {
        plan: &plan,
        code: &code,
        schemas: &Schemas::new(),
        knowledge,
        key,
        mask_key: key,
        memories: &BTreeMap::new(),
    });
    Ok(CheckOutcome { seen: Seen::Facts(Box::new(facts)), ..judge_coverage(&plan) })
}

fn read_plan(file: &Path, key: &MaskKey) -> Result<Plan> {
    Ok(plan::parse(&read_plan_text(file)?, Masking { key, secrets: &mut Secrets::default(), mirror: None })?)
}

/// The text is not masked.
pub fn read_plan_text(file: &Path) -> Result<String> {
    ensure!(fs::metadata(file)?.len() <= MAX_PLAN_BYTES as u64, PlanError::TooLarge);
    Ok(host::read_code(file)?)
}

fn index_code(folder: &Path, tool: Tool, plan: &Plan) -> Result<Code> {
    ensure!(source::has_source_files(folder), "{} holds no .tf files. Name the plan's root module", folder.display());
    let mut code = Code::default();
    // A module's `source` may use the variables.
    let variables = plan.variables.iter().map(|(name, value)| (name.as_str(), value.to_json()));
    code.add_variable_file("plan.json".into(), serde_json::Value::from_iter(variables).to_string());
    source::index(&mut code, &fs::canonicalize(folder)?, tool);
    code.ensure_whole()?;
    code.ensure_calls_end()?;
    Ok(code)
}

/// An outcome without facts, which fails or warns if the plan may not have compared the whole workspace.
fn judge_coverage(plan: &Plan) -> CheckOutcome {
    let failed = |message: &str| CheckOutcome::failed(message.into());
    if plan.errored {
        return failed(
            "the plan ended with an error, so it covers only a part of the workspace. Mend that and plan again",
        );
    }
    if plan.partial {
        return failed("the plan is incomplete, as one made with -target is. Plan the whole workspace");
    }

    let has_state = plan.in_state().next().is_some();
    if has_state {
        return CheckOutcome::default();
    }
    if !plan.has_actions {
        return failed(
            "the state is empty and nothing is planned, so nothing was compared. Check the backend's key and the Terraform workspace",
        );
    }
    let detail =
        "Everything is to be created. If this workspace has been applied before, the plan read the wrong state.";
    let warning = Diagnostic::warning("The state is empty", detail.into());
    CheckOutcome { diagnostics: vec![warning], ..CheckOutcome::default() }
}
