//! A stored thread as Markdown to read.

use super::paragraphs;
use crate::base::markdown;
use crate::threads::{self, Conversation, FoundThread, Post};

const SEARCH_EXCERPT_CHARACTERS: usize = 900;

/// The answer comes before the question, which the reader already has.
pub(crate) fn conversation(Conversation { thread, question, replies }: &Conversation) -> String {
    let mut parts = vec![answer(thread)];
    parts.extend(question.iter().map(|post| section("Question", post)));
    parts.extend(replies.iter().map(|post| section("Reply", post)));
    paragraphs(parts)
}

/// The thread's title and link, and the whole of its answer.
pub(crate) fn answer(thread: &FoundThread) -> String {
    let answer = match &thread.answer {
        Some(post) if post.is_confirmed => {
            section("Answer", post)
                + "\n\n*The asker said that this worked, but did not mark it as the answer.*"
        }
        Some(post) if post.is_excerpt => {
            section("Accepted answer", post) + "\n\n*Only its opening is stored.*"
        }
        Some(post) => section("Accepted answer", post),
        None if thread.solved == Some(true) => {
            "*This thread is solved, but its answer is not stored.*".to_owned()
        }
        None => "*No answer was accepted.*".to_owned(),
    };
    let title = format!("# {}", markdown::escape(&thread.title));
    paragraphs([title, markdown::link(&thread.url, &thread.url), answer])
}

/// How a thread ended, in plain text for a list.
pub(crate) fn outcome(thread: &FoundThread) -> String {
    match &thread.answer {
        Some(answer) if answer.is_confirmed => {
            format!("answered{}, confirmed in words", plain_credit(answer))
        }
        Some(answer) => format!("solved{}", plain_credit(answer)),
        None if thread.solved == Some(true) => "solved".to_owned(),
        None => "unsolved".to_owned(),
    }
}

/// As much of the answer as a list of search results has room for.
pub(crate) fn answer_in_brief(thread: &FoundThread) -> Option<String> {
    Some(threads::excerpt(&thread.answer.as_ref()?.markdown, SEARCH_EXCERPT_CHARACTERS))
}

/// ` by ana in 2021`, as far as that is known.
pub(super) fn credit(post: &Post) -> String {
    markdown::escape(&plain_credit(post))
}

fn plain_credit(post: &Post) -> String {
    let author = post.author.as_ref().map(|author| format!(" by {author}"));
    let year = post.year().map(|year| format!(" in {year}"));
    author.into_iter().chain(year).collect()
}

fn section(name: &str, post: &Post) -> String {
    paragraphs([format!("## {name}{}", credit(post)), post.markdown.clone()])
}
