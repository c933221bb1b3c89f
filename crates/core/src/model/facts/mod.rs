//! What a check saw, masked and before any verdict.

mod inventory;
mod memory;
mod observation;

pub use inventory::{Claim, Inventory, ManagedObject, Neighbour};
pub use memory::Memory;
pub use observation::{Action, ActionReason, Attribute, Case, Declared, Observation, Origin, Upstream};
