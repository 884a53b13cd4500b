//! Several layers read as one.

use std::collections::BTreeMap;

use super::{Layer, LayerKey, Record, Revision, Time, Value};

/// Layers in order of precedence, each at some revision.
#[derive(Clone, Debug, Default)]
pub struct View {
    pub layers: Vec<ViewLayer>,
    /// The moment that was asked for, if any. It counts even if no layer has changed since.
    pub as_of: Option<Time>,
}

#[derive(Clone, Copy, Debug)]
pub struct ViewLayer {
    pub key: LayerKey,
    /// The revision to read, if it is not the latest.
    pub past: Option<Revision>,
}

/// A record, and for each of its attributes the revision that wrote it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stamped {
    pub record: Record,
    pub revisions: Vec<Revision>,
}

/// What each layer of a view says about one CI, in the view's order.
#[derive(Clone, Debug, Default)]
pub struct CiState {
    pub layers: Vec<(LayerKey, Stamped)>,
}

/// One layer's value for one attribute.
#[derive(Clone, Copy)]
pub struct Statement<'a> {
    pub layer: LayerKey,
    pub revision: Revision,
    pub value: Value<'a>,
}

impl View {
    pub fn present<'a>(layers: impl IntoIterator<Item = &'a Layer>) -> Self {
        Self { layers: layers.into_iter().map(|layer| ViewLayer { key: layer.key, past: None }).collect(), as_of: None }
    }

    /// One layer as it was after a revision.
    pub fn of_revision(key: LayerKey, revision: Revision) -> Self {
        Self { layers: vec![ViewLayer { key, past: Some(revision) }], as_of: None }
    }

    pub fn keys(&self) -> impl Iterator<Item = LayerKey> {
        self.layers.iter().map(|layer| layer.key)
    }

    /// The layers that are not read as they are now, each with the revision that is.
    pub fn past_revisions(&self) -> impl Iterator<Item = (LayerKey, Revision)> {
        self.layers.iter().filter_map(|layer| Some((layer.key, layer.past?)))
    }

    /// Whether each layer is read as it is now.
    pub fn is_present(&self) -> bool {
        self.layers.iter().all(|layer| layer.past.is_none())
    }
}

impl Stamped {
    pub fn iter(&self) -> impl Iterator<Item = (&str, Value<'_>, Revision)> {
        self.record.iter().zip(&self.revisions).map(|((name, value), revision)| (name, value, *revision))
    }

    /// Writes `after` over this. Returns the result, and the attributes that it changed or removed.
    pub fn replace(&self, after: &Record, revision: Revision) -> (Self, Self) {
        let mut old = self.iter().peekable();
        let (mut revisions, mut replaced) = (Vec::new(), Vec::new());
        for (name, value) in after.iter() {
            while let Some(removed) = old.next_if(|(each, ..)| *each < name) {
                replaced.push(removed);
            }
            match old.next_if(|(each, ..)| *each == name) {
                Some((_, same, since)) if same == value => revisions.push(since),
                changed => {
                    replaced.extend(changed);
                    revisions.push(revision);
                }
            }
        }
        (Self { record: after.clone(), revisions }, replaced.into_iter().chain(old).collect())
    }

    /// The reverse of [`Self::replace`].
    pub fn undo(&self, revision: Revision, replaced: &Self) -> Self {
        let older = self.iter().filter(|(.., since)| *since != revision);
        itertools::merge_join_by(older, replaced.iter(), |a, b| a.0.cmp(b.0)).map(|pair| pair.into_right()).collect()
    }
}

impl<'a> FromIterator<(&'a str, Value<'a>, Revision)> for Stamped {
    fn from_iter<I: IntoIterator<Item = (&'a str, Value<'a>, Revision)>>(sorted: I) -> Self {
        let mut revisions = Vec::new();
        let record = Record::from_sorted(sorted.into_iter().map(|(name, value, revision)| {
            revisions.push(revision);
            (name, value)
        }));
        Self { record, revisions }
    }
}

impl CiState {
    /// The visible attributes that are `wanted`, each with its winning statement first.
    pub fn attributes(&self, wanted: impl Fn(&str) -> bool) -> BTreeMap<&str, Vec<Statement<'_>>> {
        let mut stacks: BTreeMap<&str, Vec<Statement>> = BTreeMap::new();
        for (layer, stamped) in &self.layers {
            for (name, value, revision) in stamped.iter().filter(|(name, ..)| wanted(name)) {
                stacks.entry(name).or_default().push(Statement { layer: *layer, revision, value });
            }
        }
        stacks.retain(|_, stack| stack.first().is_some_and(|winner| !winner.value.is_mask()));
        stacks
    }

    /// The winning value, unless it is a mask.
    pub fn get(&self, name: &str) -> Option<Value<'_>> {
        self.layers.iter().find_map(|(_, stamped)| stamped.record.get(name)).filter(|value| !value.is_mask())
    }

    /// The winning values, without masks.
    pub fn visible(&self) -> Record {
        match self.layers.as_slice() {
            [(_, only)] => only.record.without_masks(),
            all => Record::overlay(all.iter().map(|(_, stamped)| &stamped.record)).without_masks(),
        }
    }

    pub fn display_name(&self) -> Option<&str> {
        self.get(super::DISPLAY_NAME)?.items().next()
    }

    pub fn has_visible_attributes(&self) -> bool {
        let top_has_one = |(_, top): &(LayerKey, Stamped)| top.record.iter().any(|(_, value)| !value.is_mask());
        self.layers.first().is_some_and(top_has_one) || !self.attributes(|_| true).is_empty()
    }
}
