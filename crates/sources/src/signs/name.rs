//! What the name of a field or a header says, judged by its whole words.
//!
//! `Members@odata.nextLink` has the words members, odata, next and link. `account_id` has no `count`.

use std::sync::LazyLock;

use foldhash::HashSet;
use stratigraph_model::snake_case;

/// Each word here also stands for its plural in `s`.
const CUT: &[&str] = &["partial", "partially", "incomplete", "unreachable", "omitted", "timedout", "unprocessed"];
/// These count only on their own, as `error_count` says nothing of the list.
const ERRORS: &[&str] = &["error", "failure"];
const WARNINGS: &[&str] = &["warning"];
const TRUNCATED: &[&str] = &["truncated", "truncation", "capped", "clipped"];
const MORE: &[&str] = &["more", "remaining", "further", "exceeded"];
const CURSOR: &[&str] = &["cursor", "continue", "continuation", "marker", "bookmark", "scroll", "evaluated", "locator"];
const END: &[&str] = &["last", "done", "complete", "completed", "finished", "final", "end", "eof", "exhausted"];
const BACKWARD: &[&str] = &["prev", "previous"];
const TOTAL: &[&str] = &["total", "count"];
/// These mean a total only where nothing else is in the name.
const MATCHES: &[&str] = &["found", "hit", "matches", "matched"];
const PAGE: &[&str] = &["page", "paging", "pagination", "pager"];
const ENVELOPE: &[&str] = &["meta", "metadata", "info", "link", "cursor"];
const ITEMS: &[&str] = &["element", "entries", "entry", "item", "object", "record", "resource", "result", "row"];
/// The other words of which the names in envelopes are made.
const GLUE: &[&str] = &[
    "after",
    "all",
    "available",
    "before",
    "current",
    "data",
    "first",
    "has",
    "have",
    "href",
    "is",
    "key",
    "limit",
    "list",
    "max",
    "ms",
    "no",
    "not",
    "num",
    "number",
    "odata",
    "of",
    "offset",
    "out",
    "per",
    "position",
    "reached",
    "response",
    "resume",
    "resumption",
    "self",
    "size",
    "skip",
    "start",
    "state",
    "timed",
    "token",
    "uri",
    "url",
    "x",
    "next",
];
/// What APIs count beside their items.
const OTHER_QUANTITIES: &[&str] = &[
    "attempt",
    "budget",
    "byte",
    "cache",
    "call",
    "capacity",
    "concurrency",
    "cost",
    "credit",
    "daily",
    "day",
    "duration",
    "hour",
    "hourly",
    "limit",
    "memory",
    "milli",
    "millisecond",
    "minute",
    "month",
    "point",
    "query",
    "quota",
    "rate",
    "ratelimit",
    "request",
    "retries",
    "retry",
    "second",
    "shard",
    "throttle",
    "time",
    "usage",
];
static VOCABULARY: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    let lists = [CUT, TRUNCATED, MORE, CURSOR, END, BACKWARD, TOTAL, MATCHES, PAGE, ENVELOPE, ITEMS, GLUE];
    lists.concat().into_iter().collect()
});
/// A longer word is not taken apart.
const LONGEST_COMPOUND: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    /// No further page has what is missing.
    Cut,
    Errors,
    Warnings,
    /// The list stops early. A further page may have the rest.
    Truncated,
    Next,
    More,
    /// Many APIs give one on their last page too.
    Cursor,
    /// A cursor, unless it is a number.
    Position,
    /// There is more if it is false.
    End,
    Earlier,
    Total,
    /// Of the page or of the whole list, as `num_results` is.
    Length,
    PageCount,
    PageSize,
}

pub struct Name {
    words: Vec<String>,
    /// Each word is one of those above, or of the list's own name. So it can hardly be about anything else.
    pub is_plain: bool,
    /// It speaks of something other than the list, as `X-RateLimit-Remaining` does.
    pub is_other_quantity: bool,
    /// It has a word of the list's own name, as `disk_count` has beside `disks`.
    pub names_the_list: bool,
}

impl Name {
    /// `list` has the words of the fields that lead to the list.
    pub fn new(text: &str, list: &[String]) -> Self {
        let words = words_of(text);
        let foreign = || words.iter().filter(|word| !list.iter().any(|own| is_same_noun(word, own)));
        let is_a_notice = matches!(&words[..], [only] if is_among(only, ERRORS) || is_among(only, WARNINGS));
        let is_plain = is_a_notice || foreign().all(|word| is_known(word));
        // `totalQueryResults` counts results, and not queries.
        let is_other_quantity = foreign().any(|word| is_among(word, OTHER_QUANTITIES))
            && !words.last().is_some_and(|word| is_among(word, &["item", "record", "result", "row"]));
        let names_the_list = foreign().count() < words.len();
        Self { words, is_plain, is_other_quantity, names_the_list }
    }

    pub fn has(&self, words: &[&str]) -> bool {
        self.words.iter().any(|word| is_among(word, words))
    }

    fn starts_with(&self, words: &[&str]) -> bool {
        self.words.first().is_some_and(|word| is_among(word, words))
    }

    pub fn is_one_word(&self) -> bool {
        self.words.len() == 1
    }

    /// Whether it shares a noun with the other name, as `group_count` does with `groups`.
    pub fn mentions(&self, other: &str) -> bool {
        let nouns = words_of(other);
        self.words.iter().any(|word| !is_known(word) && nouns.iter().any(|noun| is_same_noun(word, noun)))
    }

    /// Whether an object of this name holds nothing but the likes of totals and cursors.
    pub fn is_envelope(&self) -> bool {
        self.is_plain && (self.has(ENVELOPE) || self.has(PAGE))
    }

    /// Whether an object of this name repeats the request, to which some APIs add their paging.
    pub fn is_echo(&self) -> bool {
        self.is_one_word() && self.has(&["query", "request"])
    }

    /// `is_flag` says that its value is true or false.
    pub fn meaning(&self, is_flag: bool) -> Option<Meaning> {
        let is_cursor = self.has(CURSOR)
            || self.has(&["token", "state"]) && (self.has(PAGE) || self.has(&["skip", "resume", "resumption"]))
            || self.is_plain && self.has(&["after"]);
        match () {
            () if self.has(BACKWARD) => Some(Meaning::Earlier),
            () if self.has(CUT) || self.has(&["timed"]) && self.has(&["out"]) => Some(Meaning::Cut),
            () if self.is_one_word() && self.has(ERRORS) => Some(Meaning::Errors),
            () if self.is_one_word() && self.has(WARNINGS) => Some(Meaning::Warnings),
            () if self.has(TRUNCATED) => Some(Meaning::Truncated),
            () if is_flag && self.is_plain && self.has(&["limit"]) && self.has(&["reached", "hit"]) => {
                Some(Meaning::Truncated)
            }
            // Google's `nextSyncToken` is on the last page, and is for the changes after it.
            () if self.has(&["next"]) => (!self.has(&["sync"])).then_some(Meaning::Next),
            () if self.has(&["remaining"]) && self.is_other_quantity => None,
            () if self.has(MORE) => Some(Meaning::More),
            () if is_cursor => (!self.has(&["self", "current", "first", "start", "before"])).then_some(Meaning::Cursor),
            () if is_flag => self.has(END).then_some(Meaning::End),
            () if self.is_one_word() && self.has(&["offset", "position"]) => Some(Meaning::Position),
            () => self.quantity(),
        }
    }

    fn quantity(&self) -> Option<Meaning> {
        let is_page_size = self.has(&["limit"])
            || self.has(PAGE) && self.has(&["per", "size"])
            || self.has(&["max"]) && self.has(&["result", "item", "count"]);
        let counts_pages = self.has(&["page"]) && (self.has(TOTAL) || self.has(&["last"]))
            || self.is_plain && self.words.iter().any(|word| word == "pages");
        match () {
            () if is_page_size && self.is_plain => Some(Meaning::PageSize),
            () if self.is_other_quantity => None,
            () if counts_pages => Some(Meaning::PageCount),
            () if self.has(TOTAL) || self.is_plain && self.has(MATCHES) => Some(Meaning::Total),
            () => (self.is_plain && self.starts_with(&["num", "number"]) && !self.is_one_word())
                .then_some(Meaning::Length),
        }
    }
}

/// Whether a text such as `partial-results` or `PARTIAL_SUCCESS` says that something is missing.
pub fn tells_of_a_cut(text: &str) -> bool {
    let start = &text[..text.floor_char_boundary(LONGEST_COMPOUND)];
    words_of(start).first().is_some_and(|word| is_among(word, CUT) || is_among(word, TRUNCATED))
}

pub fn has_a_word_for_a_cut(sentence: &str) -> bool {
    snake_case(sentence).split('_').any(|word| is_among(word, CUT) || is_among(word, TRUNCATED))
}

/// In lower case. A header's name has lost its capitals, so `totalcount` is taken apart too.
pub fn words_of(text: &str) -> Vec<String> {
    let apart = |word: &str| parts_of(word).unwrap_or_else(|| vec![word.to_owned()]);
    snake_case(text).split_terminator('_').flat_map(apart).collect()
}

/// The known words of which it is made, if it has nothing else.
fn parts_of(word: &str) -> Option<Vec<String>> {
    if is_known(word) {
        return Some(vec![word.to_owned()]);
    }
    let cuts = (1..word.len()).rev().filter(|_| word.len() <= LONGEST_COMPOUND);
    let mut splits = cuts.map(|position| word.split_at(position)).filter(|(first, _)| is_known(first));
    splits.find_map(|(first, rest)| Some([vec![first.to_owned()], parts_of(rest)?].concat()))
}

fn is_known(word: &str) -> bool {
    VOCABULARY.contains(word) || word.strip_suffix('s').is_some_and(|singular| VOCABULARY.contains(singular))
}

fn is_among(word: &str, words: &[&str]) -> bool {
    words.contains(&word) || word.strip_suffix('s').is_some_and(|singular| words.contains(&singular))
}

fn is_same_noun(a: &str, b: &str) -> bool {
    a.trim_end_matches('s') == b.trim_end_matches('s')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_words_count() {
        let meaning = |text| Name::new(text, &words_of("hosts")).meaning(false);
        for (text, expected) in [
            ("Members@odata.nextLink", Meaning::Next),
            ("x-totalcount", Meaning::Total),
            ("numberOfHostsInTotal", Meaning::Total),
            ("$skipToken", Meaning::Cursor),
            ("x-ms-continuation", Meaning::Cursor),
            ("unreachables", Meaning::Cut),
            ("remainingItemCount", Meaning::More),
            ("x-wp-totalpages", Meaning::PageCount),
            ("per_page", Meaning::PageSize),
        ] {
            assert_eq!(meaning(text), Some(expected), "{text}");
        }
        let others = ["account_id", "country", "nextcloud", "x-ratelimit-remaining", "x-api-total-time", "retry-after"];
        for text in others.into_iter().chain(["startCursor", "nextSyncToken", "x-envoy-attempt-count", "page", "é"]) {
            assert_eq!(meaning(text), None, "{text}");
        }
    }
}
