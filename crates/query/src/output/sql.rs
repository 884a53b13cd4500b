//! A view as a [`SqlExport`]: a table for each kind, and one for all relations.

use std::iter::once;

use chrono::{DateTime, SecondsFormat};
use foldhash::HashSet;
use heck::ToSnakeCase;
use itertools::Itertools;
use serde_json::{Map, Value, json};
use stratigraph_model::{Error, OwnedValue, Result, SqlColumn, SqlExport, SqlTable, SqlType, visible_record};

use super::format::in_chunks;
use super::{Chunks, Table};
use crate::kinds::Kind;
use crate::question::TableRequest;
use crate::{CI_ID, Evaluation, FieldType, Focus, FoundRelation, Needs, Task, Ways};

const RELATIONS: &str = "relations";
const LAST_SEEN: &str = "lastSeen";
/// PostgreSQL cuts a name after 63 bytes, and a number may have to follow.
const MAX_NAME_BYTES: usize = 59;
/// So many CIs' relations are looked up at a time.
const STEP: usize = 4096;

type Lines = Box<dyn Iterator<Item = String> + Send>;

/// An export in the making. Its rows are made only as they are read.
#[derive(Default)]
pub struct SqlTables {
    tables: Vec<SqlTable>,
    lines: Vec<Lines>,
}

/// What is to be asked for one kind.
pub struct KindTable {
    pub request: TableRequest,
    plural: String,
    columns: Vec<SqlColumn>,
}

/// Lists every relation, whether a layer states it or a link derives it.
pub struct AllRelations(pub Ways);

impl KindTable {
    /// The past has no last-seen times.
    pub fn new(kind: &Kind, is_past: bool) -> Self {
        let mut taken = HashSet::default();
        let mut fields = Vec::new();
        let mut columns = Vec::new();
        let mut add = |field: &str, kind: SqlType, is_list: bool| {
            fields.push(field.to_owned());
            columns.push(SqlColumn { name: free_name(field, &mut taken), kind, is_list });
        };
        add(CI_ID, SqlType::Id, false);
        for field in &kind.fields {
            // A list of JSON values is one JSON value.
            add(&field.name, sql_type(field.spec.kind), field.spec.list && field.spec.kind != FieldType::Json);
        }
        if !is_past && kind.field(LAST_SEEN).is_none() {
            add(LAST_SEEN, SqlType::Time, false);
        }
        let request = TableRequest { kind: Some(kind.names.kind.clone()), fields, ..TableRequest::default() };
        Self { request, plural: kind.names.list.clone(), columns }
    }
}

impl SqlTables {
    /// `answer` is that to the table's request.
    pub fn add_kind(&mut self, KindTable { plural, columns, .. }: KindTable, answer: Table) {
        let mut taken = self.tables.iter().map(|table| table.name.clone()).chain([RELATIONS.to_owned()]).collect();
        let types = columns.iter().map(|column| (column.kind, column.is_list)).collect_vec();
        self.tables.push(SqlTable { name: free_name(&plural, &mut taken), columns, row_count: answer.rows.len() });
        self.lines.push(Box::new(answer.rows.map(move |row| {
            let cells = row.into_iter().zip(&types).map(|(value, (kind, is_list))| cell(value, *kind, *is_list));
            line(cells.collect())
        })));
    }

    pub fn add_relations(&mut self, relations: Vec<FoundRelation>) {
        let column = |name: &str, kind| SqlColumn { name: name.to_owned(), kind, is_list: false };
        let columns = vec![
            column("from_id", SqlType::Id),
            column("predicate", SqlType::Text),
            column("to_id", SqlType::Id),
            column("key", SqlType::Text),
            column("link", SqlType::Text),
            column("attributes", SqlType::Json),
        ];
        self.tables.push(SqlTable { name: RELATIONS.to_owned(), columns, row_count: relations.len() });
        self.lines.push(Box::new(relations.into_iter().map(relation_line)));
    }

    pub fn write(self) -> Result<Chunks> {
        let head = serde_json::to_string(&SqlExport { tables: self.tables }).map_err(Error::internal)? + "\n";
        Ok(in_chunks(once(head).chain(self.lines.into_iter().flatten())))
    }
}

impl Task for AllRelations {
    fn focus(&self) -> Focus<'_> {
        Focus::All
    }

    fn needs(&self) -> Needs {
        let mut needs = Needs::of_links(&self.0);
        needs.hops = needs.hops.max(1);
        needs
    }
}

impl AllRelations {
    pub fn list(&self, evaluation: &Evaluation) -> Result<Vec<FoundRelation>> {
        let followed = evaluation.followed(&self.0)?;
        let mut found = Vec::new();
        for some in &evaluation.graph.positions().chunks(STEP) {
            let count = found.len();
            for ci in some {
                let outgoing = followed.ties(ci).map(|(tie, _)| tie).filter(|tie| tie.from == ci);
                found.extend(outgoing.sorted().dedup().flat_map(|tie| followed.relations(tie)));
            }
            evaluation.budget.borrow(size_of_val(&found[count..]))?;
        }
        Ok(found)
    }
}

fn sql_type(kind: FieldType) -> SqlType {
    match kind {
        FieldType::String | FieldType::Version => SqlType::Text,
        FieldType::Int | FieldType::BigInt => SqlType::Integer,
        FieldType::Float => SqlType::Float,
        FieldType::Boolean => SqlType::Boolean,
        FieldType::Date => SqlType::Date,
        FieldType::DateTime => SqlType::Time,
        FieldType::Ip => SqlType::Address,
        FieldType::Json => SqlType::Json,
    }
}

/// In snake case. `ownerName` and `owner_name` would then be the same, so the later one gets a number.
fn free_name(name: &str, taken: &mut HashSet<String>) -> String {
    let mut wanted = name.to_snake_case();
    wanted.truncate(wanted.floor_char_boundary(MAX_NAME_BYTES));
    let numbered = (2..).map(|number| format!("{wanted}_{number}"));
    let free = once(wanted.clone()).chain(numbered).find(|name| !name.is_empty() && !taken.contains(name));
    taken.extend(free.clone());
    free.unwrap_or_default()
}

fn cell(value: Option<OwnedValue>, kind: SqlType, is_list: bool) -> Value {
    let Some(OwnedValue { values, is_array, .. }) = value else { return Value::Null };
    if kind == SqlType::Json {
        return json_text(&if is_array { format!("[{}]", values.join(",")) } else { values.concat() });
    }
    let mut items = values.into_iter().map(|text| match kind {
        SqlType::Integer | SqlType::Float | SqlType::Boolean => serde_json::from_str(&text).unwrap_or_default(),
        SqlType::Time => in_utc(&text).filter(|time| has_usual_year(time)).into(),
        SqlType::Date => has_usual_year(&text).then_some(text).into(),
        _ => storable(&text).into(),
    });
    if is_list { items.collect() } else { items.next().unwrap_or_default() }
}

fn relation_line(relation: FoundRelation) -> String {
    let FoundRelation { edge, derivation, .. } = &relation;
    let record = visible_record(relation.state().records());
    let attributes: Map<_, _> =
        record.attributes().map(|(name, value)| (name.to_owned(), OwnedValue::from(value).json())).collect();
    let attributes = (!attributes.is_empty()).then(|| json_text(&Value::from(attributes).to_string()));
    let link = derivation.as_ref().map(|it| format!("{}.{}", it.link.kind, it.link.relation));
    let (from, to) = (edge.from.to_string(), edge.to.to_string());
    line(json!([from, edge.predicate(), to, edge.key().map(storable), link, attributes]))
}

fn line(cells: Value) -> String {
    format!("{cells}\n")
}

/// With a fixed width, so that SQLite, which compares times as texts, has them in order.
fn in_utc(time: &str) -> Option<String> {
    Some(DateTime::parse_from_rfc3339(time).ok()?.to_utc().to_rfc3339_opts(SecondsFormat::Micros, true))
}

/// PostgreSQL has no year 0, and SQLite would sort the year +10000 first.
fn has_usual_year(date: &str) -> bool {
    date.starts_with(|first: char| first.is_ascii_digit()) && !date.starts_with("0000")
}

/// PostgreSQL cannot store the character NUL, in a text or in JSON.
fn storable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

/// Null if it has a number beyond any range, such as `1e999999`.
fn json_text(json: &str) -> Value {
    if serde_json::from_str::<Value>(json).is_err() {
        return Value::Null;
    }
    json.split(r"\\").map(|part| part.replace(r"\u0000", r"\ufffd")).join(r"\\").into()
}
