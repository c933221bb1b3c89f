//! Runs Terraform or OpenTofu for one check, in a private mirror of the user's files. Nothing here writes outside the
//! cache, and no process outlives its [`Session`].
//!
//! Start reading at `session`. It has `inputs` lay out the mirror, lets `terragrunt` prepare a unit there, runs `init`
//! or takes a `saved_init`, and then plans with the providers behind the `relay`.

mod backend;
mod binary;
mod cache;
mod credentials;
mod engine;
mod environment;
mod formatter;
mod init;
mod inputs;
mod linked_modules;
mod mirror;
mod moving_modules;
mod providers;
mod relay;
mod saved_init;
mod saved_plan;
mod session;
mod shapes;
pub(crate) mod source;
mod terragrunt;
mod version;

pub use backend::hcp::DEFAULT_HOST as DEFAULT_HCP_HOST;
pub(crate) use backend::hcp::Organization;
pub(crate) use backend::{CliConfig, StateLock};
pub use binary::detect_tool;
pub use cache::Cache;
pub(crate) use cache::{CacheSection, RunFolder};
pub(crate) use engine::{Subcommand, ToolFailed};
pub(crate) use environment::{Environment, as_plain_text};
pub(crate) use formatter::Formatter;
pub(crate) use mirror::relative;
pub(crate) use relay::{Configuration, Connection, Item, ListRequest, Provider, Reads};
pub use session::OnProgress;
pub(crate) use session::{PlanKind, Session};
pub use source::has_source_files;
pub use terragrunt::stack::is_stack;
pub(crate) use terragrunt::{UNIT_FILES, is_unit, stack};
pub(crate) use version::VERSION_FILES;
