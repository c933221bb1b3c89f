//! Open findings over time, as stacked bars.

use jiff::{SignedDuration, Timestamp};
use maud::{Markup, html};

use super::parts::{SEVERITIES, exact, severity};
use super::{App, View};
use crate::server::store::records::Tally;

const BARS: i32 = 60;
const RANGES: [(&str, i64); 4] = [("1h", 1), ("24h", 24), ("7d", 24 * 7), ("30d", 24 * 30)];

pub async fn card(app: &App, view: &View) -> anyhow::Result<Markup> {
    let age = app.store.first_tally_at().await?.map_or(0, |first| view.now.duration_since(first).as_hours());
    let chosen = RANGES.iter().find(|(name, _)| *name == view.parameter("range"));
    let (range, hours) = *chosen.or_else(|| RANGES.iter().find(|(_, hours)| age < *hours)).unwrap_or(&RANGES[3]);
    let step = SignedDuration::from_hours(hours) / BARS;
    let times: Vec<Timestamp> = (0..BARS).rev().map(|back| view.now - step * back).collect();
    let tallies = app.store.tallies(&times).await?;
    let total = |tally: &Tally| tally.values().sum::<u32>();
    let top = tallies.iter().map(total).max().unwrap_or_default().max(1).next_multiple_of(2);
    let (first, last) = (tallies.first().map_or(0, total), tallies.last().map_or(0, total));
    Ok(html! { section.card {
        header {
            h2 { "Open findings" }
            nav.tabs aria-label="Range" { @for (name, _) in RANGES {
                a href=(view.link_with("range", name)) aria-current=[(name == range).then_some("true")] { (name) }
            } }
        }
        div.chart {
            div.scale aria-hidden="true" { span { (top) } span { (top / 2) } span { "0" } }
            svg viewBox={ "0 0 " (BARS * 10) " " (top) } preserveAspectRatio="none" role="img"
                aria-label={ "From " (first) " open findings " (range) " ago to " (last) " now" } {
                @for level in [0, top / 2, top] { line x1="0" x2=(BARS * 10) y1=(level) y2=(level) {} }
                @for (place, (at, tally)) in times.iter().zip(&tallies).enumerate() { (bar(place, *at, tally, top)) }
            }
            div.axis {
                span { (range) " ago" }
                span.legend { @for it in SEVERITIES { (severity(it)) } }
                span { "now" }
            }
        }
    } })
}

/// The worst lies at the bottom, in the legend's order.
fn bar(place: usize, at: Timestamp, tally: &Tally, top: u32) -> Markup {
    let mut level = top;
    let parts = SEVERITIES.iter().filter_map(|severity| {
        let number = *tally.get(severity)?;
        level -= number;
        Some((severity, number, level))
    });
    let parts: Vec<_> = parts.collect();
    html! { g {
        title { (exact(at)) @for (severity, number, _) in &parts { ", " (number) " " (severity) } }
        @for (severity, number, level) in &parts { rect class=(severity) x=(place * 10 + 1) width="8" y=(level) height=(number) {} }
    } }
}
