//! A revert that somebody approves, and that the user's own pipeline applies.

mod apply;
mod policy;
mod record;

pub use apply::{ApplySettings, PlannedApply, PlannedResource};
pub use policy::{Policy, Rule};
pub use record::{Approval, Revert, RevertStatus, Run, RunEnd};
