//! The `[retention]` table.

use anchorwatch_core::model::workspace::parse_length;
use anyhow::{Result, ensure};
use jiff::SignedDuration;
use serde::Deserialize;
use toml::Spanned;

use super::toml_file::TomlFile;
use crate::server::store::Retention;

/// A hundred years.
const MAX_AGE_HOURS: i64 = 36_500 * 24;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a [retention] table")]
pub struct RetentionTable {
    checks: Option<Spanned<String>>,
    history: Option<Spanned<String>>,
}

impl RetentionTable {
    pub fn read(&self, file: &TomlFile) -> Result<Retention> {
        let default = Retention::default();
        Ok(Retention {
            checks: file.optional(&self.checks, |text| parse_age(text))?.unwrap_or(default.checks),
            history: file.optional(&self.history, |text| parse_age(text))?.unwrap_or(default.history),
        })
    }
}

/// Returns `None` for "forever".
fn parse_age(text: &str) -> Result<Option<SignedDuration>> {
    let age = parse_length(text).filter(|age| (1..=MAX_AGE_HOURS).contains(&age.as_hours()));
    ensure!(
        age.is_some() || text == "forever",
        "{text:?} is not an age of an hour or more. Write it as in \"90d\", or \"forever\""
    );
    Ok(age)
}
