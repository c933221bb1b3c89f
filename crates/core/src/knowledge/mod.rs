//! What is known about particular resource types, as data. `docs/rules.md` describes the tables; the built-in ones
//! are in `config/knowledge`.

mod exact_change;
mod patterns;

use std::collections::BTreeMap;
use std::sync::LazyLock;

pub use exact_change::ExactChange;
pub use patterns::{Conditions, Patterns};
use serde::{Deserialize, Serialize};

use crate::model::finding::{Diagnostic, Severity};
use crate::model::value::{Digest, DigestKey};

const BUILT_IN_TABLES: [&str; 4] = [
    include_str!("../../../../config/knowledge/general.toml"),
    include_str!("../../../../config/knowledge/aws.toml"),
    include_str!("../../../../config/knowledge/azure.toml"),
    include_str!("../../../../config/knowledge/google.toml"),
];

static BUILT_IN: LazyLock<Knowledge> = LazyLock::new(|| {
    let mut all = Knowledge::default();
    BUILT_IN_TABLES.iter().for_each(|text| all.extend(toml::from_str(text).expect("the built-in tables are valid")));
    all
});

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Knowledge {
    pub echo: Vec<Echo>,
    pub standalone: Vec<Standalone>,
    pub copy: Vec<Copy>,
    pub watch: Vec<Watch>,
    pub identity: Vec<Identity>,
    pub risk: Vec<Risk>,
    pub ignore: Vec<Ignore>,
    pub writes: Vec<Writes>,
    pub throttling: Vec<Throttling>,
}

/// A parent's attribute that lists what standalone resources manage.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Echo {
    pub parent: Patterns,
    pub attribute: Patterns,
    pub child: Patterns,
    /// The child's field that names the parent.
    pub link: Patterns,
    /// The parent's field that it names, if not the id, ARN or name.
    pub handle: Option<String>,
    #[serde(default)]
    pub when: BTreeMap<String, String>,
    /// Fields in which the cloud merges several children into one element.
    #[serde(default)]
    pub merged: Vec<String>,
    /// The element's fields that identify the child. All of them, if empty.
    #[serde(default)]
    pub fields: Vec<String>,
    /// The child manages the whole attribute, and reports any drift in it.
    #[serde(default)]
    pub whole: bool,
}

/// How to write one element of a parent's attribute as a resource of its own. Texts are templates.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Standalone {
    pub parent: Patterns,
    pub attribute: Patterns,
    #[serde(rename = "type")]
    pub type_name: String,
    pub name: String,
    pub import_id: String,
    pub arguments: BTreeMap<String, serde_json::Value>,
    /// The element's fields that the resource takes under the same names.
    pub copy: Option<Patterns>,
    /// Fields of which each item is a resource, with the arguments that it adds.
    #[serde(default)]
    pub each: BTreeMap<String, BTreeMap<String, serde_json::Value>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Copy {
    #[serde(rename = "type", default = "Patterns::any")]
    pub type_name: Patterns,
    pub attribute: String,
    pub of: String,
    /// The copy also lists entries that others added, which an apply leaves in place.
    #[serde(default)]
    pub shows_foreign: bool,
}

/// A read-only attribute whose change matters.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Watch {
    #[serde(rename = "type")]
    pub type_name: Patterns,
    pub attribute: Patterns,
    #[serde(default)]
    pub when: Conditions,
    pub reason: String,
}

/// What identifies a cloud object that has no ARN or full id.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Identity {
    #[serde(rename = "type")]
    pub type_name: Patterns,
    #[serde(default)]
    pub attributes: Vec<String>,
    /// Another type that manages the same objects.
    pub same_as: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Risk {
    #[serde(rename = "type", default = "Patterns::any")]
    pub type_name: Patterns,
    pub attribute: Patterns,
    /// The new values that count; `""` is a removal. Without it, any new value does.
    pub becomes: Option<Patterns>,
    #[serde(default)]
    pub when: Conditions,
    #[serde(default)]
    pub unless: Conditions,
    #[serde(default = "critical")]
    pub severity: Severity,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ignore {
    pub workspace: Option<Patterns>,
    #[serde(rename = "type")]
    pub type_name: Option<Patterns>,
    pub address: Option<Patterns>,
    pub attribute: Option<Patterns>,
    pub value: Option<Patterns>,
    pub change: Option<ExactChange>,
    /// Only while the code does not set the attribute.
    #[serde(default)]
    pub unset: bool,
    pub reason: Option<String>,
}

/// An attribute that can lead a provider to write files while it plans.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Writes {
    /// The last part of its address. A provider that is named here is relayed even with the relay off.
    pub provider: Option<String>,
    #[serde(rename = "type", default = "Patterns::any")]
    pub type_name: Patterns,
    pub attribute: Patterns,
    /// Every absolute path is led into the mirror, and not only those in the user's folders.
    #[serde(default)]
    pub anywhere: bool,
}

/// How a cloud or a backend asks for fewer requests.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Throttling {
    /// For the whole text of one of Terraform's errors.
    pub error: Patterns,
}

fn critical() -> Severity {
    Severity::Critical
}

/// Two resources of one name are different objects if they differ in one of these.
pub const PLACE_ATTRIBUTES: [&str; 3] = ["resource_group_name", "project", "region"];

impl Knowledge {
    pub fn built_in() -> Self {
        BUILT_IN.clone()
    }

    /// The built-in tables, and then the user's.
    pub fn built_in_with(own: Self) -> Self {
        let mut all = Self::built_in();
        all.extend(own);
        all
    }

    /// The server owns the tables that shape facts and verdicts. `standalone` and `writes` decide what code is written
    /// and how providers run, so they come from the machine that holds the credentials.
    pub fn for_job(of_server: Self, of_runner: &Self) -> Self {
        Self::built_in_with(Self {
            standalone: of_runner.standalone.clone(),
            writes: of_runner.writes.clone(),
            ..of_server
        })
    }

    /// Of the tables that decide which facts a check gathers.
    pub fn digest(&self) -> Digest {
        let tables = (&self.echo, &self.copy, &self.watch, &self.identity, &self.risk, &self.writes);
        DigestKey::PUBLIC.of_text(&serde_json::to_string(&tables).expect("the tables are plain data"))
    }

    pub fn is_throttling(&self, error: &Diagnostic) -> bool {
        let text = format!("{}: {}", error.summary, error.detail);
        error.is_error() && self.throttling.iter().any(|row| row.error.matches(&text))
    }

    pub fn extend(&mut self, more: Self) {
        self.echo.extend(more.echo);
        self.standalone.extend(more.standalone);
        self.copy.extend(more.copy);
        self.watch.extend(more.watch);
        self.identity.extend(more.identity);
        self.risk.extend(more.risk);
        self.ignore.extend(more.ignore);
        self.writes.extend(more.writes);
        self.throttling.extend(more.throttling);
    }

    pub fn echoes(&self, parent_type: &str, attribute: &str) -> Vec<&Echo> {
        self.echo.iter().filter(|echo| echo.attribute.matches(attribute) && echo.parent.matches(parent_type)).collect()
    }

    /// A user's table comes after the built-in ones, and wins.
    pub fn standalone(&self, parent_type: &str, attribute: &str) -> Option<&Standalone> {
        self.standalone.iter().rfind(|table| table.attribute.matches(attribute) && table.parent.matches(parent_type))
    }

    pub fn echoes_of_child(&self, child_type: &str) -> Vec<&Echo> {
        self.echo.iter().filter(|echo| echo.child.matches(child_type)).collect()
    }

    /// The attributes that some table asks about for this type.
    pub fn context_attributes(&self, type_name: &str) -> Vec<&str> {
        let risks = self
            .risk
            .iter()
            .filter(|risk| risk.type_name.matches(type_name))
            .flat_map(|risk| [&risk.when, &risk.unless]);
        let watches = self.watch.iter().filter(|watch| watch.type_name.matches(type_name)).map(|watch| &watch.when);
        risks.chain(watches).flat_map(Conditions::fields).chain(PLACE_ATTRIBUTES).collect()
    }
}

/// Whether a type's name says that it is a part of some other resource. This serves providers without a table.
pub fn is_named_like_a_part(type_name: &str) -> bool {
    const PARTS: &[&str] = &[
        "rule",
        "rules",
        "route",
        "attachment",
        "attach",
        "association",
        "assignment",
        "member",
        "membership",
        "binding",
        "policy",
        "entry",
        "link",
        "peering",
        "subnet",
        "grant",
        "permission",
        "target",
    ];
    type_name.split('_').next_back().is_some_and(|last| PARTS.contains(&last))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_clouds_own_words_count_as_throttling() {
        for (text, expected) in [
            ("operation error IAM: GetRole, api error Throttling: Rate exceeded", true),
            ("operation error Logs: ListTags, ThrottlingException: slow down", true),
            ("operation error EC2: DescribeVpcs, api error RequestLimitExceeded: Request limit exceeded.", true),
            ("googleapi: Error 403: Quota exceeded, rateLimitExceeded", true),
            ("unexpected status 429 Too Many Requests", true),
            ("An argument named \"throttling_rate_limit\" is not expected here.", false),
            ("reading WAFv2 Rule Group (RateLimit-Throttling): AccessDenied", false),
            ("reading Subnet (subnet-0429): not found", false),
        ] {
            assert_eq!(
                Knowledge::built_in().is_throttling(&Diagnostic::error(text, String::new())),
                expected,
                "{text}"
            );
        }
    }

    #[test]
    fn tables_reach_a_pool_unchanged_and_a_new_row_changes_their_digest() {
        let sent = serde_json::to_string(&Knowledge::built_in()).unwrap();
        assert_eq!(serde_json::from_str::<Knowledge>(&sent).unwrap().digest(), Knowledge::built_in().digest());
        let own = toml::from_str("[[risk]]\nattribute = ['a', '!b']\nreason = 'r'").unwrap();
        assert_ne!(Knowledge::built_in_with(own).digest(), Knowledge::built_in().digest());
    }

    #[test]
    fn a_server_cannot_choose_the_code_that_a_pool_writes() {
        let table = "[[standalone]]\nparent = 'x_a'\nattribute = 'b'\ntype = 'x_c'\nname = 'n'\nimport_id = 'i'\narguments = {}";
        let tables: Knowledge = toml::from_str(table).unwrap();
        assert!(Knowledge::for_job(tables.clone(), &Knowledge::default()).standalone("x_a", "b").is_none());
        assert!(Knowledge::for_job(Knowledge::default(), &tables).standalone("x_a", "b").is_some());
    }
}
