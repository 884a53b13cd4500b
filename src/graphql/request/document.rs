//! Rewrites an operation so that the library runs it as the specification says.
//!
//! Left alone, the library takes an omitted variable for `null` and skips validating the whole
//! argument that holds it, runs a mutation field once for each time that it is selected,
//! follows fragments that multiply each other without bound, and overlooks some fragments.

use std::collections::{HashMap, HashSet};

use async_graphql::parser::Positioned;
use async_graphql::parser::types::{
    Directive, DocumentOperations, ExecutableDocument, FragmentDefinition, InlineFragment, OperationDefinition,
    OperationType, Selection, SelectionSet, TypeCondition,
};
use async_graphql::{Name, Variables};
use async_graphql_value::{ConstValue, Value};
use stratigraph_model::{Budget, Code, Error, Result, quoted};

use super::nesting::{MAX_NESTING, too_deep};
use super::weight;

/// Counted with fragments written out.
const MAX_SELECTIONS: usize = 5000;
/// The schema's only union.
const UNION: &str = "Change";

pub type Fragments = HashMap<Name, Positioned<FragmentDefinition>>;
type Arguments = Vec<(Positioned<Name>, Positioned<Value>)>;

pub fn take_operation(
    document: &mut ExecutableDocument,
    name: Option<&str>,
) -> Result<Positioned<OperationDefinition>> {
    let operations = std::mem::replace(&mut document.operations, DocumentOperations::Multiple(HashMap::new()));
    let operation = match (operations, name.filter(|name| !name.is_empty())) {
        (DocumentOperations::Single(only), None) => Some(only),
        (DocumentOperations::Single(_), Some(_)) => None,
        (DocumentOperations::Multiple(mut all), Some(name)) => all.remove(name),
        (DocumentOperations::Multiple(all), None) if all.len() == 1 => all.into_values().next(),
        (DocumentOperations::Multiple(_), None) => {
            return Err(Error::invalid("the query has several operations; name one in operationName"));
        }
    };
    operation
        .ok_or_else(|| Error::invalid(format_args!("the query has no operation {}", quoted(name.unwrap_or_default()))))
}

pub fn mend(
    operation: &mut OperationDefinition,
    fragments: &Fragments,
    variables: &mut Variables,
    budget: &Budget,
) -> Result<()> {
    let mut allowance = MAX_SELECTIONS;
    inline_fragments(&mut operation.selection_set.node, fragments, 0, &mut allowance, budget)?;
    let used_before = used_variables(&mut operation.selection_set.node);

    let omitted = fill_in_defaults(operation, variables)?;
    // The library copies a variable for each place that uses it.
    for (name, value) in variables.iter() {
        budget.spend(used_before.get(name).map_or(0, |uses| uses * weight::of_constant(value)))?;
    }
    let root = &mut operation.selection_set.node;
    for_each_argument_list(root, &mut |arguments| arguments.retain_mut(|(_, value)| prune(&mut value.node, &omitted)));
    spell_out_conditions(root, None);
    if operation.ty != OperationType::Query {
        let selections = std::mem::take(&mut root.items);
        merge_fields(selections, root, variables)?;
    }
    if operation.ty == OperationType::Subscription {
        // Apollo's client adds it to every fragment, and the library would take it for a second subscription.
        root.items.retain(|it| !matches!(&it.node, Selection::Field(field) if field.node.name.node == "__typename"));
    }

    // A variable that never was used stays declared, so that validation still reports it.
    let used = used_variables(root);
    operation
        .variable_definitions
        .retain(|it| used.contains_key(&it.node.name.node) || !used_before.contains_key(&it.node.name.node));
    Ok(())
}

fn inline_fragments(
    set: &mut SelectionSet,
    fragments: &Fragments,
    depth: usize,
    allowance: &mut usize,
    budget: &Budget,
) -> Result<()> {
    if depth > MAX_NESTING {
        return Err(too_deep());
    }
    for selection in &mut set.items {
        let too_many =
            || Error::new(Code::LimitExceeded, format_args!("the query selects more than {MAX_SELECTIONS} fields"));
        *allowance = allowance.checked_sub(1).ok_or_else(too_many)?;
        if let Selection::FragmentSpread(spread) = &selection.node
            && let Some(fragment) = fragments.get(&spread.node.fragment_name.node)
        {
            budget.spend(weight::of_selections(&fragment.node.selection_set.node))?;
            let inline = InlineFragment {
                type_condition: Some(fragment.node.type_condition.clone()),
                directives: spread.node.directives.clone(),
                selection_set: fragment.node.selection_set.clone(),
            };
            selection.node = Selection::InlineFragment(Positioned::new(inline, spread.pos));
        }
        if let Some(inner) = inner_set(&mut selection.node) {
            inline_fragments(inner, fragments, depth + 1, allowance, budget)?;
        }
    }
    Ok(())
}

/// Within a fragment on an object's type, gives that type to the fragments that have none, or the union's. Those on
/// the union's other members cannot apply there, and go.
fn spell_out_conditions(set: &mut SelectionSet, within: Option<&Positioned<TypeCondition>>) {
    let name_of = |condition: &Positioned<TypeCondition>| condition.node.on.node.clone();
    for selection in &mut set.items {
        match &mut selection.node {
            Selection::Field(field) => spell_out_conditions(&mut field.node.selection_set.node, None),
            Selection::InlineFragment(Positioned { node: fragment, .. }) => {
                let own = fragment.type_condition.as_ref().map(name_of);
                if let Some(member) = within.filter(|_| own.as_ref().is_none_or(|own| own == UNION)) {
                    fragment.type_condition = Some(member.clone());
                    let applies = |inner: &Positioned<Selection>| match &inner.node {
                        Selection::InlineFragment(inner) => {
                            let wanted = inner.node.type_condition.as_ref().map(name_of);
                            wanted.is_none_or(|wanted| wanted == UNION || wanted == name_of(member))
                        }
                        _ => true,
                    };
                    fragment.selection_set.node.items.retain(applies);
                }
                let object = fragment.type_condition.as_ref().filter(|condition| name_of(condition) != UNION);
                spell_out_conditions(&mut fragment.selection_set.node, object);
            }
            Selection::FragmentSpread(_) => {}
        }
    }
}

/// Gives the variables that have neither a value nor a default.
fn fill_in_defaults(operation: &OperationDefinition, variables: &mut Variables) -> Result<HashSet<Name>> {
    let mut omitted = HashSet::new();
    for definition in operation.variable_definitions.iter().map(|it| &it.node) {
        let name = &definition.name.node;
        let declared = &definition.var_type.node;
        if let Some(default) = &definition.default_value {
            variables.entry(name.clone()).or_insert_with(|| default.node.clone());
        }
        match variables.get(name) {
            None | Some(ConstValue::Null) if !declared.nullable => {
                return Err(Error::invalid(format_args!("the variable ${name} of type {declared} has no value")));
            }
            None => _ = omitted.insert(name.clone()),
            Some(_) => {}
        }
    }
    Ok(omitted)
}

/// Takes omitted variables out of a value. Gives `false` if the value itself is one.
fn prune(value: &mut Value, omitted: &HashSet<Name>) -> bool {
    match value {
        Value::Variable(name) => return !omitted.contains(name),
        Value::Object(fields) => fields.retain(|_, field| prune(field, omitted)),
        Value::List(items) => items.iter_mut().for_each(|item| {
            if !prune(item, omitted) {
                *item = Value::Null;
            }
        }),
        _ => {}
    }
    true
}

/// Moves the fields that will run into `root`, each response key once.
fn merge_fields(selections: Vec<Positioned<Selection>>, root: &mut SelectionSet, variables: &Variables) -> Result<()> {
    for mut selection in selections {
        let directives = selection.node.directives_mut();
        if directives.iter().any(|directive| skips(&directive.node, variables) == Some(true)) {
            continue;
        }
        directives.retain(|directive| skips(&directive.node, variables).is_none());
        match selection.node {
            Selection::InlineFragment(Positioned { node: fragment, .. })
                if fragment.directives.is_empty()
                    && fragment
                        .type_condition
                        .as_ref()
                        .is_none_or(|it| ["Mutation", "Subscription"].contains(&it.node.on.node.as_str())) =>
            {
                merge_fields(fragment.selection_set.node.items, root, variables)?;
            }
            Selection::Field(field) => {
                let key = field.node.response_key().node.clone();
                let earlier = root.items.iter_mut().find_map(|earlier| match &mut earlier.node {
                    Selection::Field(earlier) if earlier.node.response_key().node == key => Some(&mut earlier.node),
                    _ => None,
                });
                match earlier {
                    None => root.items.push(Positioned::new(Selection::Field(field), selection.pos)),
                    Some(earlier)
                        if earlier.name == field.node.name && agree(&earlier.arguments, &field.node.arguments) =>
                    {
                        earlier.selection_set.node.items.extend(field.node.selection_set.node.items);
                    }
                    Some(_) => {
                        return Err(Error::invalid(format_args!(
                            "two different fields are called {key}; give one an alias"
                        )));
                    }
                }
            }
            // It is invalid, and validation will say why.
            _ => root.items.push(selection),
        }
    }
    Ok(())
}

fn agree(one: &Arguments, other: &Arguments) -> bool {
    one.len() == other.len() && one.iter().all(|argument| other.contains(argument))
}

/// What a valid `@skip` or `@include` says.
fn skips(directive: &Directive, variables: &Variables) -> Option<bool> {
    let condition =
        directive.get_argument("if")?.node.clone().into_const_with(|name| variables.get(&name).cloned().ok_or(()));
    match (directive.name.node.as_str(), condition) {
        ("skip", Ok(ConstValue::Boolean(condition))) => Some(condition),
        ("include", Ok(ConstValue::Boolean(condition))) => Some(!condition),
        _ => None,
    }
}

/// Each with how often it is used.
fn used_variables(set: &mut SelectionSet) -> HashMap<Name, usize> {
    let mut used = HashMap::new();
    for_each_argument_list(set, &mut |arguments| {
        let mut open: Vec<&Value> = arguments.iter().map(|(_, value)| &value.node).collect();
        while let Some(value) = open.pop() {
            match value {
                Value::Variable(name) => *used.entry(name.clone()).or_default() += 1,
                Value::List(items) => open.extend(items),
                Value::Object(fields) => open.extend(fields.values()),
                _ => {}
            }
        }
    });
    used
}

fn for_each_argument_list(set: &mut SelectionSet, visit: &mut impl FnMut(&mut Arguments)) {
    for selection in set.items.iter_mut().map(|selection| &mut selection.node) {
        selection.directives_mut().iter_mut().for_each(|directive| visit(&mut directive.node.arguments));
        if let Selection::Field(field) = selection {
            visit(&mut field.node.arguments);
        }
        if let Some(inner) = inner_set(selection) {
            for_each_argument_list(inner, visit);
        }
    }
}

fn inner_set(selection: &mut Selection) -> Option<&mut SelectionSet> {
    match selection {
        Selection::Field(field) => Some(&mut field.node.selection_set.node),
        Selection::InlineFragment(fragment) => Some(&mut fragment.node.selection_set.node),
        Selection::FragmentSpread(_) => None,
    }
}
