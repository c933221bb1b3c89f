//! Decides about approved reverts: whether a plan is the approved one, whether a rule may approve it, and what comes
//! next. `patch::revert` works out the apply itself.

mod digest;
mod effects;
mod progress;
pub mod rules;
#[cfg(test)]
mod tests;

pub use digest::{BarePlan, PlanDigest};
pub use effects::planned_resources;
pub use progress::{Circumstances, FindingNow, News, NotApproved};
