//! CloudTrail's record of a call, in EventBridge's envelope.

use serde_json::Value as Json;

use super::{Author, Malformed, made_by, text_at, texts_in, time_at};
use crate::model::event::{CloudEvent, MadeBy};
use crate::model::value::DigestKey;

/// Calls that use an object without changing it, although they are not logged as read-only.
const USES: [&str; 6] =
    ["AssumeRole", "CreateLogStream", "CreateGrant", "RetireGrant", "RunTask", "UpdateInstanceInformation"];
const CREATING_VERBS: [&str; 4] = ["Create", "Put", "Run", "Allocate"];

/// Whether the record is of a call that succeeded and may have changed something.
pub fn is_a_write(record: &Json) -> bool {
    let action = record["eventName"].as_str().unwrap_or_default();
    record["readOnly"] != true && record["errorCode"].is_null() && !USES.iter().any(|name| action.starts_with(name))
}

pub fn principal_of(record: &Json) -> Option<&str> {
    ["arn", "invokedBy", "principalId"].iter().find_map(|field| record["userIdentity"][field].as_str())
}

pub fn read(envelope: &Json) -> Result<Option<CloudEvent>, Malformed> {
    let record = &envelope["detail"];
    let action = text_at(record, "/eventName").ok_or(Malformed)?;
    if !is_a_write(record) {
        return Ok(None);
    }
    let author = Author {
        principal: principal_of(record),
        action,
        at: time_at(record, "/eventTime").or_else(|_| time_at(envelope, "/time"))?,
        source: text_at(record, "/sourceIPAddress"),
        made_by: made_by(text_at(record, "/userAgent")),
    };
    let is_a_services_own = record["userIdentity"]["invokedBy"].is_string();
    let either =
        |in_record, in_envelope| text_at(record, in_record).or(text_at(envelope, in_envelope)).map(str::to_owned);
    Ok(Some(CloudEvent {
        id: DigestKey::PUBLIC.of_text(&record.to_string()),
        account: either("/recipientAccountId", "/account"),
        region: either("/awsRegion", "/region"),
        service: text_at(record, "/eventSource").and_then(|host| host.split('.').next()).map(str::to_owned),
        texts: texts_in([
            &record["requestParameters"],
            &record["responseElements"],
            &record["resources"],
            &envelope["resources"],
        ]),
        author: author.attribution(),
        made_by: author.made_by,
        creates: noun_of(action).filter(|_| author.made_by != MadeBy::Terraform && !is_a_services_own),
        workspace: None,
    }))
}

/// Such as `function` for `CreateFunction20150331`, and `instance` for `RunInstances`.
fn noun_of(action: &str) -> Option<String> {
    let noun = CREATING_VERBS.iter().find_map(|verb| action.strip_prefix(verb))?;
    let noun = noun.split(|character: char| !character.is_ascii_alphabetic()).next()?.to_lowercase();
    match noun.as_str() {
        "" => None,
        "address" => Some("eip".into()),
        "instances" => Some("instance".into()),
        _ => Some(noun),
    }
}
