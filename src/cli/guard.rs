//! `anchorwatch guard`. It prints no value of the plan, since a pipeline's log is read by many.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use anchorwatch_core::model::finding::{OnApply, ShownChange};
use anchorwatch_core::model::revert::PlannedResource;
use anchorwatch_core::model::value::{MaskKey, Schemas};
use anchorwatch_core::revert::{BarePlan, PlanDigest, planned_resources};
use anchorwatch_runner::host;
use anchorwatch_runner::jobs::read_plan_text;
use anyhow::{Context, Result, ensure};
use clap::Args;
use jiff::Timestamp;

use super::output::print;

const EXIT_CODE_FOR_ANOTHER_PLAN: u8 = 2;

#[derive(Args)]
pub struct GuardArguments {
    /// A saved `show -json`
    #[arg(long, value_name = "FILE")]
    plan: PathBuf,
    /// The digest of the revert that was approved
    #[arg(long)]
    digest: PlanDigest,
    /// Refuse any plan after this time, such as 2027-01-04T09:15:00Z
    #[arg(long, value_name = "TIME")]
    expires_at: Option<Timestamp>,
}

pub fn run(arguments: GuardArguments) -> Result<ExitCode> {
    let file = &arguments.plan;
    let read = || anyhow::Ok(BarePlan::parse(&read_plan_text(file)?, &MaskKey::new(host::random_bytes()))?);
    let bare = read().with_context(|| file.display().to_string())?;
    ensure!(!bare.plan.errored, "the plan ended with an error, so it cannot be applied. Mend that and plan again");

    let refusal = match arguments.expires_at {
        Some(end) if Timestamp::now() >= end => Some(format!("The approval expired at {end:.0}.")),
        _ if bare.is_approved_by(&arguments.digest) => None,
        _ => Some(
            "This is not the approved plan. The cloud, the code, the variables or the state are others now.".into(),
        ),
    };
    let mut lines = vec![match &refusal {
        Some(reason) => format!("Refused. {reason} Ask for a new revert."),
        None => "This is the approved plan.".into(),
    }];
    let resources = planned_resources(&bare.plan, &Schemas::new());
    lines.extend(resources.iter().map(line_of));
    if resources.is_empty() {
        lines.push("  It changes no resource.".into());
    }
    print(&(lines.join("\n") + "\n"))?;
    Ok(if refusal.is_some() { ExitCode::from(EXIT_CODE_FOR_ANOTHER_PLAN) } else { ExitCode::SUCCESS })
}

fn line_of(PlannedResource { address, action, changes }: &PlannedResource) -> String {
    let address = address.replace(char::is_control, " ");
    match action {
        OnApply::Update => {
            let attributes = Vec::from_iter(BTreeSet::from_iter(changes.iter().filter_map(ShownChange::attribute)));
            format!("  update {address}: {}", attributes.join(", "))
        }
        OnApply::Nothing => format!("  move, import or forget {address}"),
        _ => format!("  {action} {address}"),
    }
}
