//! Pages of the tables that `stratigraph query` prints.

use async_graphql::{Context, ID, InputObject, Object, SimpleObject};
use stratigraph_model::Listing;
use stratigraph_query::output::{TableRequest, row_bytes};

use super::cis::{AsOf, view};
use super::values::Value;
use crate::graphql::connection::{Connection, Paging};
use crate::graphql::{FieldResult, viewer};

#[derive(Default)]
pub struct TableQuery;

/// A table, written as for `stratigraph query` and `/api/v1/export/table`.
#[derive(InputObject)]
struct TableInput {
    /// The kind of its CIs. Without one it has all CIs, and their attributes are the fields.
    kind: Option<String>,
    /// Conditions such as `ramMB>=8192`, which must all hold.
    #[graphql(name = "where", default)]
    conditions: Vec<String>,
    /// Words that must each be in some value of a CI, in any letter case.
    #[graphql(default)]
    text: String,
    /// Its columns. By default there is one for each field.
    #[graphql(default)]
    fields: Vec<String>,
    /// Its order, such as `ramMB:desc`.
    #[graphql(default)]
    sort: Vec<String>,
    /// Makes one row for each value of these fields, with a count.
    #[graphql(default)]
    group_by: Vec<String>,
    /// The fields to sum up for each group. Without `groupBy`, all CIs are one group.
    #[graphql(default)]
    sums: Vec<String>,
}

/// A page of a table.
#[derive(SimpleObject)]
struct Table {
    /// The names of its columns.
    headings: Vec<String>,
    /// Its rows.
    rows: Connection<TableRow>,
}

/// One CI, or one group.
#[derive(SimpleObject)]
struct TableRow {
    /// Null for a group.
    #[graphql(name = "ciID")]
    ci: Option<ID>,
    /// One for each heading. Null stands for a missing value.
    cells: Vec<Option<Value>>,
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
        let view = view(&viewer, layers, as_of).await?;
        let TableInput { kind, conditions, text, fields, sort, group_by, sums } = input;
        let request = TableRequest { kind, conditions, text, fields, sort, group_by, sums };
        let table = viewer.table(&view, &request, paging.page()).await?;
        let scratch = viewer.budget().scratch();
        let mut rows = Vec::new();
        for (position, cells) in table.rows.enumerate() {
            scratch.spend(row_bytes(&cells))?;
            let cells = cells.into_iter().map(|cell| cell.map(Value)).collect();
            rows.push(TableRow { ci: table.cis.get(position).map(ID::from), cells });
        }
        let rows = paging.numbered(Listing { items: rows, total: table.total });
        Ok(Table { headings: table.headings, rows })
    }
}
