//! A finding's episodes, with what checks saw and what people did.

use anchorwatch_core::model::finding::Transition;
use anchorwatch_core::render::span;
use jiff::Timestamp;
use maud::{Markup, html};

use super::parts::words;
use super::{App, View};
use crate::server::store::{Direction, Window};

const LENGTH: u16 = 30;

pub async fn card(app: &App, view: &View, id: i64) -> anyhow::Result<Markup> {
    let latest = Window::first(LENGTH);
    let events = app.store.events(id, latest, Direction::NewestFirst).await?;
    let episodes = app.store.episodes(id, latest, Direction::NewestFirst).await?.items;
    let mut entries: Vec<(Timestamp, Markup)> = Vec::new();
    for event in &events.items {
        let episode = episodes
            .iter()
            .find(|episode| episode.number == event.episode)
            .filter(|_| event.event == Transition::Resolved);
        entries.push((event.at, html! { li class=(event.event) {
            div { strong.capital { (event.event) } span.muted { " · episode " (event.episode) " · " (view.time(event.at))
                @if let Some(check) = event.check_id { " · " a href=(view.site.path(format_args!("/checks/{check}"))) { "check " (check) } } } }
            p { @match episode.and_then(|it| Some((it.resolution?, event.at.duration_since(it.opened_at)))) {
                Some((resolution, lasted)) => { (resolution.sentence()) " It was open for " (span(lasted)) "." }
                None => (event.finding.summary),
            } }
        } }));
    }
    for entry in app.store.audit(Some(id), latest).await?.items {
        entries.push((entry.at, html! { li.entry {
            div { strong.capital { (words(&entry.action)) } span.muted { " · " (entry.actor) " · " (view.time(entry.at)) } }
            @if !entry.note.is_empty() { p { (entry.note) } }
        } }));
    }
    entries.sort_by_key(|(at, _)| std::cmp::Reverse(*at));
    let start = episodes.last().map_or(view.now, |first| first.opened_at);
    let place = |at: Timestamp| {
        995.0 * at.duration_since(start).as_secs_f64() / view.now.duration_since(start).as_secs_f64().max(1.0)
    };
    Ok(html! { section.card.history {
        header { h2 { "Timeline" } }
        div.episodes {
            svg viewBox="0 0 1000 10" preserveAspectRatio="none" role="img" aria-label="When it was open" {
                rect.track width="1000" height="10" {}
                @for episode in &episodes {
                    @let (from, to) = (place(episode.opened_at), place(episode.resolved_at.unwrap_or(view.now)));
                    rect x=(from) width=(to - from + 5.0) height="10" { title { "Episode " (episode.number) } }
                }
            }
            div.axis { span { (view.time(start)) } span { "filled while open" } span { "now" } }
        }
        ol.timeline { @for (_, entry) in entries { (entry) } }
        @if events.next.is_some() { p.muted.padded { "The API has the earlier history." } }
    } })
}
