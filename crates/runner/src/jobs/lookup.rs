//! A lookup: it asks a cloud's audit log who changed an object, with the workspace's own credentials.

use anchorwatch_core::model::finding::{Attribution, Locator, Question};
use anchorwatch_core::model::workspace::Workspace;
use anchorwatch_core::plan::Secrets;
use anyhow::{Result, ensure};

use super::Runner;
use crate::cloud::aws::cloudtrail;
use crate::process::ProcessGroup;
use crate::terraform::Environment;

impl Runner {
    pub(super) async fn look_up(&self, workspace: &Workspace, question: &Question) -> Attribution {
        let mut secrets = self.secrets.clone();
        let answer = self.ask_audit_log(workspace, question, &mut secrets).await;
        answer.unwrap_or_else(|error| Attribution::Failed { error: secrets.scrubber().scrub(&format!("{error:#}")) })
    }

    async fn ask_audit_log(
        &self,
        workspace: &Workspace,
        question: &Question,
        secrets: &mut Secrets,
    ) -> Result<Attribution> {
        ensure!(workspace.cloudtrail, "`cloudtrail` is not set where the workspace's checks run");
        let group = ProcessGroup::start(self.limits(workspace))?;
        let environment = Environment::with_credentials(workspace, &group, secrets).await?;
        // Only the `credentials_command` needed the group, and nothing that it started may go on running.
        drop(group);

        match question.locator {
            Locator::Aws { .. } => cloudtrail::look_up(question, environment.to_map()).await,
        }
    }
}
