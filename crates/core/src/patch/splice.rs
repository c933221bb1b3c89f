//! Edits into bytes. New text follows the indentation, commas and line endings around it, and nothing else moves.

use std::collections::BTreeMap;
use std::ops::Range;

use super::edit::{Edit, Holder, Separator, is_block};
use crate::hcl::Code;
use crate::hcl::syntax::Span;

const BLANKS: [char; 2] = [' ', '\t'];
const STEP: &str = "  ";

type Splice = (Range<usize>, String);

/// The new text of each file that changes. Nothing, if two edits contradict each other.
pub fn apply(code: &Code, edits: &[Edit]) -> Option<BTreeMap<usize, String>> {
    let mut by_file: BTreeMap<usize, Vec<&Edit>> = BTreeMap::new();
    for edit in edits {
        let file = match edit {
            Edit::Replace(span, _) | Edit::Overwrite(span, _) => span.file,
            Edit::Add { holder, .. } | Edit::Remove { holder, .. } => holder.span.file,
            Edit::Append(file, _) => *file,
        };
        by_file.entry(file).or_default().push(edit);
    }
    let mut files = BTreeMap::new();
    for (file, edits) in by_file {
        let before = &code.files[file].text;
        files.extend(Some(Text(before).edited(&edits)?).filter(|after| after != before).map(|after| (file, after)));
    }
    Some(files)
}

#[derive(Clone, Copy)]
struct Text<'a>(&'a str);

#[derive(Clone, Copy)]
enum Entry<'a> {
    Kept(Span),
    Removed(Span),
    /// With the item that it follows.
    New(Option<Span>, &'a str),
}

impl<'a> Text<'a> {
    fn edited(self, edits: &[&Edit]) -> Option<String> {
        let (mut splices, mut holders) = (Vec::new(), BTreeMap::new());
        for edit in edits {
            match edit {
                Edit::Replace(span, new) => {
                    splices.push((span.start..span.end, indented(new, self.indent(span.start))))
                }
                Edit::Overwrite(span, new) => splices.push((span.start..span.end, new.clone())),
                Edit::Add { holder, .. } | Edit::Remove { holder, .. } => drop(holders.insert(holder.span, holder)),
                Edit::Append(_, new) => splices.push((self.0.len()..self.0.len(), format!("\n{new}\n"))),
            }
        }
        for holder in holders.values() {
            splices.extend(self.rearrange(holder, &entries(holder, edits)));
        }
        splices.sort_by_key(|(range, _)| (range.start, !range.is_empty(), std::cmp::Reverse(range.end)));
        let line_ending = if self.0[..self.next_line(0)].ends_with("\r\n") { "\r\n" } else { "\n" };
        let (mut result, mut done) = (String::new(), 0..0);
        for (range, new) in splices {
            if range.start >= done.end {
                result += &self.0[done.end..range.start];
                let is_unfinished = range.start == self.0.len() && !result.is_empty() && !result.ends_with('\n');
                result += if is_unfinished && new.starts_with('\n') { line_ending } else { "" };
                result += &new.replace('\n', line_ending);
                done = range;
            } else if range.end > done.end || range == done {
                return None;
            }
        }
        Some(result + &self.0[done.end..])
    }

    fn rearrange(self, holder: &Holder, entries: &[Entry]) -> Vec<Splice> {
        let close = holder.span.end - 1;
        let outer = self.indent(holder.span.start);
        let on_own_line = holder.items.iter().rfind(|item| self.starts_line(item.start));
        let indent = on_own_line.map_or_else(|| format!("{outer}{STEP}"), |item| self.indent(item.start).to_owned());
        if holder.separator == Separator::Line && !self.starts_line(close) {
            return vec![self.unfold(holder, entries, outer)];
        }
        let has_commas = holder.items.iter().any(|item| self.comma_after(*item).is_some());
        let has_last_comma = holder.items.last().is_some_and(|item| self.comma_after(*item).is_some());
        let last = entries.iter().rposition(|entry| !matches!(entry, Entry::Removed(_)));
        let first = entries.iter().position(|entry| !matches!(entry, Entry::Removed(_)));
        let needs_comma = |place: usize, ends_line: bool| match holder.separator {
            _ if Some(place) == last => has_last_comma,
            Separator::Line => false,
            Separator::Comma => true,
            Separator::Either => has_commas || !ends_line,
        };
        let mut splices = Vec::new();
        for (place, entry) in entries.iter().enumerate() {
            match *entry {
                Entry::Removed(item) => {
                    let next_kept = first.filter(|first| place < *first && matches!(entries[*first], Entry::Kept(_)));
                    splices.push((self.with_its_space(item, holder, next_kept.is_some()), String::new()));
                }
                Entry::Kept(item) => {
                    let is_followed_by_new = matches!(entries.get(place + 1), Some(Entry::New(..)));
                    let is_touched = is_followed_by_new || Some(place) == last || Some(&item) == holder.items.last();
                    match (self.comma_after(item), needs_comma(place, self.line_after(item).is_some())) {
                        (None, true) if is_touched => splices.push((item.end..item.end, ",".into())),
                        (Some(comma), false) if is_touched => splices.push((comma..comma + 1, String::new())),
                        _ => {}
                    }
                }
                Entry::New(previous, new) => {
                    let line = match (previous, holder.items.first()) {
                        (Some(previous), _) => self.line_after(previous),
                        (None, Some(next)) => self.starts_line(next.start).then(|| self.next_line(holder.span.start)),
                        (None, None) => self.starts_line(close).then(|| self.line_start(close)),
                    };
                    let comma = if needs_comma(place, line.is_some()) { "," } else { "" };
                    let is_first = Some(place) == first;
                    splices.push(match line {
                        Some(at) => {
                            let is_apart = holder.separator == Separator::Line && is_block(new) && !is_first;
                            let gap = if is_apart { "\n" } else { "" };
                            (at..at, format!("{gap}{indent}{}{comma}\n", indented(new, &indent)))
                        }
                        None => {
                            let at = previous.map(|item| self.comma_after(item).map_or(item.end, |comma| comma + 1));
                            let at = at.or(holder.items.first().map(|next| next.start)).unwrap_or(close);
                            let pads = holder.separator == Separator::Either;
                            let (lead, trail) = match (previous, holder.items.is_empty()) {
                                (None, false) => (false, true),
                                (_, is_empty) => (pads || !is_first, pads && is_empty && Some(place) == last),
                            };
                            let [lead, trail] = [lead, trail].map(|is_padded| if is_padded { " " } else { "" });
                            (at..at, format!("{lead}{}{comma}{trail}", indented(new, self.indent(at))))
                        }
                    });
                }
            }
        }
        splices
    }

    /// A block on one line has room for one argument only. That argument stays as it is.
    fn unfold(self, holder: &Holder, entries: &[Entry], outer: &str) -> Splice {
        let close = holder.span.end - 1;
        let start = holder.items.first().map_or(close, |item| item.start);
        let lines = entries.iter().filter_map(|entry| match entry {
            Entry::Kept(item) => Some(self.0[item.start..close].trim_end()),
            Entry::New(_, new) => Some(new),
            Entry::Removed(_) => None,
        });
        let inner: String = lines.map(|line| format!("\n{line}")).collect();
        let start = self.0[..start].trim_end_matches(BLANKS).len();
        (start..close, format!("{}\n{outer}", indented(&inner, &format!("{outer}{STEP}"))))
    }

    /// An item with its comma, and with its lines if it has them to itself.
    fn with_its_space(self, item: Span, holder: &Holder, leads: bool) -> Range<usize> {
        let end = self.comma_after(item).map_or(item.end, |comma| comma + 1);
        match self.line_after(item).filter(|_| self.starts_line(item.start)) {
            Some(next_line) => {
                let start = self.line_start(item.start);
                let above = self.line_start(start.saturating_sub(1));
                let is_apart = holder.separator == Separator::Line && is_block(&self.0[item.start..item.end]);
                (if is_apart && self.0[above..start].trim().is_empty() { above } else { start })..next_line
            }
            None if leads => item.start..self.0.len() - self.0[end..].trim_start_matches(BLANKS).len(),
            None => self.0[..item.start].trim_end_matches(BLANKS).len()..end,
        }
    }

    fn comma_after(self, item: Span) -> Option<usize> {
        let rest = past_remarks(&self.0[item.end..]);
        rest.starts_with(',').then(|| self.0.len() - rest.len())
    }

    /// Where the next line starts, if only a comma and comments follow the item on its own.
    fn line_after(self, item: Span) -> Option<usize> {
        let rest = past_remarks(&self.0[self.comma_after(item).map_or(item.end, |comma| comma + 1)..]);
        (rest.starts_with(['\n', '\r', '#']) || rest.starts_with("//"))
            .then(|| self.next_line(self.0.len() - rest.len()))
    }

    fn line_start(self, at: usize) -> usize {
        self.0.as_bytes()[..at].iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1)
    }

    fn next_line(self, at: usize) -> usize {
        self.0[at..].find('\n').map_or(self.0.len(), |end| at + end + 1)
    }

    fn indent(self, at: usize) -> &'a str {
        let line = &self.0[self.line_start(at)..at];
        &line[..line.len() - line.trim_start_matches(BLANKS).len()]
    }

    fn starts_line(self, at: usize) -> bool {
        self.line_start(at) + self.indent(at).len() == at
    }
}

/// The holder's items as they will be, with the removed ones still in their places.
fn entries<'a>(holder: &'a Holder, edits: &'a [&Edit]) -> Vec<Entry<'a>> {
    let mut entries = Vec::new();
    for place in std::iter::once(None).chain((0..holder.items.len()).map(Some)) {
        let span = place.map(|place| holder.items[place]);
        let removes = |edit: &&Edit| matches!(edit, Edit::Remove { holder: of, item } if of.span == holder.span && Some(*item) == place);
        entries.extend(span.map(if edits.iter().any(removes) { Entry::Removed } else { Entry::Kept }));
        entries.extend(edits.iter().filter_map(|edit| match edit {
            Edit::Add { holder: of, after, text } if of.span == holder.span && *after == place => {
                Some(Entry::New(span, text))
            }
            _ => None,
        }));
    }
    entries
}

/// Skips blanks and `/* */` comments.
fn past_remarks(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(BLANKS);
        match text.strip_prefix("/*").and_then(|comment| comment.split_once("*/")) {
            Some((_, rest)) => text = rest,
            None => return text,
        }
    }
}

/// All lines but the first, and none that is empty.
pub fn indented(text: &str, indent: &str) -> String {
    let mut lines = text.split('\n');
    let first = lines.next().unwrap_or_default().to_owned();
    lines.fold(first, |all, line| all + "\n" + if line.is_empty() { "" } else { indent } + line)
}
