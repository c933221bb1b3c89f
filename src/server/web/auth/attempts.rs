//! Limits wrong tokens, so that none can be guessed. A token that has once been right keeps working, so that
//! a stranger cannot lock anybody out who is already at work.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::http::StatusCode;

use crate::server::web::problem::Problem;

const MAX_FAILURES: u32 = 20;
const WINDOW: Duration = Duration::from_secs(60);
/// This bounds the memory. All further addresses share one count.
const MAX_ADDRESSES: usize = 10_000;

#[derive(Default)]
pub struct TokenAttempts(Mutex<AttemptCounts>);

#[derive(Default)]
struct AttemptCounts {
    window_start: Option<Instant>,
    /// The wrong tokens in this window, by address. `None` is the shared count.
    failures: HashMap<Option<IpAddr>, u32>,
    /// The hashes of the tokens that have been right, each with the address that it came from.
    proved: HashSet<(Option<IpAddr>, String)>,
}

impl TokenAttempts {
    /// Counts an attempt. Past the limit it fails, and so does not tell whether a new token is right.
    pub fn admit(&self, from: Option<IpAddr>, token_hash: &str, is_right: bool, now: Instant) -> Result<(), Problem> {
        let mut counts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if counts.window_start.is_none_or(|start| now - start >= WINDOW) {
            counts.window_start = Some(now);
            counts.failures = HashMap::new();
        }
        let attempt = (from, token_hash.to_owned());
        if counts.proved.contains(&attempt) {
            return Ok(());
        }

        let has_own_count = counts.failures.len() < MAX_ADDRESSES || counts.failures.contains_key(&from);
        let failures = counts.failures.entry(if has_own_count { from } else { None }).or_default();
        if *failures >= MAX_FAILURES {
            let detail = format!("{MAX_FAILURES} wrong tokens came from this address. Try again in a minute.");
            return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, detail));
        }
        if !is_right {
            *failures += 1;
        } else if counts.proved.len() < MAX_ADDRESSES {
            counts.proved.insert(attempt);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrong_tokens_shut_out_one_address_for_a_minute_but_not_a_token_in_use() {
        let attempts = TokenAttempts::default();
        let start = Instant::now();
        let admits = |host: u8, token: &str, seconds: u64| {
            attempts
                .admit(Some([10, 0, 0, host].into()), token, token != "wrong", start + Duration::from_secs(seconds))
                .is_ok()
        };
        assert!(admits(1, "in use", 0) && (0..20).all(|_| admits(1, "wrong", 1)));
        assert_eq!(
            [admits(1, "wrong", 2), admits(1, "new", 2), admits(1, "in use", 2), admits(2, "new", 2)],
            [false, false, true, true]
        );
        assert!(admits(1, "new", 60));
    }
}
