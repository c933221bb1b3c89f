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

/// The first byte of each message. It changes only when one side could misread the other.
const VERSION: u8 = 2;
pub const MAX_PART_BYTES: usize = 1_000_000;
pub const MAX_PARTS: usize = 64;
const MAX_JSON_BYTES: usize = 256 << 20;
pub const PART_HEADER: &str = "Anchorwatch-Part";

pub fn pack(message: &impl Serialize) -> Result<Bytes> {
    let mut writer = BufWriter::new(ZlibEncoder::new(vec![VERSION], Compression::fast()));
    serde_json::to_writer(&mut writer, message)?;
    let encoder = writer.into_inner().map_err(|error| error.into_error())?;
    Ok(encoder.finish()?.into())
}

pub fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    inflate_and_parse(bytes)
        .context("cannot read a message on the queue. Run the same version on the server and the workers")
}

fn inflate_and_parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let deflated = bytes.strip_prefix(&[VERSION]).context("it is of another version")?;
    let mut json = Vec::new();
    ZlibDecoder::new(deflated).take(MAX_JSON_BYTES as u64 + 1).read_to_end(&mut json)?;
    ensure!(json.len() <= MAX_JSON_BYTES, "it is larger than {} MiB", MAX_JSON_BYTES >> 20);
    Ok(serde_json::from_slice(&json)?)
}

/// Splits a report into parts, each with its header: the part's number, the count of parts and the report's hash. The
/// hash keeps the parts apart when two workers answer one job.
pub fn split(report: &Bytes) -> impl Iterator<Item = (String, Bytes)> {
    let hash = blake3::hash(report).to_hex();
    let count = report.len().div_ceil(MAX_PART_BYTES);
    let numbered = report.chunks(MAX_PART_BYTES).enumerate();
    numbered.map(move |(number, part)| (format!("{number} {count} {hash}"), report.slice_ref(part)))
}

/// The parts that have come for one job, by their report's hash and their number.
#[derive(Default)]
pub struct ReportParts(BTreeMap<(String, usize), Bytes>);

impl ReportParts {
    /// Returns the whole report if this part completes it.
    pub fn add(&mut self, header: &str, part: Bytes) -> Option<Vec<u8>> {
        let mut words = header.split(' ');
        let number: usize = words.next()?.parse().ok()?;
        let count: usize = words.next()?.parse().ok()?;
        let hash = words.next()?;

        // There is room for two reports of the largest size, and no more.
        if self.0.len() >= 2 * MAX_PARTS {
            self.0.clear();
        }
        self.0.insert((hash.to_owned(), number), part);

        let mut parts: Vec<&[u8]> = Vec::new();
        for number in 0..count {
            parts.push(self.0.get(&(hash.to_owned(), number))?);
        }
        Some(parts.concat())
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
        let mut parts = ReportParts::default();
        let mut wholes = Vec::new();
        for (header, part) in first[1..].iter().chain(second.iter().rev()).chain(&first[1..2]).chain(&first[..1]) {
            if let Some(whole) = parts.add(header, part.clone()) {
                wholes.push(unpack::<String>(&whole).unwrap());
            }
        }
        assert!(wholes == [texts[1].clone(), texts[0].clone()]);
    }
}
