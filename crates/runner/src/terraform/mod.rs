//! Runs Terraform or OpenTofu for one check, in a private mirror. Nothing here writes outside the cache, and no
//! process outlives its [`Session`].

mod backend;
mod binary;
mod cache;
mod credentials;
mod dependencies;
mod engine;
mod environment;

mod init;
mod inputs;
mod linked_modules;
mod mirror;
mod providers;
mod relay;
mod saved_init;
mod saved_plan;
mod session;
mod shapes;
pub mod source;

mod terragrunt;
mod verified;
mod version;

pub use backend::Lock;
pub use binary::detect_tool;
pub use cache::{Cache, RunFolder, Shelf};
pub use engine::{Subcommand, ToolFailed};
pub use environment::Environment;
pub use mirror::relative;
pub use session::{Progress, Session};
pub use terragrunt::{UNIT_FILES, is_unit};
pub use version::VERSION_FILES;
