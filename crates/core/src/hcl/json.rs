//! The two JSON forms of code into the syntax tree: `.tf.json` files, and a plan's `configuration`.

use serde_json::Value as Json;

use super::native;
use super::repeated_keys::WithRepeatedKeys;
use super::syntax::{Attribute, Block, Expr, Syntax, SyntaxError, UNRECORDED};
use crate::plan::value_of;

pub fn parse_file(text: &str) -> Result<Block, SyntaxError> {
    let WithRepeatedKeys(json) = serde_json::from_str(text).map_err(syntax_error)?;
    Ok(file_block("", Vec::new(), &json))
}

/// Variable files hold plain values: their strings are not templates.
pub fn parse_variables(text: &str) -> Result<Block, SyntaxError> {
    let json: Json = serde_json::from_str(text).map_err(syntax_error)?;
    let attributes = entries(&json).map(|(name, value)| attribute(name, constant(value)));
    Ok(Block { attributes: attributes.collect(), ..Block::default() })
}

fn syntax_error(error: serde_json::Error) -> SyntaxError {
    SyntaxError { line: error.line(), message: error.to_string() }
}

fn entries(json: &Json) -> impl Iterator<Item = (&String, &Json)> {
    let objects = json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice);
    objects.iter().filter_map(Json::as_object).flatten().filter(|(name, _)| *name != "//")
}

fn attribute(name: &str, value: Expr) -> Attribute {
    Attribute { name: name.to_owned(), value, span: None }
}

/// JSON does not tell blocks from attributes. These are the language's own blocks; a provider's read as objects.
fn label_count(parent: &str, kind: &str) -> Option<usize> {
    match (parent, kind) {
        ("", "resource" | "data") => Some(2),
        ("", "module" | "variable" | "output" | "provider")
        | ("terraform", "backend")
        | ("resource" | "data", "dynamic") => Some(1),
        ("", _) | ("terraform", "cloud") | ("resource" | "data", "lifecycle") | ("dynamic", "content") => Some(0),
        _ => None,
    }
}

fn file_block(kind: &str, labels: Vec<String>, json: &Json) -> Block {
    let mut block = Block { kind: kind.to_owned(), labels, ..Block::default() };
    for (name, value) in entries(json) {
        let Some(count) = label_count(kind, name) else {
            block.attributes.push(attribute(name, file_expression(value)));
            continue;
        };
        let mut found = vec![(Vec::new(), value)];
        for _ in 0..count {
            let deeper = found.iter().flat_map(|(labels, json)| {
                entries(json)
                    .map(move |(label, inner)| ([labels.as_slice(), std::slice::from_ref(label)].concat(), inner))
            });
            found = deeper.collect();
        }
        block.blocks.extend(found.into_iter().map(|(labels, body)| file_block(name, labels, body)));
    }
    block
}

fn file_expression(json: &Json) -> Expr {
    tree(json, &|text| native::parse_template(text))
}

fn constant(json: &Json) -> Expr {
    tree(json, &|_| None)
}

fn tree(json: &Json, read_string: &impl Fn(&str) -> Option<Expr>) -> Expr {
    let key = |name: &str| Syntax::Literal(name.into()).into();
    match json {
        Json::Array(items) => Syntax::List(items.iter().map(|item| tree(item, read_string)).collect()).into(),
        Json::Object(fields) => {
            Syntax::Object(fields.iter().map(|(name, field)| (key(name), tree(field, read_string))).collect()).into()
        }
        scalar => {
            scalar.as_str().and_then(read_string).unwrap_or_else(|| Syntax::Literal(value_of(scalar.clone())).into())
        }
    }
}

/// The blocks of one module in a plan's `configuration`.
pub fn recorded_module(module: &Json) -> Vec<Block> {
    let text = |json: &Json| json.as_str().unwrap_or_default().to_owned();
    let resources = module["resources"].as_array().into_iter().flatten().map(|resource| {
        let kind = if resource["mode"] == "data" { "data" } else { "resource" };
        recorded_block(kind, vec![text(&resource["type"]), text(&resource["name"])], resource)
    });
    let calls = entries(&module["module_calls"]).map(|(name, call)| recorded_block("module", vec![name.clone()], call));
    let single = |kind: &str, name: &String, attribute: Option<Attribute>| Block {
        kind: kind.to_owned(),
        labels: vec![name.clone()],
        attributes: attribute.into_iter().collect(),
        ..Block::default()
    };
    let outputs = entries(&module["outputs"]).map(|(name, output)| {
        single("output", name, Some(attribute("value", recorded_expression(&output["expression"]))))
    });
    let variables = entries(&module["variables"])
        .map(|(name, variable)| single("variable", name, Some(attribute("default", constant(&variable["default"])))));
    resources.chain(calls).chain(outputs).chain(variables).collect()
}

fn recorded_block(kind: &str, labels: Vec<String>, json: &Json) -> Block {
    let mut block = Block { labels, ..recorded_body(kind, &json["expressions"]) };
    for (name, field) in [("count", "count_expression"), ("for_each", "for_each_expression")] {
        block.attributes.extend(json.get(field).map(|expression| attribute(name, recorded_expression(expression))));
    }
    if let Some(list) = json.get("depends_on") {
        block.attributes.push(attribute("depends_on", Syntax::List(references(list)).into()));
    }
    block
}

fn recorded_body(kind: &str, expressions: &Json) -> Block {
    let mut block = Block { kind: kind.to_owned(), ..Block::default() };
    for (name, json) in entries(expressions) {
        let is_expression =
            |fields: &serde_json::Map<_, _>| fields.keys().all(|key| key == "constant_value" || key == "references");
        match json {
            Json::Array(bodies) => block.blocks.extend(bodies.iter().map(|body| recorded_body(name, body))),
            Json::Object(fields) if !is_expression(fields) => block.blocks.push(recorded_body(name, json)),
            _ => block.attributes.push(attribute(name, recorded_expression(json))),
        }
    }
    block
}

fn recorded_expression(json: &Json) -> Expr {
    let mut references = references(&json["references"]);
    match (json.get("constant_value"), references.len()) {
        (Some(value), _) => constant(value),
        (None, 0) => Syntax::Call(UNRECORDED.into(), Vec::new()).into(),
        (None, 1) => references.remove(0),
        (None, _) => Syntax::Call("(references)".into(), references).into(),
    }
}

/// A plan follows each reference with its prefixes, which add nothing.
fn references(list: &Json) -> Vec<Expr> {
    let mut previous = "";
    let texts = list.as_array().into_iter().flatten().filter_map(Json::as_str);
    texts
        .filter(|text| {
            !std::mem::replace(&mut previous, text).strip_prefix(*text).is_some_and(|rest| rest.starts_with(['.', '[']))
        })
        .filter_map(native::parse_expression)
        .collect()
}
