//! Hours of the week, on a wall clock.

use jiff::civil::{Date, Time, Weekday};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

const DAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

#[derive(Clone, Debug)]
pub struct Hours {
    stretches: Vec<Stretch>,
    zone: TimeZone,
}

/// One that ends no later than it starts runs into the next day.
#[derive(Clone, Debug)]
struct Stretch {
    days: Vec<Weekday>,
    from: Time,
    to: Time,
}

impl Stretch {
    fn parse(text: &str) -> Option<Self> {
        let day = |name: &str| {
            Weekday::from_monday_zero_offset(DAYS.iter().position(|day| name.eq_ignore_ascii_case(day))? as i8).ok()
        };
        let time =
            |text: &str| if text == "24:00" { Some(Time::midnight()) } else { Time::strptime("%H:%M", text).ok() };
        let mut stretch = Self {
            days: Weekday::Monday.cycle_forward().take(7).collect(),
            from: Time::midnight(),
            to: Time::midnight(),
        };
        text.split_whitespace().next()?;
        for word in text.replace('–', "-").split_whitespace() {
            let (first, last) = word.split_once('-').unwrap_or((word, word));
            match day(first).zip(day(last)) {
                Some((first, last)) => {
                    stretch.days = first.cycle_forward().take(last.since(first) as usize + 1).collect()
                }
                None => (stretch.from, stretch.to) = (time(first)?, time(last).filter(|_| first != last)?),
            }
        }
        Some(stretch)
    }
}

impl Hours {
    pub fn parse(text: &str, zone: TimeZone) -> Result<Self, String> {
        let stretches = text.split(',').map(Stretch::parse).collect::<Option<_>>();
        let wrong =
            || format!("{text:?} names no hours. Write them as in \"22:00-07:00\" or \"Mon-Fri 18:00-08:00, Sat-Sun\"");
        Ok(Self { stretches: stretches.ok_or_else(wrong)?, zone })
    }

    /// From yesterday to a week ahead, in the order of their starts.
    fn around(&self, now: Timestamp) -> Vec<(Timestamp, Timestamp)> {
        let today = self.zone.to_datetime(now).date();
        let at = |date: Date, time: Time| self.zone.to_timestamp(date.to_datetime(time)).ok();
        let dates = (-1..=8).filter_map(|days| today.checked_add(Span::new().days(days)).ok());
        let all = dates.flat_map(|date| {
            self.stretches.iter().filter(move |it| it.days.contains(&date.weekday())).filter_map(move |it| {
                Some((at(date, it.from)?, at(if it.to > it.from { date } else { date.tomorrow().ok()? }, it.to)?))
            })
        });
        let mut all: Vec<_> = all.collect();
        all.sort();
        all
    }

    /// `now` if it lies within them, or else when they next begin.
    pub fn start(&self, now: Timestamp) -> Timestamp {
        self.around(now).into_iter().find(|(_, to)| *to > now).map_or(now, |(from, _)| from.max(now))
    }

    /// When these hours end, if `now` lies within them.
    pub fn end(&self, now: Timestamp) -> Option<Timestamp> {
        let end = self.around(now).into_iter().fold(now, |end, (from, to)| if from <= end { end.max(to) } else { end });
        (end > now).then_some(end)
    }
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
