//! In a `.tf.json` file, a key such as `resource` may stand twice in one object. A map would keep only the last.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value as Json, json};

/// An object with a repeated key becomes a list of objects, which means the same to Terraform.
pub struct WithRepeatedKeys(pub Json);

impl<'de> Deserialize<'de> for WithRepeatedKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue).map(Self)
    }
}

struct AnyValue;

impl<'de> Visitor<'de> for AnyValue {
    type Value = Json;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("JSON")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Json, A::Error> {
        let mut finished = Vec::new();
        let mut object = Map::new();
        while let Some((key, WithRepeatedKeys(value))) = entries.next_entry::<String, _>()? {
            if key != "//" && object.contains_key(&key) {
                finished.push(Json::Object(std::mem::take(&mut object)));
            }
            object.insert(key, value);
        }
        if finished.is_empty() {
            return Ok(object.into());
        }
        finished.push(object.into());
        Ok(finished.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Json, A::Error> {
        let mut list = Vec::new();
        while let Some(WithRepeatedKeys(item)) = items.next_element()? {
            list.push(item);
        }
        Ok(list.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Json, E> {
        Ok(json!(text))
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Json, E> {
        Ok(json!(flag))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Json, E> {
        Ok(json!(number))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Json, E> {
        Ok(json!(number))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Json, E> {
        Ok(json!(number))
    }

    fn visit_unit<E>(self) -> Result<Json, E> {
        Ok(Json::Null)
    }
}
