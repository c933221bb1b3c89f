//! Drives the real binary with real Terraform, OpenTofu and providers. `scripts/test` installs them.

mod alerts;
mod api;
mod attribution;
mod browser;
mod channels;
mod command_line;
mod data;
mod endurance;
mod faults;
mod fixes;
mod history;
mod journey;
mod layers;
mod limits;
mod relay;
mod remote_state;
mod repositories;
mod safety;
mod support;
mod terragrunt;
mod triage;
mod verdicts;
mod workers;
