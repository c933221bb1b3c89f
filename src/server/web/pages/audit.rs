//! The audit trail: who did what.

use axum::extract::State;
use maud::{Markup, html};

use super::parts::{empty, table_head, words};
use super::{App, PageResult, View};
use crate::server::store::records::AuditEntry;
use crate::server::web::api::{Paging, QueryParams};

const PAGE_SIZE: u16 = 50;

pub async fn page(State(app): State<App>, view: View, QueryParams(paging): QueryParams<Paging>) -> PageResult {
    let page = app.store.audit(None, paging.window_of(PAGE_SIZE)?).await?;
    let content = html! {
        div.heading { h1 { "Audit trail" } }
        section.card {
            @if page.items.is_empty() {
                (empty(
                    "Nobody has done anything yet",
                    html! { "Triage, fixes, checks on request and sign-ins are recorded here." },
                ))
            } @else {
                table.list {
                    (table_head(&["Action", "Who", "When", "On", "Note"]))
                    tbody { @for entry in &page.items { (row(&view, entry)) } }
                }
            }
        }
        (view.pager(page.next.as_deref()))
    };
    view.page("Audit trail", content)
}

fn row(view: &View, entry: &AuditEntry) -> Markup {
    html! {
        tr {
            th.capital scope="row" { (words(&entry.action)) }
            td { (entry.actor) }
            td { (view.time(entry.at)) }
            td {
                @if let Some(name) = &entry.workspace { a href=(view.site.workspace(name)) { (name) } }
                @if let Some(id) = entry.finding_id { " / " a href=(view.site.finding(id)) { "finding " (id) } }
            }
            td { (entry.note) }
        }
    }
}
