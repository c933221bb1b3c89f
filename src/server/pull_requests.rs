//! Proposes a verified patch to its repository, and closes the request again if the finding changes. A finding has one
//! request at a time.

use std::sync::Arc;
use std::time::Duration;

use anchorwatch_core::model::finding::{FindingState, FixOutcome, TrackedFinding};
use anchorwatch_core::model::workspace::Proposal;
use anchorwatch_core::render;
use anchorwatch_runner::git::Git;
use jiff::Timestamp;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use crate::server::forge::{Forge, Project};
use crate::server::store::records::{FixRecord, PullRequest};
use crate::server::store::{NewAuditEntry, Store};

const BETWEEN_LOOKS: Duration = Duration::from_secs(2);
const AFTER_A_FAILURE: Duration = Duration::from_mins(5);
const WITHDRAWAL: &str =
    "anchorwatch closed this: the drift has changed since, so the patch would write outdated values.";

#[derive(Clone)]
pub struct PullRequests {
    store: Store,
    /// Locked while a request is being opened, so that two calls cannot both open one.
    forges: Arc<Mutex<Vec<Forge>>>,
    cancel: CancellationToken,
}

#[derive(Debug, thiserror::Error)]
pub enum NotOpened {
    #[error("{0}")]
    Unfit(String),
    #[error("The request could not be opened: {0:#}")]
    Forge(anyhow::Error),
    #[error(transparent)]
    Store(#[from] anyhow::Error),
}

impl PullRequests {
    pub fn new(store: Store, forges: Vec<Forge>, cancel: CancellationToken) -> Self {
        Self { store, forges: Arc::new(forges.into()), cancel }
    }

    /// Also says whether this call opened it.
    pub async fn open(
        &self,
        fix: &FixRecord,
        finding: &TrackedFinding,
        actor: &str,
    ) -> Result<(PullRequest, bool), NotOpened> {
        let forges = self.forges.lock().await;
        if fix.is_outdated() {
            return Err(NotOpened::Unfit("The finding has changed since this fix was made. Ask for a new one.".into()));
        }
        if let Some(existing) = self.store.pull_request(fix.finding_id, fix.episode).await? {
            return Ok((existing, false));
        }
        let mut proposal = self.proposal(fix, finding).map_err(|reason| NotOpened::Unfit(reason.into()))?;
        // The branch of an outdated patch belongs to its closed request.
        if let outdated @ 1.. = self.store.count_outdated_fixes(fix.finding_id, fix.episode).await? {
            proposal.branch += &format!("-{}", outdated + 1);
        }
        let remote = &proposal.base.url;
        let (forge, path) =
            forges.iter().find_map(|forge| Some((forge, forge.project_at(remote)?))).ok_or_else(|| {
                NotOpened::Unfit(format!("No [[forge]] in the configuration hosts {remote}. Add one, with a token."))
            })?;
        let url = self.send(&Project { forge, path: &path }, &proposal).await.map_err(NotOpened::Forge)?;
        let mut transaction = self.store.begin().await?;
        transaction.add_pull_request(fix, &url).await?;
        let entry = NewAuditEntry {
            actor,
            action: "pull_request",
            finding_id: Some(finding.id),
            note: &url,
            ..NewAuditEntry::default()
        };
        transaction.add_audit_entry(entry, Timestamp::now()).await?;
        transaction.commit().await?;
        Ok((PullRequest { fix_id: fix.id, url }, true))
    }

    /// Until the service stops.
    pub async fn withdraw_outdated(self) -> anyhow::Result<()> {
        let work = async {
            loop {
                let pause = match self.withdraw_all().await {
                    Ok(()) => BETWEEN_LOOKS,
                    Err(error) => {
                        tracing::warn!(error = format!("{error:#}"), "cannot close an outdated pull request");
                        AFTER_A_FAILURE
                    }
                };
                tokio::time::sleep(pause).await;
            }
        };
        self.cancel.run_until_cancelled(work).await;
        Ok(())
    }

    /// One that fails holds up no other.
    async fn withdraw_all(&self) -> anyhow::Result<()> {
        let mut result = Ok(());
        for fix in self.store.fixes_to_withdraw().await? {
            result = result.and(self.withdraw(&fix).await);
        }
        result
    }

    async fn withdraw(&self, fix: &FixRecord) -> anyhow::Result<()> {
        let forges = self.forges.lock().await;
        let remote = fix.result.as_ref().and_then(|result| result.revision.as_ref()).map(|revision| &revision.url);
        let project = forges.iter().find_map(|forge| Some((forge, forge.project_at(remote?)?)));
        let Some(((forge, path), url)) = project.zip(fix.pull_request_url.as_ref()) else { return Ok(()) };
        let was_open = Project { forge, path: &path }.close_request(url, WITHDRAWAL).await?;
        let mut transaction = self.store.begin().await?;
        transaction.note_withdrawal(fix.id).await?;
        if was_open {
            let entry = NewAuditEntry {
                actor: "anchorwatch",
                action: "withdraw",
                finding_id: Some(fix.finding_id),
                note: url,
                ..NewAuditEntry::default()
            };
            transaction.add_audit_entry(entry, Timestamp::now()).await?;
        }
        transaction.commit().await
    }

    fn proposal(&self, fix: &FixRecord, finding: &TrackedFinding) -> Result<Proposal, &'static str> {
        let verified = fix.result.as_ref().filter(|result| result.outcome == FixOutcome::Verified);
        let (result, patch) =
            verified.and_then(|it| Some((it, it.patch.clone()?))).ok_or("Only a verified patch is proposed.")?;
        if finding.state != FindingState::Open || finding.episodes != fix.episode {
            return Err("The finding has been resolved since this fix was made.");
        }
        let base = result.revision.clone().ok_or(
            "The workspace's code was not a branch of a git repository, as committed and with a remote named origin.",
        )?;
        // Another installation has findings of the same numbers.
        let installation: String = self.store.key.of_text("branch").to_string().chars().take(6).collect();
        let (title, description) = render::markdown::proposal(finding, fix.strategy, result);
        let branch = format!("anchorwatch/finding-{}-{}-{installation}", finding.id, fix.episode);
        Ok(Proposal { base, branch, title, description, patch })
    }

    async fn send(&self, project: &Project<'_>, proposal: &Proposal) -> anyhow::Result<String> {
        // An earlier call may have opened it, and lost the answer.
        if let Some(url) = project.find_request(&proposal.branch).await? {
            return Ok(url);
        }
        let Forge { url, token, .. } = project.forge;
        let git = Git::start(&self.cancel)?.with_token(url, None, token);
        git.push_proposal(&format!("{url}/{}.git", project.path), proposal).await?;
        project.open_request(proposal).await
    }
}
