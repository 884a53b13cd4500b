//! The attributes that Stratigraph itself gives a record.

pub const DISPLAY_NAME: &str = "__name";
/// The ID of its layer.
pub const SOURCE: &str = "_source";
/// These two say what sort of thing a CI is. Each layer has its own, and a CI is of them all.
pub const TYPE: &str = "_type";
pub const CLASS: &str = "_class";
pub const KEY: &str = "_key";
/// The label of the entities of an integration that has a scope.
pub const SCOPE: &str = "_scope";
/// It is true on a CI that is one thing for all scopes of its layer, such as an image or a package.
pub const SHARED: &str = "_shared";
/// The types of the relationships whose target a CI is, when the source does not list it itself.
pub const MAPPED_BY: &str = "_mappedBy";

pub fn is_own_attribute(name: &str) -> bool {
    [DISPLAY_NAME, SOURCE, TYPE, CLASS, KEY, SCOPE, SHARED, MAPPED_BY].contains(&name)
}
