//! Finds the workspaces that no file names: the units of a stack, or the Terraform workspaces that a backend lists.
//! Both take the credentials or run the code, so this is a job like a check.

use anchorwatch_core::model::job::CheckJob;
use anyhow::Result;

use super::Runner;
use super::check::{CheckRun, error_of};
use crate::terraform::stack;

impl Runner {
    /// The error is masked.
    pub async fn explore(&self, job: &CheckJob) -> Result<Vec<String>> {
        let workspace = &job.workspace;
        if stack::is_stack(&workspace.path) {
            let mut secrets = self.secrets.clone();
            let units = stack::units_of(workspace, &self.cache, self.limits(workspace), &mut secrets).await;
            return units.map_err(|error| error_of(&self.failure_before_a_plan(job, &secrets, error)));
        }
        let check = CheckRun::open(self, job, &[], &|_| {}).await.map_err(|failed| error_of(&failed))?;
        let names = check.session.terraform_workspaces().await;
        let names = names.map_err(|error| error_of(&check.masked_outcome(Some(error), Vec::new())));
        check.close(true);
        names
    }
}
