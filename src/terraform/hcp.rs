//! HCP Terraform and its kin can hold the state, but a check cannot use their remote runs.

use anyhow::{Result, ensure};

use crate::hcl::Code;
use crate::model::Diagnostic;

/// A remote run refuses this before it creates anything, and a local one hardly notices it.
pub const LOCAL_ONLY_FLAG: &str = "-parallelism=9";

pub fn is_used_by(code: &Code) -> bool {
    code.backend().is_some_and(|backend| backend.kind == "cloud" || backend.labels == ["remote"])
}

pub fn refuse_remote_run(diagnostics: &[Diagnostic]) -> Result<()> {
    ensure!(
        !diagnostics.iter().any(|it| it.summary.contains("parallelism values are currently not supported")),
        "this workspace runs its plans remotely, and a check has to run them here. In HCP Terraform, set the \
         workspace's Settings > General > Execution Mode to Local"
    );
    Ok(())
}
