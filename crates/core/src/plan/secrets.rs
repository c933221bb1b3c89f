//! The secrets of one check, and their removal from any text. They are held in memory only.

use std::collections::{BTreeSet, HashSet};

use aho_corasick::AhoCorasick;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};

use super::credentials;
use crate::model::value::Value;

/// A shorter secret is too common a text to mask outside the resource that holds it.
const MIN_LENGTH: usize = 4;
/// A shorter secret is masked only as a whole word.
const MIN_LENGTH_INSIDE_WORDS: usize = 8;

#[derive(Clone, Default)]
pub struct Secrets(BTreeSet<String>);

#[derive(Clone)]
pub struct Scrubber {
    finder: Option<AhoCorasick>,
}

impl Secrets {
    pub fn add(&mut self, secret: &str) {
        let secret = secret.trim();
        if secret.len() < MIN_LENGTH {
            return;
        }
        self.0.insert(secret.to_owned());
        // Error messages quote values, and requests encode them.
        self.0.insert(serde_json::Value::from(secret).to_string().trim_matches('"').to_owned());
        if (MIN_LENGTH_INSIDE_WORDS..=256).contains(&secret.len()) {
            self.0.insert(BASE64_STANDARD_NO_PAD.encode(secret));
            self.0.insert(percent_encoding::utf8_percent_encode(secret, URL_RESERVED).to_string());
        }
    }

    /// The login in a module's source, which may be a token of any length.
    pub fn add_login_of(&mut self, source: &str) {
        for login in credentials::logins_in(source).filter(|login| login.len() >= MIN_LENGTH_INSIDE_WORDS) {
            // Azure DevOps has the organisation as the user, and again in the path.
            if source.matches(login.as_str()).count() == 1 {
                self.add(login.as_str());
            }
        }
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Adds every text in a value, and returns those too short to be masked everywhere.
    pub fn add_value(&mut self, value: &Value) -> HashSet<String> {
        let mut short = HashSet::new();
        value.for_each_leaf("", &mut |_, leaf| match leaf {
            Value::String(text) if text.len() < MIN_LENGTH => drop(short.insert(text.clone())),
            Value::String(text) => self.add(text),
            Value::Number(number) if number.to_string().len() >= 6 => self.add(&number.to_string()),
            Value::Document(document) => {
                document.text.iter().for_each(|text| self.add(text));
                self.add_value(&document.tree);
            }
            _ => {}
        });
        short
    }

    pub fn scrubber(&self) -> Scrubber {
        Scrubber { finder: AhoCorasick::new(&self.0).ok() }
    }
}

const URL_RESERVED: &percent_encoding::AsciiSet =
    &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

impl Scrubber {
    pub fn holds_secret(&self, text: &str) -> bool {
        let in_clear = |text: &str| self.spans(text).next().is_some();
        // Start-up scripts are passed in base64.
        let decoded = (text.len() >= 24).then(|| BASE64_STANDARD.decode(text).ok()).flatten();
        in_clear(text) || decoded.and_then(|bytes| String::from_utf8(bytes).ok()).is_some_and(|text| in_clear(&text))
    }

    pub fn scrub(&self, text: &str) -> String {
        let logins = credentials::logins_in(text).map(|found| (found.start(), found.end()));
        let mut spans: Vec<_> = self.spans(text).chain(logins).collect();
        spans.sort_unstable();
        let (mut clean, mut done) = (String::new(), 0);
        for (start, end) in spans {
            if start >= done {
                clean.push_str(&text[done..start]);
                clean.push_str("(sensitive)");
            }
            done = done.max(end);
        }
        clean + &text[done..]
    }

    fn spans<'a>(&'a self, text: &'a str) -> impl Iterator<Item = (usize, usize)> + 'a {
        let in_word = |position: Option<usize>| {
            position.and_then(|at| text.as_bytes().get(at)).is_some_and(u8::is_ascii_alphanumeric)
        };
        let known =
            self.finder.iter().flat_map(move |finder| finder.find_overlapping_iter(text)).filter(move |found| {
                found.len() >= MIN_LENGTH_INSIDE_WORDS
                    || !(in_word(found.start().checked_sub(1)) || in_word(Some(found.end())))
            });
        // With too many secrets to search for, everything counts as one.
        let everything = self.finder.is_none().then_some((0, text.len()));
        let by_shape = credentials::find_in(text).map(|found| (found.start(), found.end()));
        known.map(|found| (found.start(), found.end())).chain(by_shape).chain(everything)
    }
}
