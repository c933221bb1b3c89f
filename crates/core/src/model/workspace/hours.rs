//! Hours of the week on a wall clock, such as `Mon-Fri 18:00-08:00, Sat-Sun`.

use jiff::civil::{Date, Time, Weekday};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

const DAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

#[derive(Clone, Debug)]
pub struct Hours {
    stretches: Vec<Stretch>,
    zone: TimeZone,
}

/// What stands between two commas. If it ends no later than it starts, it runs into the next day.
#[derive(Clone, Debug)]
struct Stretch {
    days: Vec<Weekday>,
    from: Time,
    to: Time,
}

/// A stretch on one date.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Period {
    from: Timestamp,
    to: Timestamp,
}

impl Hours {
    pub fn parse(text: &str, zone: TimeZone) -> Result<Self, String> {
        match text.split(',').map(Stretch::parse).collect() {
            Some(stretches) => Ok(Self { stretches, zone }),
            None => Err(format!(
                "{text:?} names no hours. Write them as in \"22:00-07:00\" or \"Mon-Fri 18:00-08:00, Sat-Sun\""
            )),
        }
    }

    /// Returns `now` if it lies within these hours, and otherwise the time when they next begin.
    pub fn start(&self, now: Timestamp) -> Timestamp {
        match self.periods_around(now).into_iter().find(|period| period.to > now) {
            Some(period) => period.from.max(now),
            None => now,
        }
    }

    /// When these hours end, if `now` lies within them. Periods that touch count as one.
    pub fn end(&self, now: Timestamp) -> Option<Timestamp> {
        let mut end = now;
        for period in self.periods_around(now) {
            if period.from <= end {
                end = end.max(period.to);
            }
        }
        if end > now { Some(end) } else { None }
    }

    /// The periods from yesterday to a week ahead, in the order of their starts.
    fn periods_around(&self, now: Timestamp) -> Vec<Period> {
        let today = self.zone.to_datetime(now).date();
        let mut periods = Vec::new();
        for days in -1..=8 {
            let Ok(date) = today.checked_add(Span::new().days(days)) else { continue };
            periods.extend(self.stretches.iter().filter_map(|stretch| stretch.on(date, &self.zone)));
        }
        periods.sort();
        periods
    }
}

impl Stretch {
    /// Without days it holds every day, and without times the whole day.
    fn parse(text: &str) -> Option<Self> {
        if text.trim().is_empty() {
            return None;
        }
        let every_day = Weekday::Monday.cycle_forward().take(7).collect();
        let mut stretch = Self { days: every_day, from: Time::midnight(), to: Time::midnight() };
        for word in text.replace('–', "-").split_whitespace() {
            let (first, last) = word.split_once('-').unwrap_or((word, word));
            if let (Some(first_day), Some(last_day)) = (parse_day(first), parse_day(last)) {
                let count = last_day.since(first_day) as usize + 1;
                stretch.days = first_day.cycle_forward().take(count).collect();
            } else if first == last {
                return None;
            } else {
                stretch.from = parse_time(first)?;
                stretch.to = parse_time(last)?;
            }
        }
        Some(stretch)
    }

    /// The period that begins on this date, if the stretch holds on that day.
    fn on(&self, date: Date, zone: &TimeZone) -> Option<Period> {
        if !self.days.contains(&date.weekday()) {
            return None;
        }
        let end_date = if self.to > self.from { date } else { date.tomorrow().ok()? };
        let from = zone.to_timestamp(date.to_datetime(self.from)).ok()?;
        let to = zone.to_timestamp(end_date.to_datetime(self.to)).ok()?;
        Some(Period { from, to })
    }
}

fn parse_day(name: &str) -> Option<Weekday> {
    let days_after_monday = DAYS.iter().position(|day| name.eq_ignore_ascii_case(day))?;
    Weekday::from_monday_zero_offset(days_after_monday as i8).ok()
}

fn parse_time(text: &str) -> Option<Time> {
    if text == "24:00" { Some(Time::midnight()) } else { Time::strptime("%H:%M", text).ok() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stretches_join_over_a_weekend_with_a_change_of_the_clocks() {
        let hours = Hours::parse("22:00-07:00, Sat-Sun", TimeZone::get("Europe/Berlin").unwrap()).unwrap();
        let end = |now: &str| hours.end(now.parse().unwrap()).map(|end| end.to_string());
        assert_eq!(end("2027-03-26T20:59:00Z"), None);
        assert_eq!(end("2027-03-26T21:00:00Z").unwrap(), "2027-03-29T05:00:00Z");
        assert_eq!(end("2027-03-29T05:00:00Z"), None);
        for text in ["", "22:00", "22-7", "Mon-Fry", "25:00-07:00", "Sat,"] {
            assert!(Hours::parse(text, TimeZone::UTC).is_err(), "{text}");
        }
    }
}
