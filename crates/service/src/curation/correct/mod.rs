//! Creates and changes the CIs of a kind, in a manual layer, such that each then reads as it was set.
//!
//! The fields and relations that a person names become one [`Edit`]. Its plan is then tried on the view, and is refused
//! if a layer above, or the kind's `where`, would make it read otherwise.

mod fields;
mod relations;
mod warnings;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use itertools::Itertools;
use stratigraph_model::{CiId, Code, Error, Given, Layer, Result, ValueType, View, check_count, message};
use stratigraph_plan::Edit;
use stratigraph_query::kinds::{Kind, KindField, KindRelation};
use stratigraph_query::question::{Question, Where};
use stratigraph_query::{Probe, Test};

pub use self::fields::Correction;
pub use self::relations::RelationCorrection;
use crate::writing::write::LayerPlan;
use crate::{LayerChange, LayerEditor, Viewer};

const MAX_CIS: usize = 10_000;
/// The ID of the CI that is being created, until the write has a key for it.
const NEW_CI: CiId = CiId(-1);

/// What a person wants of some CIs of one kind.
pub struct Corrections<'a> {
    pub kind: &'a Kind,
    pub target: Target,
    pub fields: Vec<(&'a KindField, Correction)>,
    pub relations: Vec<(&'a KindRelation, RelationCorrection)>,
}

pub enum Target {
    NewCi,
    /// Each gets the same corrections.
    Cis(Vec<CiId>),
}

/// An edit in the making, with the view against which it is made.
struct Draft<'a> {
    viewer: Arc<Viewer>,
    view: View,
    layer: &'a Layer,
    kind: &'a Kind,
    /// Sorted.
    cis: Vec<CiId>,
    edit: Edit,
    expected: Vec<relations::Expected<'a>>,
}

impl LayerEditor {
    /// Makes one changeset, or none if nothing differs.
    pub fn correct<'a>(&'a self, corrections: Corrections<'a>, dry_run: bool) -> BoxFuture<'a, Result<LayerChange>> {
        Box::pin(async move {
            corrections.check_names()?;
            let write = self.begin(dry_run).await?;
            let layer = self.manual_layer(&write)?;
            let cis = match &corrections.target {
                Target::NewCi => vec![NEW_CI],
                Target::Cis(cis) => {
                    check_count(cis.len(), MAX_CIS).map_err(|error| error.at("cis"))?;
                    self.current_ids(&write, cis).await?
                }
            };
            let mut draft = Draft::new(write.viewer(), layer, corrections.kind, cis).await?;
            if corrections.needs_kind() {
                draft.check_are_of_kind().await?;
            }

            draft.correct_fields(corrections.fields).await?;
            if draft.is_new() {
                draft.create();
            }
            if !corrections.relations.is_empty() {
                // The new fields may change what a link derives.
                let of_fields = self.delta_of(&write, draft.edit.clone()).await?;
                for (relation, mut correction) in corrections.relations {
                    correction.check(relation, draft.cis.len())?;
                    if let Some(ends) = correction.ends_mut() {
                        *ends = self.current_ids(&write, ends).await?;
                    }
                    draft.correct_relation(relation, correction, &of_fields).await?;
                }
                draft.mask_linked_ends(&self.delta_of(&write, draft.edit.clone()).await?).await?;
            }

            let plan = self.plan_edit(&write, std::mem::take(&mut draft.edit)).await?;
            draft.check_new_ci(&plan).await?;
            draft.check_relations(&plan.delta).await?;
            let mut warnings = Vec::new();
            if dry_run {
                warnings.extend(warnings::handing_over(self.count_handed_over(&write, &plan).await?));
                warnings.extend(draft.warnings(&plan.delta).await?);
            }
            // Its viewer reads what was before this write, and is let go before that is stored.
            drop(draft);
            Ok(LayerChange { warnings, ..write.finish_edit(plan).await? })
        })
    }
}

impl<'a> Corrections<'a> {
    fn check_names(&self) -> Result<()> {
        let fields = self.fields.iter().map(|(field, _)| &field.name).duplicates();
        // One relation may be named twice, to gain some ends and to lose others.
        let adding = self.relations.iter().filter(|(_, it)| !matches!(it, RelationCorrection::Remove(_)));
        let removing = self.relations.iter().filter(|(_, it)| !matches!(it, RelationCorrection::Add(_)));
        let name_of = |(relation, _): &(&'a KindRelation, _)| &relation.name;
        let mut repeated = fields.chain(adding.map(name_of).duplicates()).chain(removing.map(name_of).duplicates());
        match repeated.next() {
            Some(name) => Err(Error::invalid("it is named twice").at(format_args!("set.{name}"))),
            None => Ok(()),
        }
    }

    /// A correction may have taken a CI out of its kind, and must still be able to go.
    fn needs_kind(&self) -> bool {
        let only_unsets = self.fields.iter().all(|(_, it)| matches!(it, Correction::Unset))
            && self.relations.iter().all(|(_, it)| matches!(it, RelationCorrection::Unset));
        matches!(self.target, Target::Cis(_)) && !only_unsets
    }
}

impl<'a> Draft<'a> {
    async fn new(viewer: Arc<Viewer>, layer: &'a Layer, kind: &'a Kind, cis: Vec<CiId>) -> Result<Self> {
        let view = viewer.view(None, None).await?;
        Ok(Self { viewer, view, layer, kind, cis, edit: Edit::default(), expected: Vec::new() })
    }

    fn is_new(&self) -> bool {
        self.cis == [NEW_CI]
    }

    /// Gives the new CI what its kind knows it by, unless one of its fields has done so.
    fn create(&mut self) {
        self.edit.create.push(NEW_CI);
        for marker in self.kind.markers() {
            if self.edit.set.iter().all(|(_, name, _)| name != marker.attribute) {
                let value = Given::new(marker.attribute, ValueType::Text, false, &[marker.text]);
                self.edit.set.push((NEW_CI, marker.attribute.into(), value));
            }
        }
    }

    async fn check_are_of_kind(&self) -> Result<()> {
        let kind = &self.kind.names.kind;
        match self.not_of_kind(kind, &self.cis).await?.first() {
            Some(ci) => Err(Error::saying(Code::NotFound, message![format!("there is no {kind} "), *ci])),
            None => Ok(()),
        }
    }

    /// Those of the CIs that are not of the kind before this write, in order.
    async fn not_of_kind(&self, kind: &str, cis: &[CiId]) -> Result<Vec<CiId>> {
        let test = self.test(kind, Where::default(), cis.to_vec()).await?;
        let passing = self.viewer.probe(&self.view, Probe::before(vec![test])).await?.concat();
        Ok(cis.iter().copied().filter(|ci| passing.binary_search(ci).is_err()).sorted_unstable().collect())
    }

    async fn check_new_ci(&self, plan: &LayerPlan) -> Result<()> {
        if !self.is_new() {
            return Ok(());
        }
        let kind = &self.kind.names.kind;
        let test = self.test(kind, Where::default(), plan.delta.created.clone()).await?;
        let passing = self.viewer.probe(&self.view, Probe::after(vec![test], self.layer.key, &plan.delta)).await?;
        if passing.concat().is_empty() {
            let cause = "as the kind's where asks for a value, a relation or a layer that it would not have";
            return Err(Error::invalid(format_args!("the new CI would be no {kind}, {cause}")));
        }
        Ok(())
    }

    /// Whether these CIs are of the kind, and meet the condition.
    async fn test(&self, kind: &str, condition: Where, cis: Vec<CiId>) -> Result<Test> {
        let plan = self.viewer.plan(&self.view, &Question::of_kind(kind, condition)).await?;
        Ok(Test { cis, filter: plan.search.filter })
    }
}
