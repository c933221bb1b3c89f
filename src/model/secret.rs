//! Text that must not be printed by accident.

/// Its `Debug` form is redacted, and it has no `Display` or `Serialize`.
pub type Secret = secrecy::SecretString;
