//! Changes by hand.

use async_graphql::{Context, ID, InputObject, Object};

use super::changesets::Changeset;
use super::payload::ValueInput;
use super::{Nullable, nullable, session};
use crate::model::{Edge, Result};
use crate::plan::Edit;

#[derive(Default)]
pub struct EditMutation;

/// Small changes to one layer. The layer's next ingest replaces them, so keep them in a layer of their own.
#[derive(InputObject)]
struct EditInput {
    /// The layer to change.
    layer: ID,
    /// Attributes to write.
    #[graphql(default)]
    set: Vec<SetAttributeInput>,
    /// Attributes to remove from this layer.
    #[graphql(default)]
    unset: Vec<UnsetAttributeInput>,
    /// Relations to add.
    #[graphql(default)]
    relate: Vec<EdgeInput>,
    /// Relations to remove from this layer.
    #[graphql(default)]
    unrelate: Vec<EdgeInput>,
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
            let changeset = session(ctx).edit(&input.layer, &input.to_edit()?).await?;
            Ok(changeset.map(|changeset| Changeset::new(&session(ctx).fresh(), changeset)))
        })
        .await
    }
}

impl EditInput {
    fn to_edit(&self) -> Result<Edit> {
        let edge =
            |it: &EdgeInput| Ok(Edge { from: it.from.parse()?, predicate: (&it.predicate).into(), to: it.to.parse()? });
        Ok(Edit {
            set: each("set", &self.set, |it| Ok((it.ci.parse()?, (&it.name).into(), it.value.given_as(&it.name))))?,
            unset: each("unset", &self.unset, |it| Ok((it.ci.parse()?, (&it.name).into())))?,
            relate: each("relate", &self.relate, edge)?,
            unrelate: each("unrelate", &self.unrelate, edge)?,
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
