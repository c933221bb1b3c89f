//! What the runner and the program both need from the machine: text files, private folders, secrets, HTTP and
//! randomness.

use std::fs::{self, DirBuilder};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, io};

use anchorwatch_core::model::workspace::{Secret, SecretSource};
use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use ring::rand::{SecureRandom, SystemRandom};

/// Reads a file in UTF-8, or in the encoding that its byte order mark announces. Any other encoding is an error, since
/// it would silently change the text.
pub fn read_text(path: &Path) -> io::Result<String> {
    let bytes = fs::read(path)?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        let readable_start = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
        let line = readable_start.matches('\n').count() + 1;
        return Err(io::Error::new(
            io::ErrorKind::InvalidData,
            format!("line {line} is not in UTF-8. Save the file as UTF-8"),
        ));
    }
    Ok(text.into_owned())
}

/// Reads one of Terraform's own files, replacing bytes that are not UTF-8. Terraform allows such bytes in comments, and
/// reports them itself anywhere else.
pub fn read_code(path: &Path) -> io::Result<String> {
    let bytes = fs::read(path)?;
    let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
    Ok(text.into_owned())
}

/// The entries of a folder that can be read. A folder that is missing or unreadable has none.
pub(crate) fn entries_in(folder: impl AsRef<Path>) -> impl Iterator<Item = fs::DirEntry> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub fn private_temp_dir(parent: &Path) -> io::Result<tempfile::TempDir> {
    let private = fs::Permissions::from_mode(0o700);
    tempfile::Builder::new().prefix("aw-").rand_bytes(10).permissions(private).tempdir_in(parent)
}

/// Writes a file that only its owner can read. Readers see the old file or the new one, never a part.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

/// Gives a file the mode of another, and its owner as far as we may.
pub fn copy_access(from: &fs::Metadata, to: &fs::File) -> io::Result<()> {
    let _ = std::os::unix::fs::fchown(to, Some(from.uid()), Some(from.gid()));
    to.set_permissions(from.permissions())
}

/// A text that changes whenever the file is replaced or written to.
pub fn file_stamp(path: &Path) -> io::Result<String> {
    let file = fs::metadata(path)?;
    Ok(format!(
        "{} {} {} {}.{}",
        fs::canonicalize(path)?.display(),
        file.ino(),
        file.len(),
        file.ctime(),
        file.ctime_nsec()
    ))
}

/// Our folder under an XDG base directory, such as `XDG_CACHE_HOME` with its default `.cache`.
pub fn xdg_folder(variable: &str, in_home: &str) -> Result<PathBuf> {
    let base = match env::var_os(variable) {
        Some(path) if !path.is_empty() => PathBuf::from(path),
        _ => env::home_dir().with_context(|| format!("there is no home folder. Set {variable}"))?.join(in_home),
    };
    Ok(std::path::absolute(base.join("anchorwatch"))?)
}

pub fn read_secret(source: &SecretSource) -> Result<Secret> {
    let (text, place) = match source {
        SecretSource::Env(name) => {
            let text = env::var_os(name).with_context(|| format!("the environment variable {name} is not set"))?;
            let text =
                text.into_string().ok().with_context(|| format!("the environment variable {name} is not in UTF-8"))?;
            (text, format!("the environment variable {name}"))
        }
        SecretSource::File(path) => {
            let text = read_text(path).with_context(|| format!("cannot read the secret in {}", path.display()))?;
            (text.trim_end_matches(['\r', '\n']).to_owned(), format!("the file {}", path.display()))
        }
    };
    ensure!(!text.is_empty(), "{place} is empty, but should hold a secret");
    Ok(text.into())
}

/// Keeps the programs that a plan runs from reading our environment and memory through `/proc`.
pub fn hide_memory() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    Ok(())
}

pub fn http_client(timeout: Duration) -> reqwest::Result<reqwest::Client> {
    http_client_builder(timeout).build()
}

/// The client follows no redirect. One could turn a POST into a GET, or take a secret to a host that nobody configured.
pub fn http_client_builder(timeout: Duration) -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        .timeout(timeout)
        .redirect(reqwest::redirect::Policy::none())
        .user_agent(concat!("anchorwatch/", env!("CARGO_PKG_VERSION")))
}

/// 256 random bits, in letters that fit into a URL, a header or a cookie.
pub fn random_word() -> String {
    BASE64_URL_SAFE_NO_PAD.encode(random_bytes::<32>())
}

pub fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    SystemRandom::new().fill(&mut bytes).expect("the system has randomness");
    bytes
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    #[test]
    fn hidden_memory_cannot_be_dumped() {
        super::hide_memory().unwrap();
        assert_eq!(rustix::process::dumpable_behavior().unwrap(), rustix::process::DumpableBehavior::NotDumpable);
    }
}
