//! Watches Terraform and OpenTofu workspaces for drift. The product is the `anchorwatch` program, and this library
//! exposes only its entry point. `docs/architecture.md` follows one check through the modules.

mod cli;
mod config;
mod diagnose;
mod diff;
mod hcl;
mod host;
mod knowledge;
mod model;
mod observe;
mod plan;
mod render;
mod terraform;
mod worker;

/// Runs the command that the process's arguments name.
pub use cli::run;
