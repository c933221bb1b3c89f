//! `providers schema -json` into shapes.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::raw::Json;
use crate::model::value::{Form, Schemas, Shape};

#[derive(Deserialize)]
struct Output {
    #[serde(default)]
    provider_schemas: BTreeMap<String, Provider>,
}

#[derive(Deserialize)]
struct Provider {
    #[serde(default)]
    resource_schemas: BTreeMap<String, Nested>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Block {
    attributes: BTreeMap<String, Attribute>,
    block_types: BTreeMap<String, Nested>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Nested {
    nesting_mode: String,
    block: Block,
    attributes: BTreeMap<String, Attribute>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Attribute {
    #[serde(rename = "type")]
    type_expression: Json,
    nested_type: Option<Box<Nested>>,
    optional: bool,
    computed: bool,
}

pub fn parse(json: &[u8]) -> serde_json::Result<Schemas> {
    let shapes = |provider: Provider| {
        provider.resource_schemas.into_iter().map(|(name, schema)| (name, nested_form(schema).into())).collect()
    };
    let output: Output = serde_json::from_slice(json)?;
    Ok(output.provider_schemas.into_iter().map(|(address, provider)| (address, shapes(provider))).collect())
}

fn nested_form(nested: Nested) -> Form {
    let attributes = nested.attributes.into_iter().chain(nested.block.attributes).map(|(name, attribute)| {
        let form = attribute
            .nested_type
            .map_or_else(|| form_of_type(&attribute.type_expression), |nested| nested_form(*nested));
        (
            name,
            Shape {
                form,
                computed: attribute.computed,
                read_only: attribute.computed && !attribute.optional,
                block: false,
            },
        )
    });
    let blocks = nested
        .block
        .block_types
        .into_iter()
        .map(|(name, block)| (name, Shape { block: true, ..nested_form(block).into() }));
    collection(&nested.nesting_mode, Form::Object(attributes.chain(blocks).collect()))
}

/// Reads a type in Terraform's JSON notation, such as `["set", ["object", {"port": "number"}]]`.
pub fn form_of_type(expression: &Json) -> Form {
    match (expression[0].as_str(), &expression[1]) {
        (Some("object"), Json::Object(fields)) => {
            Form::Object(fields.iter().map(|(name, field)| (name.clone(), form_of_type(field).into())).collect())
        }
        (Some(kind @ ("list" | "set" | "map")), element) => collection(kind, form_of_type(element)),
        _ => Form::Plain,
    }
}

pub fn collection(kind: &str, element: Form) -> Form {
    match kind {
        "list" => Form::List(Box::new(element.into())),
        "set" => Form::Set(Box::new(element.into())),
        "map" => Form::Map(Box::new(element.into())),
        _ => element,
    }
}
