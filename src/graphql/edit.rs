//! Changes by hand.

use async_graphql::{Context, ID, InputObject, Object};
use foldhash::HashMap;

use super::changesets::{Changeset, changeset_number};
use super::payload::ValueInput;
use super::{Nullable, nullable, session};
use crate::model::{CiId, Edge, Result};
use crate::plan::Edit;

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
    /// Relations to add.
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
}

#[Object]
impl EditMutation {
    /// Makes small changes by hand, as one changeset. Null when nothing differs.
    async fn edit(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The layer and the changes.")] input: EditInput,
    ) -> Nullable<Changeset> {
        nullable(async {
            let changeset = session(ctx).edit(&input.layer, input.to_edit()?).await?;
            Ok(changeset.map(|changeset| Changeset::new(&session(ctx).fresh(), changeset)))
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
    ) -> Nullable<Changeset> {
        nullable(async {
            let changeset = session(ctx).revert(changeset_number(&changeset)?, include_later).await?;
            Ok(changeset.map(|changeset| Changeset::new(&session(ctx).fresh(), changeset)))
        })
        .await
    }
}

impl EditInput {
    fn to_edit(&self) -> Result<Edit> {
        let stand_ins = || (1..).map(|n| CiId(-n));
        let new: HashMap<&str, CiId> =
            self.create.iter().flatten().map(|name| name.as_str()).zip(stand_ins()).collect();
        let ci = |id: &ID| new.get(id.as_str()).map_or_else(|| id.parse(), |stand_in| Ok(*stand_in));
        let edge =
            |it: &EdgeInput| Ok(Edge { from: ci(&it.from)?, predicate: (&it.predicate).into(), to: ci(&it.to)? });
        Ok(Edit {
            create: stand_ins().take(self.create.as_ref().map_or(0, Vec::len)).collect(),
            set: each("set", &self.set, |it| Ok((ci(&it.ci)?, (&it.name).into(), it.value.given_as(&it.name))))?,
            unset: each("unset", &self.unset, |it| Ok((ci(&it.ci)?, (&it.name).into())))?,
            relate: each("relate", &self.relate, edge)?,
            unrelate: each("unrelate", &self.unrelate, edge)?,
            hide: each("hide", self.hide.as_deref().unwrap_or_default(), edge)?,
        })
    }
}

fn each<T, U>(list: &str, items: &[T], convert: impl Fn(&T) -> Result<U>) -> Result<Vec<U>> {
    items
        .iter()
        .enumerate()
        .map(|(i, item)| convert(item).map_err(|error| error.at(format_args!("{list}[{i}]"))))
        .collect()
}
