//! Examples and properties of the diff.

use proptest::prelude::*;
use serde_json::{Value as Json, json};

use super::*;
use crate::plan::value_of;
use crate::testing::{any_json, key, seeded};

fn set_shape() -> Shape {
    Form::Set(Box::default()).into()
}

fn rule(number: usize, port: usize) -> Json {
    json!({"protocol": "tcp", "port": port, "cidr": format!("10.{}.{}.0/24", number / 256, number % 256), "note": format!("n{number}")})
}

fn shown(shape: Option<&Shape>, stored: Json, cloud: Json) -> Vec<String> {
    let changes = drift(&key(), "it", shape, &value_of(stored), &value_of(cloud));
    changes.iter().map(|it| format!("{} {} {}", it.path, it.before.to_json(), it.after.to_json())).collect()
}

#[test]
fn null_against_empty_is_no_change() {
    for empty in [json!(""), json!([]), json!({}), json!({"inner": []})] {
        assert_eq!(shown(None, Json::Null, empty), [""; 0]);
    }
}

#[test]
fn an_edited_rule_shows_as_its_changed_fields() {
    let named = |port, access| json!({"name": "ssh", "port": port, "access": access});
    let stored = json!([named(22, "deny"), rule(1, 80)]);
    let cloud = json!([rule(1, 80), named(2222, "allow")]);
    assert_eq!(shown(Some(&set_shape()), stored, cloud), [r#"it[ssh].access "deny" "allow""#, "it[ssh].port 22 2222"]);
}

#[test]
fn a_policy_is_compared_by_meaning() {
    let policy = |statement: Json| json!(json!({"Statement": statement}).to_string());
    let short = policy(json!({"Sid": "Read", "Action": "s3:Get"}));
    assert_eq!(shown(None, short.clone(), policy(json!([{"Action": ["s3:Get"], "Sid": "Read"}]))), [""; 0]);
    let wider = policy(json!([{"Sid": "Read", "Action": ["s3:Put", "s3:Get"]}]));
    assert_eq!(shown(None, short, wider), [r#"it.Statement[Read].Action[s3:Put] null "s3:Put""#]);
}

#[test]
fn five_thousand_edited_elements_are_each_paired_with_their_own() {
    let stored: Json = (0..5000).map(|number| rule(number, 80)).collect();
    let cloud: Json = (0..5000).rev().map(|number| rule(number, 81)).collect();
    let changes = shown(Some(&set_shape()), stored, cloud);
    assert_eq!(changes.len(), 5000);
    assert!(changes.iter().all(|change| change.ends_with(".port 80 81")));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn shuffling_a_set_yields_no_change(
        (stored, cloud) in prop::collection::vec(any_json(), 0..12).prop_flat_map(|all| (Just(all.clone()), Just(all).prop_shuffle()))
    ) {
        prop_assert_eq!(shown(Some(&set_shape()), stored.into(), cloud.into()), [""; 0]);
    }

    #[test]
    fn values_that_differ_in_meaning_give_a_change_and_each_change_is_real(stored in any_json(), cloud in any_json()) {
        let key = key();
        let stored = value_of(stored);
        let cloud = value_of(cloud);
        let changes = drift(&key, "it", None, &stored, &cloud);
        prop_assert_eq!(changes.is_empty(), key.of(&stored) == key.of(&cloud));
        prop_assert!(changes.iter().all(|change| change.before != change.after || change.members.last().is_some()));
    }

    #[test]
    fn the_planned_change_that_undoes_a_drift_is_its_mirror_image(stored in any_json(), cloud in any_json()) {
        let key = key();
        let stored = value_of(stored);
        let cloud = value_of(cloud);
        let undone: Vec<Change> = drift(&key, "it", None, &stored, &cloud).iter().map(Change::reversed).collect();
        prop_assert_eq!(planned(&key, "it", None, &cloud, &stored), undone);
    }
}
