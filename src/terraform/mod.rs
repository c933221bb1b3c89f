//! Runs Terraform or OpenTofu for one check, in a private mirror. Nothing here writes outside the cache, and no
//! process outlives its [`Session`].

mod binary;
mod cache;
mod credentials;
mod engine;
mod environment;
mod hcp;
mod init;
mod inputs;
mod mirror;
mod providers;
mod relay;
mod saved_init;
mod saved_plan;
mod session;
mod shapes;
pub mod source;
mod state_lock;
mod terragrunt;
mod verified;

pub use binary::{VERSION_FILES, detect_tool};
pub use cache::{Cache, RunFolder, Shelf};
pub use engine::ToolFailed;
pub use environment::Environment;
pub use mirror::relative;
pub use session::{Progress, Session};
pub use state_lock::Overlap;
pub use terragrunt::{UNIT_FILES, is_unit};
