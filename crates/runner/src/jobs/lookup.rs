//! Asks a cloud's audit log, with the workspace's own credentials.

use anchorwatch_core::model::finding::{Attribution, Locator, Question};
use anchorwatch_core::model::workspace::Workspace;
use anchorwatch_core::plan::Secrets;
use anyhow::{Result, ensure};

use super::Runner;
use crate::cloud::aws::cloudtrail;
use crate::process::ProcessGroup;
use crate::terraform::Environment;

impl Runner {
    pub async fn attribute(&self, workspace: &Workspace, question: &Question) -> Attribution {
        let mut secrets = self.secrets.clone();
        let answer = self.ask(workspace, question, &mut secrets).await;
        answer.unwrap_or_else(|error| Attribution::Failed { error: secrets.scrubber().scrub(&format!("{error:#}")) })
    }

    async fn ask(&self, workspace: &Workspace, question: &Question, secrets: &mut Secrets) -> Result<Attribution> {
        ensure!(workspace.cloudtrail, "`cloudtrail` is not set where the workspace's checks run");
        let environment =
            Environment::with_credentials(workspace, &ProcessGroup::start(self.limits(workspace))?, secrets).await?;
        let env = environment.texts().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        match question.locator {
            Locator::Aws { .. } => cloudtrail::look_up(question, env).await,
        }
    }
}
