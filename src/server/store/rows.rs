//! Columns into values, and rows into pages.

use std::str::FromStr;

use anyhow::{Context, Result};
use futures_util::TryStreamExt;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use sqlx::sqlite::SqliteRow;
use sqlx::{QueryBuilder, Row, Sqlite, SqlitePool};

use crate::server::store::records::Page;

pub type Query = QueryBuilder<Sqlite>;

pub trait Columns {
    fn optional_time(&self, column: &str) -> Result<Option<Timestamp>>;
    fn optional_text(&self, column: &str) -> Result<Option<&str>>;

    fn time(&self, column: &str) -> Result<Timestamp> {
        self.optional_time(column)?.with_context(|| format!("{column} is null"))
    }

    fn optional_json<T: DeserializeOwned>(&self, column: &str) -> Result<Option<T>> {
        Ok(self.optional_text(column)?.map(serde_json::from_str).transpose()?)
    }

    fn json<T: DeserializeOwned>(&self, column: &str) -> Result<T> {
        self.optional_json(column)?.with_context(|| format!("{column} is null"))
    }

    fn optional_word<T: FromStr<Err = strum::ParseError>>(&self, column: &str) -> Result<Option<T>> {
        Ok(self.optional_text(column)?.map(str::parse).transpose()?)
    }

    fn word<T: FromStr<Err = strum::ParseError>>(&self, column: &str) -> Result<T> {
        self.optional_word(column)?.with_context(|| format!("{column} is null"))
    }
}

impl Columns for SqliteRow {
    fn optional_time(&self, column: &str) -> Result<Option<Timestamp>> {
        Ok(self.try_get::<Option<i64>, _>(column)?.map(Timestamp::from_millisecond).transpose()?)
    }

    fn optional_text(&self, column: &str) -> Result<Option<&str>> {
        Ok(self.try_get(column)?)
    }
}

/// A page's place in a list. It goes by id, so rows that arrive meanwhile do not shift it.
#[derive(Clone, Copy)]
pub struct Window {
    pub after: Option<i64>,
    pub limit: u16,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    OldestFirst,
    NewestFirst,
}

pub fn and_equals(query: &mut Query, column: &'static str, wanted: Option<impl ToString>) {
    if let Some(wanted) = wanted {
        query.push(format_args!(" AND {column} = ")).push_bind(wanted.to_string());
    }
}

/// Whether the column just pushed holds this text.
pub fn like(query: &mut Query, part: &str) {
    let escaped = part.trim().replace('^', "^^").replace('%', "^%").replace('_', "^_");
    query.push(" LIKE ").push_bind(format!("%{escaped}%")).push(" ESCAPE '^'");
}

impl Window {
    pub fn first(limit: u16) -> Self {
        Self { after: None, limit }
    }

    /// `query` ends in a WHERE clause, and selects `column`.
    pub(super) async fn fetch<T>(
        self,
        pool: &SqlitePool,
        mut query: Query,
        (column, order): (&str, Direction),
        read: impl Fn(&SqliteRow) -> Result<T>,
    ) -> Result<Page<T>> {
        let (beyond, direction) = if order == Direction::OldestFirst { (">", "ASC") } else { ("<", "DESC") };
        if let Some(after) = self.after {
            query.push(format_args!(" AND {column} {beyond} ")).push_bind(after);
        }
        query.push(format_args!(" ORDER BY {column} {direction} LIMIT ")).push_bind(i64::from(self.limit) + 1);
        let name = column.rsplit('.').next().unwrap_or(column);
        let mut all = read_each(pool, query, |row| Ok((row.try_get::<i64, _>(name)?, read(row)?))).await?;
        let is_cut = all.len() > self.limit.into();
        all.truncate(self.limit.into());
        let next = all.last().filter(|_| is_cut).map(|(id, _)| id.to_string());
        Ok(Page { items: all.into_iter().map(|(_, item)| item).collect(), next })
    }
}

/// As they arrive: a row takes several times the memory of what is read from it.
pub async fn read_each<T>(
    pool: &SqlitePool,
    mut query: Query,
    read: impl Fn(&SqliteRow) -> Result<T>,
) -> Result<Vec<T>> {
    let (mut rows, mut all) = (query.build().fetch(pool), Vec::new());
    while let Some(row) = rows.try_next().await? {
        all.push(read(&row)?);
    }
    Ok(all)
}
