//! The end of a card: its forum threads and documentation.

use super::finding::Link;
use crate::base::markdown;
use crate::cards::{Card, OutsideThread};
use crate::threads::{self, Resolution};

const MAX_THREADS: usize = 3;
const MAX_OUTSIDE_THREADS: usize = 2;
/// A shorter excerpt would say nothing.
const SHORTEST_EXCERPT: usize = 160;
const MAX_TITLE_CHARACTERS: usize = 110;

pub(super) struct Threads<'a> {
    stored: &'a [Resolution],
    /// Cited by the card but not in the store, so nothing is known of them but their number.
    unread: Vec<(u64, Option<bool>)>,
    outside: &'a [OutsideThread],
    search_url: Option<String>,
    docs: Option<&'a str>,
}

impl<'a> Threads<'a> {
    /// With no thread to offer, `message` becomes a search of the forum.
    pub(super) fn new(card: Option<&'a Card>, stored: &'a [Resolution], message: &str) -> Self {
        let unread = card
            .into_iter()
            .flat_map(citations)
            .filter(|(id, _)| stored.iter().all(|thread| thread.cited != Some(*id)));
        let unread: Vec<_> = unread.take(MAX_THREADS.saturating_sub(stored.len())).collect();
        let outside = card.map_or(&[][..], |card| &card.resolutions);
        let outside = &outside[..outside.len().min(MAX_OUTSIDE_THREADS)];
        let has_none = stored.is_empty() && unread.is_empty() && outside.is_empty();
        let search_url = has_none.then(|| threads::search_url(message));
        Self { stored, unread, outside, search_url, docs: card.and_then(|card| card.docs.as_deref()) }
    }

    pub(super) fn links(&self) -> Vec<Link> {
        let stored = self.stored.iter().map(|thread| Link { url: thread.url.clone(), solved: thread.solved });
        let unread = self.unread.iter().map(|&(id, solved)| Link { url: thread_url(id), solved });
        let search = self.search_url.clone().map(|url| Link { url, solved: None });
        stored.chain(unread).chain(self.outside.iter().map(outside_link)).chain(search).collect()
    }

    /// The best answer's excerpt gets whatever the links leave of `room` characters.
    pub(super) fn markdown(&self, room: usize) -> String {
        let best = self.stored.first().and_then(|thread| Some((thread, thread.answer.as_ref()?)));
        let listed = self.stored.iter().skip(usize::from(best.is_some()));
        let mut items: Vec<String> =
            listed.map(|thread| titled_link(thread) + solved_note(thread.solved)).collect();
        items.extend(self.unread.iter().map(|&(id, solved)| {
            markdown::link(&format!("Forum thread {id}"), &thread_url(id)) + solved_note(solved)
        }));
        items.extend(self.outside.iter().map(outside_item));
        items.extend(self.search_url.iter().map(|url| markdown::link("Search the forum", url)));
        items.extend(self.docs.map(|url| markdown::link("Documentation", url)));
        let list: String = items.iter().map(|item| format!("\n- {item}")).collect();
        let list = if list.is_empty() { list } else { format!("**Read more**{list}") };

        let Some((thread, answer)) = best else { return list };
        let author = answer.author.iter().map(|author| format!(" by {}", markdown::escape(author)));
        let credit: String = author.chain(answer.year.map(|year| format!(" in {year}"))).collect();
        let heading = format!("**On the forum:** {}, solved{credit}", titled_link(thread));
        let left = room.saturating_sub(heading.chars().count() + list.chars().count());
        // Quoting adds to each line, so an excerpt of many short lines has to be shorter.
        let lengths =
            (5..10).rev().map(|tenths| left * tenths / 10).filter(|&length| length >= SHORTEST_EXCERPT);
        let mut excerpts = lengths.map(|length| quoted(&answer.excerpt(length)));
        let excerpt = excerpts.find(|excerpt| excerpt.chars().count() <= left).unwrap_or_default();
        super::paragraphs([heading, excerpt, list])
    }
}

pub(crate) fn cited_links(card: &Card) -> Vec<Link> {
    let on_the_forum = citations(card).map(|(id, solved)| Link { url: thread_url(id), solved });
    on_the_forum.chain(card.resolutions.iter().map(outside_link)).collect()
}

fn outside_link(thread: &OutsideThread) -> Link {
    Link { url: thread.url.clone(), solved: Some(true) }
}

fn outside_item(thread: &OutsideThread) -> String {
    let note = super::text_with_code(&thread.note);
    format!("{}: {note}", markdown::link(&short_name(&thread.url), &thread.url))
}

/// `repository#12` for a thread on GitHub, and the host for any other.
fn short_name(url: &str) -> String {
    let parts: Vec<&str> = url.split(['/', '#', '?']).skip(2).collect();
    match parts[..] {
        ["github.com", _owner, repository, _kind, number, ..] => format!("{repository}#{number}"),
        [host, ..] => host.to_owned(),
        [] => url.to_owned(),
    }
}

/// Each thread that the card cites, and whether it is known to be solved.
fn citations(card: &Card) -> impl Iterator<Item = (u64, Option<bool>)> {
    let solved = card.solved_threads.iter().map(|&id| (id, Some(true)));
    solved.chain(card.other_threads.iter().map(|&id| (id, None)))
}

fn thread_url(id: u64) -> String {
    format!("https://discuss.pytorch.org/t/{id}")
}

fn quoted(text: &str) -> String {
    text.lines().map(|line| format!("> {line}").trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

fn titled_link(thread: &Resolution) -> String {
    markdown::link(&markdown::clipped(&thread.title, MAX_TITLE_CHARACTERS), &thread.url)
}

fn solved_note(solved: Option<bool>) -> &'static str {
    if solved == Some(true) { " (solved)" } else { "" }
}
