//! Terraform's values, their shapes and addresses, and the differences between them.

mod address;
mod change;
mod digest;
mod shape;
mod tree;

pub use address::{Address, InstanceAddress, InstanceKey, ModulePath};
pub use change::{Change, Member, Path, Step};
pub use digest::{Digest, DigestKey, MaskKey};
pub use shape::{Form, Schemas, Shape};
pub use tree::{Document, Value};
