//! Amazon Web Services.

mod caller;
pub mod cloudtrail;

pub use caller::{CREDENTIAL_FIELDS, Caller};
