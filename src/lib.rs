pub mod diagnose;
pub mod diff;
pub mod hcl;
pub mod knowledge;
pub mod model;
pub mod observe;
pub mod plan;
