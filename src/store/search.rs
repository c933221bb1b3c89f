//! Lists of findings. Two indexes hold every column that a filter reads, so a search never loads a body in vain.

use anyhow::Result;
use serde::Deserialize;
use sqlx::Row;
use utoipa::{IntoParams, ToSchema};

use super::findings::tracked;
use super::rows::{Order, Query, and_equals, like};
use super::workspaces::and_labelled;
use super::{Store, Window};
use crate::model::{FindingState, Kind, Page, Severity, TrackedFinding, TriageStatus};

#[derive(Clone, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct FindingFilter {
    /// Without it, the findings of all watched workspaces.
    pub workspace: Option<String>,
    pub state: Option<FindingState>,
    pub kind: Option<Kind>,
    pub severity: Option<Severity>,
    pub triage: Option<TriageStatus>,
    pub address: Option<String>,
    /// Of the workspace, as in `team=payments`.
    pub label: Option<String>,
    /// A part of the address, or of the workspace's name.
    pub q: Option<String>,
    #[param(inline)]
    pub sort: Option<Sort>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Sort {
    Newest,
    Severity,
}

impl Store {
    pub async fn findings(&self, filter: FindingFilter, window: Window) -> Result<Page<TrackedFinding>> {
        let column = if filter.sort == Some(Sort::Severity) { "priority" } else { "id" };
        let index = if filter.workspace.is_some() { "address" } else { column };
        let mut query = Query::new(format!(
            "SELECT f.*, w.name FROM findings f INDEXED BY findings_by_{index} CROSS JOIN workspaces w
             WHERE w.id = f.workspace_id"
        ));
        // SQLite tests these in their order. Looking up a finding's workspace costs most, so it comes last.
        and_equals(&mut query, "f.state", filter.state);
        and_equals(&mut query, "f.kind", filter.kind);
        and_equals(&mut query, "f.severity", filter.severity);
        and_equals(&mut query, "f.triage_status", filter.triage);
        and_equals(&mut query, "f.address", filter.address);
        if let Some(part) = &filter.q {
            like(query.push(" AND (f.address"), part);
            if self.is_in_a_workspace_name(part).await? {
                like(query.push(" OR +f.workspace_id IN (SELECT id FROM workspaces WHERE name"), part);
                query.push(")");
            }
            query.push(")");
        }
        query.push(" AND f.workspace_id IN (SELECT id FROM workspaces WHERE ");
        query.push(if filter.workspace.is_some() { "true" } else { "is_watched" });
        and_equals(&mut query, "name", filter.workspace);
        and_labelled(&mut query, filter.label);
        query.push(")");
        window.fetch(&self.readers, query, (&format!("f.{column}"), Order::NewestFirst), tracked).await
    }

    async fn is_in_a_workspace_name(&self, part: &str) -> Result<bool> {
        let mut query = Query::new("SELECT 1 FROM workspaces WHERE name");
        like(&mut query, part);
        Ok(query.build().fetch_optional(&self.readers).await?.is_some())
    }

    /// Those that came back most often, each with the seconds that an episode lasted on average.
    pub async fn repeats(&self, limit: u16) -> Result<Vec<(TrackedFinding, i64)>> {
        let query = sqlx::query(
            "SELECT f.*, w.name, (SELECT CAST(coalesce(avg(resolved_at - opened_at), 0) / 1000 AS INTEGER)
                    FROM episodes WHERE finding_id = f.id) AS seconds
             FROM findings f INDEXED BY findings_repeated CROSS JOIN workspaces w
             WHERE f.episodes > 1 AND w.id = f.workspace_id AND w.is_watched ORDER BY f.episodes DESC LIMIT ?",
        );
        let rows = query.bind(limit).fetch_all(&self.readers).await?;
        rows.iter().map(|row| Ok((tracked(row)?, row.try_get("seconds")?))).collect()
    }
}
