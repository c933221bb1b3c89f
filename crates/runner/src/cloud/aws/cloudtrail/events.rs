//! Which events are writes to an object, and what they say together.

use std::collections::BTreeSet;

use anchorwatch_core::model::finding::{Attribution, Locator};
use jiff::Timestamp;
use serde_json::Value as Json;

const MAX_CHARACTERS: usize = 200;
/// Calls that use an object without changing it, although they are not logged as read-only.
const USES: [&str; 6] =
    ["AssumeRole", "CreateLogStream", "CreateGrant", "RetireGrant", "RunTask", "UpdateInstanceInformation"];

pub struct Object<'a> {
    /// Services list an object under any of its ARN, id and name.
    pub names: BTreeSet<&'a str>,
    arn: Option<&'a str>,
    pub partition: &'a str,
    pub service: Option<&'a str>,
    pub region: Option<&'a str>,
    account: Option<&'a str>,
}

pub struct Write {
    at: Timestamp,
    principal: String,
    action: String,
    source: String,
    is_terraform: bool,
}

impl<'a> Object<'a> {
    pub fn of(Locator::Aws { arn, id, name, region }: &'a Locator) -> Self {
        let part = |place: usize| arn.as_ref()?.split(':').nth(place).filter(|part| !part.is_empty());
        // A bare name needs the service beside it, and EC2's names are unique within a network only.
        let is_generated = |id: &&String| {
            id.rsplit_once('-')
                .is_some_and(|(_, serial)| serial.len() >= 8 && serial.bytes().all(|b| b.is_ascii_hexdigit()))
        };
        let id = id.as_ref().filter(|id| arn.is_some() || is_generated(id) || id.starts_with("arn:"));
        let name = name.as_ref().filter(|_| part(2).is_some_and(|service| service != "ec2"));
        Self {
            names: arn.iter().chain(id).chain(name).map(String::as_str).collect(),
            arn: arn.as_deref(),
            partition: part(1).unwrap_or("aws"),
            service: part(2),
            region: part(3).or(region.as_deref()),
            account: part(4),
        }
    }

    pub fn write_in(&self, event: &Json) -> Option<Write> {
        let record: Json = serde_json::from_str(event["CloudTrailEvent"].as_str()?).ok()?;
        let text = |path: &str| record.pointer(path).and_then(Json::as_str);
        let (action, source) = (text("/eventName")?, text("/eventSource")?.trim_end_matches(".amazonaws.com"));
        let is_write = record["readOnly"] != true && event["ReadOnly"] != "true" && record["errorCode"].is_null();
        let is_of_service =
            self.service.is_none_or(|service| service == source || (service, source) == ("cloudwatch", "monitoring"));
        let is_in_account = self.account.zip(text("/recipientAccountId")).is_none_or(|(own, logged)| own == logged);
        if !is_write
            || !is_of_service
            || !is_in_account
            || USES.iter().any(|name| action.starts_with(name))
            || self.is_namesake(event)
        {
            return None;
        }
        let who = ["arn", "invokedBy", "principalId"].iter().find_map(|field| text(&format!("/userIdentity/{field}")));
        let agent = text("/userAgent").unwrap_or_default();
        let short = |text: &str| text.chars().take(MAX_CHARACTERS).collect();
        Some(Write {
            at: text("/eventTime")?.parse().ok()?,
            principal: short(who?),
            action: short(action),
            source: short(text("/sourceIPAddress").unwrap_or("an unknown address")),
            is_terraform: ["Terraform/", "OpenTofu/", "terraform-provider-"].iter().any(|sign| agent.contains(sign)),
        })
    }

    /// A role and a user can have one name. The type in the event's list is held against the ARN.
    fn is_namesake(&self, event: &Json) -> bool {
        let kind =
            self.arn.and_then(|arn| arn.splitn(6, ':').nth(5)?.split_once('/')).map(|(kind, _)| kind.replace('-', ""));
        let listed = event["Resources"].as_array().into_iter().flatten();
        let own =
            listed.filter(|resource| resource["ResourceName"].as_str().is_some_and(|name| self.names.contains(name)));
        let types: Vec<String> =
            own.filter_map(|resource| Some(resource["ResourceType"].as_str()?.to_lowercase())).collect();
        self.service == Some("iam")
            && !types.is_empty()
            && kind.is_some_and(|kind| !types.iter().any(|it| it.ends_with(&kind)))
    }
}

pub fn judge(writes: Vec<Write>) -> Attribution {
    let others = writes.iter().map(|write| &write.principal).collect::<BTreeSet<_>>().len().saturating_sub(1);
    match writes.into_iter().max_by_key(|write| write.at) {
        Some(Write { at, principal, action, source, is_terraform }) => {
            Attribution::Likely { principal, action, at, source, is_terraform, others }
        }
        None => Attribution::NoMatchingEvent,
    }
}
