//! The service: it schedules jobs, judges their results, keeps the history, and tells people.

pub mod access;
pub mod channel;
pub mod forge;
pub mod ingest;
pub mod metrics;
pub mod outbox;
pub mod pull_requests;
pub mod scheduler;
pub mod store;
pub mod web;
