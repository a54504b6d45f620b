//! Where a forum is, and the addresses of its pages.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, ensure};
use url::Url;

use crate::base::pattern::pattern;

const PYTORCH: &str = "https://discuss.pytorch.org";

/// The root of a Discourse forum in one spelling, with no final slash. It tells forums apart in the store.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Address(String);

/// Names a thread. It parses from the address of any of its pages, or from its number on the PyTorch forum.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ThreadId {
    pub(crate) forum: Address,
    pub(crate) number: u32,
}

impl Address {
    pub(crate) fn pytorch() -> Self {
        Address(PYTORCH.to_owned())
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }

    /// The forum's front page, against which its relative links resolve.
    pub(super) fn root(&self) -> Url {
        Url::parse(&format!("{}/", self.0)).expect("an address is made from a parsed URL")
    }

    pub(super) fn thread_url(&self, thread: u32, post: Option<u32>) -> String {
        match post {
            Some(post) => format!("{}/t/{thread}/{post}", self.0),
            None => format!("{}/t/{thread}", self.0),
        }
    }
}

impl FromStr for Address {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let text = text.trim();
        let spelled = if text.contains("://") { text.to_owned() } else { format!("https://{text}") };
        // The text stays out of the messages, since it may hold a password.
        let url = Url::parse(&spelled).context("the forum's address is not a web address")?;
        ensure!(
            matches!(url.scheme(), "http" | "https"),
            "the forum's address must start with https:// or http://"
        );
        ensure!(
            url.username().is_empty() && url.password().is_none() && url.query().is_none(),
            "the forum's address must have no user, password or query; an API key goes in TORCHMEDIC_API_KEY"
        );
        let is_plain =
            |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "-._~/%:[]".contains(c));
        let address = format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'));
        ensure!(is_plain(&address), "the forum's address has characters that no forum's address has");
        Ok(if address == "http://discuss.pytorch.org" { Address::pytorch() } else { Address(address) })
    }
}

impl FromStr for ThreadId {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        if let Ok(number) = text.parse() {
            return Ok(ThreadId { forum: Address::pytorch(), number });
        }
        // A slug is never only digits.
        let page = pattern!(r"^(?<forum>.+?)/t/(?:[^/]*[^/0-9][^/]*/)?(?<number>[0-9]+)(?:$|[/?#])");
        let parts = page.captures(text).context("expected a forum thread's number or address")?;
        Ok(ThreadId { forum: parts["forum"].parse()?, number: parts["number"].parse()? })
    }
}

impl fmt::Display for ThreadId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.forum.thread_url(self.number, None))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forum_has_one_spelling() {
        let check = |text: &str, expect: Option<&str>| {
            assert_eq!(text.parse::<Address>().ok().as_ref().map(Address::as_str), expect, "{text}");
        };
        check("Discuss.PyTorch.org/", Some(PYTORCH));
        check("https://discuss.pytorch.org:443", Some(PYTORCH));
        check("http://127.0.0.1:8080/forum/", Some("http://127.0.0.1:8080/forum"));
        check("file:///etc", None);
        check("https://ana:secret@forum.example", None);
        check("https://forum.example/?api_key=secret", None);
        check("https://forum.example/a)b", None);
    }

    #[test]
    fn any_page_names_its_thread() {
        let named = |text: &str| text.parse::<ThreadId>().ok().map(|id| id.to_string());
        for page in ["/t/12", "/t/12/3", "/t/3d-loss/12/3", "/t/loss/12?u=ana"] {
            assert_eq!(named(&format!("{PYTORCH}{page}")), named("12"));
        }
        assert_eq!(named("12").unwrap(), "https://discuss.pytorch.org/t/12");
        assert_eq!(named("https://discuss.pytorch.org/search?q=loss"), None);
        assert_eq!(named("file:///t/12"), None);
    }
}
