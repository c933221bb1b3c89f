//! A `[[channel]]` table.

use std::collections::{BTreeMap, BTreeSet};

use anchorwatch_core::model::alert::{Notice, Route};
use anchorwatch_core::model::finding::{Kind, Severity};
use anchorwatch_core::model::workspace::{Hours, Schedule, Secret, SecretSource, parse_duration};
use anyhow::{Context, Result, ensure};
use jiff::tz::TimeZone;
use secrecy::ExposeSecret;
use serde::Deserialize;
use toml::Spanned;

use super::document::Document;
use super::file::{Reference, Url};
use super::settings::{check_name, time_zone};
use crate::server::channel;
use crate::server::channel::{Channel, Receiver};

/// The store hands routing the starts of this many episodes.
const MAX_FLAP_AFTER: u8 = 20;

#[derive(Clone, Copy, PartialEq, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
enum Type {
    Slack,
    Teams,
    PagerDuty,
    Alertmanager,
    Email,
    Webhook,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a text, or a list of them")]
pub enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Written {
    pub name: Spanned<String>,
    #[serde(rename = "type")]
    kind: Spanned<Type>,
    url: Option<Spanned<Url>>,
    secret: Option<Spanned<Reference>>,
    token: Option<Spanned<Reference>>,
    routing_key: Option<Spanned<Reference>>,
    channel: Option<String>,
    from: Option<String>,
    to: Option<OneOrMany>,
    #[serde(default)]
    labels: BTreeMap<String, OneOrMany>,
    min_severity: Option<Severity>,
    kinds: Option<Vec<Kind>>,
    events: Option<BTreeSet<Notice>>,
    after_checks: Option<std::num::NonZeroU32>,
    after_failures: Option<std::num::NonZeroU32>,
    remind_every: Option<Spanned<String>>,
    quiet_hours: Option<Spanned<String>>,
    wake_for: Option<Severity>,
    flap_after: Option<Spanned<u8>>,
    flap_window: Option<Spanned<String>>,
    digest: Option<Spanned<String>>,
    time_zone: Option<Spanned<String>>,
}

impl OneOrMany {
    pub fn all(&self) -> Vec<String> {
        match self {
            Self::One(one) => vec![one.clone()],
            Self::Many(all) => all.clone(),
        }
    }
}

impl Written {
    pub fn secret_sources(&self) -> impl Iterator<Item = &SecretSource> {
        let references =
            [&self.secret, &self.token, &self.routing_key].into_iter().flatten().map(|it| it.get_ref().source());
        references.chain(self.url.iter().filter_map(|url| url.get_ref().source()))
    }

    pub fn read(&self, document: &Document, zone: &TimeZone) -> Result<Channel> {
        let kind = *self.kind.get_ref();
        let hosted = match kind {
            Type::Slack if self.token.is_some() => Some("https://slack.com/api".into()),
            Type::PagerDuty => Some("https://events.pagerduty.com/v2/enqueue".into()),
            _ => None,
        };
        let url = match &self.url {
            Some(url) if kind == Type::Email => document.url(url)?,
            Some(url) => document.http_url(url)?,
            None => document.check(&self.kind, |_| hosted.context("the channel needs a `url`"))?,
        };
        let secret =
            |reference: &Option<Spanned<Reference>>| reference.as_ref().map(|it| document.secret(it)).transpose();
        let secrets = [secret(&self.secret)?, secret(&self.token)?, secret(&self.routing_key)?];
        let receiver = document.check(&self.kind, |_| self.receiver(&url, secrets))?;
        let mut route =
            self.route(document, &time_zone(document, self.time_zone.as_ref())?.unwrap_or_else(|| zone.clone()))?;
        // Elsewhere it would be a second message about each finding.
        if self.events.is_none() && matches!(receiver, Receiver::SlackBot { .. } | Receiver::Webhook { .. }) {
            route.events.insert(Notice::Attributed);
        }
        Ok(Channel { name: document.check(&self.name, |name| check_name(name))?, url, receiver, route })
    }

    fn receiver(&self, url: &Secret, [secret, token, routing_key]: [Option<Secret>; 3]) -> Result<Receiver> {
        let kind = *self.kind.get_ref();
        for (key, is_given, types) in [
            ("secret", secret.is_some(), &[Type::Webhook][..]),
            ("token", token.is_some(), &[Type::Slack, Type::Alertmanager]),
            ("routing_key", routing_key.is_some(), &[Type::PagerDuty]),
            ("channel", self.channel.is_some(), &[Type::Slack]),
            ("from", self.from.is_some(), &[Type::Email]),
            ("to", self.to.is_some(), &[Type::Email]),
            ("digest", self.digest.is_some(), &[Type::Slack, Type::Teams, Type::Email, Type::Webhook]),
        ] {
            ensure!(!is_given || types.contains(&kind), "a channel of the type {kind} has no `{key}`. Remove it");
        }
        let needs = |key: &str| format!("the channel needs `{key}`");
        Ok(match kind {
            Type::Slack if token.is_none() && self.channel.is_none() => Receiver::Slack,
            Type::Slack => Receiver::SlackBot {
                token: token.context(needs("token"))?,
                channel: self.channel.clone().context(needs("channel"))?,
            },
            Type::Teams => Receiver::Teams,
            Type::PagerDuty => Receiver::PagerDuty { routing_key: routing_key.context(needs("routing_key"))? },
            Type::Alertmanager => Receiver::Alertmanager { token },
            Type::Email => {
                let (from, to) =
                    (self.from.clone().context(needs("from"))?, self.to.as_ref().context(needs("to"))?.all());
                channel::check_settings(url.expose_secret(), &from, &to)?;
                Receiver::Email { from, to }
            }
            Type::Webhook => {
                ensure!(
                    secret.as_ref().is_none_or(|secret| standardwebhooks::Webhook::new(secret.expose_secret()).is_ok()),
                    "the secret is not in base64. Make one with `echo whsec_$(openssl rand -base64 32)`"
                );
                Receiver::Webhook { secret }
            }
        })
    }

    fn route(&self, document: &Document, zone: &TimeZone) -> Result<Route> {
        let usual = Route::default();
        let digest = |text: &String| match text.as_str() {
            "daily" => Schedule::parse("0 9 * * *", zone.clone()),
            "weekly" => Schedule::parse("0 9 * * MON", zone.clone()),
            line => Schedule::parse(line, zone.clone()),
        };
        let flap_after = |count: &u8| {
            ensure!(
                *count != 1 && *count <= MAX_FLAP_AFTER,
                "flap_after is a number from 2 to {MAX_FLAP_AFTER}, or 0 for never"
            );
            Ok(*count)
        };
        Ok(Route {
            labels: self.labels.iter().map(|(key, values)| (key.clone(), values.all())).collect(),
            min_severity: self.min_severity.unwrap_or(usual.min_severity),
            kinds: self.kinds.clone(),
            events: self.events.clone().unwrap_or(usual.events),
            after_checks: self.after_checks.map_or(usual.after_checks, Into::into),
            after_failures: self.after_failures.map_or(usual.after_failures, Into::into),
            remind_every: document.optional(&self.remind_every, |text| parse_duration(text))?,
            quiet_hours: document.optional(&self.quiet_hours, |text| Hours::parse(text, zone.clone()))?,
            wake_for: self.wake_for,
            flap_after: document.optional(&self.flap_after, flap_after)?.unwrap_or(usual.flap_after),
            flap_window: document
                .optional(&self.flap_window, |text| parse_duration(text))?
                .unwrap_or(usual.flap_window),
            digest: document.optional(&self.digest, digest)?,
        })
    }
}
