//! Patches of a made-up resource type. Real providers and the proof are in `tests/it/fixes.rs`.

mod advice;
mod cases;
mod json_files;
mod modules;
mod proofs;
mod properties;

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::*;
use crate::diagnose::{Context, diagnose};
use crate::hcl::Folder;
use crate::model::value::{InstanceAddress, Value};
use crate::model::workspace::Tool;
use crate::observe::{CheckInputs, observe};
use crate::plan::value_of;
use crate::testing::{key, with_yaml_opened};

struct Setup {
    /// Paths and texts.
    files: Vec<(String, String)>,
    /// Addresses, what the code gives, and what the cloud has. The first is to be fixed.
    resources: Vec<(&'static str, Json, Json)>,
}

fn shape() -> Shape {
    let object = |fields: Json| json!({"form": {"object": fields}});
    let rule = object(json!({"port": {}, "cidrs": {"form": {"set": {}}}, "note": {}, "id": {"read_only": true}}));
    let fields = json!({
        "tags": {"form": {"map": {}}},
        "zones": {"form": {"set": {}}},
        "steps": {"form": {"list": {}}},
        "rule": {"form": {"set": rule}, "block": true},
        "ingress": {"form": {"set": rule}},
        "disk": {"form": {"list": object(json!({"size": {}, "kind": {"computed": true}}))}, "block": true},
    });
    serde_json::from_value(object(fields)).unwrap()
}

impl Setup {
    fn new(text: &str, code: Json, cloud: Json) -> Self {
        Self { files: vec![("main.tf".into(), text.into())], resources: vec![("x_thing.it", code, cloud)] }
    }

    fn with(mut self, path: &str, text: &str) -> Self {
        self.files.push((path.into(), text.into()));
        self
    }

    fn code(&self) -> Code {
        let mut code = Code::default();
        let installed = [("far".to_owned(), ".terraform/modules/far".to_owned())].into();
        code.index(Tool::Terraform, &installed, &mut |folder| {
            let folder = folder.trim_start_matches("./").trim_end_matches('.');
            let files = self.files.iter().map(|(path, text)| (path.rsplit_once('/').unwrap_or(("", path)), text));
            let files = files.filter(|((of, _), _)| *of == folder).map(|((_, name), text)| (name.into(), text.clone()));
            Folder { path: folder.into(), files: files.collect() }
        });
        for (path, text) in self.files.iter().filter(|(path, _)| path.contains(".tfvars")) {
            code.add_variable_file(path.clone(), text.clone());
        }
        code
    }

    fn plan(&self) -> Plan {
        let resource = |(address, code, cloud): &(&str, Json, Json)| Resource {
            address: (*address).into(),
            instance: InstanceAddress::parse(address).unwrap(),
            provider: "x".into(),
            previous_address: None,
            deposed: false,
            importing: false,
            drifted_from: Some(with_yaml_opened(value_of(code.clone()))),
            cloud: with_yaml_opened(value_of(cloud.clone())),
            planned: Some(with_yaml_opened(value_of(code.clone()))),
            identity: Value::Null,
            action: if code == cloud { Action::Nothing } else { Action::Update },
            action_reason: None,
            is_created_first: false,
            replace_paths: Vec::new(),
            mirrored: Default::default(),
        };
        Plan {
            invoked_actions: Default::default(),
            errored: false,
            partial: false,
            has_actions: true,
            resources: self.resources.iter().map(resource).collect(),
            variables: BTreeMap::new(),
            changed_outputs: Vec::new(),
            failed_checks: Vec::new(),
            configuration: None,
        }
    }

    /// Each proposal as the texts of the files that it changes. None, if there is no finding.
    fn proposals(&self, strategy: Strategy) -> Option<Result<Vec<String>, Refusal>> {
        let code = &self.code();
        let plan = &self.plan();
        static KNOWLEDGE: std::sync::LazyLock<Knowledge> = std::sync::LazyLock::new(Knowledge::built_in);
        let knowledge = &*KNOWLEDGE;
        let key = &key();
        let memories = &BTreeMap::new();
        let schemas = &[("x".to_owned(), [("x_thing".to_owned(), shape())].into())].into();
        let facts = observe(&CheckInputs { plan, code, schemas, knowledge, key, mask_key: key, memories });
        let verdicts =
            diagnose(&facts, &Context { workspace: "w", key, knowledge, memories, neighbours: &[], accepted: &[] })
                .verdicts;
        let resource = &plan.resources[0];
        let verdict = verdicts.iter().find(|verdict| verdict.finding.address == resource.address)?;
        let proposals = propose(&Subject { verdict, resource, shape: Some(&shape()), plan, code, knowledge }, strategy);
        Some(proposals.map(|all| all.into_iter().map(|one| one.files.into_values().collect()).collect()))
    }

    #[track_caller]
    fn adopted(&self) -> Vec<String> {
        self.proposals(Strategy::Adopt).unwrap().unwrap()
    }

    #[track_caller]
    fn refusal(&self) -> String {
        self.proposals(Strategy::Adopt).unwrap().unwrap_err().0
    }
}

fn thing(body: &str) -> String {
    format!("resource \"x_thing\" \"it\" {{\n{body}\n}}\n")
}
