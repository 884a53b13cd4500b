//! Reports for people.

use std::borrow::Cow;

use console::{Alignment, measure_text_width, pad_str, style};
use indicatif::HumanCount;
use itertools::Itertools;
pub use stratigraph_model::one_line;
use stratigraph_model::{ChangeKind, Counts, OwnedValue, Time, ValueType, acts_on_terminal, quoted};
use stratigraph_service::{ChangeBody, ValueChange};

use crate::http::report::{IssueBody, ReportBody};

pub fn report(report: &ReportBody) -> String {
    let mut parts = Vec::new();
    if report.dry_run && !report.changes.is_empty() {
        parts.push(changes(&report.changes, report.counts.total()));
    }
    if report.dry_run && report.join_count > 0 {
        let lines = report.joins.iter().map(|message| one_line(message));
        parts.push(lines.chain(more(report.join_count, report.joins.len(), "candidate")).join("\n"));
    }
    if report.move_count > 0 {
        let lines = report.moves.iter().map(|message| one_line(message));
        parts.push(lines.chain(more(report.move_count, report.moves.len(), "move")).join("\n"));
    }
    if report.issue_count > 0 {
        parts.push(issues(&report.issues, report.issue_count));
    }
    let candidates = count(report.candidates, "candidate");
    let layer = printable(&report.layer);
    let outcome = match &report.changeset {
        _ if report.counts.total() == 0 => "no changes".to_owned(),
        Some(changeset) => format!("changeset {}", printable(&changeset.id)),
        None => "nothing was stored".to_owned(),
    };
    let verb = if report.dry_run { "Dry run of" } else { "Ingested" };
    let headline = format!("{verb} {candidates} into {layer}: {outcome}, {}.", count(report.issue_count, "issue"));
    parts.push(format!("{}\n{}", style(headline).bold(), counts(&report.counts)));
    parts.join("\n\n")
}

pub fn counts(counts: &Counts) -> String {
    if counts.total() == 0 {
        return String::new();
    }
    let n = |count: usize| HumanCount(count as u64);
    format!(
        "  CIs         {} created\n  Attributes  {} added, {} changed, {} removed\n  Relations   {} added, {}{} removed",
        n(counts.cis_created),
        n(counts.attributes_added),
        n(counts.attributes_changed),
        n(counts.attributes_removed),
        n(counts.relations_added),
        if counts.relations_changed > 0 { format!("{} changed, ", n(counts.relations_changed)) } else { String::new() },
        n(counts.relations_removed),
    )
}

/// For an answer that follows a link with values which find no CI, or several.
pub fn unlinked(kind: &str, relation: &str, values: usize) -> String {
    let values = count(values, "unlinked value");
    format!("{kind}.{relation} has {values}, so CIs may be missing here. See: stratigraph check {kind}")
}

/// A relation's predicate, and its key if it has one.
pub fn with_key(predicate: &str, key: Option<&str>) -> String {
    key.map_or(predicate.to_owned(), |key| format!("{predicate}#{key}"))
}

/// Lists attributes under their CI, and then relations.
pub fn changes(changes: &[ChangeBody], total: usize) -> String {
    let mut lines = Vec::new();
    let mut heading = String::new();
    for change in changes {
        let (group, kind, text) = match change {
            ChangeBody::Attribute { kind, ci, ci_name, name, before, after } => {
                let values = before.iter().chain(after).map(value).join(" -> ");
                (
                    ci_name.as_ref().map_or(ci.clone(), |name| format!("{name} ({ci})")),
                    kind,
                    format!("{name} = {values}"),
                )
            }
            ChangeBody::Relation { kind, from, from_name, predicate, is_mask, to, to_name, key, attributes } => {
                let (from, to) = (from_name.as_ref().unwrap_or(from), to_name.as_ref().unwrap_or(to));
                let mut text = format!("{from} {} {to}", with_key(predicate, key.as_deref()));
                for (ValueChange { name, before, after }, separator) in
                    attributes.iter().zip([": "].into_iter().chain(std::iter::repeat(", ")))
                {
                    let goes = (after.is_none() && *kind == ChangeKind::Changed).then(|| "(removed)".to_owned());
                    text += &format!(
                        "{separator}{name} = {}",
                        before.iter().chain(after).map(value).chain(goes).join(" -> ")
                    );
                }
                ("Relations".to_owned(), kind, if *is_mask { text + " (masked)" } else { text })
            }
        };
        if group != heading {
            lines.push(style(one_line(&group)).bold().to_string());
            heading = group;
        }
        let sign = match kind {
            ChangeKind::Added => style("+").green(),
            ChangeKind::Changed => style("~").yellow(),
            ChangeKind::Removed => style("-").red(),
        };
        lines.push(format!("  {sign} {}", one_line(&text)));
    }
    lines.extend(more(total, changes.len(), "change"));
    lines.join("\n")
}

pub fn issues(issues: &[IssueBody], total: usize) -> String {
    let line = |issue: &IssueBody| format!("{} {}", style(one_line(&issue.kind)).yellow(), one_line(&issue.message));
    issues.iter().map(line).chain(more(total, issues.len(), "issue")).join("\n")
}

/// Escapes what a terminal would act on, but for line feeds.
pub fn printable(text: &str) -> String {
    text.split('\n').map(one_line).join("\n")
}

/// JSON with the same value, without what a terminal would act on. JSON itself escapes only the ASCII controls.
pub fn printable_json(json: &str) -> Cow<'_, str> {
    // What is left of the controls below the space is the JSON's own white space.
    let acts = |letter: char| letter > ' ' && acts_on_terminal(letter);
    if !json.contains(acts) {
        return json.into();
    }
    let mut escaped = String::with_capacity(json.len());
    for letter in json.chars() {
        match acts(letter) {
            true => escaped.push_str(&format!("\\u{:04x}", u32::from(letter))),
            false => escaped.push(letter),
        }
    }
    escaped.into()
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(number as u64), if number == 1 { "" } else { "s" })
}

pub fn more(total: usize, listed: usize, noun: &str) -> Option<String> {
    (total > listed)
        .then(|| format!("… and {}; --show COUNT lists more", count(total - listed, &format!("more {noun}"))))
}

pub fn value(value: &OwnedValue) -> String {
    let item = |text: &String| match value.kind {
        ValueType::Integer
        | ValueType::Double
        | ValueType::Boolean
        | ValueType::DateTimeWithOffset
        | ValueType::Date => text.clone(),
        _ => quoted(text),
    };
    let items =
        value.values.iter().take(10).map(item).chain((value.values.len() > 10).then(|| "…".to_owned())).join(", ");
    match value.kind {
        ValueType::Mask => "(masked)".to_owned(),
        _ if value.is_array => format!("[{items}]"),
        _ => items,
    }
}

/// Columns as wide as their cells. One whose heading starts with `>` is aligned right.
pub fn table<const N: usize>(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let titles = headings.map(|heading| heading.trim_start_matches('>').to_owned());
    let rows = [titles].into_iter().chain(rows).map(|row| row.map(|cell| one_line(&cell))).collect_vec();
    let width = |column: usize| rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    let line = |row: &[String; N]| {
        let side = |column: usize| if headings[column].starts_with('>') { Alignment::Right } else { Alignment::Left };
        (0..N).map(|column| pad_str(&row[column], widths[column], side(column), None)).join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).join("\n")
}

/// To the second, in UTC.
pub fn time(time: Time) -> String {
    time.format("%Y-%m-%d %H:%M:%S").to_string()
}
