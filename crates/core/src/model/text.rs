//! Small things done to text in every layer.

pub fn hex(bytes: impl AsRef<[u8]>) -> String {
    bytes.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn sha256(text: &str) -> String {
    hex(ring::digest::digest(&ring::digest::SHA256, text.as_bytes()))
}

pub fn shorten(text: &str, max_characters: usize) -> String {
    text.char_indices().nth(max_characters).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}
