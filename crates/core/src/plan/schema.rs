//! Reads the output of `providers schema -json` into shapes.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::raw::Json;
use crate::model::value::{Form, Schemas, Shape};

#[derive(Deserialize)]
struct AllSchemas {
    #[serde(default)]
    provider_schemas: BTreeMap<String, ProviderResources>,
}

#[derive(Deserialize)]
struct ProviderResources {
    #[serde(default)]
    resource_schemas: BTreeMap<String, NestedSchema>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct BlockSchema {
    attributes: BTreeMap<String, AttributeSchema>,
    block_types: BTreeMap<String, NestedSchema>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NestedSchema {
    nesting_mode: String,
    block: BlockSchema,
    attributes: BTreeMap<String, AttributeSchema>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AttributeSchema {
    #[serde(rename = "type")]
    type_expression: Json,
    nested_type: Option<Box<NestedSchema>>,
    optional: bool,
    computed: bool,
}

pub fn parse(json: &[u8]) -> serde_json::Result<Schemas> {
    let all: AllSchemas = serde_json::from_slice(json)?;
    let mut schemas = Schemas::new();
    for (address, provider) in all.provider_schemas {
        let types = provider.resource_schemas.into_iter();
        schemas.insert(address, types.map(|(name, schema)| (name, nested_form(schema).into())).collect());
    }
    Ok(schemas)
}

fn nested_form(nested: NestedSchema) -> Form {
    let mut fields = BTreeMap::new();
    for (name, attribute) in nested.attributes.into_iter().chain(nested.block.attributes) {
        fields.insert(name, attribute_shape(attribute));
    }
    for (name, block) in nested.block.block_types {
        fields.insert(name, Shape { block: true, ..nested_form(block).into() });
    }
    collection(&nested.nesting_mode, Form::Object(fields))
}

fn attribute_shape(attribute: AttributeSchema) -> Shape {
    let form = match attribute.nested_type {
        Some(nested) => nested_form(*nested),
        None => form_of_type(&attribute.type_expression),
    };
    Shape { form, computed: attribute.computed, read_only: attribute.computed && !attribute.optional, block: false }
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

/// A list, a set or a map of the element. Any other kind, such as `single`, gives the element itself.
pub fn collection(kind: &str, element: Form) -> Form {
    match kind {
        "list" => Form::List(Box::new(element.into())),
        "set" => Form::Set(Box::new(element.into())),
        "map" => Form::Map(Box::new(element.into())),
        _ => element,
    }
}
