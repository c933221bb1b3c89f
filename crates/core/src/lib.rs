//! The pure core of anchorwatch: facts go in, and verdicts, patches and messages come out.
//!
//! Nothing here reads a file, the network or the clock. `docs/architecture.md` follows one check through the modules.

pub mod diagnose;
pub mod diff;
pub mod events;
pub mod hcl;
pub mod knowledge;
pub mod lifecycle;
pub mod model;
pub mod observe;
mod ownership;
pub mod patch;
pub mod plan;
mod providers;
pub mod render;
pub mod revert;
mod risk;
pub mod routing;
mod simulate;
#[cfg(test)]
mod testing;
pub mod unmanaged;
