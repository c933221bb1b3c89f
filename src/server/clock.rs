//! The time of day, which tests can set and the system can make jump.

use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};

#[derive(Clone)]
pub enum Clock {
    System,
    /// Stands still until a test sends it on.
    #[cfg(test)]
    Manual(tokio::sync::watch::Sender<Timestamp>),
}

impl Clock {
    pub fn now(&self) -> Timestamp {
        match self {
            Self::System => Timestamp::now(),
            #[cfg(test)]
            Self::Manual(time) => *time.borrow(),
        }
    }

    /// A jump of the system's clock makes this neither longer nor shorter.
    pub async fn sleep(&self, length: Duration) {
        match self {
            Self::System => tokio::time::sleep(length).await,
            #[cfg(test)]
            Self::Manual(time) => {
                let end = self.now() + length;
                time.subscribe().wait_for(|now| *now >= end).await.unwrap();
            }
        }
    }
}

/// The wall clock, read together with one that cannot be set.
#[derive(Clone, Copy)]
pub struct ClockReading {
    pub time: Timestamp,
    steady: Instant,
}

impl ClockReading {
    pub fn take() -> Self {
        Self { time: Timestamp::now(), steady: Instant::now() }
    }

    /// How far the wall clock was set forward between the two readings. It is negative if it was set back.
    pub fn jump_since(&self, earlier: &Self) -> SignedDuration {
        let elapsed = SignedDuration::try_from(self.steady - earlier.steady).unwrap_or_default();
        self.time.duration_since(earlier.time) - elapsed
    }
}
