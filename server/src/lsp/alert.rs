//! The notification that a background job has failed.

use tower_lsp::Client;
use tower_lsp::lsp_types::{MessageActionItem, MessageType, ShowDocumentParams};

use super::outbox;
use super::to_proto::Translator;
use crate::render;
use crate::workspace::Problem;

/// Leads to the first of the problems, which are those that came up together.
pub(super) async fn alert(problems: Vec<Problem>, client: Client, translator: Translator) {
    let Some(first) = problems.first() else { return };
    let message = outbox::plain(&render::editor::alert(first, problems.len() - 1));
    if !(translator.abilities.message_buttons && translator.abilities.show_document) {
        return client.show_message(MessageType::ERROR, message).await;
    }
    let mut places = Vec::new();
    for (title, place) in [("Show My Line", &first.annotation.marked_line), ("Show Log", &first.log)] {
        if let Some(location) = place.as_ref().and_then(|place| translator.location(place)) {
            places.push((
                MessageActionItem { title: title.to_owned(), properties: Default::default() },
                location,
            ));
        }
    }
    let buttons = places.iter().map(|(button, _)| button.clone()).collect();
    let Ok(Some(pressed)) = client.show_message_request(MessageType::ERROR, message, Some(buttons)).await
    else {
        return;
    };
    let Some((_, place)) = places.into_iter().find(|(button, _)| button.title == pressed.title) else {
        return;
    };
    let params = ShowDocumentParams {
        uri: place.uri,
        external: None,
        take_focus: Some(true),
        selection: Some(place.range),
    };
    if let Err(error) = client.show_document(params).await {
        tracing::warn!(%error, "the client did not show a failure's place");
    }
}
