//! A message is stored as its text, and beside that the places at which it mentions CIs.

use itertools::Itertools;
use stratigraph_entity::AnyText;
use stratigraph_model::{CiId, Message, Part};

pub fn text_of(message: &Message) -> AnyText {
    AnyText(message.text())
}

pub fn mentions_of(message: &Message) -> String {
    let mut starts = Vec::new();
    let mut start = 0;
    for part in message.parts() {
        if let Part::Ci(_) = part {
            starts.push(start);
        }
        start += part.to_string().len();
    }
    starts.into_iter().join(" ")
}

pub fn read_message(AnyText(text): AnyText, mentions: &str) -> Message {
    let mut message = Message::default();
    let mut done = 0;
    for start in mentions.split(' ').filter_map(|start| start.parse::<usize>().ok()) {
        let end = start.saturating_add(CiId::WRITTEN_LENGTH);
        if let Some((before, ci)) = text.get(done..start).zip(text.get(start..end).and_then(CiId::written_as)) {
            message = message.then(before).then(ci);
            done = end;
        }
    }
    message.then(&text[done..])
}

#[cfg(test)]
mod tests {
    use stratigraph_model::{Setting, message};

    use super::*;

    #[test]
    fn only_a_mention_reads_back_as_one() {
        let ci = CiId(7 << 40);
        let message = message![ci, "é", Setting::Key, format!(" {ci} "), ci];
        let read = read_message(text_of(&message), &mentions_of(&message));
        assert_eq!(read, message![ci, format!("é`key` {ci} "), ci]);
    }
}
