//! How columns become values, for `#[sqlx(try_from = "…")]`.

use anchorwatch_core::model::finding::{
    FindingId, FindingState, Kind, Resolution, Severity, Strategy, Transition, TriageStatus,
};
use jiff::Timestamp;

use super::jobs::JobKind;
use super::records::{CheckStatus, DeliveryStatus, Trigger, WorkspaceStatus};

/// A time, in milliseconds since the Unix epoch.
#[derive(sqlx::Type)]
#[sqlx(transparent)]
pub struct Millis(i64);

#[derive(sqlx::Type)]
#[sqlx(transparent)]
pub struct OptionalMillis(Option<i64>);

#[derive(sqlx::Type)]
#[sqlx(transparent)]
pub struct OptionalNumber(Option<i64>);

/// The name of an enum's variant.
#[derive(sqlx::Type)]
#[sqlx(transparent)]
pub struct Word(String);

#[derive(sqlx::Type)]
#[sqlx(transparent)]
pub struct OptionalWord(Option<String>);

impl TryFrom<Millis> for Timestamp {
    type Error = jiff::Error;

    fn try_from(Millis(millis): Millis) -> Result<Self, Self::Error> {
        Self::from_millisecond(millis)
    }
}

impl TryFrom<OptionalMillis> for Option<Timestamp> {
    type Error = jiff::Error;

    fn try_from(OptionalMillis(millis): OptionalMillis) -> Result<Self, Self::Error> {
        millis.map(Timestamp::from_millisecond).transpose()
    }
}

impl From<OptionalNumber> for Option<FindingId> {
    fn from(OptionalNumber(number): OptionalNumber) -> Self {
        number.map(FindingId)
    }
}

impl TryFrom<OptionalWord> for Option<Resolution> {
    type Error = strum::ParseError;

    fn try_from(OptionalWord(word): OptionalWord) -> Result<Self, Self::Error> {
        word.as_deref().map(str::parse).transpose()
    }
}

macro_rules! stored_as_words {
    ($($name:ty),*) => {$(
        impl TryFrom<Word> for $name {
            type Error = strum::ParseError;

            fn try_from(Word(word): Word) -> Result<Self, Self::Error> {
                word.parse()
            }
        }
    )*};
}

stored_as_words!(FindingState, Kind, Severity, Strategy, Transition, TriageStatus);
stored_as_words!(CheckStatus, DeliveryStatus, JobKind, Trigger, WorkspaceStatus);
