//! Direct calls to the clouds, for what no provider tells. Each cloud has a folder.

pub mod aws;
