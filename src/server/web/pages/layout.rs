//! The frame around every page, and the two pages that need no sign-in.

use axum::response::Html;
use maud::{DOCTYPE, Markup, html};

use super::{Shown, Site, View, assets};

const SECTIONS: [(&str, &str); 5] = [
    ("/", "Overview"),
    ("/findings", "Findings"),
    ("/workspaces", "Workspaces"),
    ("/repeats", "Repeats"),
    ("/audit", "Audit"),
];

fn document(site: &Site, title: &str, body: Markup) -> Html<String> {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · anchorwatch" }
                link rel="icon" href=(assets::link(site, "icon.svg"));
                link rel="stylesheet" href=(assets::link(site, "app.css"));
                script src=(assets::link(site, "app.js")) {}
            }
            body { (body) }
        }
    };
    Html(page.into_string())
}

fn brand(site: &Site) -> Markup {
    html! { a.brand href=(site.path("/")) { img src=(assets::link(site, "icon.svg")) alt="" width="24" height="24"; "anchorwatch" } }
}

impl View {
    pub fn page(&self, title: &str, content: Markup) -> Shown {
        let site = &self.site;
        let is_current = |path: &str| self.path == path || (path != "/" && self.path.starts_with(path));
        let body = html! {
            a.skip href="#content" { "Skip to content" }
            header.top { div.wrap {
                (brand(site))
                nav aria-label="Main" { @for (path, name) in SECTIONS {
                    a href=(site.path(path)) aria-current=[is_current(path).then_some("page")] { (name) }
                } }
                div.account {
                    button.quiet.scripted type="button" data-theme-switch aria-label="Switch between light and dark" { "◐" }
                    @if !site.access.is_open() {
                        span.who title=(self.actor.role) { (self.actor.name) }
                        form method="post" action=(site.path("/sign-out")) { button.quiet { "Sign out" } }
                    }
                }
            } }
            main.wrap #content { (content) }
        };
        Ok(document(site, title, body))
    }
}

pub fn sign_in(site: &Site, next: &str, refusal: Option<&str>) -> Html<String> {
    let query = serde_urlencoded::to_string([("next", next)]).unwrap_or_default();
    let body = html! { main.alone { section.card.padded {
        (brand(site))
        h1 { "Sign in" }
        @if let Some(refusal) = refusal { p.notice.bad role="alert" { (refusal) } }
        @if site.access.oidc.is_some() {
            a.button.primary href=(site.path(format_args!("/sign-in/oidc?{query}"))) { "Continue with your identity provider" }
        } @else {
            form method="post" action=(site.path("/sign-in")) {
                input type="hidden" name="next" value=(next);
                label { "Token" input type="password" name="token" required autofocus autocomplete="current-password"; }
                button.primary { "Sign in" }
            }
            p.muted { "Whoever runs this service makes one with " code { "anchorwatch token NAME" } "." }
        }
    } } };
    document(site, "Sign in", body)
}

pub fn error(site: &Site, title: &str, detail: &str) -> Html<String> {
    let body = html! { main.alone { section.card.padded {
        (brand(site))
        h1 { (title) }
        p { (detail) }
        a.button href=(site.path("/")) { "Go to the overview" }
    } } };
    document(site, title, body)
}
