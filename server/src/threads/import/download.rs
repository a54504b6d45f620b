//! An exported file on the web, read as it arrives.

use std::cell::Cell;
use std::io::{self, Cursor, Read};
use std::rc::Rc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, ensure};
use url::Url;

use crate::threads::web;

/// A download may take any time, as long as it is never silent for this long.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);
const CHUNK_BYTES: usize = 64 << 10;
const CHUNKS_AHEAD: usize = 16;

pub(super) struct Download {
    /// The address without its query and password, which may be secret.
    pub(super) name: String,
    /// In bytes, if the server tells.
    pub(super) length: Option<u64>,
    /// Set once the body has failed before its end.
    pub(super) is_cut_off: Rc<Cell<bool>>,
    chunks: Receiver<io::Result<Vec<u8>>>,
    current: Cursor<Vec<u8>>,
}

impl Download {
    /// Follows redirects, though never from https to http.
    pub(super) fn start(address: &str) -> anyhow::Result<Download> {
        let url = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url
            .context("the file's address must start with https:// or http://; `import` reads local files")?;
        let name = format!("{}{}", url.origin().ascii_serialization(), url.path());
        let config = web::config_for(&url)
            .https_only(url.scheme() == "https")
            .timeout_recv_response(Some(LONGEST_SILENCE));
        let response = config.build().new_agent().get(url.as_str()).call();
        let response = response.map_err(|error| web::explain(&error, &name))?;
        ensure!(response.status() == 200, "{name} gave HTTP {}", response.status().as_u16());

        let length = response.body().content_length();
        let chunks = read_on_a_thread(response.into_body().into_reader());
        Ok(Download { name, length, is_cut_off: Rc::default(), chunks, current: Cursor::default() })
    }

    /// Empty at the end.
    fn next_chunk(&self) -> io::Result<Vec<u8>> {
        match self.chunks.recv_timeout(LONGEST_SILENCE) {
            Ok(chunk) => chunk,
            Err(RecvTimeoutError::Timeout) => Err(io::Error::other("the server fell silent")),
            Err(RecvTimeoutError::Disconnected) => Ok(Vec::new()),
        }
    }
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.position() == self.current.get_ref().len() as u64 {
            let chunk = self.next_chunk().inspect_err(|_| self.is_cut_off.set(true))?;
            self.current = Cursor::new(chunk);
        }
        self.current.read(buffer)
    }
}

/// ureq can limit the time of a whole body, but not that of one read.
fn read_on_a_thread(mut body: impl Read + Send + 'static) -> Receiver<io::Result<Vec<u8>>> {
    let (sender, receiver) = mpsc::sync_channel(CHUNKS_AHEAD);
    std::thread::spawn(move || {
        let mut buffer = vec![0; CHUNK_BYTES];
        loop {
            let chunk = body.read(&mut buffer).map(|length| buffer[..length].to_vec());
            let has_more = chunk.as_ref().is_ok_and(|chunk| !chunk.is_empty());
            if sender.send(chunk).is_err() || !has_more {
                return;
            }
        }
    });
    receiver
}
