//! Whether a change inside an IAM policy allows more than before.

use std::sync::Arc;

use wildmatch::WildMatch;

use crate::model::value::{Change, Member, Step, Value};

pub fn statement(change: &Change) -> Option<&Arc<Member>> {
    let is_statement =
        |member: &&Arc<Member>| matches!(&change.path.0[member.depth - 1], Step::Key(key) if key == "Statement");
    change.members.iter().find(is_statement)
}

fn has_effect(statement: &Value, effect: &str) -> bool {
    statement.get("Effect").as_str() == Some(effect)
}

pub fn widens(change: &Change) -> bool {
    let Some(member) = statement(change) else {
        // A whole policy, or a whole statement, came or went.
        let holds = |value: &Value, effect| value.any(&|part| has_effect(part, effect));
        return (holds(&change.after, "Allow") && !holds(&change.before, "Allow"))
            || (holds(&change.before, "Deny") && change.after.is_empty());
    };
    let Some(field) = change.path.0.get(member.depth + 1).map(Step::text) else {
        return has_effect(&member.after, "Allow") || has_effect(&member.before, "Deny");
    };
    let is_new_in = |value: &Value, other: &Value| {
        let mut is_new = false;
        value.for_each_leaf("", &mut |_, leaf| is_new |= !is_covered(leaf, other.get(&field)));
        is_new
    };
    let (gains, loses) = (is_new_in(&change.after, &member.before), is_new_in(&change.before, &member.after));
    let allows = has_effect(&member.after, "Allow");
    match field.as_str() {
        "Effect" => allows,
        "Action" | "Resource" | "Principal" => {
            if allows {
                gains
            } else {
                loses
            }
        }
        "NotAction" | "NotResource" | "NotPrincipal" => {
            if allows {
                loses || member.before.get(&field).is_empty()
            } else {
                gains
            }
        }
        // A new condition narrows its statement. Any other edit of one may widen it.
        "Condition" => {
            let is_new_condition =
                change.before == Value::Null && change.members.last().is_some_and(|last| Arc::ptr_eq(last, member));
            is_new_condition != allows || !(is_new_condition || change.after == Value::Null)
        }
        _ => false,
    }
}

fn is_covered(leaf: &Value, patterns: &Value) -> bool {
    let covers = |pattern: &str, text: &str| WildMatch::new_case_insensitive(pattern).matches(text);
    patterns.any(&|pattern| {
        pattern == leaf || pattern.as_str().zip(leaf.as_str()).is_some_and(|(pattern, text)| covers(pattern, text))
    })
}
