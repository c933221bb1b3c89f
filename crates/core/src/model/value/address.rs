//! Resource addresses. Instance keys may hold dots, brackets and quotes, so addresses are parsed, never split.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum InstanceKey {
    Index(usize),
    Name(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    pub modules: Vec<(String, Option<InstanceKey>)>,
    pub is_data: bool,
    pub type_name: String,
    pub name: String,
    pub key: Option<InstanceKey>,
}

impl Address {
    pub fn parse(text: &str) -> Option<Self> {
        let mut steps = Vec::new();
        let mut rest = text;
        while !rest.is_empty() {
            let (name, after_name) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
            let (key, after_key) = match after_name.strip_prefix('[') {
                Some(inside) => parse_key(inside).map(|(key, rest)| (Some(key), rest))?,
                None => (None, after_name),
            };
            steps.push((name.to_owned(), key));
            rest = if after_key.is_empty() { after_key } else { after_key.strip_prefix('.')? };
        }
        let (name, key) = steps.pop()?;
        let (type_name, _) = steps.pop()?;
        let is_data = steps.len() % 2 == 1;
        if is_data && steps.pop()?.0 != "data" {
            return None;
        }
        let modules = steps.chunks(2).map(|pair| (pair[0].0 == "module").then(|| pair[1].clone()));
        Some(Self { modules: modules.collect::<Option<_>>()?, is_data, type_name, name, key })
    }

    /// The address of the block that declares this instance.
    pub fn without_keys(&self) -> Self {
        let modules = self.modules.iter().map(|(name, _)| (name.clone(), None)).collect();
        Self { modules, key: None, ..self.clone() }
    }

    /// The block's name within its module, such as `data.aws_ami.linux`.
    pub fn block_name(&self) -> String {
        format!("{}{}.{}", if self.is_data { "data." } else { "" }, self.type_name, self.name)
    }
}

fn parse_key(text: &str) -> Option<(InstanceKey, &str)> {
    let Some(quoted) = text.strip_prefix('"') else {
        let (number, rest) = text.split_once(']')?;
        return Some((InstanceKey::Index(number.parse().ok()?), rest));
    };
    let mut escaped = false;
    let end = quoted.find(|character| {
        let closes = character == '"' && !escaped;
        escaped = character == '\\' && !escaped;
        closes
    })?;
    let name = serde_json::from_str(&text[..end + 2]).unwrap_or_else(|_| quoted[..end].to_owned());
    Some((InstanceKey::Name(name.replace("$${", "${").replace("%%{", "%{")), quoted[end + 1..].strip_prefix(']')?))
}

impl fmt::Display for InstanceKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Index(index) => write!(out, "{index}"),
            Self::Name(name) => out.write_str(name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_may_hold_dots_brackets_and_quotes() {
        let address = Address::parse(r#"module.a["x.y]"].module.data[0].data.aws_ami.b["q\"].z"]"#).unwrap();
        let first = ("a".to_owned(), Some(InstanceKey::Name("x.y]".into())));
        assert_eq!(address.modules, [first, ("data".to_owned(), Some(InstanceKey::Index(0)))]);
        assert_eq!(address.block_name(), "data.aws_ami.b");
        assert_eq!(address.key, Some(InstanceKey::Name("q\"].z".into())));
    }

    #[test]
    fn other_text_is_no_address() {
        for text in ["", "aws_vpc", "a.b.c", "a.b[", "a.b[x]", "a.b[0]c", "x.y.a.b"] {
            assert_eq!(Address::parse(text), None, "{text}");
        }
    }
}
