//! `anchorwatch token`.

use std::process::ExitCode;

use anchorwatch_core::model::text::sha256;
use anchorwatch_runner::host;
use anyhow::Result;
use clap::Args;

use super::output::print;
use crate::server::access::Role;

#[derive(Args)]
pub struct TokenArguments {
    /// Who or what uses it. The audit trail shows this name
    name: String,
    /// viewer or operator
    #[arg(long, default_value = "viewer", value_parser = parse_role)]
    role: Role,
}

fn parse_role(text: &str) -> Result<Role, &'static str> {
    text.parse().map_err(|_| "choose viewer or operator")
}

/// The table goes to stdout, so that it can be appended to the configuration without the token.
pub fn run(TokenArguments { name, role }: TokenArguments) -> Result<ExitCode> {
    let token = format!("aw_{}", host::random_word());
    let quoted_name = toml::Value::from(name);
    let hash = sha256(&token);
    print(&format!("\n[[token]]\nname = {quoted_name}\nrole = \"{role}\"\nsha256 = \"{hash}\"\n"))?;
    eprintln!("Add that table to the configuration. The token is shown only now:\n{token}");
    Ok(ExitCode::SUCCESS)
}
