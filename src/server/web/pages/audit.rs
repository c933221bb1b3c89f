//! Who did what.

use axum::extract::State;
use maud::html;

use super::parts::{empty, words};
use super::{App, Shown, View};
use crate::server::web::api::{Paging, Query};

const PAGE_SIZE: u16 = 50;

pub async fn page(State(app): State<App>, view: View, Query(paging): Query<Paging>) -> Shown {
    let page = app.store.audit(None, paging.window_of(PAGE_SIZE)?).await?;
    let content = html! {
        div.heading { h1 { "Audit trail" } }
        section.card { @if page.items.is_empty() {
            (empty("Nobody has done anything yet", html! { "Triage, fixes, checks on request and sign-ins are recorded here." }))
        } @else { table.list {
            thead { tr { @for name in ["Action", "Who", "When", "On", "Note"] { th scope="col" { (name) } } } }
            tbody { @for entry in &page.items { tr {
                th.capital scope="row" { (words(&entry.action)) }
                td { (entry.actor) }
                td { (view.time(entry.at)) }
                td {
                    @if let Some(name) = &entry.workspace { a href=(view.site.workspace(name)) { (name) } }
                    @if let Some(id) = entry.finding_id { " / " a href=(view.site.finding(id)) { "finding " (id) } }
                }
                td { (entry.note) }
            } } }
        } } }
        (view.pager(page.next.as_deref()))
    };
    view.page("Audit trail", content)
}
