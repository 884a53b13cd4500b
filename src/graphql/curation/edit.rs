//! Changes by hand.

use async_graphql::{Context, ID, InputObject, Object};
use foldhash::HashMap;
use stratigraph_model::{CiId, Edge, EdgeName, Error, Result};
use stratigraph_plan::Edit;

use super::merge::LayerChange;
use crate::graphql::objects::{Changeset, changeset_number};
use crate::graphql::writing::payload::{AttributeInput, ValueInput};
use crate::graphql::{FieldResult, Nullable, nullable, preview_id, session, viewer};

#[derive(Default)]
pub struct EditMutation;

/// Small changes to one layer. The layer's next ingest replaces them, so keep them in a manual layer.
#[derive(InputObject)]
struct EditInput {
    /// The layer to change.
    layer: ID,
    /// Names for new CIs, which the other fields use in place of IDs. The changeset's changes have their real IDs.
    create: Option<Vec<ID>>,
    /// Attributes to write.
    #[graphql(default)]
    set: Vec<SetAttributeInput>,
    /// Attributes to remove from this layer.
    #[graphql(default)]
    unset: Vec<UnsetAttributeInput>,
    /// Relations to add, or to give other attributes.
    #[graphql(default)]
    relate: Vec<EdgeInput>,
    /// Relations to remove from this layer, or to hide no longer.
    #[graphql(default)]
    unrelate: Vec<EdgeInput>,
    /// Relations of lower layers to hide with a mask.
    hide: Option<Vec<EdgeInput>>,
}

/// An attribute to write.
#[derive(InputObject)]
struct SetAttributeInput {
    /// The CI's ID.
    ci: ID,
    /// The attribute's name.
    name: String,
    /// Its value. A `MASK` hides what lower layers say.
    value: ValueInput,
}

/// An attribute to remove.
#[derive(InputObject)]
struct UnsetAttributeInput {
    /// The CI's ID.
    ci: ID,
    /// The attribute's name.
    name: String,
}

/// A relation between two CIs.
#[derive(InputObject)]
struct EdgeInput {
    /// The ID of the CI at which it starts.
    from: ID,
    /// What it says, in `a-z`, `0-9`, `_` and `.`.
    predicate: String,
    /// The ID of the CI at which it ends.
    to: ID,
    /// Tells it from other relations with the same ends and predicate. A mask without one hides those of all keys.
    key: Option<String>,
    /// Only in `relate`: attributes of the relation to write. A null value removes one, and all others stay.
    attributes: Option<Vec<AttributeInput>>,
}

#[Object]
impl EditMutation {
    /// Makes small changes by hand, as one changeset. Null when nothing differs.
    async fn edit(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The layer and the changes.")] input: EditInput,
        #[graphql(name = "previewID", desc = "Fails with `CONFLICT` unless it does what that dry run has shown.")]
        preview: Option<ID>,
    ) -> Nullable<Changeset> {
        nullable(async {
            let editor = session(ctx).editor(&input.layer)?.held_to(preview_id(preview)?);
            let change = editor.edit(input.to_edit()?, false).await?;
            Ok(change.changeset.map(|changeset| Changeset::new(&viewer(ctx), changeset)))
        })
        .await
    }

    /// Puts a changeset's layer back as it was before it, as a new changeset. Null when nothing differs.
    async fn revert(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The changeset to undo.")] changeset: ID,
        #[graphql(desc = "Undoes the layer's later changesets too. Without it, they are a `CONFLICT`.", default)]
        include_later: bool,
        #[graphql(name = "previewID", desc = "Fails with `CONFLICT` unless it does what that dry run has shown.")]
        preview: Option<ID>,
    ) -> Nullable<Changeset> {
        nullable(async {
            let number = changeset_number(&changeset)?;
            let editor = session(ctx).editor_of_changeset(number).await?.held_to(preview_id(preview)?);
            let change = editor.revert(number, include_later, false).await?;
            Ok(change.changeset.map(|changeset| Changeset::new(&viewer(ctx), changeset)))
        })
        .await
    }

    /// Reports what `edit` would do, and stores nothing.
    async fn preview_edit(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The layer and the changes.")] input: EditInput,
    ) -> FieldResult<LayerChange> {
        let part = session(ctx).editor(&input.layer)?.edit(input.to_edit()?, true).await?;
        Ok(LayerChange { viewer: viewer(ctx), part })
    }

    /// Reports what `revert` would do, and stores nothing.
    async fn preview_revert(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The changeset to undo.")] changeset: ID,
        #[graphql(desc = "Undoes the layer's later changesets too. Without it, they are a `CONFLICT`.", default)]
        include_later: bool,
    ) -> FieldResult<LayerChange> {
        let number = changeset_number(&changeset)?;
        let part = session(ctx).editor_of_changeset(number).await?.revert(number, include_later, true).await?;
        Ok(LayerChange { viewer: viewer(ctx), part })
    }
}

impl EditInput {
    fn to_edit(&self) -> Result<Edit> {
        let stand_ins = || (1..).map(|n| CiId(-n));
        let new: HashMap<&str, CiId> =
            self.create.iter().flatten().map(|name| name.as_str()).zip(stand_ins()).collect();
        let ci = |id: &ID| new.get(id.as_str()).map_or_else(|| id.parse(), |stand_in| Ok(*stand_in));
        let named = |it: &EdgeInput| {
            let name = EdgeName::new(&it.predicate, it.key.as_deref().unwrap_or_default());
            Ok(Edge { from: ci(&it.from)?, name, to: ci(&it.to)? })
        };
        let edge = |it: &EdgeInput| match it.attributes {
            Some(_) => Err(Error::invalid("only relate takes them").at("attributes")),
            None => named(it),
        };
        let attributes = |it: &EdgeInput| AttributeInput::gather(it.attributes.as_deref().unwrap_or_default(), None);
        Ok(Edit {
            create: stand_ins().take(self.create.as_ref().map_or(0, Vec::len)).collect(),
            set: each("set", &self.set, |it| Ok((ci(&it.ci)?, (&it.name).into(), it.value.given_as(&it.name))))?,
            unset: each("unset", &self.unset, |it| Ok((ci(&it.ci)?, (&it.name).into())))?,
            relate: each("relate", &self.relate, |it| Ok((named(it)?, attributes(it).finish())))?,
            unrelate: each("unrelate", &self.unrelate, edge)?,
            hide: each("hide", self.hide.as_deref().unwrap_or_default(), edge)?,
        })
    }
}

/// An error names the item of the list.
pub(super) fn each<'a, T, U>(list: &str, items: &'a [T], convert: impl Fn(&'a T) -> Result<U>) -> Result<Vec<U>> {
    items
        .iter()
        .enumerate()
        .map(|(i, item)| convert(item).map_err(|error| error.at(format_args!("{list}[{i}]"))))
        .collect()
}
