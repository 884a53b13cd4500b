//! Turns the correction of a field into attributes.

use stratigraph_model::{CiState, Code, Error, Given, LayerKey, Name, Record, Result, ValueType};
use stratigraph_query::Field;
use stratigraph_query::kinds::KindField;

use super::Draft;

/// A change of one field in a manual layer.
pub enum Correction {
    /// The items of its new value, as they were written.
    Set(Vec<String>),
    /// Hides what the sources say.
    Mask,
    /// Takes the layer's correction away.
    Unset,
}

impl Draft<'_> {
    pub(super) async fn correct_fields(&mut self, corrections: Vec<(&KindField, Correction)>) -> Result<()> {
        let states = self.viewer.reader().await?.states(&self.view, &self.cis).await?;
        for (field, correction) in corrections {
            let bound = field.bound(self.viewer.layers().await?);
            let sources = &bound.sources;
            // Within a layer the first source counts, so those before the one that is written must go.
            let written =
                sources.iter().position(|source| source.path.is_empty() && source.scale.is_none()).unwrap_or(0);
            let name = sources[written].name.as_str();
            let given = match correction {
                Correction::Set(items) => Some(typed_value(field, name, &items)?),
                // No source says anything about a new CI.
                Correction::Mask if self.is_new() => None,
                Correction::Mask => Some(Given::new(name, ValueType::Mask, false, &[""])),
                Correction::Unset => None,
            };
            if let Some(Given::Valid(record)) = &given {
                self.viewer.budget().spend(record.as_packed().len() * self.cis.len())?;
                if !states.iter().all(|state| self.would_show(&bound, state, record)) {
                    return Err(would_not_show(field));
                }
            }
            let gone = match given {
                _ if self.is_new() => &[][..],
                Some(_) => &sources[..written],
                None => sources,
            };
            let gone = gone.iter().filter(|source| given.is_none() || source.name != name);
            for ci in &self.cis {
                self.edit.unset.extend(gone.clone().map(|source| (*ci, Name::from(&source.name))));
                self.edit.set.extend(given.clone().map(|given| (*ci, name.into(), given)));
            }
        }
        Ok(())
    }

    /// Whether the field would come from this record, if the manual layer had it.
    fn would_show(&self, field: &Field, state: &CiState, written: &Record) -> bool {
        let layer = self.layer.key;
        let stored = |key: LayerKey| state.layered_records().find(|(each, _)| *each == key);
        let records = self.view.keys().filter_map(|key| if key == layer { Some((key, written)) } else { stored(key) });
        field.highest(records).is_some_and(|highest| highest.layer == layer)
    }
}

fn would_not_show(field: &KindField) -> Error {
    let cause = "it would not show: the value is blank, or a layer with a higher priority has this field";
    Error::new(Code::Conflict, cause).at(format_args!("set.{}", field.name))
}

fn typed_value(field: &KindField, attribute: &str, items: &[String]) -> Result<Given> {
    let in_field = |cause: String| Error::invalid(cause).at(format_args!("set.{}", field.name));
    if !field.spec.list && items.len() != 1 {
        return Err(in_field(format!("it takes one value, and has {}", items.len())));
    }
    let kind = field.spec.kind;
    let items: Result<Vec<String>, String> =
        items.iter().map(|item| kind.convert(ValueType::Double, item, None)).collect();
    let items = items.map_err(in_field)?;
    Ok(Given::new(attribute, kind.stored_as(), field.spec.list, &items))
}
