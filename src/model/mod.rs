//! The vocabulary that every other module shares. Plain data, with no I/O.

mod address;
mod change;
mod digest;
mod finding;
mod observation;
mod report;
mod secret;
mod shape;
mod value;

pub use address::{Address, InstanceKey};
pub use change::{Change, Member, Path, Step};
pub use digest::{Digest, MaskKey};
pub use finding::{Cause, Finding, Kind, Link, Location, Noise, NoiseReason, OnApply, Severity, ShownChange};
pub use observation::{
    Action, Attribute, Case, Claim, Declared, Identity, Inventory, Memory, Observation, Origin, Upstream,
};
pub use report::{Diagnostic, FailedCheck, Report, Status, Tool, WorkspaceReport};
pub use secret::Secret;
pub use shape::{Form, Schemas, Shape};
pub use value::{Document, Value};
