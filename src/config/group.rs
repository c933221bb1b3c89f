//! The `[[group]]` tables, which limit when and how many of their workspaces are checked.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use anchorwatch_core::model::workspace::Hours;
use anyhow::{Result, ensure};
use jiff::tz::TimeZone;
use serde::Deserialize;
use toml::Spanned;

use super::toml_file::TomlFile;
use super::values::{check_name, read_time_zone};
use crate::server::jobs::LimitGroup;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[group]] table")]
pub struct GroupTable {
    name: Spanned<String>,
    concurrency: Option<NonZeroUsize>,
    hours: Option<Spanned<String>>,
    time_zone: Option<Spanned<String>>,
}

pub fn read_all(
    file: &TomlFile,
    tables: &[GroupTable],
    default_zone: &TimeZone,
) -> Result<BTreeMap<String, LimitGroup>> {
    let mut groups = BTreeMap::new();
    for table in tables {
        let group = table.read(file, default_zone)?;
        file.check(&table.name, |name| {
            let earlier = groups.insert(check_name(name)?, group);
            ensure!(earlier.is_none(), "two groups are named {name:?}. Rename one");
            Ok(())
        })?;
    }
    Ok(groups)
}

impl GroupTable {
    fn read(&self, file: &TomlFile, default_zone: &TimeZone) -> Result<LimitGroup> {
        let zone = read_time_zone(file, &self.time_zone, default_zone)?;
        let hours = file.optional(&self.hours, |text| Hours::parse(text, zone))?;
        Ok(LimitGroup { concurrency: self.concurrency.map(NonZeroUsize::get), hours })
    }
}
