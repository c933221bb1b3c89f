//! A provider's error can quote its arguments, and a secret in them may have been cut, encoded or read from a file. No
//! search for known values finds that. So a message is withheld if the block that it is about can reach a secret.

use std::collections::{BTreeSet, HashMap};

use crate::hcl::syntax::{Block, Expr};
use crate::hcl::{Code, Modules, Reached, Source};
use crate::model::finding::{Diagnostic, FailedCheck, Location};
use crate::model::value::Address;
use crate::plan::{Plan, is_credential_name, withheld};

/// Where a plan had secrets.
#[derive(Default)]
pub struct MaskedPlaces {
    variables: BTreeSet<String>,
    /// By the address of the block. Absent until a plan has been read.
    attributes: Option<HashMap<Address, BTreeSet<String>>>,
    were_values_read: bool,
}

pub struct Exposure<'a> {
    pub code: &'a Code,
    pub masked: &'a MaskedPlaces,
}

impl MaskedPlaces {
    /// These are the variables that the configuration gives as secrets.
    pub fn new(variables: impl IntoIterator<Item = String>) -> Self {
        Self { variables: variables.into_iter().collect(), attributes: None, were_values_read: false }
    }

    /// Until then, as in validation, Terraform knows no resource's values, and so cannot quote them.
    pub fn note_that_values_were_read(&mut self) {
        self.were_values_read = true;
    }

    pub fn add(&mut self, plan: &Plan) {
        let masked = plan.variables.iter().filter(|(_, value)| value.holds_secret());
        self.variables.extend(masked.map(|(name, _)| name.clone()));
        let attributes = self.attributes.get_or_insert_default();
        for resource in &plan.resources {
            let all = resource.planned.iter().chain([&resource.cloud]).flat_map(|values| values.entries());
            for (name, _) in all.filter(|(_, value)| value.holds_secret()) {
                attributes.entry(resource.address.without_keys()).or_default().insert(name.clone());
            }
        }
    }
}

impl Exposure<'_> {
    pub fn is_secret_variable(&self, name: &str) -> bool {
        self.masked.variables.contains(name) || self.code.is_sensitive_variable(name) || is_credential_name(name)
    }

    /// For a diagnostic of a plan.
    pub fn guard(&self, diagnostic: &Diagnostic) -> Diagnostic {
        if self.code.ensure_whole().is_err() && diagnostic.address.is_some() {
            return withheld::diagnostic(diagnostic, "a file that cannot be parsed");
        }
        let resource = diagnostic.address.as_deref().and_then(Address::parse);
        let of_resource = resource.and_then(|address| self.secret_of_resource(&address));
        match of_resource.or_else(|| self.secret_at(diagnostic.source.as_ref()?)) {
            Some(secret) => withheld::diagnostic(diagnostic, &secret),
            None => diagnostic.clone(),
        }
    }

    /// A `check` block's problems include the errors of its data source.
    pub fn guard_check(&self, check: &FailedCheck) -> FailedCheck {
        let in_check_block = |address: &Address| {
            let mut blocks = self.code.module(&address.modules)?.other.iter();
            let block = blocks.find(|block| block.kind == "check" && block.labels == [address.name.as_str()])?;
            self.secret_of_block(&address.modules, block)
        };
        let secret = Address::parse(&check.address).and_then(|address| match address.type_name.as_str() {
            "check" => in_check_block(&address),
            _ => self.secret_of_block(&address.modules, self.code.block(&address)?),
        });
        let guard =
            |problem: &String| secret.as_ref().map_or_else(|| problem.clone(), |it| withheld::text(problem, it));
        FailedCheck { address: check.address.clone(), problems: check.problems.iter().map(guard).collect() }
    }

    fn secret_of_resource(&self, address: &Address) -> Option<String> {
        let block = self.code.block(address);
        let chosen = block.and_then(|block| block.value("provider")?.static_steps()?.into_iter().next());
        let provider = chosen.as_deref().or(address.type_name.split('_').next())?;
        let of_provider = || {
            self.code.called_modules().find_map(|(modules, module)| {
                let mut own =
                    module.other.iter().filter(|block| block.kind == "provider" && block.labels == [provider]);
                own.find_map(|block| self.secret_of_block(&modules, block))
            })
        };
        block.and_then(|block| self.secret_of_block(&address.modules, block)).or_else(of_provider)
    }

    fn secret_at(&self, place: &Location) -> Option<String> {
        let folder = place.file.rsplit_once('/').map_or("", |(folder, _)| folder);
        let is_code = [".tf", ".tofu"].iter().any(|ending| place.file.trim_end_matches(".json").ends_with(ending));
        let has_lines = self.code.files.iter().any(|file| file.path == place.file);
        // Where the line cannot be matched, as in JSON syntax, every block of the module counts.
        let is_there = |span: Option<_>| !has_lines || span.is_some_and(|span| self.code.covers(span, place));
        let is_known_folder = self.code.modules.iter().any(|module| module.folder == folder);
        let mut modules =
            self.code.called_modules().filter(|(_, it)| is_code && (it.folder == folder || !is_known_folder));
        modules.find_map(|(modules, module)| {
            let mut blocks = module.blocks.values().chain(&module.other).filter(|block| is_there(block.span));
            let locals = module.locals.values().filter(|local| is_there(local.span)).map(|local| &local.value);
            blocks
                .find_map(|block| self.secret_of_block(&modules, block))
                .or_else(|| self.secret_in(&modules, locals, false))
        })
    }

    fn secret_of_block(&self, modules: &Modules, block: &Block) -> Option<String> {
        // Nearly every provider is given a credential. As long as that arrives unchanged, masking finds it.
        let is_provider = block.kind == "provider";
        let named = block.attributes.iter().find(|attribute| !is_provider && is_credential_name(&attribute.name));
        let of_argument = named.map(|attribute| format!("the argument {}", attribute.name));
        self.secret_in(modules, block.expressions(), is_provider).or(of_argument)
    }

    fn secret_in<'e>(
        &'e self,
        modules: &Modules,
        expressions: impl IntoIterator<Item = &'e Expr>,
        unless_known: bool,
    ) -> Option<String> {
        self.code.reach(modules, expressions).into_iter().find_map(|Reached { source, is_transformed }| {
            let counts = is_transformed || !unless_known;
            match (source, &self.masked.attributes) {
                (Source::Marked(place), _) => Some(place),
                (Source::RootVariable(name), _) => {
                    (counts && self.is_secret_variable(&name)).then(|| format!("var.{name}"))
                }
                // Without a plan, nothing says which attributes the provider marks.
                (Source::Resource(address, _), None) => self.masked.were_values_read.then(|| address.block_name()),
                // It drops the marks of the outputs that it reads.
                (Source::Resource(address, _), Some(_)) if address.type_name == "terraform_remote_state" => {
                    counts.then(|| address.block_name())
                }
                (Source::Resource(address, attribute), Some(masked)) => {
                    let is_secret =
                        masked.get(&address).is_some_and(|names| attribute.is_none_or(|it| names.contains(&it)));
                    (counts && is_secret).then(|| address.block_name())
                }
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hcl::Folder;
    use crate::model::workspace::Tool;

    /// Whether the error of `data.x_file.it` in the module `child` is withheld.
    fn is_withheld(root: &str, argument: &str, child: &str) -> bool {
        let root = format!(
            "variable \"pin\" {{\n sensitive = true\n}}\nvariable \"plain\" {{}}\n{root}\nmodule \"child\" {{\n source = \"./child\"\n {argument}\n}}\n"
        );
        let child = format!("data \"x_file\" \"it\" {{\n name = var.input\n}}\nvariable \"input\" {{\n {child}\n}}\n");
        let mut code = Code::default();
        code.index(Tool::Terraform, &Default::default(), &mut |path| match path {
            "." => Folder { path: String::new(), files: vec![("main.tf".into(), root.clone())] },
            _ => Folder { path: "child".into(), files: vec![("main.tf".into(), child.clone())] },
        });
        code.ensure_whole().unwrap();
        let error = Diagnostic {
            address: Some("module.child[0].data.x_file.it".into()),
            ..Diagnostic::error("QUOTED", "QUOTED".into())
        };
        !Exposure { code: &code, masked: &MaskedPlaces::default() }.guard(&error).to_string().contains("QUOTED")
    }

    #[test]
    fn a_message_is_withheld_exactly_where_a_secret_can_flow_in() {
        for (root, argument, child, expected) in [
            ("", "input = var.plain", "", false),
            ("", "input = var.plain\n other = var.pin", "", false),
            ("provider \"x\" {\n token = var.pin\n}", "input = 1", "", false),
            ("provider \"x\" {\n url = lower(var.pin)\n}", "input = 1", "", true),
            ("", "input = var.plain", "sensitive = true", true),
            ("", "input = sensitive(file(\"a\"))", "", true),
            ("locals {\n a = local.b\n b = [for it in split(\"-\", var.pin) : it]\n}", "input = local.a[0]", "", true),
            ("", "for_each = { a = var.pin }\n input = each.value", "", true),
            ("", "input = ephemeral.x_login.it.name", "", true),
        ] {
            assert_eq!(is_withheld(root, argument, child), expected, "{root} {argument} {child}");
        }
    }
}
