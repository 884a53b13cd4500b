//! Kinds: which CIs are hosts, services and the like, and what their fields mean.
//!
//! A kind is a way to read, and changes no CI. Its [`spec`] is checked and compiled once, and the
//! [`Binder`](crate::Binder) then makes filters and columns of it for each view.

mod breaks;
mod compile;
mod draft;
mod examine;
mod file;
mod names;
mod questions;
mod relations;
mod rules;
mod size;
mod sorts;
pub mod spec;
mod team;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use regex::Regex;
use stratigraph_model::{Direction, Layer, LayerKey};

pub use self::breaks::breaks;
pub use self::draft::draft;
pub use self::examine::{Examination, FieldHealth, Finding, KindHealth, Standing};
pub use self::file::{KindsFile, json_schema, to_yaml};
pub use self::names::{Names, edge_field_name};
pub use self::questions::Questions;
pub use self::rules::Rule;
use self::spec::{FieldSpec, ImpactSpec, KindSpec, Specs};
pub use self::team::TeamCondition;
use crate::links::Matching;
use crate::question::{OF_RELATION, Where};
use crate::{Field, Follow};

/// A set of kinds that fit together, and the questions that are saved with them.
#[derive(Default)]
pub struct Kinds {
    pub specs: Specs,
    /// In the order of `specs`.
    pub all: Vec<Kind>,
    pub questions: Questions,
}

pub struct Kind {
    pub names: Names,
    pub spec: KindSpec,
    /// Its place among all kinds.
    pub position: usize,
    /// The first is `name`, which every kind has.
    pub fields: Vec<KindField>,
    pub relations: Vec<KindRelation>,
}

pub struct KindField {
    pub name: String,
    pub spec: FieldSpec,
    /// Without its preferred layers, whose keys depend on the caller and the moment.
    field: Arc<Field>,
    pattern: Option<Arc<Regex>>,
}

pub struct KindRelation {
    pub name: String,
    pub description: Option<String>,
    pub follow: Vec<Follow>,
    /// The position of the kind to which it leads.
    pub target: usize,
    pub is_one: bool,
    pub is_required: bool,
    pub link: Option<KindLink>,
    pub impact: Option<ImpactSpec>,
    /// Those of the relation itself.
    pub fields: Vec<KindField>,
}

/// A link whose fields are known to exist.
pub struct KindLink {
    pub predicate: String,
    pub direction: Direction,
    pub matching: Matching,
    pub split: Vec<char>,
    pub own_fields: Vec<String>,
    pub other_fields: Vec<String>,
}

impl Kinds {
    pub fn find(&self, name: &str) -> Option<&Kind> {
        self.all.iter().find(|kind| kind.names.kind == name)
    }

    pub fn has_links(&self) -> bool {
        self.all.iter().flat_map(|kind| &kind.relations).any(|relation| relation.link.is_some())
    }

    /// Whether some link seeks networks in this field.
    fn has_networks(&self, kind: &Kind, field: &KindField) -> bool {
        let leading_to_it = self.all.iter().flat_map(|it| &it.relations).filter(|it| it.target == kind.position);
        let mut links = leading_to_it.filter_map(|relation| relation.link.as_ref());
        links.any(|link| link.matching == Matching::Within && link.other_fields.contains(&field.name))
    }

    /// The names of a kind's fields, and then those of its relations' ends, such as `hypervisor.name`, and of the
    /// relations themselves, such as `groups@port`.
    pub fn columns_of(&self, kind: &Kind) -> Vec<String> {
        let own = kind.fields.iter().map(|field| field.name.clone());
        let related = kind.relations.iter().flat_map(|relation| {
            let of_ends = self.all[relation.target].fields.iter().map(|it| format!("{}.{}", relation.name, it.name));
            of_ends.chain(relation.fields.iter().map(|field| relation.name_of(field)))
        });
        own.chain(related).collect()
    }
}

impl Kind {
    pub fn field(&self, name: &str) -> Option<&KindField> {
        self.fields.iter().find(|field| field.name == name)
    }

    pub fn relation(&self, name: &str) -> Option<&KindRelation> {
        self.relations.iter().find(|relation| relation.name == name)
    }

    /// The name of the kind to which one of its relations leads.
    pub fn target_of(&self, relation: &KindRelation) -> &str {
        &self.spec.relations[&relation.name].kind
    }

    /// What a new CI needs in order to be of this kind, as far as its `where` spells that out: `_class = Host`.
    pub fn markers(&self) -> Vec<Marker<'_>> {
        markers_of(&self.spec.filter)
    }
}

/// An attribute that a kind's `where` asks for.
pub struct Marker<'a> {
    pub attribute: &'a str,
    pub text: &'a str,
}

/// Of several ways to pass, it takes the first that a fixed value gives.
fn markers_of(filter: &Where) -> Vec<Marker<'_>> {
    match filter {
        Where::And(parts) => parts.iter().flat_map(markers_of).collect(),
        Where::Or(parts) => parts.iter().map(markers_of).find(|markers| !markers.is_empty()).unwrap_or_default(),
        Where::Attribute(condition) if condition.path.is_none() => {
            let value = condition.equals.as_ref().or_else(|| condition.one_of.as_ref()?.first());
            Vec::from_iter(value.map(|value| Marker { attribute: &condition.name, text: &value.0 }))
        }
        _ => Vec::new(),
    }
}

impl KindRelation {
    pub fn field(&self, name: &str) -> Option<&KindField> {
        self.fields.iter().find(|field| field.name == name)
    }

    /// What a table calls one of its fields.
    pub(crate) fn name_of(&self, field: &KindField) -> String {
        format!("{}{OF_RELATION}{}", self.name, field.name)
    }
}

impl KindField {
    /// `layers` are those of the view.
    pub fn bound(&self, layers: &[Arc<Layer>]) -> Arc<Field> {
        if self.spec.layers.is_empty() && !self.field.sources.iter().any(|source| source.is_for_corrections) {
            return Arc::clone(&self.field);
        }
        let manual_keys = |layers: &[Arc<Layer>]| -> Vec<LayerKey> {
            layers.iter().filter(|layer| layer.settings.is_manual).map(|layer| layer.key).collect()
        };
        // The manual layers that are above the named ones stay there.
        let highest_named = layers.iter().position(|layer| self.spec.layers.contains(&layer.id));
        let mut preferred = manual_keys(&layers[..highest_named.unwrap_or(0)]);
        let key_of = |id: &String| layers.iter().find(|layer| layer.id == *id).map(|layer| layer.key);
        preferred.extend(self.spec.layers.iter().filter_map(key_of));
        Arc::new(Field { preferred, manual: manual_keys(layers), ..Field::clone(&self.field) })
    }
}
