//! The service. Data moves one way through it:
//!
//! `scheduler` → `jobs` → `ingest` → `alerts` → `outbox` → `channel`, with `store` below them all and `web` on top.

pub mod access;
pub mod alerts;
pub mod channel;
pub mod clock;
pub mod events;
pub mod forge;
pub mod ignore_rules;
pub mod ingest;
pub mod jobs;
pub mod metrics;
pub mod outbox;
pub mod periodic;
pub mod pipeline;
pub mod pruning;
pub mod reverts;
pub mod scheduler;
pub mod signing;
pub mod store;
#[cfg(test)]
mod testing;
pub mod triage;
pub mod web;
