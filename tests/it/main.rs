//! Drives the real binary with real Terraform, OpenTofu and providers. `scripts/test` installs them.

mod alerts;
mod api;
mod attribution;
mod browser;
mod channels;
mod command_line;
mod faults;
mod fixes;
mod history;
mod journey;
mod layers;
mod relay;
mod safety;
mod support;
mod triage;
mod verdicts;
