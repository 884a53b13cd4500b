//! About how much memory the library takes for the parts of a request.

use async_graphql::parser::types::{Selection, SelectionSet};
use async_graphql_value::{ConstValue, Value};
use stratigraph_sources::measure::Tree;

/// With its name and its hash, as it has them in an object.
const VALUE_BYTES: usize = size_of::<ConstValue>() + 24;
/// An object's table, and its room for more fields.
const OBJECT_BYTES: usize = 256;

pub fn of_json(json: &str) -> usize {
    let tree = Tree::of_json(json);
    tree.values * VALUE_BYTES + tree.objects * OBJECT_BYTES + tree.text_bytes
}

pub fn of_constant(value: &ConstValue) -> usize {
    VALUE_BYTES
        + match value {
            ConstValue::String(text) => text.len(),
            ConstValue::List(items) => items.iter().map(of_constant).sum(),
            ConstValue::Object(fields) => fields.values().map(of_constant).sum(),
            _ => 0,
        }
}

/// As [`of_constant`], for the library's other type of value; converting one would copy it. A variable counts without its value.
fn of_value(value: &Value) -> usize {
    VALUE_BYTES
        + match value {
            Value::String(text) => text.len(),
            Value::List(items) => items.iter().map(of_value).sum(),
            Value::Object(fields) => fields.values().map(of_value).sum(),
            _ => 0,
        }
}

pub fn of_selections(set: &SelectionSet) -> usize {
    set.items.iter().map(|selection| of_selection(&selection.node)).sum()
}

fn of_selection(selection: &Selection) -> usize {
    let directives = selection.directives();
    let of_directives = directives.iter().flat_map(|directive| &directive.node.arguments);
    let (own_arguments, inner) = match selection {
        Selection::Field(field) => (field.node.arguments.as_slice(), of_selections(&field.node.selection_set.node)),
        Selection::InlineFragment(fragment) => (&[][..], of_selections(&fragment.node.selection_set.node)),
        Selection::FragmentSpread(_) => (&[][..], 0),
    };
    let arguments: usize = of_directives.chain(own_arguments).map(|(_, value)| of_value(&value.node)).sum();
    size_of::<Selection>() + size_of_val(directives.as_slice()) + arguments + inner
}
