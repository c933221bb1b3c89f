//! Open findings over time, as stacked bars. In the SVG, one unit of height is one finding.

use jiff::{SignedDuration, Timestamp};
use maud::{Markup, html};

use super::parts::{self, SEVERITIES, exact_time};
use super::{App, View};
use crate::server::store::records::Tally;

const BARS: i32 = 60;
/// This includes a gap of one unit on each side.
const BAR_WIDTH: i32 = 10;

#[derive(Clone, Copy)]
struct TimeRange {
    name: &'static str,
    hours: i64,
}

const LONGEST_RANGE: TimeRange = TimeRange { name: "30d", hours: 24 * 30 };
const RANGES: [TimeRange; 4] = [
    TimeRange { name: "1h", hours: 1 },
    TimeRange { name: "24h", hours: 24 },
    TimeRange { name: "7d", hours: 24 * 7 },
    LONGEST_RANGE,
];

pub async fn card(app: &App, view: &View) -> anyhow::Result<Markup> {
    let range = choose_range(view, app.store.first_tally_at().await?);
    let step = SignedDuration::from_hours(range.hours) / BARS;
    let times: Vec<Timestamp> = (0..BARS).rev().map(|steps_back| view.now - step * steps_back).collect();
    let tallies = app.store.tallies(&times).await?;

    // It is even, so that the middle of the scale is a whole number.
    let height = tallies.iter().map(total).max().unwrap_or_default().max(1).next_multiple_of(2);
    let width = BARS * BAR_WIDTH;
    let first = tallies.first().map_or(0, total);
    let last = tallies.last().map_or(0, total);
    Ok(html! {
        section.card {
            header { h2 { "Open findings" } (range_tabs(view, range)) }
            div.chart {
                div.scale aria-hidden="true" { span { (height) } span { (height / 2) } span { "0" } }
                svg viewBox={ "0 0 " (width) " " (height) } preserveAspectRatio="none" role="img"
                    aria-label={ "From " (first) " open findings " (range.name) " ago to " (last) " now" }
                {
                    @for y in [0, height / 2, height] { line x1="0" x2=(width) y1=(y) y2=(y) {} }
                    @for (index, (at, tally)) in times.iter().zip(&tallies).enumerate() {
                        (bar(index as i32, *at, tally, height))
                    }
                }
                div.axis {
                    span { (range.name) " ago" }
                    span.legend { @for severity in SEVERITIES { (parts::severity(severity)) } }
                    span { "now" }
                }
            }
        }
    })
}

/// The range that was asked for, or else the shortest one that holds all the history.
fn choose_range(view: &View, history_start: Option<Timestamp>) -> TimeRange {
    if let Some(asked_for) = RANGES.into_iter().find(|range| range.name == view.parameter("range")) {
        return asked_for;
    }
    let history_hours = history_start.map_or(0, |start| view.now.duration_since(start).as_hours());
    RANGES.into_iter().find(|range| history_hours < range.hours).unwrap_or(LONGEST_RANGE)
}

fn range_tabs(view: &View, current: TimeRange) -> Markup {
    html! {
        nav.tabs aria-label="Range" {
            @for TimeRange { name, .. } in RANGES {
                a href=(view.link_with("range", name)) aria-current=[(name == current.name).then_some("true")] { (name) }
            }
        }
    }
}

fn total(tally: &Tally) -> u32 {
    tally.values().sum()
}

/// The worst severity lies at the bottom. An SVG's `y` counts from the top.
fn bar(index: i32, at: Timestamp, tally: &Tally, chart_height: u32) -> Markup {
    let mut title = exact_time(at);
    let mut segments = Vec::new();
    let mut y = chart_height;
    for severity in SEVERITIES {
        let Some(number) = tally.get(&severity) else { continue };
        y -= number;
        title += &format!(", {number} {severity}");
        segments.push(html! {
            rect class=(severity) x=(index * BAR_WIDTH + 1) width=(BAR_WIDTH - 2) y=(y) height=(number) {}
        });
    }
    html! {
        g {
            title { (title) }
            @for segment in segments { (segment) }
        }
    }
}
