//! What the service's unit tests share.

use anchorwatch_core::model::finding::{FindingId, Trail};
use anchorwatch_core::model::workspace::{Tool, Workspace};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use tempfile::TempDir;

use super::store::{Store, Timetable, WorkspaceId};

/// Hour 0 is the start of a Monday.
pub fn hour(hours: i64) -> Timestamp {
    "2027-01-04T00:00:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_hours(hours)
}

pub fn workspace(name: &str) -> Workspace {
    Workspace::new(name.into(), "/".into(), Tool::Tofu)
}

/// The workspaces get the ids 1, 2 and so on. The store lasts as long as the folder.
pub async fn store_with(workspaces: &[Workspace]) -> (Store, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).await.unwrap();
    let mut transaction = store.begin().await.unwrap();
    for workspace in workspaces {
        let timetable = Timetable { schedule: "1h".into(), due_at: hour(0) };
        transaction.watch(workspace, &timetable, hour(9000)).await.unwrap();
    }
    transaction.commit().await.unwrap();
    (store, folder)
}

/// Opens a `high` finding of the kind `changed` in the first workspace.
pub async fn open_finding(store: &Store) -> FindingId {
    let finding = json!({
        "address": "a.b", "kind": "changed", "cause": "out_of_band", "on_apply": "update", "severity": "high",
        "summary": "", "changes": [],
    });
    let mut transaction = store.begin().await.unwrap();
    let id = transaction.open_finding(WorkspaceId(1), None, hour(0)).await.unwrap();
    transaction.put_finding(id, &serde_json::from_value(finding).unwrap(), &Trail::default()).await.unwrap();
    transaction.commit().await.unwrap();
    id
}
