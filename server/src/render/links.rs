//! The end of a card: one link to the best thread, with its answer, then the other links in brief.

use super::finding::Link;
use super::thread::credit;
use super::{paragraphs, text_with_code};
use crate::base::facts::{Facts, Origin};
use crate::base::markdown;
use crate::cards::{Card, OutsideThread, torch_in_use};
use crate::threads::{self, FoundThread, Post};
use crate::workspace::threads::{Offer, offers};

const MAX_OUTSIDE_THREADS: usize = 2;
/// A shorter excerpt would say nothing.
const SHORTEST_EXCERPT: usize = 160;
const MAX_TITLE_CHARACTERS: usize = 110;
const MAX_BRIEF_TITLE_CHARACTERS: usize = 50;
/// From this age, counted to the release of the reader's torch, an answer says how old it is.
const OLD_ANSWER_YEARS: i32 = 3;
const READ_MORE: &str = "**Read more:** ";
const BETWEEN_LINKS: &str = " · ";

pub(super) struct Threads<'a> {
    offers: Vec<Offer<'a>>,
    outside: &'a [OutsideThread],
    searches: Vec<Search>,
    docs: Option<&'a str>,
    facts: &'a Facts,
}

struct Search {
    label: String,
    url: String,
}

impl<'a> Threads<'a> {
    /// Where there is no thread or no card to offer, `message` becomes a search.
    pub(super) fn new(
        card: Option<&'a Card>,
        stored: &'a [FoundThread],
        message: &str,
        facts: &'a Facts,
    ) -> Self {
        let offers = offers(card, stored);
        let outside = card.map_or(&[][..], |card| &card.resolutions);
        let outside = &outside[..outside.len().min(MAX_OUTSIDE_THREADS)];
        let mut searches = Vec::new();
        if offers.is_empty() && outside.is_empty() {
            searches
                .push(Search { label: "Search the forum".to_owned(), url: threads::forum_search(message) });
        }
        if card.is_none()
            && let Some(repository) = raising_package(facts).and_then(threads::tracker_of)
        {
            let url = threads::tracker_search(repository, message);
            searches.push(Search { label: format!("Search the issues of {repository}"), url });
        }
        Self { offers, outside, searches, docs: card.and_then(|card| card.docs.as_deref()), facts }
    }

    pub(super) fn links(&self) -> Vec<Link> {
        let mut links: Vec<Link> = self.offers.iter().map(offer_link).collect();
        links.extend(self.outside.iter().map(outside_link));
        links.extend(self.searches.iter().map(|search| Link { url: search.url.clone(), solved: None }));
        links
    }

    /// The best answer's excerpt gets whatever the links leave of `room` characters.
    pub(super) fn markdown(&self, room: usize) -> String {
        let Some(best) = self.offers.first() else { return self.read_more(room) };
        let heading = format!("**On the forum:** {}", self.describe(best));
        let room = room.saturating_sub(length(&heading));
        let read_more = self.read_more(room);
        let excerpt = match best {
            Offer::Stored(FoundThread { answer: Some(answer), .. }) => {
                quoted_excerpt(answer, room.saturating_sub(length(&read_more)))
            }
            _ => String::new(),
        };
        paragraphs([heading, excerpt, read_more])
    }

    fn describe(&self, best: &Offer) -> String {
        let thread = match best {
            Offer::Stored(thread) => thread,
            Offer::Cited { id, is_solved } => {
                let label = if *is_solved { "a solved thread about this" } else { "a thread about this" };
                return markdown::link(label, &id.to_string());
            }
        };
        let link = markdown::link(&markdown::clipped(&thread.title, MAX_TITLE_CHARACTERS), &thread.url);
        match &thread.answer {
            Some(answer) if answer.is_confirmed => {
                format!(
                    "{link}, answered{}{}; the asker said that it worked",
                    credit(answer),
                    self.age(answer)
                )
            }
            Some(answer) => format!("{link}, solved{}{}", credit(answer), self.age(answer)),
            None if thread.solved == Some(true) => format!("{link} (solved)"),
            None => link,
        }
    }

    /// Empty unless the answer is much older than the reader's torch.
    fn age(&self, answer: &Post) -> String {
        let (Some(written), Some(torch)) = (answer.year(), torch_in_use(self.facts)) else {
            return String::new();
        };
        let years = torch.year - written;
        if years < OLD_ANSWER_YEARS {
            return String::new();
        }
        format!(", {years} years before your PyTorch {}", torch.version)
    }

    /// One line of as many links as fit in `room`, and at least one.
    fn read_more(&self, room: usize) -> String {
        let others = self.offers.iter().skip(1).zip(["A second thread", "A third"]);
        let mut items: Vec<String> = others.map(|(offer, label)| brief_item(offer, label)).collect();
        items.extend(self.outside.iter().map(outside_item));
        items.extend(self.searches.iter().map(|search| markdown::link(&search.label, &search.url)));
        items.extend(self.docs.map(|url| markdown::link("Documentation", url)));
        while items.len() > 1 && length(READ_MORE) + length(&items.join(BETWEEN_LINKS)) > room {
            items.pop();
        }
        if items.is_empty() { String::new() } else { format!("{READ_MORE}{}", items.join(BETWEEN_LINKS)) }
    }
}

pub(crate) fn cited_links(card: &Card) -> Vec<Link> {
    let on_the_forum = Offer::cited_by(card).map(|offer| offer_link(&offer));
    on_the_forum.chain(card.resolutions.iter().map(outside_link)).collect()
}

/// Where torch only refused what a library gave it, that library.
fn raising_package(facts: &Facts) -> Option<&str> {
    let fact = |name| facts.get(Origin::Frames, name)?.as_str();
    match (fact("package")?, fact("owner")) {
        ("torch", Some("library")) => fact("library"),
        (package, _) => Some(package),
    }
}

fn offer_link(offer: &Offer) -> Link {
    match offer {
        Offer::Stored(thread) => Link { url: thread.url.clone(), solved: thread.solved },
        Offer::Cited { id, is_solved } => Link { url: id.to_string(), solved: is_solved.then_some(true) },
    }
}

fn outside_link(thread: &OutsideThread) -> Link {
    Link { url: thread.url.clone(), solved: Some(true) }
}

/// `label` stands in for a title that is not stored.
fn brief_item(offer: &Offer, label: &str) -> String {
    match offer {
        Offer::Stored(thread) => {
            markdown::link(&markdown::clipped(&thread.title, MAX_BRIEF_TITLE_CHARACTERS), &thread.url)
        }
        Offer::Cited { id, .. } => markdown::link(label, &id.to_string()),
    }
}

fn outside_item(thread: &OutsideThread) -> String {
    let link = markdown::link(&short_name(&thread.url), &thread.url);
    format!("{link}: {}", text_with_code(&thread.note))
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

/// Quoting adds to each line, so an excerpt of many short lines has to be shorter.
fn quoted_excerpt(answer: &Post, room: usize) -> String {
    let lengths = (5..10).rev().map(|tenths| room * tenths / 10).filter(|&length| length >= SHORTEST_EXCERPT);
    let mut excerpts = lengths.map(|length| quoted(&threads::excerpt(&answer.markdown, length)));
    excerpts.find(|excerpt| length(excerpt) <= room).unwrap_or_default()
}

fn quoted(text: &str) -> String {
    text.lines().map(|line| format!("> {line}").trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

fn length(text: &str) -> usize {
    text.chars().count()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_old_answer_says_its_age() {
        let in_2019 = json!({"number": 2, "author": "ana", "written": 1_560_000_000, "markdown": "Detach."});
        let answer: Post = serde_json::from_value(in_2019).unwrap();
        let age_beside = |torch: Option<&str>| {
            let mut facts = Facts::default();
            facts.set(Origin::Environment, "packages", json!({ "torch": torch }));
            Threads::new(None, &[], "", &facts).age(&answer)
        };
        assert_eq!(age_beside(Some("2.8.0+cu126")), ", 6 years before your PyTorch 2.8");
        assert_eq!(age_beside(None), "");
    }
}
