use jiff::{SignedDuration, Timestamp};
use serde_json::{Value as Json, json};

use super::*;
use crate::knowledge::Patterns;
use crate::model::finding::{Finding, Fix, FixOutcome, Resolution, Severity};
use crate::model::revert::{Policy, Revert, RevertStatus as Status, Rule, Run, RunEnd};
use crate::model::value::MaskKey;
use crate::plan::{self, Masking, MirrorPaths, Secrets};
use crate::testing::key;

const CHANGE: &str = "/resource_changes/0/change";

/// An update that takes the tag Owner away.
fn plan() -> Json {
    let change = json!({"actions": ["update"],
        "before": {"id": "one", "size": 1, "seen": 7, "password": "first-secret", "tags": {"Name": "a", "Owner": "b"}},
        "after": {"id": "one", "size": 1, "password": "first-secret", "tags": {"Name": "a"}},
        "after_unknown": {"seen": true}, "before_sensitive": {"password": true}});
    json!({"resource_changes": [{"address": "a_b.c", "provider_name": "registry.terraform.io/x/a", "change": change}],
        "configuration": {"root_module": {"resources": [{"address": "a_b.c", "expressions": {}}]}}})
}

/// Each pointer starts at the first resource's change, unless it starts with a slash.
fn with(mut plan: Json, edits: &[(&str, Json)]) -> Json {
    for (pointer, value) in edits {
        let pointer = if pointer.starts_with('/') { pointer.to_string() } else { format!("{CHANGE}/{pointer}") };
        let (parent, name) = pointer.rsplit_once('/').unwrap();
        plan.pointer_mut(parent).unwrap()[name] = value.clone();
    }
    plan
}

fn digest_with(plan: &Json, mut secrets: Secrets, mirror: Option<&MirrorPaths>) -> (PlanDigest, Vec<String>) {
    let known = plan::parse(&plan.to_string(), Masking { key: &key(), secrets: &mut secrets, mirror }).unwrap();
    BarePlan::parse(&plan.to_string(), &key()).unwrap().digest(&known)
}

fn digest(plan: &Json) -> (PlanDigest, Vec<String>) {
    digest_with(plan, Secrets::default(), None)
}

fn passes(plan: &Json, digest: &PlanDigest) -> bool {
    let bare = BarePlan::parse(&plan.to_string(), &MaskKey::new([9; 32])).unwrap();
    bare.is_approved_by(&digest.to_string().parse().unwrap())
}

#[test]
fn a_plan_that_does_anything_else_is_refused() {
    let (approved, uncovered) = digest(&plan());
    assert!(passes(&plan(), &approved) && uncovered.is_empty());
    let mut two = plan()["resource_changes"].clone();
    two.as_array_mut().unwrap().push(json!({"address": "a_b.d", "change": {"actions": ["delete"], "before": {}}}));
    for edits in [
        vec![("before/tags/Owner", json!("another"))],
        vec![("before/tags/Team", json!("x"))],
        vec![("before/size", json!(2))],
        vec![("after/size", json!(2))],
        vec![("before/password", json!("second-secret"))],
        vec![("before/id", json!("two")), ("after/id", json!("two"))],
        vec![("actions", json!(["delete", "create"]))],
        vec![("actions", json!(["no-op"]))],
        vec![("importing", json!({"id": "one"}))],
        vec![("/resource_changes/0/previous_address", json!("a_b.old"))],
        vec![("/resource_changes/0/provider_name", json!("registry.terraform.io/other/a"))],
        vec![("/resource_changes", two)],
        vec![("/resource_changes", json!([]))],
        vec![("/action_invocations", json!([{"address": "action.a.b"}]))],
    ] {
        assert!(!passes(&with(plan(), &edits), &approved), "{edits:?}");
    }
}

#[test]
fn what_moves_beside_the_plan_does_not_count() {
    let (approved, _) = digest(&plan());
    for edits in [
        vec![("before/seen", json!(8))],
        vec![("before/tags/Scan", json!("x")), ("after/tags/Scan", json!("x"))],
        vec![("before/ports", json!([])), ("after/ports", json!(null))],
        vec![("/resource_changes/0/provider_name", json!("registry.opentofu.org/x/a"))],
    ] {
        assert!(passes(&with(plan(), &edits), &approved), "{edits:?}");
    }
}

#[test]
fn a_replacement_is_covered_with_its_order_its_provisioners_and_its_sources() {
    const BLOCK: &str = "/configuration/root_module/resources/0";
    let source = |name: &str| json!({"seen": {"references": [name]}});
    let expressions = format!("{BLOCK}/expressions");
    let replacement = with(plan(), &[("actions", json!(["delete", "create"])), (&expressions, source("x.y.id"))]);
    let (approved, uncovered) = digest(&replacement);
    assert_eq!(uncovered, ["a_b.c.password"]);
    for edits in [
        vec![("actions", json!(["create", "delete"]))],
        vec![("before/size", json!(2)), ("after/size", json!(2))],
        vec![(&expressions, source("x.z.id"))],
        vec![(&format!("{BLOCK}/provisioners"), json!([{"type": "local-exec"}]))],
    ] {
        assert!(!passes(&with(replacement.clone(), &edits), &approved), "{edits:?}");
    }
}

#[test]
fn no_secret_goes_into_a_digest() {
    let in_json = |secret: &str| json!(json!({"user": "app", "api_key": secret}).to_string());
    let changed_to = |secret: &str| {
        let edits = [
            ("before/password", json!(secret)),
            ("before/settings", in_json(secret)),
            ("after/settings", in_json("kept-in-code")),
        ];
        with(plan(), &edits)
    };
    let (approved, uncovered) = digest(&changed_to("second-secret"));
    assert_eq!(uncovered, ["a_b.c.password", "a_b.c.settings"]);
    assert_eq!(approved, digest(&changed_to("third-secret")).0);
    assert!(!passes(&plan(), &approved));

    // Only the service knows this one.
    let known_as_secret = |owner: &str| {
        let mut secrets = Secrets::default();
        secrets.add(owner);
        let plan = with(plan(), &[("before/tags/Owner", json!(owner))]);
        (digest_with(&plan, secrets, None), plan)
    };
    let ((approved, uncovered), pipelines_plan) = known_as_secret("unmarked-one");
    assert_eq!(uncovered, ["a_b.c.tags"]);
    assert_eq!(approved, known_as_secret("unmarked-two").0.0);
    assert!(passes(&pipelines_plan, &approved));
    assert!(!passes(&with(pipelines_plan, &[("after/size", json!(2))]), &approved));
}

#[test]
fn the_folder_does_not_count_and_no_attribute_can_be_let_loose_afterwards() {
    let in_folder = |folder: &str| with(plan(), &[("after/file", json!(format!("{folder}/app/a.zip")))]);
    let mirror = MirrorPaths { mirror_prefix: "/mirror".into(), root_module: "/home/app".into(), repository: None };
    let (approved, uncovered) = digest_with(&in_folder("/mirror/home"), Secrets::default(), Some(&mirror));
    assert_eq!(uncovered, ["a_b.c.file"]);
    assert!(passes(&in_folder("/ci/job"), &approved));

    let loose = approved.to_string().split_once('-').unwrap().1.to_owned();
    let widened = format!("{}-{loose}", digest(&plan()).0).parse().unwrap();
    assert!(!passes(&in_folder("/ci/job"), &widened));
    assert!(["", "abc", &format!("{approved}-")].iter().all(|text| text.parse::<PlanDigest>().is_err()));
}

fn rule() -> Rule {
    Rule {
        name: "tags".into(),
        labels: [("env".to_owned(), "dev".to_owned())].into(),
        type_name: Patterns::any(),
        attribute: Patterns::of(vec!["tags".into()]),
        max_severity: Severity::Low,
        stop_after: 3,
        window: SignedDuration::from_hours(24),
    }
}

fn finding() -> Json {
    json!({"address": "a_b.c", "kind": "changed", "cause": "out_of_band", "on_apply": "update", "severity": "low", "summary": "",
        "changes": [{"path": ["tags", "Owner"], "before": null, "after": "b"}],
        "id": 1, "workspace": "app", "state": "open", "episodes": 1, "first_seen_at": at(0), "opened_at": at(0)})
}

fn fix(edits: &[(&str, Json)]) -> Fix {
    let changes = json!([{"path": ["tags_all", "Owner"], "before": "b", "after": null}, {"path": ["seen"], "before": 7, "after": {"unknown": true}}]);
    let apply = json!({"resources": [{"address": "a_b.c", "action": "update", "changes": changes}], "uncovered": [], "only_undoes_drift": true,
        "settings": {"tool": "tofu", "targets": [], "var_files": [], "backend_config_files": []}});
    let fix = json!({"outcome": FixOutcome::Verified, "summary": "", "notes": [], "remaining": [], "digest": "d", "apply": apply});
    serde_json::from_value(with(fix, edits)).unwrap()
}

#[test]
fn a_rule_takes_only_an_update_of_what_it_names() {
    let asks_for = |edits: &[(&str, Json)], stage: &str| {
        let finding: Finding = serde_json::from_value(with(finding(), edits)).unwrap();
        rule().asks_for(&finding, &[("env".to_owned(), stage.to_owned())].into())
    };
    assert!(asks_for(&[], "dev") && !asks_for(&[], "prod"));
    for edit in [
        ("/severity", json!("medium")),
        ("/cause", json!("two_owners")),
        ("/on_apply", json!("replace")),
        ("/changes/0/path", json!(["size"])),
        ("/changes/0/after", json!({"sensitive": true})),
    ] {
        assert!(!asks_for(std::slice::from_ref(&edit), "dev"), "{edit:?}");
    }

    assert_eq!(rule().objection_to(&fix(&[])), None);
    for edit in [
        ("/outcome", json!("unverified")),
        ("/apply/resources/0/action", json!("replace")),
        ("/apply/resources/0/action", json!("destroy")),
        ("/apply/only_undoes_drift", json!(false)),
        ("/apply/uncovered", json!(["a_b.c.tags"])),
        ("/apply/resources/0/changes/0/path", json!(["size"])),
    ] {
        assert!(rule().objection_to(&fix(std::slice::from_ref(&edit))).is_some(), "{edit:?}");
    }
}

fn at(minutes: i64) -> Timestamp {
    Timestamp::UNIX_EPOCH + SignedDuration::from_mins(minutes)
}

fn waiting(policy: &Policy) -> Revert {
    let mut revert = Revert::new(&serde_json::from_value(finding()).unwrap(), "ci", "dana".into(), at(0));
    revert.take_plan(fix(&[]), policy, at(0));
    revert
}

fn around(policy: &Policy, minutes: i64) -> Circumstances<'_> {
    let finding = FindingNow::AsPlanned;
    Circumstances { policy: Some(policy), finding, is_wanted_by_its_rule: false, last_check_at: None, now: at(minutes) }
}

fn reviewed(revert: &Revert, around: Circumstances) -> Status {
    let mut revert = revert.clone();
    revert.review(&around);
    revert.status
}

#[test]
fn a_second_approver_is_another_person_and_has_until_the_first_approval_expires() {
    let policy = Policy { approvers: 2, ..Policy::default() };
    let mut revert = waiting(&policy);
    assert_eq!(reviewed(&revert, around(&policy, 60)), Status::Expired);
    assert_eq!(revert.approve("dana", "other", &policy, at(30)), Err(NotApproved::OtherDigest));
    revert.approve("dana", "d", &policy, at(30)).unwrap();
    assert_eq!(revert.approve("dana", "d", &policy, at(31)), Err(NotApproved::SamePerson));
    assert_eq!([89, 90].map(|minutes| reviewed(&revert, around(&policy, minutes))), [Status::Waiting, Status::Expired]);
    revert.approve("erin", "d", &policy, at(80)).unwrap();
    assert_eq!(
        [89, 90].map(|minutes| reviewed(&revert, around(&policy, minutes))),
        [Status::Approved, Status::Expired]
    );
    assert_eq!(
        reviewed(&revert, Circumstances { finding: FindingNow::Changed, ..around(&policy, 81) }),
        Status::Outdated
    );
    assert_eq!(reviewed(&revert, Circumstances { policy: None, ..around(&policy, 81) }), Status::Cancelled);
}

#[test]
fn a_rules_approval_ends_when_a_person_steps_in() {
    let policy = Policy { approvers: 2, rules: vec![rule()], ..Policy::default() };
    let mut revert = Revert { rule: Some("tags".into()), ..waiting(&policy) };
    assert_eq!(reviewed(&revert, around(&policy, 1)), Status::Waiting);
    revert.review(&Circumstances { is_wanted_by_its_rule: true, ..around(&policy, 1) });
    assert_eq!(revert.status, Status::Approved);
    assert_eq!(reviewed(&revert, around(&policy, 2)), Status::Cancelled);
}

#[test]
fn a_pipeline_is_asked_again_only_once_it_is_known_to_have_no_run() {
    let policy = Policy::default();
    let mut revert = waiting(&policy);
    revert.begin_to_start(at(0));
    revert.take_news(&News::NoRun, at(1));
    revert.take_news(&News::Unsure("502".into()), at(5));
    assert_eq!([5, 120].map(|minutes| reviewed(&revert, around(&policy, minutes))), [Status::Starting, Status::Failed]);
    revert.take_news(&News::NoRun, at(5));
    assert_eq!(revert.status, Status::Approved);
}

#[test]
fn only_a_check_makes_a_revert_succeed() {
    let policy = Policy::default();
    let mut revert = waiting(&policy);
    revert.begin_to_start(at(0));
    revert.take_news(&News::Ended(Run::default(), RunEnd::Succeeded), at(10));
    // The answer to the request that started it may come after the pipeline's report.
    revert.take_news(&News::Running(Run::default()), at(10));
    let checked_at =
        |minutes| reviewed(&revert, Circumstances { last_check_at: Some(at(minutes)), ..around(&policy, 12) });
    assert_eq!([9, 11].map(checked_at), [Status::Checking, Status::Failed]);
    assert_eq!(reviewed(&revert, around(&policy, 130)), Status::Failed);
    let resolved = |how| reviewed(&revert, Circumstances { finding: FindingNow::Resolved(how), ..around(&policy, 12) });
    assert_eq!([Resolution::Reverted, Resolution::Accepted].map(resolved), [Status::Succeeded, Status::Outdated]);
}
