//! Who has to approve a pipeline's reverts, and how long those may take.

use std::collections::BTreeMap;

use jiff::SignedDuration;

use crate::knowledge::Patterns;
use crate::model::finding::Severity;

#[derive(Clone, Debug)]
pub struct Policy {
    /// How many different people.
    pub approvers: u8,
    /// An approval lasts this long. So does a plan that nobody approves.
    pub expires_after: SignedDuration,
    /// For the run, and again for the check after it.
    pub timeout: SignedDuration,
    pub rules: Vec<Rule>,
}

/// Approves the reverts of some drift in place of people.
#[derive(Clone, Debug)]
pub struct Rule {
    pub name: String,
    /// The workspace has to have each of these.
    pub labels: BTreeMap<String, String>,
    pub type_name: Patterns,
    pub attribute: Patterns,
    pub max_severity: Severity,
    /// Once rules have reverted a resource this often within `window`, something else is changing it back.
    pub stop_after: u32,
    pub window: SignedDuration,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            approvers: 1,
            expires_after: SignedDuration::from_hours(1),
            timeout: SignedDuration::from_hours(2),
            rules: Vec::new(),
        }
    }
}
