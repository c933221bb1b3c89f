//! A card as a plain-text mail.

use super::card::Card;
use super::{one_line, shorten};

/// The subject and the body.
pub fn render(card: &Card) -> (String, String) {
    let items = card.items.iter().map(|item| {
        let head = format!("{}: {}", item.heading, item.subject);
        let rest = item.sentences.iter().chain(&item.values).chain([&item.link]).map(|line| format!("  {line}"));
        std::iter::once(head).chain(rest).map(|line| one_line(&line) + "\n").collect::<String>()
    });
    let footer = card.rest(card.items.len()).map_or_else(|| card.link.clone(), |rest| format!("{rest}: {}", card.link));
    (
        format!("[anchorwatch] {}", shorten(&one_line(&card.title), 150)),
        items.chain([footer + "\n"]).collect::<Vec<_>>().join("\n"),
    )
}
