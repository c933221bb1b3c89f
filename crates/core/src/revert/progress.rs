//! Each way in which a revert moves on. A step that does not fit its status changes nothing, since news can come late.
//!
//! `planning` → `waiting` → `approved` → `starting` → `running` → `checking` → its outcome

use jiff::{SignedDuration, Timestamp};

use crate::model::finding::{Fix, Resolution, TrackedFinding};
use crate::model::revert::{Approval, Policy, Revert, RevertStatus as Status, Run, RunEnd};

/// How long a forge gets to list a run that it has been asked for.
const TIME_TO_SHOW: SignedDuration = SignedDuration::from_mins(2);

/// What has been learnt from a pipeline.
#[derive(Debug)]
pub enum News {
    Running(Run),
    Ended(Run, RunEnd),
    /// It has refused to start, and would do so again.
    WillNotStart(String),
    /// Nothing has started, and it is worth asking again.
    NotStarted(String),
    /// The forge lists no run that could be this revert's.
    NoRun,
    /// The call failed, or its answer leaves it open whether there is a run.
    Unsure(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FindingNow {
    AsPlanned,
    /// It is open, with other drift than the plan saw.
    Changed,
    /// The episode that the revert is for has ended.
    Resolved(Resolution),
}

/// How things stand around a revert.
pub struct Circumstances<'a> {
    /// Absent if the workspace is no longer watched, or no longer has the revert's pipeline.
    pub policy: Option<&'a Policy>,
    pub finding: FindingNow,
    /// The finding as a check last saw it is the one that was planned, and its rule still asks for it.
    pub is_wanted_by_its_rule: bool,
    /// When the workspace's last good whole check began.
    pub last_check_at: Option<Timestamp>,
    pub now: Timestamp,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum NotApproved {
    #[error("The revert is {0}, and only one that is waiting can be approved.")]
    NotWaiting(Status),
    #[error("That is not the digest of this revert's plan. Read the plan again.")]
    OtherDigest,
    #[error("You have approved it already. It needs somebody else.")]
    SamePerson,
}

impl Revert {
    pub fn new(tracked: &TrackedFinding, pipeline: &str, requested_by: String, now: Timestamp) -> Self {
        Self {
            finding_id: tracked.id,
            episode: tracked.episodes,
            workspace: tracked.workspace.clone(),
            address: tracked.finding.address.clone(),
            status: Status::Planning,
            note: None,
            pipeline: pipeline.to_owned(),
            requested_by,
            rule: None,
            requested_at: now,
            plan: None,
            approvals: Vec::new(),
            expires_at: None,
            started_at: None,
            run: None,
            run_ended_at: None,
            finished_at: None,
        }
    }

    fn go_on(&mut self, status: Status) {
        self.status = status;
        self.note = None;
    }

    pub fn end(&mut self, status: Status, note: impl Into<String>, now: Timestamp) {
        if self.finished_at.is_none() {
            self.status = status;
            self.note = Some(note.into());
            self.finished_at = Some(now);
        }
    }

    pub fn take_plan(&mut self, plan: Fix, policy: &Policy, now: Timestamp) {
        if self.status != Status::Planning {
            return;
        }
        if plan.digest.is_some() {
            self.go_on(Status::Waiting);
            self.expires_at = Some(now + policy.expires_after);
        } else {
            self.end(Status::Failed, plan.summary.clone(), now);
        }
        self.plan = Some(plan);
    }

    /// The first approval sets the time by which all else has to happen.
    pub fn approve(&mut self, by: &str, digest: &str, policy: &Policy, now: Timestamp) -> Result<(), NotApproved> {
        if self.status != Status::Waiting {
            return Err(NotApproved::NotWaiting(self.status));
        } else if self.digest() != Some(digest) {
            return Err(NotApproved::OtherDigest);
        } else if self.approvals.iter().any(|approval| approval.by == by) {
            return Err(NotApproved::SamePerson);
        }
        self.add_approval(by, policy, now);
        if self.approvals.len() >= policy.approvers.into() {
            self.go_on(Status::Approved);
        }
        Ok(())
    }

    fn add_approval(&mut self, by: &str, policy: &Policy, now: Timestamp) {
        if self.approvals.is_empty() {
            self.expires_at = Some(now + policy.expires_after);
        }
        self.approvals.push(Approval { by: by.to_owned(), at: now });
    }

    /// This has to be stored before the pipeline is asked, so that a restart looks for the run and starts no other.
    pub fn begin_to_start(&mut self, now: Timestamp) {
        self.go_on(Status::Starting);
        self.started_at = Some(now);
    }

    pub fn take_news(&mut self, news: &News, now: Timestamp) {
        if !self.is_with_its_pipeline() {
            return;
        }
        let is_starting = self.status == Status::Starting;
        match news {
            News::Running(run) => {
                self.go_on(Status::Running);
                self.note_run(run);
            }
            News::Ended(run, end) => {
                self.note_run(run);
                self.end_run(end, now);
            }
            News::WillNotStart(error) if is_starting => {
                self.end(Status::Failed, format!("The pipeline did not start: {error}"), now);
            }
            News::NotStarted(error) if is_starting => {
                self.status = Status::Approved;
                self.note = Some(format!("The pipeline has not started yet: {error}"));
            }
            News::NoRun if is_starting && self.started_at.is_some_and(|at| now >= at + TIME_TO_SHOW) => {
                self.go_on(Status::Approved);
            }
            News::Unsure(error) => self.note = Some(error.clone()),
            News::WillNotStart(_) | News::NotStarted(_) | News::NoRun => {}
        }
    }

    fn note_run(&mut self, run: &Run) {
        let known = self.run.take().unwrap_or_default();
        self.run = Some(Run { id: run.id.or(known.id), url: run.url.clone().or(known.url) });
    }

    fn end_run(&mut self, end: &RunEnd, now: Timestamp) {
        self.run_ended_at = Some(now);
        match end {
            RunEnd::Succeeded => self.go_on(Status::Checking),
            RunEnd::Refused => {
                let note = "The guard refused the pipeline's plan, so nothing was applied. Ask for a new revert.";
                self.end(Status::Failed, note, now);
            }
            RunEnd::Failed(word) => {
                self.end(
                    Status::Failed,
                    format!("The run ended as {word}. Its log says whether it applied anything."),
                    now,
                );
            }
        }
    }

    /// Does what time, a check or a rule brings about.
    pub fn review(&mut self, around: &Circumstances) {
        let Some(policy) = around.policy else {
            let status = if self.is_before_its_run() { Status::Cancelled } else { Status::Failed };
            return self.end(status, "The workspace is no longer watched, or no longer has this pipeline.", around.now);
        };
        if self.is_before_its_run() {
            self.review_before_its_run(policy, around);
        } else if self.is_with_its_pipeline() {
            self.review_run(policy, around);
        }
        if self.status == Status::Checking {
            self.review_check(policy, around);
        }
    }

    fn review_before_its_run(&mut self, policy: &Policy, around: &Circumstances) {
        let now = around.now;
        let rule = policy.rules.iter().find(|rule| Some(&rule.name) == self.rule.as_ref());
        let is_approved_by_its_rule = self.rule.is_some() && self.approvals.iter().any(|it| it.by == self.requested_by);
        match around.finding {
            FindingNow::Resolved(_) => self.end(Status::Outdated, "The finding was resolved meanwhile.", now),
            FindingNow::Changed => {
                self.end(Status::Outdated, "The finding has changed since the plan. Ask for a new revert.", now);
            }
            _ if self.expires_at.is_some_and(|at| now >= at) => {
                let what =
                    if self.approvals.is_empty() { "Nobody approved it in time." } else { "Its approval has expired." };
                let note = [Some(what), self.note.as_deref()].into_iter().flatten().collect::<Vec<_>>().join(" ");
                self.end(Status::Expired, note, now);
            }
            _ if is_approved_by_its_rule && !around.is_wanted_by_its_rule => {
                self.end(Status::Cancelled, "Its rule no longer holds, or a person has triaged or paused it.", now);
            }
            _ if self.status == Status::Waiting && around.is_wanted_by_its_rule => {
                let Some((rule, plan)) = rule.zip(self.plan.as_ref()) else { return };
                if let Some(objection) = rule.objection_to(plan) {
                    self.note = Some(format!("The rule leaves it to a person, since {objection}."));
                } else {
                    self.add_approval(&self.requested_by.clone(), policy, now);
                    self.go_on(Status::Approved);
                }
            }
            _ => {}
        }
    }

    fn review_run(&mut self, policy: &Policy, around: &Circumstances) {
        // A webhook's pipeline need not report. Then the finding's end tells of the run's.
        let is_unfollowed = self.status == Status::Running && self.run.as_ref().is_none_or(|run| run.id.is_none());
        if is_unfollowed && let FindingNow::Resolved(resolution) = around.finding {
            self.run_ended_at = Some(around.now);
            self.end_with(resolution, around.now);
        } else if self.started_at.is_some_and(|at| around.now >= at + policy.timeout) {
            self.run_ended_at = Some(around.now);
            let note = format!("No run was seen to end within {:#}. Look at the pipeline.", policy.timeout);
            self.end(Status::Failed, note, around.now);
        }
    }

    fn review_check(&mut self, policy: &Policy, around: &Circumstances) {
        let Some(ended_at) = self.run_ended_at else { return };
        let now = around.now;
        if let FindingNow::Resolved(resolution) = around.finding {
            self.end_with(resolution, now);
        } else if around.last_check_at.is_some_and(|at| at >= ended_at) {
            self.end(Status::Failed, "The run succeeded, but a check after it still shows the finding.", now);
        } else if now >= ended_at + policy.timeout {
            self.end(Status::Failed, "The run succeeded, but no check has since, so its effect is not known.", now);
        }
    }

    fn end_with(&mut self, resolution: Resolution, now: Timestamp) {
        use Resolution::{Applied, Cleared, Recreated, Replaced, Reverted};
        let is_put_back = matches!(resolution, Reverted | Recreated | Replaced | Applied | Cleared);
        let status = if is_put_back { Status::Succeeded } else { Status::Outdated };
        self.end(status, format!("The finding is resolved. {}", resolution.sentence()), now);
    }
}
