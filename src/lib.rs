//! Watches Terraform, OpenTofu and Terragrunt workspaces for drift. The product is the `anchorwatch` program, and this library
//! exposes only its entry point. `docs/architecture.md` follows one check through the modules.

mod aws;
mod catalog;
mod channel;
mod cli;
mod cloudtrail;
mod config;
mod diagnose;
mod diff;
mod forge;
mod git;
mod hcl;
mod host;
mod ingest;
mod knowledge;
mod lifecycle;
mod metrics;
mod model;
mod observe;
mod outbox;
mod patch;
mod plan;
mod process;
mod pull_requests;
mod queue;
mod render;
mod routing;
mod scheduler;
mod service;
mod store;
mod terraform;
#[cfg(test)]
mod testing;
mod web;
mod worker;

/// Runs the command that the process's arguments name.
pub use cli::run;
