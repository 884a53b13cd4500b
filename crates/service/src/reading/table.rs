//! Answers a request for a table.

use std::iter::Inspect;
use std::sync::Arc;

use stratigraph_model::{Code, Error, Offset, Page, Result, View, quoted};
use stratigraph_query::output::sql::{AllRelations, KindTable, SqlTables};
use stratigraph_query::output::{Chunks, Table};
use stratigraph_query::question::{Question, TableRequest};
use stratigraph_query::{Binder, Evaluation, Follow, Graph, Plan, Setting};

use crate::{Moment, Reservation, Viewer};

/// A request for a table, with its view.
#[derive(Clone, Default)]
pub struct TableQuestion {
    /// Without any, all.
    pub layers: Option<Vec<String>>,
    pub moment: Option<Moment>,
    /// The name of a saved question, to which the request adds.
    pub saved: Option<String>,
    pub request: TableRequest,
}

/// A graph whose memory is set aside for as long as this lives.
struct HeldGraph {
    graph: Arc<Graph>,
    _reservation: Arc<Reservation>,
}

impl Viewer {
    pub async fn table(&self, asked: &TableQuestion, page: Page<Offset>) -> Result<Table> {
        Ok(self.table_and_graph(asked, page).await?.0)
    }

    /// All rows, for a client who may take its time to read them.
    pub async fn download(&self, asked: &TableQuestion) -> Result<Table> {
        let (mut table, graph) = self.table_and_graph(asked, Page::ALL).await?;
        let reservation = graph.map(|graph| self.session().reserve_for_download(&graph)).transpose()?;
        table.rows = Box::new(keeping(table.rows, (reservation, self.budget().clone())));
        Ok(table)
    }

    /// All kinds and all relations at one moment, for a client who may take its time to read them.
    pub async fn export_tables(&self, layers: Option<Vec<String>>, moment: Option<Moment>) -> Result<Chunks> {
        let view = self.view(layers.as_deref(), moment).await?;
        let kinds = self.kinds().await?;
        if kinds.all.is_empty() {
            return Err(Error::invalid("each kind makes a table, and none is saved; see `stratigraph kind`"));
        }
        let mut export = SqlTables::default();
        let mut graphs = Vec::new();
        for kind in &kinds.all {
            let table = KindTable::new(kind, moment.is_some());
            let asked = TableQuestion { layers: layers.clone(), moment, saved: None, request: table.request.clone() };
            let (answer, graph) = self.table_and_graph(&asked, Page::ALL).await?;
            export.add_kind(table, answer);
            if let Some(graph) = graph {
                self.hold(graph, &mut graphs)?;
            }
        }
        let relations = AllRelations(self.ways(&view, vec![Follow::default()]).await?);
        let relations = self.answer(&view, relations, AllRelations::list).await?;
        self.hold(relations.loaded.graph, &mut graphs)?;
        export.add_relations(relations.value);
        Ok(Box::new(keeping(export.write()?, (graphs, self.budget().clone()))))
    }

    /// Sets a graph's memory aside, unless it is among those that are `held` already.
    fn hold(&self, graph: Arc<Graph>, held: &mut Vec<HeldGraph>) -> Result<()> {
        if held.iter().any(|it| Arc::ptr_eq(&it.graph, &graph)) {
            return Ok(());
        }
        let reservation = self.session().reserve_for_download(&graph)?;
        held.push(HeldGraph { graph, _reservation: reservation });
        Ok(())
    }

    /// With the graph that the table keeps, if it does.
    async fn table_and_graph(&self, asked: &TableQuestion, page: Page<Offset>) -> Result<(Table, Option<Arc<Graph>>)> {
        let view = self.view(asked.layers.as_deref(), asked.moment).await?;
        let request = match &asked.saved {
            Some(name) => &self.saved_question(name).await?.with(&asked.request)?,
            None => &asked.request,
        };
        let impact_of = match request.impact_of {
            Some(ci) => Some(self.failing_ci(&view, ci).await?),
            None => None,
        };
        let cis = match request.cis.clone() {
            Some(cis) => Some(self.current_ids(&view, cis).await?),
            None => None,
        };
        let question = TableRequest { impact_of, cis, ..request.clone() }.question()?;
        let series = request.series()?;
        let setting = self.table_setting(&view, &question).await?;
        if let Some(series) = series {
            let table = Box::pin(self.series(asked.layers.as_deref(), view, &question, setting, series)).await?;
            return Ok((table.finish(series.is_descending, page), None));
        }
        let plan = self.bind_table(&question, setting).await?;
        let answered = self.answer(&view, plan, move |plan, evaluation| Table::new(plan, evaluation, page)).await?;
        Ok((answered.value, Some(answered.loaded.graph)))
    }

    pub(crate) async fn table_of(&self, view: &View, plan: Plan) -> Result<Table> {
        let all_rows = |plan: &Plan, evaluation: &Evaluation| Table::new(plan, evaluation, Page::ALL);
        Ok(self.answer(view, plan, all_rows).await?.value)
    }

    /// Without a kind, a table's names are those of the view's attributes.
    pub(crate) async fn table_setting(&self, view: &View, question: &Question) -> Result<Setting> {
        let mut setting = self.setting(view).await?;
        if question.kind.is_none() {
            setting.attributes = Arc::new(self.attribute_names(view).await?);
        }
        Ok(setting)
    }

    pub(crate) async fn bind_table(&self, question: &Question, setting: Setting) -> Result<Plan> {
        Binder::new(self.kinds_for(question).await?, setting).bind(question)
    }

    /// The binder would name a layer of which the caller may not know.
    pub async fn saved_question(&self, name: &str) -> Result<TableRequest> {
        let saved = self.kinds().await?.question(name)?.clone();
        if saved.in_layer.iter().chain(&saved.not_in_layer).any(|id| !self.session().may_read(id)) {
            let message = format!("the question {} is about a layer that this token may not read", quoted(name));
            return Err(Error::new(Code::Forbidden, message));
        }
        Ok(saved)
    }

    /// The names of a kind's fields, or none if there is no such kind.
    pub async fn field_names(&self, kind: &str) -> Result<Vec<String>> {
        let kinds = self.kinds().await?;
        Ok(kinds.find(kind).into_iter().flat_map(|kind| &kind.fields).map(|field| field.name.clone()).collect())
    }
}

/// The same items, which now own `reservations`, so that their memory stays set aside for as long as they are read.
fn keeping<I: Iterator, R>(items: I, reservations: R) -> Inspect<I, impl FnMut(&I::Item)> {
    // The closure does nothing but own them.
    items.inspect(move |_| _ = &reservations)
}
