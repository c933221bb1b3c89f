//! JSON into values, with strings that hold JSON opened up so that they compare by meaning.

use std::collections::BTreeMap;

use super::raw::Json;
use crate::model::value::{Document, Value};

pub fn value_of(json: Json) -> Value {
    match json {
        Json::String(text) => document_of(&text).unwrap_or(Value::String(text)),
        Json::Array(items) => Value::List(items.into_iter().map(value_of).collect()),
        Json::Object(fields) => {
            let present = fields.into_iter().filter(|(_, field)| !field.is_null());
            Value::Object(present.map(|(key, field)| (key, value_of(field))).collect())
        }
        scalar => exact_value_of(scalar),
    }
}

fn exact_value_of(json: Json) -> Value {
    match json {
        Json::Null => Value::Null,
        Json::Bool(flag) => Value::Bool(flag),
        Json::Number(number) => Value::Number(number),
        Json::String(text) => document_of(&text).unwrap_or(Value::String(text)),
        Json::Array(items) => Value::List(items.into_iter().map(exact_value_of).collect()),
        Json::Object(fields) => {
            Value::Object(fields.into_iter().map(|(key, field)| (key, exact_value_of(field))).collect())
        }
    }
}

fn document_of(text: &str) -> Option<Value> {
    if !text.trim_start().starts_with(['{', '[']) {
        return None;
    }
    let mut json: Json = serde_json::from_str(text).ok()?;
    let is_policy = json.get("Statement").is_some();
    if let Some(statements) = json.get_mut("Statement") {
        make_set(statements, spell_out_statement);
    }
    let document = Document { tree: exact_value_of(json), text: Some(text.to_owned()), is_policy };
    Some(Value::Document(Box::new(document)))
}

/// In the IAM policy language one item stands for a list of one, and no list has an order.
fn make_set(json: &mut Json, spell_out: impl Fn(&mut Json)) {
    let items = match json.take() {
        Json::Array(items) => items,
        item => vec![item],
    };
    let by_text: BTreeMap<String, Json> = items
        .into_iter()
        .map(|mut item| {
            spell_out(&mut item);
            (item.to_string(), item)
        })
        .collect();
    *json = by_text.into_values().collect();
}

fn spell_out_statement(statement: &mut Json) {
    let Some(fields) = statement.as_object_mut() else { return };
    fields.retain(|key, field| key != "Sid" || field != "");
    for (key, field) in fields {
        match key.as_str() {
            "Action" | "NotAction" | "Resource" | "NotResource" => make_set(field, |_| {}),
            "Principal" | "NotPrincipal" => {
                if field == "*" {
                    *field = serde_json::json!({"AWS": "*"});
                }
                values_of(field).for_each(|principals| make_set(principals, spell_out_account));
            }
            "Condition" => values_of(field).flat_map(values_of).for_each(|operands| make_set(operands, quote_scalar)),
            _ => {}
        }
    }
}

fn values_of(json: &mut Json) -> impl Iterator<Item = &mut Json> {
    json.as_object_mut().into_iter().flat_map(|fields| fields.values_mut())
}

fn spell_out_account(principal: &mut Json) {
    if let Some(account) =
        principal.as_str().filter(|text| text.len() == 12 && text.bytes().all(|b| b.is_ascii_digit()))
    {
        *principal = format!("arn:aws:iam::{account}:root").into();
    }
}

fn quote_scalar(operand: &mut Json) {
    if operand.is_boolean() || operand.is_number() {
        *operand = operand.to_string().into();
    }
}
