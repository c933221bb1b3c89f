//! The cloud stores the code's value in another spelling, and the provider takes that for a difference on every plan.

use super::{Explanation, Inquiry, MAX_EVIDENCE};
use crate::diagnose::wording::show;
use crate::diff::spelling;
use crate::model::finding::{Cause, Kind};
use crate::model::value::{Change, DigestKey, Value};

pub fn explain(Inquiry { sifted, context, .. }: &Inquiry) -> Option<Explanation> {
    let mut respelled = Vec::new();
    for change in &sifted.planned {
        if let Some(kind_of_value) = respelling(change, context.key) {
            respelled.push((change, kind_of_value));
        }
    }
    let (first, kind_of_value) = respelled.first()?;
    let summary = format!(
        "The code's {} and the cloud's {} in {} are the same {kind_of_value}, so every plan shows a change. Write the cloud's spelling.",
        show(&first.after),
        show(&first.before),
        first.path.attribute(),
    );
    let evidence = respelled.iter().take(MAX_EVIDENCE).map(|(change, _)| advice(change)).collect();
    let explanation = Explanation::new(Kind::Perpetual, Cause::Normalisation, summary);
    Some(explanation.with_changes(sifted.planned.clone()).with_evidence(evidence))
}

fn advice(change: &Change) -> String {
    format!("In {}, write {} for {}.", change.path.attribute(), show(&change.before), show(&change.after))
}

/// If the two sides of a planned change mean the same, returns what kind of value they are.
fn respelling(change: &Change, key: &DigestKey) -> Option<&'static str> {
    let cloud = &change.before;
    let code = &change.after;
    match (cloud, code) {
        (Value::Document(_), _) if key.of(cloud) == key.of(code) && !spelling::is_free_text(&change.path) => {
            Some("JSON")
        }
        (Value::List(_), Value::List(_)) if is_sorted_copy(cloud, code) => Some("list, which the cloud sorts"),
        _ => spelling::respelling(&change.path, code, cloud),
    }
}

fn is_sorted_copy(cloud: &Value, code: &Value) -> bool {
    let texts = |list: &Value| list.items().iter().map(Value::scalar_text).collect::<Option<Vec<_>>>();
    let (Some(in_cloud), Some(mut in_code)) = (texts(cloud), texts(code)) else { return false };
    in_code.sort();
    in_cloud == in_code
}
