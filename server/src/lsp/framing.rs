//! Bytes to messages. tower-lsp's own codec ends the server at the first bad frame; this one repairs what
//! it can, refuses the rest and finds the next header.

use std::io::{self, BufRead, Read};

use serde_json::Value;
use tower_lsp::jsonrpc::{Error, Id, Request, Response};

use crate::workspace::pattern;

pub(super) const MAX_MESSAGE_BYTES: u64 = 256 << 20;
/// Of a longer line before a body, only the end is looked at.
const HEADER_BYTES: usize = 1 << 10;

#[derive(Debug, PartialEq)]
pub(super) enum Incoming {
    Request(Request),
    Response(Response),
    Refused(Id, Error),
    TooLarge,
}

/// `None` at the end of the input.
pub(super) fn read(input: &mut impl BufRead) -> io::Result<Option<Incoming>> {
    let mut length: Option<u64> = None;
    let mut has_header = false;
    loop {
        let Some(line) = end_of_line(input)? else { return Ok(None) };
        let line = String::from_utf8_lossy(&line).trim().to_ascii_lowercase();
        if line.is_empty() && has_header {
            break;
        }
        has_header |= !line.is_empty();
        // What is left of a refused body stands before the next header, on its line.
        if let Some((_, value)) = line.rsplit_once("content-length:") {
            length = value.trim().parse().ok();
        }
    }
    Ok(match length {
        None => Some(unparsable("the header has no usable Content-Length".to_owned())),
        Some(length) if length > MAX_MESSAGE_BYTES => Some(Incoming::TooLarge),
        Some(length) => {
            let mut body = Vec::with_capacity(length as usize);
            (input.take(length).read_to_end(&mut body)? as u64 == length).then(|| parse(&body))
        }
    })
}

fn end_of_line(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    while !line.ends_with(b"\n") {
        line.drain(..line.len().saturating_sub(HEADER_BYTES));
        if input.take(64 << 10).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
    }
    Ok(Some(line))
}

fn parse(body: &[u8]) -> Incoming {
    let parsed = serde_json::from_slice(body).or_else(|_| serde_json::from_str(&repaired(body)));
    let mut message: Value = match parsed {
        Ok(message) => message,
        Err(error) => return unparsable(error.to_string()),
    };
    if message.get("method").is_none() {
        let response = serde_json::from_value(message);
        return response.map_or(Incoming::Refused(Id::Null, Error::invalid_request()), Incoming::Response);
    }
    let id = serde_json::from_value(message["id"].clone()).unwrap_or(Id::Null);
    // tower-lsp refuses any parameters, even null, for a method that takes none.
    let takes_none = matches!(message["method"].as_str(), Some("shutdown" | "exit" | "torchmedic/status"));
    if let Some(fields) = message.as_object_mut().filter(|_| takes_none) {
        fields.remove("params");
    }
    serde_json::from_value(message).map_or(Incoming::Refused(id, Error::invalid_request()), Incoming::Request)
}

/// With U+FFFD for invalid UTF-8 and lone surrogates, which clients send when they cut text inside a character.
fn repaired(body: &[u8]) -> String {
    let escapes = pattern!(r"\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(\\u[dD][89a-fA-F]\w\w)");
    let keep_unless_lone = |found: &regex::Captures| {
        if found.get(1).is_some() { '\u{fffd}'.into() } else { found[0].to_owned() }
    };
    escapes.replace_all(&String::from_utf8_lossy(body), keep_unless_lone).into_owned()
}

fn unparsable(reason: String) -> Incoming {
    Incoming::Refused(Id::Null, Error { message: reason.into(), ..Error::parse_error() })
}

#[cfg(test)]
mod tests {
    use std::io::BufReader;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn framed(body: &[u8]) -> Vec<u8> {
        [format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
    }

    fn read_all(bytes: &[u8], buffer_size: usize) -> Vec<Incoming> {
        let mut input = BufReader::with_capacity(buffer_size, bytes);
        std::iter::from_fn(|| read(&mut input).unwrap()).collect()
    }

    fn note(text: &str) -> Request {
        Request::build("note").params(json!([text])).finish()
    }

    #[test]
    fn repairs_halves_of_characters_and_nothing_else() {
        let check = |string: &[u8], expect: &str| {
            let body = [br#"{"jsonrpc":"2.0","method":"note","params":[""#, string, br#""]}"#].concat();
            assert_eq!(parse(&body), Incoming::Request(note(expect)));
        };
        check(br"a\ud83d", "a\u{fffd}");
        check(br"\uDE00 \ud83d\ud83d\ude00", "\u{fffd} \u{fffd}😀");
        check(br"\\ud83d \ud83d", "\\ud83d \u{fffd}");
        check(b"a\xf0\x9f", "a\u{fffd}");
    }

    fn damage() -> impl Strategy<Value = Vec<u8>> {
        let bytes = || prop::collection::vec(any::<u8>(), 0..200);
        let with_length = |(length, body)| format!("Content-Length: {length}\r\n\r\n{body}").into_bytes();
        prop_oneof![
            bytes(),
            bytes().prop_map(|body| framed(&body)),
            ("|-[0-9]|[a-z]+|[1-9][0-9]{9,25}|[0-3]", "\\{[ -~]{3,3000}").prop_map(with_length),
            (1..400usize).prop_map(|depth| framed("[".repeat(depth).as_bytes())),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn every_whole_message_arrives_whatever_stands_between(
            parts in prop::collection::vec((damage(), any::<String>()), 0..6),
            buffer_size in 1..300usize,
        ) {
            let message = |text| framed(note(text).to_string().as_bytes());
            let bytes: Vec<u8> = parts.iter().flat_map(|(damage, text)| [damage.clone(), message(text)].concat()).collect();
            let mut frames = read_all(&bytes, buffer_size);
            frames.retain(|frame| matches!(frame, Incoming::Request(_)));
            let sent: Vec<Incoming> = parts.iter().map(|(_, text)| Incoming::Request(note(text))).collect();
            prop_assert_eq!(frames, sent);
        }
    }
}
