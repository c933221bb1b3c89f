//! Amazon Web Services.

mod caller;
pub mod cloudtrail;
pub mod credentials;

pub use caller::{Caller, JsonOperation};
