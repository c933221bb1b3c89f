//! Queries that are put together from filters, and the pages that they are read in.

use anyhow::Result;
use futures_util::TryStreamExt;
use sqlx::sqlite::SqliteRow;
use sqlx::{FromRow, QueryBuilder, Row, Sqlite, SqlitePool};

use super::records::Page;

pub type Sql = QueryBuilder<Sqlite>;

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

pub fn and_equals(query: &mut Sql, column: &'static str, wanted: Option<impl ToString>) {
    if let Some(wanted) = wanted {
        query.push(format_args!(" AND {column} = ")).push_bind(wanted.to_string());
    }
}

/// Tests whether the column that was just pushed holds this text.
pub fn like(query: &mut Sql, part: &str) {
    let escaped = part.trim().replace('^', "^^").replace('%', "^%").replace('_', "^_");
    query.push(" LIKE ").push_bind(format!("%{escaped}%")).push(" ESCAPE '^'");
}

impl Window {
    pub fn first(limit: u16) -> Self {
        Self { after: None, limit }
    }

    /// `query` has to end in a WHERE clause, and to select `column`, by which the rows are ordered.
    pub(super) async fn fetch<T: for<'r> FromRow<'r, SqliteRow>>(
        self,
        pool: &SqlitePool,
        mut query: Sql,
        column: &str,
        direction: Direction,
    ) -> Result<Page<T>> {
        let (beyond, order) = match direction {
            Direction::OldestFirst => (">", "ASC"),
            Direction::NewestFirst => ("<", "DESC"),
        };
        if let Some(after) = self.after {
            query.push(format_args!(" AND {column} {beyond} ")).push_bind(after);
        }
        // One row more tells whether there is a next page.
        query.push(format_args!(" ORDER BY {column} {order} LIMIT ")).push_bind(i64::from(self.limit) + 1);

        let column_name = column.rsplit('.').next().unwrap_or(column);
        let mut page = Page { items: Vec::new(), next: None };
        let mut cursor = 0_i64;
        let mut rows = query.build().fetch(pool);
        while let Some(row) = rows.try_next().await? {
            if page.items.len() == usize::from(self.limit) {
                page.next = Some(cursor.to_string());
            } else {
                cursor = row.try_get(column_name)?;
                page.items.push(T::from_row(&row)?);
            }
        }
        Ok(page)
    }
}

impl<T> Page<T> {
    pub(super) fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(convert).collect(), next: self.next }
    }
}
