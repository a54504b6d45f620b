//! A thread as it is stored, and how two copies of one are merged.

use serde::{Deserialize, Serialize};

use super::html::CONVERSION;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Thread {
    pub(super) number: u32,
    pub(super) title: String,
    /// The source had no title, so this one is made from the thread's address.
    pub(super) title_is_guessed: bool,
    pub(super) solved: bool,
    /// The number of the accepted post, which `posts` may lack.
    pub(super) accepted: Option<u32>,
    pub(super) likes: u32,
    /// When a post was last written or edited, in Unix seconds; 0 if unknown.
    pub(super) active: i64,
    /// In order. Empty when only the title is known.
    pub(super) posts: Vec<Post>,
}

/// Stored as JSON, so the field names are part of the store's format. Older releases pass over a new field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Post {
    pub(super) number: u32,
    /// Plain text on one line, still to be escaped for Markdown.
    pub(crate) author: Option<String>,
    /// In Unix seconds.
    pub(super) written: Option<i64>,
    /// Free of images, HTML, control characters and links other than http and https.
    pub(crate) markdown: String,
    /// Only the opening that a topic quotes of its accepted answer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_excerpt: bool,
    /// The asker wrote that it worked, and did not mark it as the answer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_confirmed: bool,
    /// The [`CONVERSION`] that made `markdown`.
    #[serde(default)]
    conversion: u8,
}

/// Whether a copy of a thread has every post that is to be kept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Extent {
    /// A title, one page of a long thread, or a topic that was cut short.
    Part,
    Whole,
    /// Just read from the forum, so it is right even where it seems older than the stored copy.
    Live,
}

impl Post {
    pub(super) fn new(number: u32, author: Option<String>, written: Option<i64>, markdown: String) -> Self {
        Post {
            number,
            author,
            written,
            markdown,
            is_excerpt: false,
            is_confirmed: false,
            conversion: CONVERSION,
        }
    }

    pub(crate) fn year(&self) -> Option<i32> {
        let written = jiff::Timestamp::from_second(self.written?).ok()?;
        Some(jiff::tz::Offset::UTC.to_datetime(written).year().into())
    }
}

impl Thread {
    pub(super) fn question(&self) -> Option<&Post> {
        self.posts.first().filter(|post| post.number == 1)
    }

    /// The accepted post, or else the confirmed one. Some askers accept their own thank-you.
    pub(super) fn answer(&self) -> Option<&Post> {
        let accepted = self.posts.iter().find(|post| Some(post.number) == self.accepted);
        let asker = self.question().map(|question| &question.author);
        let by_another = accepted.filter(|post| Some(&post.author) != asker);
        by_another.or(self.confirmed()).or(accepted)
    }

    /// Whether fetching the thread again would give no better answer.
    pub(super) fn has_final_answer(&self) -> bool {
        self.answer().is_some_and(|post| !post.is_excerpt && post.conversion >= CONVERSION)
    }

    fn confirmed(&self) -> Option<&Post> {
        self.posts.iter().find(|post| post.is_confirmed && Some(post.number) != self.accepted)
    }

    /// What to store when `self` arrives and `stored` is there. Posts beat a title, and newer beats older.
    pub(super) fn merged(self, extent: Extent, stored: &Thread) -> Thread {
        let freshness = |thread: &Thread| (!thread.posts.is_empty(), thread.active);
        let is_current = extent == Extent::Live || freshness(&self) >= freshness(stored);
        let (mut kept, other) = if is_current { (self, stored.clone()) } else { (stored.clone(), self) };
        let confirmed = other.confirmed().cloned();
        if kept.title_is_guessed && !other.title_is_guessed {
            (kept.title, kept.title_is_guessed) = (other.title, false);
        }
        // An older copy of the whole thread adds nothing but posts that were deleted since.
        let lacks_question = kept.posts.first().is_some_and(|post| post.number != 1);
        let lacks_answer = kept.solved && kept.answer().is_none_or(|post| post.is_excerpt);
        if extent == Extent::Part || (!is_current && (lacks_question || lacks_answer)) {
            kept.likes = kept.likes.max(other.likes);
            if kept.solved {
                kept.accepted = kept.accepted.or(other.accepted);
            }
            kept.add_posts(other.posts);
        }
        if let Some(confirmed) = confirmed {
            kept.keep_confirmed(confirmed);
        }
        kept
    }

    /// The forum does not know which post was confirmed, so its copy must not erase that.
    fn keep_confirmed(&mut self, confirmed: Post) {
        if self.confirmed().is_some() || self.accepted == Some(confirmed.number) {
            return;
        }
        let is_beyond_this_copy = self.posts.last().is_some_and(|last| last.number < confirmed.number);
        if let Some(post) = self.posts.iter_mut().find(|post| post.number == confirmed.number) {
            post.is_confirmed = true;
        } else if is_beyond_this_copy {
            self.posts.push(confirmed);
        }
    }

    /// Adds the posts that this thread lacks, or has only the opening of.
    pub(super) fn add_posts(&mut self, posts: Vec<Post>) {
        self.posts.extend(posts);
        self.posts.sort_by_key(|post| (post.number, post.is_excerpt));
        self.posts.dedup_by_key(|post| post.number);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn thread(active: i64, accepted: Option<u32>, posts: &[u32]) -> Thread {
        let post = |&number| Post::new(number, Some(format!("user{number}")), None, "text".into());
        let posts = posts.iter().map(post).collect();
        Thread {
            title: "Title".into(),
            solved: accepted.is_some(),
            accepted,
            active,
            posts,
            ..Thread::default()
        }
    }

    /// The result must not depend on the order of import, nor change when a copy comes again.
    #[track_caller]
    fn check(first: (Thread, Extent), second: (Thread, Extent), expect: Thread) {
        for (stored, new) in [(&first, &second), (&second, &first)] {
            assert_eq!(new.0.clone().merged(new.1, &stored.0), expect);
            assert_eq!(new.0.clone().merged(new.1, &expect), expect);
        }
    }

    #[test]
    fn a_title_never_replaces_a_body() {
        let title = Thread { solved: true, ..thread(0, None, &[]) };
        check((title, Extent::Part), (thread(5, None, &[1, 2]), Extent::Whole), thread(5, None, &[1, 2]));
    }

    #[test]
    fn a_real_title_replaces_a_guessed_one() {
        let guessed = Thread { title: "title".into(), title_is_guessed: true, ..thread(5, Some(2), &[1, 2]) };
        check((thread(0, None, &[]), Extent::Part), (guessed, Extent::Part), thread(5, Some(2), &[1, 2]));
    }

    #[test]
    fn the_newer_whole_copy_wins() {
        let newer = thread(9, None, &[1, 3]);
        check((thread(5, Some(2), &[1, 2]), Extent::Whole), (newer.clone(), Extent::Whole), newer);
    }

    #[test]
    fn a_confirmed_answer_outlasts_a_sync_until_another_is_accepted() {
        let mut imported = thread(5, None, &[1, 2, 30]);
        imported.posts[2].is_confirmed = true;
        let answer_after =
            |live: Thread| live.merged(Extent::Live, &imported).answer().map(|post| post.number);
        assert_eq!(answer_after(thread(9, None, &[1, 2, 30])), Some(30));
        assert_eq!(answer_after(thread(9, None, &[1, 2])), Some(30));
        assert_eq!(answer_after(thread(9, Some(2), &[1, 2])), Some(2));
        assert_eq!(answer_after(thread(9, None, &[1, 2, 31])), None, "the post was deleted");
    }

    #[test]
    fn pages_of_a_long_thread_add_up() {
        let first = Thread { solved: true, ..thread(5, None, &[1, 2]) };
        check(
            (first, Extent::Part),
            (thread(9, Some(21), &[21]), Extent::Part),
            thread(9, Some(21), &[1, 2, 21]),
        );
    }
}
