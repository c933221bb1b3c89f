//! Runs Terraform or OpenTofu for one check, in a private mirror. Nothing here writes outside the cache, and no
//! process outlives its [`Session`].

mod cache;
mod engine;
mod environment;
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

pub use cache::Cache;
pub use engine::{ToolFailed, detect_tool};
pub use environment::Environment;
pub use mirror::relative;

pub use session::{Progress, Session};
