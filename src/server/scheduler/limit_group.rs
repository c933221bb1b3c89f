//! The limits that workspaces share.

use anchorwatch_core::model::workspace::Hours;

/// Workspaces that share a cloud account's limits.
#[derive(Clone, Debug)]
pub struct LimitGroup {
    pub concurrency: Option<usize>,
    pub hours: Option<Hours>,
}
