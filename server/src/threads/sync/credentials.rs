//! An API key from the environment, and the one forum that it may be sent to.
//!
//! The forum to sync can come from a cloned project's settings, so naming it is never enough.

use anyhow::{Context, ensure};
use ureq::http::HeaderValue;

use crate::threads::Address;
use crate::threads::web::is_loopback;

const KEY: &str = "TORCHMEDIC_API_KEY";
const USERNAME: &str = "TORCHMEDIC_API_USERNAME";
const FORUM: &str = "TORCHMEDIC_API_FORUM";

pub(super) enum Credentials {
    None,
    /// There is a key, but not for this forum.
    Withheld {
        notice: String,
    },
    Headers(Vec<(&'static str, HeaderValue)>),
}

impl Credentials {
    pub(super) fn for_forum(forum: &Address) -> anyhow::Result<Credentials> {
        let variable =
            |name| std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|v| !v.is_empty());
        let Some(key) = variable(KEY) else { return Ok(Credentials::None) };
        let owner = variable(FORUM).map(|owner| owner.parse::<Address>().context(FORUM)).transpose()?;
        if owner.as_ref() != Some(forum) {
            let notice = format!(
                "{KEY} is not sent: it goes only to the forum that {FORUM} names, and that is not {forum}."
            );
            return Ok(Credentials::Withheld { notice });
        }
        let root = forum.root();
        ensure!(
            root.scheme() == "https" || is_loopback(&root),
            "{KEY} is not sent over plain http; use https://"
        );
        let header = |name: &str, text: &str| {
            let mut value =
                HeaderValue::from_str(text).with_context(|| format!("{name} has an unusable character"))?;
            value.set_sensitive(true);
            anyhow::Ok(value)
        };
        Ok(Credentials::Headers(match variable(USERNAME) {
            Some(username) => {
                vec![("Api-Key", header(KEY, &key)?), ("Api-Username", header(USERNAME, &username)?)]
            }
            None => vec![("User-Api-Key", header(KEY, &key)?)],
        }))
    }

    pub(super) fn headers(&self) -> &[(&'static str, HeaderValue)] {
        match self {
            Credentials::Headers(headers) => headers,
            _ => &[],
        }
    }

    /// What to try when the forum will not let us in.
    pub(super) fn advice(&self) -> String {
        match self {
            Credentials::Headers(_) => {
                format!("check {KEY}, and {USERNAME}, which an admin's key needs and a user's does not")
            }
            _ => format!("a private forum needs {KEY} and {FORUM}"),
        }
    }
}
