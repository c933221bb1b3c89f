//! What an organization holds: its workspaces, and their variables and code.

use std::collections::BTreeMap;

use anchorwatch_core::model::workspace::in_segment;
use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value as Json;

use super::api::Api;
use crate::terraform::backend::cli_config::CliConfig;

pub struct Organization {
    api: Api,
    name: String,
}

#[derive(Deserialize)]
pub struct Variable {
    pub key: String,
    /// That of a sensitive one cannot be read.
    pub value: Option<String>,
    /// `terraform`, or `env`.
    pub category: String,
    /// The value is an expression, and not a string.
    #[serde(default)]
    pub hcl: bool,
    #[serde(default)]
    pub sensitive: bool,
}

impl Organization {
    pub async fn connect(host: &str, name: &str, token: Option<&str>, config: &CliConfig<'_>) -> Result<Self> {
        Ok(Self { api: Api::connect(host, token, config).await?, name: name.to_owned() })
    }

    fn workspaces_path(&self) -> String {
        format!("organizations/{}/workspaces", in_segment(&self.name))
    }

    pub async fn workspace(&self, name: &str) -> Result<Option<Json>> {
        let found = self.api.get(&format!("{}/{}", self.workspaces_path(), in_segment(name))).await?;
        Ok(found.map(|mut answer| answer["data"].take()))
    }

    pub async fn workspaces(&self, filter: &[(String, String)]) -> Result<Vec<Json>> {
        let listed = self.api.list(&self.workspaces_path(), filter).await?;
        listed.with_context(|| {
            format!("{} has no organization {:?}, or the token may not see it", self.api.host, self.name)
        })
    }

    /// The workspace's own, and those of its variable sets. Where both have one name, its own counts.
    pub async fn variables(&self, workspace: &Json) -> Result<Vec<Variable>> {
        let id = workspace["id"].as_str().unwrap_or_default();
        let listed = self.api.list(&format!("workspaces/{}/all-vars", in_segment(id)), &[]).await?;
        let mut listed =
            listed.context("the token may not read the workspace's variables. Give its team that permission")?;
        listed.sort_by_key(|item| item["relationships"]["configurable"]["data"]["type"] != "workspaces");

        let mut variables = BTreeMap::new();
        for item in listed {
            let variable =
                Variable::deserialize(&item["attributes"]).ok().context("a variable is not in the usual form")?;
            variables.entry((variable.category.clone(), variable.key.clone())).or_insert(variable);
        }
        Ok(variables.into_values().collect())
    }

    pub async fn status_of_run(&self, id: &str) -> Result<Option<String>> {
        let run = self.api.get(&format!("runs/{}", in_segment(id))).await?.unwrap_or_default();
        Ok(run["data"]["attributes"]["status"].as_str().map(str::to_owned))
    }

    /// A gzipped tar file.
    pub async fn configuration_version(&self, id: &str) -> Result<Vec<u8>> {
        self.api.download(&format!("configuration-versions/{}/download", in_segment(id))).await
    }
}
