//! Watches Terraform, OpenTofu and Terragrunt workspaces for drift. The product is the `anchorwatch` program, and this library
//! exposes only its entry point. `docs/architecture.md` follows one check through the modules.

mod cli;
mod config;
mod pool;
mod server;
mod service;

/// Runs the command that the process's arguments name.
pub use cli::run;
