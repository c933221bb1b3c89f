//! A message for people, before it takes the form of any one channel. Nothing in it is escaped yet.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::{Length, change, count, on_apply, shorten};
use crate::model::alert::{Board, Event, Health, Message, News, Notice, SummaryGroup};
use crate::model::finding::TrackedFinding;
use crate::model::workspace::in_segment;

/// More would not be read, and no channel has room for them.
const MAX_ITEMS: usize = 48;
const MAX_ITEMS_OF_FIRST_CHECK: usize = 5;
const MAX_CHANGES: usize = 3;
const MAX_NAMED: usize = 10;

pub struct Card {
    pub title: String,
    pub link: String,
    /// Worst first.
    pub items: Vec<Item>,
    /// Those that are left out included.
    pub total: usize,
}

pub struct Item {
    pub heading: String,
    pub subject: String,
    pub link: String,
    pub sentences: Vec<String>,
    pub values: Vec<String>,
}

pub fn workspace_link(site: &str, workspace: &str) -> String {
    format!("{site}/workspaces/{}", in_segment(workspace))
}

pub fn of_message(message: &Message, site: &str) -> Card {
    match message {
        Message::Findings(news) => of_news(news, site),
        Message::Health(health) => {
            let item = of_health(health, site);
            Card {
                title: format!("{}: {}", health.workspace, item.heading),
                link: item.link.clone(),
                items: vec![item],
                total: 1,
            }
        }
        Message::Summary(summary) => Card {
            title: summary.title.clone(),
            link: format!("{site}/"),
            items: summary.groups.iter().take(MAX_ITEMS).map(|group| of_group(group, site)).collect(),
            total: summary.groups.len(),
        },
    }
}

fn of_news(news: &News, site: &str) -> Card {
    let mut tally: BTreeMap<Notice, usize> = BTreeMap::new();
    news.events.iter().for_each(|event| *tally.entry(event.call.event).or_default() += 1);
    let tally: Vec<String> = tally.iter().map(|(notice, number)| format!("{number} {notice}")).collect();
    let what = if news.is_first_check {
        format!("first check, {}", count(news.events.len(), "finding"))
    } else if news.is_archived {
        format!("archived, {} closed", count(news.events.len(), "finding"))
    } else {
        tally.join(", ")
    };

    // A knock-on is one line under its root cause, which takes on its severity.
    let present: BTreeSet<_> =
        news.events.iter().map(|event| (event.call.event, &event.finding.finding.address)).collect();
    let root_of = |event: &'_ Event| {
        let root = event
            .finding
            .finding
            .chain
            .first()
            .map(|link| &link.address)
            .filter(|root| **root != event.finding.finding.address);
        root.filter(|root| present.contains(&(event.call.event, root))).cloned()
    };
    let mut followers: BTreeMap<String, Vec<&TrackedFinding>> = BTreeMap::new();
    news.events
        .iter()
        .filter_map(|event| Some((root_of(event)?, &event.finding)))
        .for_each(|(root, it)| followers.entry(root).or_default().push(it));
    let followers_of = |event: &Event| followers.get(&event.finding.finding.address).map_or(&[][..], Vec::as_slice);
    let mut events: Vec<&Event> = news.events.iter().filter(|event| root_of(event).is_none()).collect();
    events.sort_by_key(|event| {
        let worst = followers_of(event).iter().copied().chain([&event.finding]).map(|it| it.finding.severity).max();
        (event.call.event == Notice::Resolved, Reverse(worst))
    });
    let item = |event: &&Event| {
        let mut item = of_finding(&event.finding, Some(event.call.event), site);
        let named = followers_of(event)
            .iter()
            .map(|it| format!("{} ({}, {})", it.finding.address, it.finding.severity, on_apply(&it.finding)));
        item.sentences.extend((!followers_of(event).is_empty()).then(|| format!("With it: {}.", some_of(named))));
        item.sentences.extend(
            event
                .call
                .is_flapping
                .then(|| "It keeps coming and going, so you will next hear of it when it has stayed away.".into()),
        );
        item
    };
    let shown = events.iter().take(if news.is_first_check { MAX_ITEMS_OF_FIRST_CHECK } else { MAX_ITEMS });
    let link = workspace_link(site, &news.workspace);
    Card { title: format!("{}: {what}", news.workspace), link, items: shown.map(item).collect(), total: events.len() }
}

pub fn of_board(board: &Board, site: &str) -> Card {
    let mut open: Vec<&TrackedFinding> = board.findings.iter().map(|(finding, _)| finding).collect();
    open.sort_by_key(|tracked| Reverse(tracked.finding.severity));
    let what = if open.is_empty() { "all resolved".into() } else { count(open.len(), "open finding") };
    let items = open.iter().take(MAX_ITEMS).map(|finding| of_finding(finding, None, site)).collect();
    Card {
        title: format!("{}: {what}", board.workspace),
        link: workspace_link(site, &board.workspace),
        items,
        total: open.len(),
    }
}

pub fn of_finding(tracked: &TrackedFinding, notice: Option<Notice>, site: &str) -> Item {
    let finding = &tracked.finding;
    let (subject, link) = (finding.address.clone(), format!("{site}/findings/{}", tracked.id));
    if notice == Some(Notice::Resolved) {
        return Item {
            heading: "resolved".into(),
            subject,
            link,
            sentences: vec![tracked.closing_sentence().into()],
            values: Vec::new(),
        };
    }
    let notice = notice.map(|notice| match notice {
        Notice::Recurring => format!("recurring, seen {} times", tracked.episodes),
        _ => notice.to_string(),
    });
    let heading = notice
        .into_iter()
        .chain([finding.severity.to_string(), on_apply(finding).into()])
        .collect::<Vec<_>>()
        .join(" · ");
    let who = tracked.attribution.iter().filter(|it| it.is_likely()).map(|it| it.sentence());
    let values = finding.changes.iter().take(MAX_CHANGES).map(|it| change(it, 150)).collect();
    Item {
        heading,
        subject,
        link,
        sentences: std::iter::once(shorten(&finding.summary, 700)).chain(who).collect(),
        values,
    }
}

pub fn of_health(health: &Health, site: &str) -> Item {
    let (heading, text) = match health.event {
        Notice::Failing => ("checks are failing", "Until they succeed, new drift goes unseen."),
        Notice::Stale => ("checks are overdue", "Until they run, new drift goes unseen."),
        _ if health.is_archived => ("no longer watched", "The workspace has been archived."),
        _ => ("checks succeed again", "It is being watched."),
    };
    let last = health.last_success_at.filter(|_| health.event != Notice::Recovered);
    let last = last.map(|at| format!("The last good one was at {}.", at.strftime("%Y-%m-%d %H:%M UTC")));
    let values = health.error.iter().map(|error| shorten(error, 400)).collect();
    let (subject, link) = (health.workspace.clone(), workspace_link(site, &health.workspace));
    Item {
        heading: heading.into(),
        subject,
        link,
        sentences: std::iter::once(text.into()).chain(last).collect(),
        values,
    }
}

fn of_group(group: &SummaryGroup, site: &str) -> Item {
    let (subject, link) = match group.workspaces.first().filter(|_| group.workspaces.len() == 1) {
        Some(only) => (only.clone(), workspace_link(site, only)),
        None => (count(group.workspaces.len(), "workspace"), format!("{site}/")),
    };
    let names = (group.workspaces.len() > 1).then(|| format!("In {}.", some_of(group.workspaces.iter().cloned())));
    let text = Some(shorten(&group.text, 400)).filter(|text| !text.is_empty());
    let text = text.map(|text| if names.is_some() { format!("For example: {text}") } else { text });
    Item {
        heading: group.heading.clone(),
        subject,
        link,
        sentences: names.into_iter().chain(text).collect(),
        values: Vec::new(),
    }
}

fn some_of(names: impl ExactSizeIterator<Item = String>) -> String {
    let rest = (names.len() > MAX_NAMED).then(|| format!("and {} more", names.len() - MAX_NAMED));
    names.take(MAX_NAMED).map(|name| shorten(&name, 120)).chain(rest).collect::<Vec<_>>().join(", ")
}

impl Card {
    pub fn cut_to(mut self, length: Length) -> Self {
        let (items, characters) = match length {
            Length::Full => return self,
            Length::Short => (5, 200),
            Length::Shortest => (1, 80),
        };
        self.items.truncate(items);
        for item in &mut self.items {
            item.subject = shorten(&item.subject, characters);
            item.sentences = item.sentences.first().map(|first| shorten(first, characters)).into_iter().collect();
            item.values.clear();
        }
        self
    }
    /// As many items as fit into `max_bytes` of JSON, and a line about the others.
    pub fn fitted(
        &self,
        max_bytes: usize,
        render: impl Fn(&Item) -> serde_json::Value,
    ) -> (Vec<serde_json::Value>, Option<String>) {
        let mut bytes = 0;
        let fits = |part: &serde_json::Value| {
            bytes += part.to_string().len() + 1;
            bytes <= max_bytes
        };
        let parts: Vec<_> = self.items.iter().map(render).take_while(fits).collect();
        let rest = self.rest(parts.len());
        (parts, rest)
    }

    pub fn rest(&self, shown: usize) -> Option<String> {
        (self.total > shown).then(|| format!("and {} more", self.total - shown))
    }
}
