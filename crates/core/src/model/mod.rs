//! The vocabulary that all three crates share. It is plain data.
//!
//! Many of these types are also stored, or sent to pools, as JSON. `tests/formats` pins those forms.

pub mod alert;
pub mod event;
pub mod facts;
pub mod finding;
pub mod job;
pub mod listing;
pub mod revert;
pub mod text;
pub mod value;
pub mod workspace;
