//! Answers a request for a table.

use std::sync::Arc;

use stratigraph_model::{Offset, Page, Result, View};
use stratigraph_query::output::{Question, Table, TableRequest, Vocabulary};
use stratigraph_query::{Evaluation, Graph};

use crate::Viewer;

impl Viewer {
    pub async fn table(&self, view: &View, request: &TableRequest, page: Page<Offset>) -> Result<Table> {
        Ok(self.table_and_graph(view, request, page).await?.0)
    }

    /// All rows, for a client who may take its time to read them.
    pub async fn download(&self, view: &View, request: &TableRequest) -> Result<Table> {
        let (table, graph) = self.table_and_graph(view, request, Page::ALL).await?;
        let held = (self.session().reserve_for_download(&graph)?, self.budget().clone());
        // The closure only owns these, so that their memory stays set aside for as long as the rows are read.
        let rows = table.rows.inspect(move |_| _ = &held);
        Ok(Table { rows: Box::new(rows), ..table })
    }

    async fn table_and_graph(
        &self,
        view: &View,
        request: &TableRequest,
        page: Page<Offset>,
    ) -> Result<(Table, Arc<Graph>)> {
        let question = match &request.kind {
            Some(kind) => {
                let kinds = self.kinds().await?;
                let layers = self.layers_of(view).await?;
                Question::new(request, &Vocabulary::of_kind(&kinds, kind, &layers)?)?
            }
            None => {
                let names = self.attribute_names(view).await?.into_keys().map(String::from).collect();
                Question::new(request, &Vocabulary::Attributes(names))?
            }
        };
        let conditions = question.all_conditions();
        let loaded = self.load_all(view, Some(&conditions), question.projection()).await?;
        let graph = Arc::clone(&loaded.graph);
        let answer = move |evaluation: &Evaluation| Table::new(question, evaluation, graph, page);
        Ok((self.evaluate(view, &loaded, Some(&conditions), answer).await?, loaded.graph))
    }

    /// The names of a kind's fields, or none if there is no such kind.
    pub async fn field_names(&self, kind: &str) -> Result<Vec<String>> {
        let kinds = self.kinds().await?;
        Ok(kinds.find(kind).into_iter().flat_map(|kind| &kind.fields).map(|field| field.name.clone()).collect())
    }
}
