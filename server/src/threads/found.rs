//! What a lookup returns: a thread with its answer, or with all its posts.

use serde_json::{Value, json};

use super::thread::{Post, Thread};
use super::{Address, ThreadId};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FoundThread {
    pub(crate) id: ThreadId,
    /// Leads to the answer when that is known.
    pub(crate) url: String,
    /// Plain text on one line, still to be escaped for Markdown.
    pub(crate) title: String,
    /// Whether the forum marks it as solved.
    pub(crate) solved: Option<bool>,
    /// The card that it was looked up for cites it.
    pub(crate) is_cited: bool,
    pub(crate) answer: Option<Post>,
}

/// A thread to be read.
#[derive(Debug)]
pub(crate) struct Conversation {
    pub(crate) thread: FoundThread,
    pub(crate) question: Option<Post>,
    /// Apart from the answer.
    pub(crate) replies: Vec<Post>,
}

impl FoundThread {
    /// A search result, as the command and the server both give it.
    pub(crate) fn to_json(&self) -> Value {
        let answer = self.answer.as_ref();
        json!({
            "url": self.url,
            "title": self.title,
            "solved": self.solved,
            "answer": answer.map(|answer| &answer.markdown),
            "confirmed": answer.is_some_and(|answer| answer.is_confirmed),
            "author": answer.and_then(|answer| answer.author.as_ref()),
            "year": answer.and_then(Post::year),
        })
    }

    pub(super) fn new(forum: &Address, thread: &Thread) -> Self {
        let answer = thread.answer().filter(|post| !post.markdown.is_empty());
        let post_number = answer.map(|post| post.number).or(thread.accepted);
        FoundThread {
            id: ThreadId { forum: forum.clone(), number: thread.number },
            url: forum.thread_url(thread.number, post_number),
            title: thread.title.clone(),
            solved: Some(thread.solved),
            is_cited: false,
            answer: answer.cloned(),
        }
    }
}

impl Conversation {
    pub(super) fn new(forum: &Address, thread: &Thread) -> Self {
        let answer = thread.answer();
        let is_reply = |post: &&Post| post.number > 1 && Some(*post) != answer && !post.markdown.is_empty();
        Conversation {
            thread: FoundThread::new(forum, thread),
            question: thread.question().cloned(),
            replies: thread.posts.iter().filter(is_reply).cloned().collect(),
        }
    }
}
