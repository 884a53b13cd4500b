//! The items of a list in JSON, JSON Lines, YAML, XML or LDIF.

use std::marker::PhantomData;

use jmespath::{Rcvar, Variable};
use stratigraph_model::{Budget, Cause, Error, Result, Scratch, Setting, message, quoted};
use stratigraph_text::{read_json, read_yaml_documents};

use super::{Reading, Syntax, ldif, listed, xml};
use crate::File;
use crate::expression::Expression;
use crate::measure::{Tree, YamlMeter};
use crate::mend::{mend_json, mend_yaml};
use crate::signs::SavedReplies;

pub struct Nested {
    /// Its line in JSON Lines, and otherwise its position from 1.
    pub number: u64,
    pub data: Rcvar,
}

pub struct Document {
    root: Rcvar,
    /// Where it starts in JSON Lines.
    line: Option<u64>,
}

/// What an item's number counts.
pub fn unit(syntax: Syntax) -> &'static str {
    if syntax == Syntax::Jsonl { "line" } else { "item" }
}

/// Takes the items out of one file's documents.
pub struct Selection<'a> {
    file: &'a str,
    list: Option<Expression>,
    count: u64,
}

impl<'a> Selection<'a> {
    pub fn new(file: &'a str, syntax: Syntax, reading: &Reading) -> Result<Self> {
        reading.check(syntax)?;
        let list = reading.items.as_deref().map(Expression::field).transpose();
        Ok(Self { file, list: list.map_err(|error| error.in_setting(Setting::Items))?, count: 0 })
    }

    /// A document that is no list is one item, which is how PowerShell writes a list of one.
    pub fn take(
        &mut self,
        Document { root, line }: &Document,
        replies: &mut SavedReplies,
        budget: &Budget,
        mut visit: impl FnMut(Nested) -> Result<()>,
    ) -> Result<()> {
        let mut scratch = budget.scratch();
        let found = self.list.as_ref().map(|list| list.evaluate_within(root, &mut scratch)).transpose()?;
        let items = items_in(found.as_ref().unwrap_or(root), root, self.list.as_ref())?;
        // Without `items` there is nothing around the records.
        if let Some(list) = &self.list {
            replies.add(self.file, root, &list.fields_on_the_way(), &items);
        }
        for data in items {
            self.count += 1;
            visit(Nested { number: line.unwrap_or(self.count), data })?;
        }
        Ok(())
    }
}

pub fn for_each_item(
    file: &File,
    syntax: Syntax,
    reading: &Reading,
    replies: &mut SavedReplies,
    budget: &Budget,
    mut visit: impl FnMut(Nested) -> Result<()>,
) -> Result<()> {
    let mut selection = Selection::new(&file.name, syntax, reading)?;
    for_each_document(file, syntax, reading, budget, |document| selection.take(&document, replies, budget, &mut visit))
}

pub fn for_each_document(
    file: &File,
    syntax: Syntax,
    reading: &Reading,
    budget: &Budget,
    mut visit: impl FnMut(Document) -> Result<()>,
) -> Result<()> {
    let text = reading.decode(&file.bytes, syntax)?;
    if syntax != Syntax::Jsonl && text.trim().is_empty() {
        return Err(Error::invalid("it is empty"));
    }
    let mut take = |root: Rcvar, line: Option<u64>| visit(Document { root, line });
    let reserve = |tree: Tree| {
        // Each record is copied while it is read. For a document that is one record, that is known in advance.
        let copy = if reading.items.is_none() && !tree.is_list { tree.plain_bytes() } else { 0 };
        budget.check_room(tree.bytes() + copy)?;
        budget.scratch_of(tree.bytes())
    };
    match syntax {
        Syntax::Jsonl => for_each_line(&mend_json(&text), reserve, take),
        Syntax::Yaml => {
            let mut meter = YamlMeter::default();
            let yaml = mend_yaml(&text, |event| meter.add(event));
            let _memory = reserve(meter.finish())?;
            read_yaml_documents::<Rcvar>(&yaml)?.into_iter().try_for_each(|document| take(document, None))
        }
        Syntax::Xml => {
            let _memory = reserve(Tree::of_xml(&text))?;
            take(xml::read(&text)?, None)
        }
        Syntax::Ldif => {
            let _memory = budget.scratch_of(ldif::memory_for(&text))?;
            take(ldif::read(&text)?, None)
        }
        _ => {
            let _memory = reserve(Tree::of_json(&text))?;
            take(read_json(&mend_json(&text), PhantomData).map_err(suggest_lines)?, None)
        }
    }
}

/// A value may also span lines, as `jq` writes it.
fn for_each_line(
    text: &str,
    reserve: impl Fn(Tree) -> Result<Scratch>,
    mut take: impl FnMut(Rcvar, Option<u64>) -> Result<()>,
) -> Result<()> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Rcvar>();
    let mut line = 1;
    let mut counted = 0;
    loop {
        let start = text.len() - text[values.byte_offset()..].trim_start().len();
        line += text[counted..start].matches('\n').count() as u64;
        counted = start;
        let _memory = reserve(Tree::of_json(&text[start..]))?;
        match values.next() {
            Some(Ok(value)) => take(value, Some(line))?,
            Some(Err(error)) => return Err(Error::invalid(error).at(format_args!("the record on line {line}"))),
            None => return Ok(()),
        }
    }
}

fn suggest_lines(error: Error) -> Error {
    match error.cause {
        Cause::TextAfterJson => {
            error.then(message!["; for one record after another, give ", Setting::Format, " jsonl"])
        }
        _ => error,
    }
}

/// The items of a list, or an object as the only one.
pub fn items_of(document: &Rcvar) -> Result<Vec<Rcvar>> {
    items_in(document, document, None)
}

/// `found` is what `list` gives for the document.
fn items_in(found: &Rcvar, document: &Rcvar, list: Option<&Expression>) -> Result<Vec<Rcvar>> {
    match (&**found, list) {
        (Variable::Array(items), _) => Ok(items.clone()),
        (Variable::Object(_), _) => Ok(vec![Rcvar::clone(found)]),
        (other, Some(list)) => Err(Error::invalid(format_args!(
            "{} gives {}, not a list{}",
            quoted(list.text()),
            other.get_type(),
            fields_hint("the document", document)
        ))
        .in_setting(Setting::Items)),
        (other, None) => {
            Err(Error::invalid(format_args!("it has a {} where a record or a list should be", other.get_type())))
        }
    }
}

/// Ends a message about a field that was not found.
pub fn fields_hint(what: &str, data: &Variable) -> String {
    let fields = data.as_object().map(|fields| listed(fields.keys().map(|name| quoted(name))));
    fields.map(|fields| format!("; {what} has the fields {fields}")).unwrap_or_default()
}
