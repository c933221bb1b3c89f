//! Pins the JSON that is stored, or sent to a pool or a webhook.
//!
//! Most of these types read a missing field as empty, so a renamed one would raise no error: old findings would look
//! new, and alert again. Each sample therefore has every field set, and has to come through reading and writing whole.
//!
//! When you add a field, add it to the sample. Never rename or remove one in `stored`: write `#[serde(rename)]`.
//! After such a change in `sent`, raise the version in `src/pool/wire.rs`.

use anchorwatch_core::model::alert::{ChannelView, Message, Notice, Thread};
use anchorwatch_core::model::facts::{Acceptance, Action, Inventory, Observation};
use anchorwatch_core::model::finding::{
    Attribution, Cause, Diagnostic, Finding, FindingState, Fix, FixOutcome, Kind, Noise, NoiseReason, OnApply,
    Question, Resolution, Severity, Strategy, Trail, Transition, Triage, TriageStatus,
};
use anchorwatch_core::model::job::{Effort, Fingerprint, JobRequest, JobResult};
use anchorwatch_core::model::listing::{Coverage, Listing, ParentIs};
use anchorwatch_core::model::revert::{Revert, RevertStatus};
use anchorwatch_core::model::value::{MaskKey, Value};
use anchorwatch_core::model::workspace::{Root, Tool};
use anchorwatch_core::render::{Length, webhook};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

/// `samples` is a JSON list.
#[track_caller]
fn assert_kept<T: Serialize + DeserializeOwned>(samples: &str) {
    let read: Vec<T> = serde_json::from_str(samples).unwrap();
    assert_eq!(serde_json::to_value(read).unwrap(), serde_json::from_str::<Json>(samples).unwrap());
}

#[track_caller]
fn assert_words_kept<T: Serialize + DeserializeOwned>(words: &str) {
    assert_kept::<T>(&Json::from_iter(words.split_whitespace()).to_string());
}

#[test]
fn stored_values_keep_every_field() {
    assert_kept::<Attribution>(include_str!("stored/attribution.json"));
    assert_kept::<Diagnostic>(include_str!("stored/diagnostic.json"));
    assert_kept::<Effort>(include_str!("stored/effort.json"));
    assert_kept::<Finding>(include_str!("stored/finding.json"));
    assert_kept::<Fingerprint>(include_str!("stored/fingerprint.json"));
    assert_kept::<Fix>(include_str!("stored/fix.json"));
    assert_kept::<Inventory>(include_str!("stored/inventory.json"));
    assert_kept::<Listing>(include_str!("stored/listing.json"));
    assert_kept::<Coverage>(include_str!("stored/coverage.json"));
    assert_kept::<Acceptance>(include_str!("stored/acceptance.json"));
    assert_kept::<Message>(include_str!("stored/message.json"));
    assert_kept::<Noise>(include_str!("stored/noise.json"));
    assert_kept::<Observation>(include_str!("stored/observation.json"));
    assert_kept::<Question>(include_str!("stored/question.json"));
    assert_kept::<Revert>(include_str!("stored/revert.json"));
    assert_kept::<Root>(include_str!("stored/root.json"));
    assert_kept::<Thread>(include_str!("stored/thread.json"));
    assert_kept::<ChannelView>(include_str!("stored/channel_view.json"));
    assert_kept::<Trail>(include_str!("stored/trail.json"));
    assert_kept::<Triage>(include_str!("stored/triage.json"));
}

#[test]
fn stored_words_keep_their_spelling() {
    assert_words_kept::<Action>("unplanned nothing create update replace destroy forget read");
    assert_words_kept::<Cause>(
        "out_of_band two_owners normalisation unstable_expression inline_conflict deferred_read dependency code \
         tainted unknown",
    );
    assert_words_kept::<FindingState>("open resolved");
    assert_words_kept::<FixOutcome>("verified unverified advice outdated");
    assert_words_kept::<Kind>("deleted changed perpetual knock_on unapplied unmanaged");
    assert_words_kept::<NoiseReason>(
        "null_or_empty equivalent read_only copy ignore_changes ignore_rule echo adopted moved imported forgotten \
         output_only folder_path new_attribute unowned accepted cloud_default service_made other_manager child",
    );
    assert_words_kept::<Notice>("new recurring changed reminder attributed resolved failing stale recovered");
    assert_words_kept::<OnApply>("nothing update replace create destroy unknown");
    assert_words_kept::<ParentIs>("any unmanaged default optional");
    assert_words_kept::<Resolution>(
        "reverted recreated replaced adopted ignored applied code_changed cleared unmanaged accepted imported deleted \
         set_aside not_sought",
    );
    assert_words_kept::<RevertStatus>(
        "planning waiting approved starting running checking succeeded failed expired cancelled outdated stopped",
    );
    assert_words_kept::<Severity>("low medium high critical");
    assert_words_kept::<Strategy>("adopt ignore revert");
    assert_words_kept::<Tool>("terraform tofu terragrunt");
    assert_words_kept::<Transition>("new recurring changed resolved");
    assert_words_kept::<TriageStatus>("untriaged acknowledged snoozed accepted");
}

/// Stored digests are compared with those of later versions.
#[test]
fn the_digest_of_a_value_stays_the_same() {
    let observations: Vec<Observation> = serde_json::from_str(include_str!("stored/observation.json")).unwrap();
    let of_every_form: &Value = &observations[0].cases[0].attributes["ingress"].stored;
    insta::assert_snapshot!(MaskKey::new([7; 32]).of(of_every_form));
}

#[test]
fn what_pools_get_and_answer_keeps_every_field() {
    assert_kept::<JobRequest>(include_str!("sent/request.json"));
    assert_kept::<JobResult>(include_str!("sent/answer.json"));
}

#[test]
fn webhook_bodies_stay_the_same() {
    let messages: Vec<Message> = serde_json::from_str(include_str!("stored/message.json")).unwrap();
    let bodies: Json =
        messages.iter().map(|message| webhook::render(message, "https://drift.test", Length::Full)).collect();
    insta::assert_snapshot!(format!("{bodies:#}"));
}
