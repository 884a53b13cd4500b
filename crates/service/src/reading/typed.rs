//! What the typed API needs beyond searches and groups: a kind's relations, and corrections of its fields.

use std::sync::Arc;

use itertools::Itertools;
use stratigraph_model::{CiId, Code, Error, Given, LayerKey, Name, Record, Result, ValueType, View};
use stratigraph_plan::Edit;
use stratigraph_query::kinds::KindField;
use stratigraph_query::{Evaluation, Projection, Related};

use super::views::{Loaded, Spread};
use crate::administration::layers::find;
use crate::{Ci, LayerChange, Session};

/// A change of one field in a manual layer.
pub enum Correction {
    /// The items of its new value, as they were written.
    Set(Vec<String>),
    /// Hides what the sources say.
    Mask,
    /// Takes the layer's correction away.
    Unset,
}

impl Session {
    /// For each of `cis`, the CIs to which the relation leads, in order of ID. They make one batch.
    pub(crate) async fn ends(
        self: &Arc<Self>,
        view: &Arc<View>,
        cis: &[CiId],
        related: &Related,
    ) -> Result<Vec<Vec<Ci>>> {
        let conditions = related.clone().into_filter();
        let near = match self.cached_graph(view).await? {
            None if related.other.hops() == 0 => {
                self.neighbourhood(view, cis, Spread { follow: &related.follow, hops: 1, goal: None }).await?
            }
            cached => cached,
        };
        let loaded = match near {
            Some(graph) => Loaded::whole(graph),
            None => self.load_all(view, Some(&conditions), Projection::of(Some(&conditions), [])).await?,
        };
        let ids = cis.to_vec();
        let related = related.clone();
        let find_ends = move |evaluation: &Evaluation| {
            let graph = evaluation.graph;
            let positions = ids.iter().map(|ci| graph.position(*ci)).collect_vec();
            let mut ends = evaluation.ends(&positions.iter().flatten().copied().collect_vec(), &related)?.into_iter();
            let of_each = positions.iter().map(|position| position.and_then(|_| ends.next()).unwrap_or_default());
            Ok(of_each.map(|ends| ends.into_iter().map(|end| graph.id(end)).collect_vec()).collect_vec())
        };
        let ends = self.evaluate(view, &loaded, Some(&conditions), find_ends).await?;
        let batch = self.batch_by_id(Arc::clone(view), ends.iter().flatten().copied());
        Ok(ends.iter().map(|ends| ends.iter().map(|end| batch[end].clone()).collect()).collect())
    }

    /// Writes one changeset to a manual layer, such that each field then reads as it was set.
    pub async fn correct(
        &self,
        layer: &str,
        ci: CiId,
        corrections: Vec<(&KindField, Correction)>,
        dry_run: bool,
    ) -> Result<LayerChange> {
        self.check_write(layer)?;
        let now = self.fresh();
        let target = find(now.layers().await?, layer)?;
        if !target.settings.is_manual {
            let message = format!("layer: {layer} is not manual, so its next ingest would wipe the correction");
            return Err(Error::new(Code::Conflict, message));
        }
        let mut edit = Edit::default();
        for (field, correction) in corrections {
            let sources = &field.bound(&[]).sources;
            // Within a layer the first source counts, so those before the one that is written must go.
            let written =
                sources.iter().position(|source| source.path.is_empty() && source.scale.is_none()).unwrap_or(0);
            let name = sources[written].name.as_str();
            let given = match correction {
                Correction::Set(items) => Some(typed_value(field, name, &items)?),
                Correction::Mask => Some(Given::new(name, ValueType::Mask, false, &[""])),
                Correction::Unset => None,
            };
            if let Some(Given::Valid(written)) = &given {
                now.check_would_show(field, ci, target.key, written).await?;
            }
            let gone = if given.is_some() { &sources[..written] } else { sources };
            edit.unset.extend(
                gone.iter().filter(|it| given.is_none() || it.name != name).map(|it| (ci, Name::from(&it.name))),
            );
            edit.set.extend(given.map(|given| (ci, name.into(), given)));
        }
        drop(now);
        self.edit(layer, edit, dry_run).await
    }

    /// Refuses a correction that would not read back in the default view.
    async fn check_would_show(&self, field: &KindField, ci: CiId, layer: LayerKey, written: &Record) -> Result<()> {
        let view = self.view(None, None).await?;
        let state = self.reader().await?.states(&view, &[ci]).await?.pop().unwrap_or_default();
        let stored = |key: LayerKey| state.layered_records().find(|(each, _)| *each == key);
        let records = view.keys().filter_map(|key| if key == layer { Some((key, written)) } else { stored(key) });
        if field.bound(self.layers().await?).highest(records).is_some_and(|highest| highest.layer == layer) {
            return Ok(());
        }
        let cause = "it would not show: the value is blank, or a layer with a higher priority has this field";
        Err(Error::new(Code::Conflict, format_args!("set.{}: {cause}", field.name)))
    }
}

fn typed_value(field: &KindField, attribute: &str, items: &[String]) -> Result<Given> {
    let kind = field.spec.kind;
    let items: Result<Vec<String>, String> =
        items.iter().map(|item| kind.convert(ValueType::Double, item, None)).collect();
    let items = items.map_err(|cause| Error::invalid(cause).at(format_args!("set.{}", field.name)))?;
    Ok(Given::new(attribute, kind.stored_as(), field.spec.list, &items))
}
