//! Messages as bytes: deflated JSON with a version, in parts that fit NATS's default limit of 1 MiB.

use std::collections::BTreeMap;
use std::io::{BufWriter, Read};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use flate2::Compression;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The first byte. It changes only when one side could misread the other.
const VERSION: u8 = 2;
pub const MAX_PART_BYTES: usize = 1_000_000;
pub const MAX_PARTS: usize = 64;
const MAX_JSON_BYTES: usize = 256 << 20;
pub const PART_HEADER: &str = "Anchorwatch-Part";

pub fn pack(message: &impl Serialize) -> Result<Bytes> {
    let mut writer = BufWriter::new(ZlibEncoder::new(vec![VERSION], Compression::fast()));
    serde_json::to_writer(&mut writer, message)?;
    Ok(writer.into_inner().map_err(|error| error.into_error())?.finish()?.into())
}

pub fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let unpack = || {
        let (deflated, mut json) = (bytes.strip_prefix(&[VERSION]).context("it is of another version")?, Vec::new());
        ZlibDecoder::new(deflated).take(MAX_JSON_BYTES as u64 + 1).read_to_end(&mut json)?;
        ensure!(json.len() <= MAX_JSON_BYTES, "it is larger than {} MiB", MAX_JSON_BYTES >> 20);
        Ok(serde_json::from_slice(&json)?)
    };
    unpack().context("cannot read a message on the queue. Run the same version on the server and the workers")
}

/// Each part with its header. Two workers may answer one order, so the header also says whose part it is.
pub fn split(bytes: &Bytes) -> impl Iterator<Item = (String, Bytes)> {
    let (whole, count) = (blake3::hash(bytes).to_hex(), bytes.len().div_ceil(MAX_PART_BYTES));
    let part = move |(number, part)| (format!("{number} {count} {whole}"), bytes.slice_ref(part));
    bytes.chunks(MAX_PART_BYTES).enumerate().map(part)
}

/// The parts that have come for one order.
#[derive(Default)]
pub struct Parts(BTreeMap<(String, usize), Bytes>);

impl Parts {
    /// The whole, once this part completes it.
    pub fn add(&mut self, header: &str, part: Bytes) -> Option<Vec<u8>> {
        let mut words = header.split(' ');
        let (number, count, whole): (usize, usize, _) =
            (words.next()?.parse().ok()?, words.next()?.parse().ok()?, words.next()?);
        if self.0.len() >= 2 * MAX_PARTS {
            self.0.clear();
        }
        self.0.insert((whole.into(), number), part);
        let all: Option<Vec<&[u8]>> =
            (0..count).map(|number| self.0.get(&(whole.into(), number)).map(|it| &it[..])).collect();
        Some(all?.concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_large_answers_that_arrive_mixed_and_repeated_are_kept_apart() {
        let texts = ["a", "b"].map(|seed| {
            (0..32_000).map(|n| blake3::hash(format!("{seed}{n}").as_bytes()).to_hex().to_string()).collect::<String>()
        });
        let [first, second] = texts.each_ref().map(|text| split(&pack(text).unwrap()).collect::<Vec<_>>());
        assert!(first.len() > 1 && first.iter().all(|(_, part)| part.len() < 1 << 20));
        let (mut parts, mut wholes) = (Parts::default(), Vec::new());
        for (header, part) in first[1..].iter().chain(second.iter().rev()).chain(&first[1..2]).chain(&first[..1]) {
            wholes.extend(parts.add(header, part.clone()).map(|whole| unpack::<String>(&whole).unwrap()));
        }
        assert!(wholes == [texts[1].clone(), texts[0].clone()]);
    }
}
