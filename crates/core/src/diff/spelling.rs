//! Two spellings of one value.

use std::net::IpAddr;

use ipnet::IpNet;
use jiff::{SignedDuration, Timestamp};

use crate::model::value::{Digest, DigestKey, Path, Value};
use crate::model::workspace::parse_length;

/// An API stores these as given, so another spelling there is somebody's edit.
const FREE_TEXT: &[&str] = &[
    "tags",
    "tags_all",
    "volume_tags",
    "labels",
    "annotations",
    "description",
    "comment",
    "display_name",
    "value",
    "insecure_value",
    "variables",
    "environment",
    "environment_variables",
    "env",
    "app_settings",
    "data",
    "metadata",
    "input",
    "triggers",
    "triggers_replace",
    "keepers",
    "content",
    "user_data",
];

/// One text for all spellings of a scalar.
pub fn canonical(field: &str, value: &Value) -> Option<String> {
    let text = value.scalar_text()?.trim().to_lowercase();
    let rules = [network, protocol, number, duration, instant, host_name];
    Some(rules.iter().find_map(|rule| rule(field, &text)).unwrap_or(text))
}

/// The digests under which a leaf is recognised: as it is, which a masked copy shares, and in its canonical spelling.
pub fn digests(key: &DigestKey, field: &str, leaf: &Value) -> Vec<Digest> {
    let mut digests = vec![key.of(leaf)];
    digests.extend(canonical(field, leaf).map(|text| key.of_text(&text)));
    digests.dedup();
    digests
}

pub fn is_free_text(path: &Path) -> bool {
    path.keys().any(|key| FREE_TEXT.contains(&key))
}

/// How the cloud's value is merely its own way of writing the other one, if it is.
pub fn respelling(path: &Path, written: &Value, cloud: &Value) -> Option<&'static str> {
    if is_free_text(path) {
        return None;
    }
    let field = path.keys().next_back()?;
    let (written, cloud) = (written.scalar_text()?, cloud.scalar_text()?);
    let (lower_written, lower_cloud) = (written.to_lowercase(), cloud.to_lowercase());
    let agree = |rule: fn(&str, &str) -> Option<String>| {
        rule(field, &lower_written).is_some_and(|spelled| rule(field, &lower_cloud) == Some(spelled))
    };
    if written == cloud {
        None
    } else if network(field, &lower_written).is_some_and(|spelled| spelled == cloud) {
        Some("address")
    } else if lower_written == lower_cloud {
        // Azure also rewrites the case of parts of its ids.
        let is_folded = cloud == lower_cloud || cloud == cloud.to_uppercase() || cloud.starts_with("/subscriptions/");
        is_folded.then_some("text, in another letter case")
    } else if written.trim() == cloud {
        Some("text, without its outer white space")
    } else {
        type Canonical = fn(&str, &str) -> Option<String>;
        let rules: [(Canonical, _); 5] = [
            (protocol, "protocol"),
            (number, "number"),
            (duration, "duration"),
            (instant, "time"),
            (host_name, "host name"),
        ];
        rules.into_iter().find(|(rule, _)| agree(*rule)).map(|(_, name)| name)
    }
}

fn network(_field: &str, text: &str) -> Option<String> {
    let (address, length) = text.split_once('/').map_or((text, None), |(address, length)| (address, Some(length)));
    let address: IpAddr = address.parse().ok()?;
    match length {
        Some(length) => Some(IpNet::new(address, length.parse().ok()?).ok()?.trunc().to_string()),
        None => Some(address.to_string()),
    }
}

fn protocol(field: &str, text: &str) -> Option<String> {
    let numbers = [("all", "-1"), ("icmp", "1"), ("tcp", "6"), ("udp", "17"), ("icmpv6", "58")];
    let found = numbers.iter().find(|(name, number)| field.ends_with("protocol") && (text == *name || text == *number));
    found.map(|(name, _)| (*name).to_owned())
}

/// Version 1.10 is not 1.1, and an id's leading zeros count.
fn number(field: &str, text: &str) -> Option<String> {
    let is_decimal = text.bytes().all(|b| b.is_ascii_digit() || b == b'.' || b == b'-') && text.len() <= 15;
    let is_identifier = field.contains("version") || field.ends_with("id") || field.ends_with("name");
    (is_decimal && !is_identifier).then(|| text.parse::<f64>().ok()).flatten().map(|number| number.to_string())
}

fn duration(_field: &str, text: &str) -> Option<String> {
    let length = text.parse::<SignedDuration>().ok().or_else(|| parse_length(text)).filter(|_| !text.contains(':'))?;
    Some(format!("{length:#}"))
}

fn instant(_field: &str, text: &str) -> Option<String> {
    text.parse::<Timestamp>().ok().map(|instant| instant.to_string())
}

fn host_name(_field: &str, text: &str) -> Option<String> {
    let name = text.strip_suffix('.').unwrap_or(text);
    // The host is the last word of an MX or SRV record.
    let host = name.rsplit(' ').next()?;
    let is_host = host.contains('.') && host.bytes().all(|b| b.is_ascii_alphanumeric() || b".-_*".contains(&b));
    is_host.then(|| name.to_owned())
}
