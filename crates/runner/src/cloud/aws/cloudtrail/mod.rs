//! Asks AWS CloudTrail who last wrote to an object.

mod events;

use std::collections::HashMap;
use std::time::Duration;

use anchorwatch_core::model::finding::{Attribution, Question};
use anyhow::{Result, bail};
use serde_json::{Value as Json, json};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until};

use self::events::Object;
use crate::cloud::aws::Caller;

/// It allows two calls a second in each account and region.
const BETWEEN_CALLS: Duration = Duration::from_millis(550);
const LOOKUP_EVENTS: &str = "com.amazonaws.cloudtrail.v20131101.CloudTrail_20131101.LookupEvents";
const MAX_PAGES: usize = 10;
const MAX_TRIES: u32 = 4;
/// Each global service logs in one region of its partition.
const GLOBAL_SERVICES: [&str; 5] = ["iam", "cloudfront", "route53", "organizations", "waf"];

static NEXT_CALL: Mutex<Option<Instant>> = Mutex::const_new(None);

/// `env` is the workspace's, with its credentials.
pub async fn look_up(question: &Question, env: HashMap<String, String>) -> Result<Attribution> {
    let object = Object::of(&question.locator);
    let region = match (object.partition, object.service) {
        ("aws-cn", Some(service)) if GLOBAL_SERVICES.contains(&service) => Some("cn-north-1"),
        ("aws-us-gov", Some(service)) if GLOBAL_SERVICES.contains(&service) => Some("us-gov-west-1"),
        (_, Some(service)) if GLOBAL_SERVICES.contains(&service) => Some("us-east-1"),
        _ => object.region,
    };
    let caller = Caller::new(region, env)?;

    let mut found = Vec::new();
    for name in &object.names {
        let mut request = json!({
            "LookupAttributes": [{"AttributeKey": "ResourceName", "AttributeValue": name}], "MaxResults": 50,
            "StartTime": question.from.as_second(), "EndTime": question.to.as_second() + 1,
        });
        for page in 1.. {
            let answer = call(&caller, &request).await?;
            found.extend(answer["Events"].as_array().into_iter().flatten().filter_map(|event| object.write_in(event)));
            match answer["NextToken"].as_str() {
                None => break,
                // The newest come first, so a write that has been found is the last one.
                Some(_) if page == MAX_PAGES && !found.is_empty() => break,
                Some(_) if page == MAX_PAGES => bail!("it has too many events for that resource"),
                Some(next) => request["NextToken"] = next.into(),
            }
        }
    }
    Ok(events::judge(found))
}

async fn call(caller: &Caller, request: &Json) -> Result<Json> {
    let mut next_call = NEXT_CALL.lock().await;
    for tries in 1..=MAX_TRIES {
        sleep_until(next_call.unwrap_or_else(Instant::now)).await;
        let (is_ok, answer) = caller.call("cloudtrail", ("1.1", LOOKUP_EVENTS), request).await?;
        let code = answer["__type"].as_str().and_then(|name| name.rsplit('#').next()).unwrap_or("an error");
        let is_throttled = !is_ok && code.contains("Throttl");
        *next_call = Some(Instant::now() + BETWEEN_CALLS * if is_throttled { 2u32.pow(tries) } else { 1 });
        if is_ok && answer.is_object() {
            return Ok(answer);
        } else if !is_throttled {
            bail!("CloudTrail answered {code}. See that the workspace's credentials allow cloudtrail:LookupEvents");
        }
    }
    bail!("CloudTrail keeps throttling the lookups")
}
