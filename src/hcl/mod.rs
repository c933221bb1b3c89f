//! An index of a workspace's source code, for what plan JSON lacks: locals, function calls, `lifecycle` blocks and
//! file positions. Source text arrives as an argument, and may hold secrets: none of its values is ever reported.

mod code;
mod declared;
mod evaluate;
mod json;
pub mod lock;
mod native;
mod needs;
mod paths;
mod resolve;
pub mod syntax;
mod trace;

pub use code::{Code, Folder};
pub use native::{parse_heredoc, parses};
pub use resolve::{Binding, Keys, Reader, Scope, Target};
pub use trace::{Reference, Trace};
