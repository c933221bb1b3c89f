//! What the clock brings about through the store, on an injected clock.

use anchorwatch_core::model::alert::{Message, Route};
use anchorwatch_core::model::finding::{Attribution, Locator, Question, Trail};
use anchorwatch_core::model::workspace::{Schedule, Tool};
use jiff::SignedDuration;
use jiff::tz::TimeZone;
use serde_json::json;

use super::*;
use crate::server::channel::slack::Slack;
use crate::server::store::{DeliveryEnd, Timetable};

fn hour(hours: i64) -> Timestamp {
    "2027-01-04T00:00:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_hours(hours)
}

/// One workspace, with one open finding.
async fn ingest_with(route: Route, folder: &std::path::Path) -> Ingest {
    let store = Store::open(folder).await.unwrap();
    let channel = Channel { name: "ops".into(), url: "".into(), receiver: Arc::new(Slack::IncomingWebhook), route };
    let finding = json!({"address": "a.b", "kind": "changed", "cause": "out_of_band", "on_apply": "update", "severity": "high", "summary": "", "changes": []});
    let mut transaction = store.begin().await.unwrap();
    let timetable = Timetable { schedule: "1h".into(), due_at: hour(0) };
    transaction.watch(&Workspace::new("app".into(), "/".into(), Tool::Tofu), &timetable, hour(9000)).await.unwrap();
    let id = transaction.open_finding(1, None, hour(0)).await.unwrap();
    transaction.put_finding(id, &serde_json::from_value(finding).unwrap(), &Trail::default()).await.unwrap();
    transaction.commit().await.unwrap();
    Ingest { channels: [channel].into(), ..Ingest::for_tests(&store) }
}

#[tokio::test]
async fn a_weekly_digest_goes_out_once_a_week_and_not_for_a_paused_workspace() {
    let (folder, digest) =
        (tempfile::tempdir().unwrap(), Some(Schedule::parse("30 9 * * MON", TimeZone::UTC).unwrap()));
    let ingest = ingest_with(Route { digest, events: [].into(), ..Route::default() }, folder.path()).await;
    let mut sent = Vec::new();
    for hours in (0..600).step_by(5) {
        if hours == 300 {
            ingest.pause("app", Some(hour(400)), "test", hour(hours)).await.unwrap();
        }
        ingest.tick(hour(hours)).await.unwrap();
        if let Some(delivery) = ingest.store.next_delivery("ops").await.unwrap() {
            let Message::Summary(summary) = delivery.message else { panic!("not a digest") };
            assert_eq!(
                (&*summary.title, &*summary.groups[0].heading),
                ("Digest: 1 open, 0 failing or stale", "1 high · changed")
            );
            let mut transaction = ingest.store.begin().await.unwrap();
            transaction.record_attempt(delivery.id, &DeliveryEnd::Delivered, hour(hours)).await.unwrap();
            transaction.commit().await.unwrap();
            sent.push(hours);
        }
    }
    assert_eq!(sent, [10, 180, 515]);
}

#[tokio::test]
async fn a_late_event_is_asked_for_again_and_a_later_failure_does_not_take_it_away() {
    let folder = tempfile::tempdir().unwrap();
    let ingest = ingest_with(Route::default(), folder.path()).await;
    let locator = Locator::Aws { arn: None, id: None, name: None, region: None };
    let mut transaction = ingest.store.begin().await.unwrap();
    transaction.add_lookup(1, &Question { locator, from: hour(-1), to: hour(0) }).await.unwrap();
    transaction.commit().await.unwrap();
    let likely = Attribution::Likely {
        principal: "p".into(),
        action: "a".into(),
        at: hour(0),
        source: "s".into(),
        is_terraform: false,
        others: 0,
    };
    let answers = [
        Attribution::NoMatchingEvent,
        likely.clone(),
        Attribution::Failed { error: "e".into() },
        Attribution::NoMatchingEvent,
    ];
    let mut asked = Vec::new();
    for (minutes, now) in (0..200).map(|minutes| (minutes, hour(0) + SignedDuration::from_mins(minutes))) {
        if let Some(lookup) = ingest.store.due_lookup(now).await.unwrap() {
            ingest.record_attribution(&lookup, &answers[asked.len()], now).await.unwrap();
            asked.push(minutes);
        }
    }
    assert_eq!(
        (asked, ingest.store.finding(1).await.unwrap().unwrap().attribution),
        (vec![0, 5, 15, 60], Some(likely))
    );
}
