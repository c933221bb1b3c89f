//! What is watched: workspaces, the repositories that hold them, and their schedules.

mod branches;
mod definition;
mod hours;
mod repository;
mod revision;
mod schedule;
mod secret;
mod settings;
mod tool;

pub use branches::{Branching, Explored};
pub use definition::{Mode, Setting, Workspace, in_segment};
pub use hours::Hours;
pub use repository::{Globs, Override, Push, Repository, Root, Selection, token_variable};
pub use revision::{Proposal, Revision, remote_as_url, without_credentials};
pub use schedule::{Schedule, parse_duration, parse_length, parse_wait};
pub use secret::{Secret, SecretSource};
pub use settings::Settings;
pub use tool::Tool;
