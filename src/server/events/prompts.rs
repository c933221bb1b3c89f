//! What a check does about the prompts of its workspace.

use std::collections::{BTreeSet, HashMap};

use anchorwatch_core::model::finding::{Attribution, Kind, Transition};
use anchorwatch_core::model::job::{CheckOutcome, Focus};
use anchorwatch_core::model::value::Address;
use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use crate::server::ingest::FindingNews;
use crate::server::store::{Prompt, Transaction};

/// With more, a whole check costs little more than a partial one.
const MAX_TARGETS: usize = 50;
/// A cloud may not show a change yet when its event comes. It is asked once more after this.
const ONCE_MORE_AFTER: SignedDuration = SignedDuration::from_secs(15);
/// The clocks of a cloud and of the server differ.
const CLOCK_TOLERANCE: SignedDuration = SignedDuration::from_mins(2);

/// What a check that only events have asked for reads.
pub fn focus_of(prompts: &[Prompt]) -> Focus {
    if prompts.len() > MAX_TARGETS || prompts.iter().any(|prompt| prompt.address.is_empty()) {
        return Focus::default();
    }
    Focus {
        targets: prompts.iter().map(|prompt| Address::from(prompt.address.as_str())).collect(),
        is_no_apply: !prompts.is_empty() && prompts.iter().all(|prompt| !prompt.may_be_an_apply),
    }
}

/// Names the author of each piece of news that an event has announced. An event from before the last whole check is
/// about something that this one had seen already.
pub async fn attribute(
    transaction: &mut Transaction,
    prompts: &[Prompt],
    news: &[FindingNews],
    last_whole_check: Option<Timestamp>,
) -> Result<()> {
    let is_recent = |author: &&Attribution| match (author, last_whole_check) {
        (Attribution::Likely { at, .. }, Some(since)) => *at >= since - CLOCK_TOLERANCE,
        _ => true,
    };
    let authors: HashMap<&str, &Attribution> = prompts
        .iter()
        .filter_map(|prompt| Some((prompt.address.as_str(), prompt.author.as_ref().filter(is_recent)?)))
        .collect();
    for FindingNews { event, tracked, .. } in news {
        let is_drift = *event != Transition::Resolved && matches!(tracked.finding.kind, Kind::Changed | Kind::Deleted);
        if let Some(author) = authors.get(tracked.finding.address.as_str()).filter(|_| is_drift) {
            transaction.put_attribution(tracked.id, author).await?;
        }
    }
    Ok(())
}

/// Ends the prompts that the check has answered. If it failed, or showed nothing new on any of them, each gets one more.
pub async fn settle(
    transaction: &mut Transaction,
    prompts: &[Prompt],
    outcome: &CheckOutcome,
    news: &[FindingNews],
    now: Timestamp,
) -> Result<()> {
    let with_news: BTreeSet<&str> = news.iter().map(|news| news.tracked.finding.address.as_str()).collect();
    // One event names several resources, and changes only one of them.
    let shown: BTreeSet<_> =
        prompts.iter().filter(|it| with_news.contains(it.address.as_str())).map(|it| &it.event).collect();
    for prompt in prompts {
        let is_answered = outcome.has_succeeded() && (prompt.address.is_empty() || shown.contains(&prompt.event));
        let again_at = (!is_answered && !prompt.is_a_repeat).then(|| now + ONCE_MORE_AFTER);
        transaction.settle_prompt(prompt.id, again_at).await?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use anchorwatch_core::model::event::CloudEvent;
    use anchorwatch_core::model::value::DigestKey;

    use super::*;
    use crate::server::store::{NewPrompt, WorkspaceId};
    use crate::server::testing::{hour, open_finding, store_with, workspace};

    #[tokio::test]
    async fn news_of_one_event_leaves_another_its_repeat() {
        let (store, _folder) = store_with(&[workspace("app")]).await;
        let finding_id = open_finding(&store).await;
        let (workspace_id, now) = (WorkspaceId(1), hour(1));
        let mut transaction = store.begin().await.unwrap();
        for (address, event) in [("a.b", "first"), ("a.namesake", "first"), ("a.late", "second")] {
            let event = CloudEvent { id: DigestKey::PUBLIC.of_text(event), ..CloudEvent::default() };
            let prompt = NewPrompt { workspace_id, address, event: Some(&event), may_be_an_apply: false, due_at: now };
            transaction.put_prompt(prompt, SignedDuration::ZERO, now).await.unwrap();
        }
        let prompts = transaction.prompts(workspace_id, now).await.unwrap();
        let tracked = transaction.finding(finding_id).await.unwrap();
        let news = [FindingNews { event: Transition::New, tracked, locator: None }];
        settle(&mut transaction, &prompts, &CheckOutcome::default(), &news, now).await.unwrap();

        let left = transaction.prompts(workspace_id, hour(2)).await.unwrap();
        assert_eq!(Vec::from_iter(left.iter().map(|prompt| prompt.address.as_str())), ["a.late"]);
    }
}
