//! Cloud values as source text. Whatever a value holds, it stays a literal.

use std::fmt::Write;

use serde_json::Value as Json;

use super::Refusal;
use super::splice::indented;
use crate::model::value::{Form, Shape, Value};

const MAX_ONE_LINE: usize = 72;

#[derive(Clone, Copy, Default)]
pub struct Style {
    /// Also writes the `0`, `false` and `null` that usually go without saying, and documents byte for byte.
    pub is_explicit: bool,
    /// For JSON inside a heredoc.
    pub is_json: bool,
}

impl Style {
    pub fn value(self, value: &Value) -> Result<String, Refusal> {
        let secret = || {
            Refusal("The cloud's value is secret, and a secret never enters a patch. Set it where it is kept.".into())
        };
        Ok(match value {
            Value::Sensitive(_) | Value::Unknown => return Err(secret()),
            Value::String(text) => self.string(text),
            Value::Document(document) => {
                let text = document.text.as_ref().ok_or_else(secret)?;
                let json: Json = serde_json::from_str(text).unwrap_or_default();
                let is_encodable = document.is_policy || serde_json::to_string(&json).is_ok_and(|json| json == *text);
                if is_encodable && !self.is_explicit && !self.is_json {
                    format!("jsonencode({})", self.json(&json))
                } else {
                    self.string(text)
                }
            }
            Value::List(items) => self.list(items.iter().map(|item| self.value(item)).collect::<Result<_, _>>()?),
            Value::Object(fields) => {
                self.object(fields.iter().map(|(key, field)| self.entry(key, field)).collect::<Result<_, _>>()?)
            }
            scalar => scalar.to_json().to_string(),
        })
    }

    fn json(self, json: &Json) -> String {
        match json {
            Json::String(text) => self.string(text),
            Json::Array(items) => self.list(items.iter().map(|item| self.json(item)).collect()),
            Json::Object(fields) => {
                self.object(fields.iter().map(|(key, field)| self.pair(key, &self.json(field))).collect())
            }
            scalar => scalar.to_string(),
        }
    }

    pub fn entry(self, key: &str, value: &Value) -> Result<String, Refusal> {
        Ok(self.pair(key, &self.value(value)?))
    }

    fn pair(self, key: &str, value: &str) -> String {
        match () {
            () if self.is_json => format!("{}: {value}", self.string(key)),
            () if is_bare_word(key) => format!("{key} = {value}"),
            () => format!("{} = {value}", self.string(key)),
        }
    }

    fn list(self, items: Vec<String>) -> String {
        let last_comma = if self.is_json { "" } else { "," };
        one_line(&items).map_or_else(|| lines("[", &(items.join(",\n") + last_comma), "]"), |line| format!("[{line}]"))
    }

    fn object(self, entries: Vec<String>) -> String {
        match one_line(&entries).filter(|_| entries.len() <= 2) {
            _ if entries.is_empty() => "{}".into(),
            Some(line) => format!("{{ {line} }}"),
            None => lines("{", &entries.join(if self.is_json { ",\n" } else { "\n" }), "}"),
        }
    }

    pub fn string(self, text: &str) -> String {
        let mut quoted = String::from('"');
        let mut characters = text.chars().peekable();
        while let Some(character) = characters.next() {
            match (character, characters.peek()) {
                ('"' | '\\', _) => quoted.extend(['\\', character]),
                ('\n', _) => quoted += "\\n",
                ('\r', _) => quoted += "\\r",
                ('\t', _) => quoted += "\\t",
                ('$' | '%', Some('{')) => quoted.extend([character, character]),
                // A sign before an escaped `${` would be read as a part of that escape.
                ('$' | '%', Some(next)) if *next == character => drop(write!(quoted, "\\u{:04x}", character as u32)),
                _ if is_unseen(character) => drop(write!(quoted, "\\u{:04x}", character as u32)),
                _ => quoted.push(character),
            }
        }
        quoted + "\""
    }

    /// An argument, or nested blocks where the provider takes those.
    pub fn field(self, name: &str, value: &Value, shape: Option<&Shape>) -> Result<Vec<String>, Refusal> {
        let element = shape.map(|shape| shape.element().unwrap_or(shape));
        let has_objects = value.items().first().is_some_and(|item| item.fields().is_some())
            && element.is_some_and(|element| matches!(element.form, Form::Object(_)));
        // Older providers take blocks for a list of objects that their schema calls an attribute.
        if shape.is_some_and(|shape| shape.block) || (has_objects && !self.is_explicit) {
            let all = if value.fields().is_some() { std::slice::from_ref(value) } else { value.items() };
            all.iter().map(|one| self.block(name, one, element, &[])).collect()
        } else if has_objects {
            let filled = value.items().iter().map(|item| self.element(item, element, &[])).collect::<Result<_, _>>()?;
            Ok(vec![format!("{name} = {}", self.list(filled))])
        } else {
            Ok(vec![format!("{name} = {}", self.value(value)?)])
        }
    }

    /// `like` names the fields that its neighbours write, in their order.
    pub fn block(self, head: &str, value: &Value, shape: Option<&Shape>, like: &[&str]) -> Result<String, Refusal> {
        let mut items = Vec::new();
        for name in writable(value, shape, like) {
            let field = value.get(name);
            if !field.is_empty() && (!field.is_zero() || self.is_explicit || like.contains(&name)) {
                items.extend(self.field(name, field, shape.and_then(|shape| shape.field(name)))?);
            }
        }
        items.sort_by_key(|item| super::edit::is_block(item));
        Ok(block(head, &items))
    }

    /// An object in a list needs every key that its neighbours have.
    pub fn element(self, value: &Value, shape: Option<&Shape>, like: &[&str]) -> Result<String, Refusal> {
        if value.fields().is_none() {
            return self.value(value);
        }
        let mut names = writable(value, shape, like);
        match shape.map(|shape| &shape.form) {
            Some(Form::Object(fields)) if self.is_explicit => {
                names = fields.iter().filter(|(_, field)| !field.read_only).map(|(name, _)| name.as_str()).collect();
            }
            Some(_) => names.retain(|name| like.contains(name) || !value.get(name).is_zero()),
            None => names.retain(|name| *value.get(name) != Value::Null),
        }
        Ok(self.object(names.into_iter().map(|name| self.entry(name, value.get(name))).collect::<Result<_, _>>()?))
    }
}

fn writable<'a>(value: &'a Value, shape: Option<&Shape>, like: &[&'a str]) -> Vec<&'a str> {
    let others = value.entries().map(|(name, _)| name.as_str()).filter(|name| !like.contains(name));
    let is_read_only = |name: &&str| shape.and_then(|shape| shape.field(name)).is_some_and(|field| field.read_only);
    like.iter().copied().chain(others).filter(|name| !is_read_only(name)).collect()
}

pub fn block(head: &str, items: &[String]) -> String {
    if items.is_empty() { format!("{head} {{}}") } else { lines(&format!("{head} {{"), &items.join("\n"), "}") }
}

/// The text between the markers of the heredoc `old`, if a heredoc can hold it.
pub fn heredoc(old: &str, text: &str) -> Option<String> {
    let old: Vec<&str> = old.strip_prefix("<<").map(|_| old.lines().collect())?;
    let [head, body @ .., tail] = old.as_slice() else { return None };
    let margins =
        body.iter().filter(|line| !line.trim().is_empty()).map(|line| line.len() - line.trim_start_matches(' ').len());
    let margin = " ".repeat(margins.min().filter(|_| head.starts_with("<<-")).unwrap_or(0));
    let is_plain = |line: &str| {
        line.trim() != tail.trim()
            && !line.contains("$${")
            && !line.contains("%%{")
            && !line.replace('\t', "").contains(is_unseen)
    };
    let body = text.strip_suffix('\n').filter(|body| body.split('\n').all(is_plain))?;
    let body = indented(&format!("\n{body}"), &margin).replace("${", "$${").replace("%{", "%%{");
    Some(format!("{head}{body}\n{tail}"))
}

fn lines(open: &str, inner: &str, close: &str) -> String {
    format!("{open}{}\n{close}", indented(&format!("\n{inner}"), "  "))
}

fn one_line(items: &[String]) -> Option<String> {
    Some(items.join(", ")).filter(|line| line.len() <= MAX_ONE_LINE && !line.contains('\n'))
}

pub fn is_bare_word(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && word.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
        && !["for", "if", "in", "null", "true", "false"].contains(&word)
}

/// What would hide from a reviewer, or reorder the line on their screen.
fn is_unseen(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}
