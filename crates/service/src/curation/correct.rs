//! Corrects the fields of a kind, in a manual layer.

use stratigraph_model::{CiId, Code, Error, Given, LayerKey, Name, Record, Result, ValueType};
use stratigraph_plan::Edit;
use stratigraph_query::kinds::KindField;

use crate::administration::layers::find;
use crate::{LayerChange, LayerWriter, Viewer};

/// A change of one field in a manual layer.
pub enum Correction {
    /// The items of its new value, as they were written.
    Set(Vec<String>),
    /// Hides what the sources say.
    Mask,
    /// Takes the layer's correction away.
    Unset,
}

impl LayerWriter {
    /// Writes one changeset to a manual layer, such that each field then reads as it was set.
    pub async fn correct(
        &self,
        ci: CiId,
        corrections: Vec<(&KindField, Correction)>,
        dry_run: bool,
    ) -> Result<LayerChange> {
        let layer = self.layer();
        let now = self.session().viewer();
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
                check_would_show(&now, field, ci, target.key, written).await?;
            }
            let gone = if given.is_some() { &sources[..written] } else { sources };
            edit.unset.extend(
                gone.iter().filter(|it| given.is_none() || it.name != name).map(|it| (ci, Name::from(&it.name))),
            );
            edit.set.extend(given.map(|given| (ci, name.into(), given)));
        }
        // A write must not hold a snapshot while it waits for its turn.
        drop(now);
        self.edit(edit, dry_run).await
    }
}

/// Refuses a correction that would not read back in the default view.
async fn check_would_show(
    viewer: &Viewer,
    field: &KindField,
    ci: CiId,
    layer: LayerKey,
    written: &Record,
) -> Result<()> {
    let view = viewer.view(None, None).await?;
    let state = viewer.reader().await?.states(&view, &[ci]).await?.pop().unwrap_or_default();
    let stored = |key: LayerKey| state.layered_records().find(|(each, _)| *each == key);
    let records = view.keys().filter_map(|key| if key == layer { Some((key, written)) } else { stored(key) });
    if field.bound(viewer.layers().await?).highest(records).is_some_and(|highest| highest.layer == layer) {
        return Ok(());
    }
    let cause = "it would not show: the value is blank, or a layer with a higher priority has this field";
    Err(Error::new(Code::Conflict, format_args!("set.{}: {cause}", field.name)))
}

fn typed_value(field: &KindField, attribute: &str, items: &[String]) -> Result<Given> {
    let kind = field.spec.kind;
    let items: Result<Vec<String>, String> =
        items.iter().map(|item| kind.convert(ValueType::Double, item, None)).collect();
    let items = items.map_err(|cause| Error::invalid(cause).at(format_args!("set.{}", field.name)))?;
    Ok(Given::new(attribute, kind.stored_as(), field.spec.list, &items))
}
