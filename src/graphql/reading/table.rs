//! Pages of the tables that `stratigraph query` prints.

use async_graphql::{Context, ID, InputObject, Object, SimpleObject};
use stratigraph_model::{Error, Listing, Result};
use stratigraph_query::output::row_bytes;
use stratigraph_query::question::TableRequest;
use stratigraph_service::TableQuestion;

use super::cis::AsOf;
use super::impact::UnlinkedValues;
use super::values::Value;
use crate::graphql::connection::{Connection, Paging};
use crate::graphql::{FieldResult, ci_ids, ids, viewer};

#[derive(Default)]
pub struct TableQuery;

/// A table, written as for `stratigraph query` and `/api/v1/export/table`.
#[derive(InputObject)]
struct TableInput {
    /// A saved question. The conditions here are added to its own, and all else takes the place of its own.
    question: Option<String>,
    /// The kind of its CIs. Without one it has all CIs, and their attributes are the fields.
    kind: Option<String>,
    /// Conditions such as `ramMB>=8192`, which must all hold.
    #[graphql(name = "where", default)]
    conditions: Vec<String>,
    /// Conditions of which none may hold.
    not: Option<Vec<String>>,
    /// Layers that must all know a CI.
    in_layer: Option<Vec<ID>>,
    /// Layers of which none may know a CI.
    not_in_layer: Option<Vec<ID>>,
    /// Only the CIs with these IDs.
    cis: Option<Vec<ID>>,
    /// Words that must each be in some value of a CI, in any letter case.
    #[graphql(default)]
    text: String,
    /// Its columns. By default there is one for each field.
    #[graphql(default)]
    fields: Vec<String>,
    /// Its order, such as `ramMB:desc`. Groups sort by their headings.
    #[graphql(default)]
    sort: Vec<String>,
    /// Makes one row for each value of these fields, with a count.
    #[graphql(default)]
    group_by: Vec<String>,
    /// The fields to sum up for each group. Without `groupBy`, all CIs are one group.
    #[graphql(default)]
    sums: Vec<String>,
    /// Gives the counts and sums over this much of the past, such as `30d`, with a first column `time`.
    since: Option<String>,
    /// The step between those times. By default `1d`.
    every: Option<String>,
}

/// A question that stands in a file of kinds. `table` asks it.
#[derive(SimpleObject)]
struct SavedQuestion {
    /// By this it is asked.
    name: String,
    /// What it asks, in words.
    title: Option<String>,
    /// The kind of its CIs.
    kind: Option<String>,
    /// What it asks. Null if it names a layer that the caller may not read.
    table: Option<SavedTable>,
}

/// A saved question's table. Each field is as in `TableInput`.
#[derive(SimpleObject)]
struct SavedTable {
    /// Conditions that must all hold.
    #[graphql(name = "where")]
    conditions: Vec<String>,
    /// Conditions of which none may hold.
    not: Vec<String>,
    /// Layers that must all know a CI.
    in_layer: Vec<String>,
    /// Layers of which none may know a CI.
    not_in_layer: Vec<String>,
    /// Words that must each be in some value.
    text: String,
    /// Its columns.
    fields: Vec<String>,
    /// Its order.
    sort: Vec<String>,
    /// The fields by which it groups.
    group_by: Vec<String>,
    /// The fields that it sums up.
    sums: Vec<String>,
    /// How much of the past it covers.
    since: Option<String>,
    /// The step between those times.
    every: Option<String>,
}

/// A page of a table.
#[derive(SimpleObject)]
struct Table {
    /// The names of its columns.
    headings: Vec<String>,
    /// Its rows.
    rows: Connection<TableRow>,
    /// The links that its conditions follow, and of which some values make no relation. So some rows may be missing.
    unlinked: Vec<UnlinkedValues>,
}

/// One CI, or one group.
#[derive(SimpleObject)]
struct TableRow {
    /// Null for a group.
    #[graphql(name = "ciID")]
    ci: Option<ID>,
    /// One for each heading. Null stands for a missing value.
    cells: Vec<Option<Value>>,
    /// For a group, the conditions that leave exactly its CIs when they are added to `where`. Null for a CI.
    #[graphql(name = "where")]
    conditions: Option<Vec<String>>,
}

#[Object]
impl TableQuery {
    /// A table of CIs or of groups, for clients that do not know the kinds in advance.
    async fn table(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "What it shows.")] input: TableInput,
        #[graphql(desc = "The view's layers; the first wins. By default all, by priority.")] layers: Option<Vec<ID>>,
        #[graphql(desc = "Reads the view as it was then.")] as_of: Option<AsOf>,
        #[graphql(desc = "The size of the page.", default = 100)] first: i32,
        #[graphql(desc = "The `endCursor` of the page before.")] after: Option<String>,
    ) -> FieldResult<Table> {
        let viewer = viewer(ctx);
        let paging = Paging::new(first, after)?;
        let moment = as_of.map(AsOf::moment).transpose()?;
        let asked = TableQuestion {
            layers: layers.map(ids),
            moment,
            saved: input.question.clone(),
            request: input.try_into()?,
        };
        let mut table = viewer.table(&asked, paging.page()).await?;
        let scratch = viewer.budget().scratch();
        let mut rows = Vec::new();
        while let Some(cells) = table.rows.next() {
            let conditions = table.conditions_of(&cells);
            scratch.spend(row_bytes(&cells) + conditions.iter().flatten().map(String::len).sum::<usize>())?;
            let cells = cells.into_iter().map(|cell| cell.map(Value)).collect();
            rows.push(TableRow { ci: table.cis.get(rows.len()).map(ID::from), cells, conditions });
        }
        let rows = paging.numbered(Listing { items: rows, total: table.total });
        Ok(Table { headings: table.headings, rows, unlinked: table.unlinked.into_iter().map(Into::into).collect() })
    }

    /// The saved questions, in order of name.
    async fn questions(&self, ctx: &Context<'_>) -> FieldResult<Vec<SavedQuestion>> {
        let viewer = viewer(ctx);
        let mut questions = Vec::new();
        for (name, request) in &viewer.kinds().await?.questions {
            let table = viewer.saved_question(name).await.ok().map(SavedTable::from);
            questions.push(SavedQuestion {
                name: name.clone(),
                title: request.title.clone(),
                kind: request.kind.clone(),
                table,
            });
        }
        Ok(questions)
    }
}

impl From<TableRequest> for SavedTable {
    fn from(request: TableRequest) -> Self {
        let TableRequest {
            conditions,
            not,
            in_layer,
            not_in_layer,
            text,
            fields,
            sort,
            group_by,
            sums,
            since,
            every,
            ..
        } = request;
        Self { conditions, not, in_layer, not_in_layer, text, fields, sort, group_by, sums, since, every }
    }
}

impl TryFrom<TableInput> for TableRequest {
    type Error = Error;

    fn try_from(input: TableInput) -> Result<Self> {
        Ok(Self {
            cis: input.cis.as_deref().map(ci_ids).transpose()?,
            kind: input.kind,
            conditions: input.conditions,
            not: input.not.unwrap_or_default(),
            in_layer: ids(input.in_layer.unwrap_or_default()),
            not_in_layer: ids(input.not_in_layer.unwrap_or_default()),
            text: input.text,
            fields: input.fields,
            sort: input.sort,
            group_by: input.group_by,
            sums: input.sums,
            since: input.since,
            every: input.every,
            ..Self::default()
        })
    }
}
