//! The input types of one kind.

use async_graphql::dynamic::{Enum, InputObject, Type, TypeRef};
use stratigraph_query::kinds::KindField;
use stratigraph_query::{FieldType, LAST_SEEN};

use super::arguments::described;
use super::conditions::IN_LAYER;
use super::{KindRef, scalars};

pub fn types(kind: &KindRef) -> impl Iterator<Item = Type> {
    let own = [
        filter(kind),
        relation_filter(&kind.names.with("RelationFilter"), kind).into(),
        field_names(kind),
        order(kind),
        changes(kind),
    ];
    own.into_iter().chain((!kind.relations.is_empty()).then(|| relation_names(kind)))
}

/// A filter with `and`, `or` and `not`, and a condition for each field.
pub fn filter_of_fields(name: &str, fields: &[KindField]) -> InputObject {
    let own = [
        described("and", TypeRef::named_nn_list(name), "All of these hold."),
        described("or", TypeRef::named_nn_list(name), "At least one of these holds."),
        described("not", TypeRef::named(name), "This does not hold."),
    ];
    let fields = fields.iter().map(|field| {
        described(&field.name, TypeRef::named(scalars::filter_name(field.spec.kind)), "A condition on this field.")
    });
    let object = InputObject::new(name).description("All the conditions that are given hold.");
    own.into_iter().chain(fields).fold(object, InputObject::field)
}

fn filter(kind: &KindRef) -> Type {
    let relations = kind.relations.iter().map(|relation| {
        let input = match relation.fields.is_empty() {
            true => kind.other(relation.target).names.with("RelationFilter"),
            false => kind.names.of_relation(&relation.name, "RelationFilter"),
        };
        described(&relation.name, TypeRef::named(input), "A condition on the CIs to which this relation leads.")
    });
    let last_seen = TypeRef::named(scalars::filter_name(FieldType::DateTime));
    let of_every_ci = [
        (IN_LAYER, TypeRef::named(TypeRef::ID), "This layer of the view has attributes or relations of the CI."),
        (LAST_SEEN, last_seen, "A condition on when a source last saw the CI. It cannot be used with `asOf`."),
    ];
    let of_every_ci = of_every_ci.into_iter().filter(|(name, ..)| kind.leaves_free(name));
    let of_every_ci = of_every_ci.map(|(name, input, description)| described(name, input, description));
    let object = filter_of_fields(&kind.names.with("Filter"), &kind.fields);
    relations.chain(of_every_ci).fold(object, InputObject::field).into()
}

/// For a relation that leads to this kind.
pub fn relation_filter(name: &str, kind: &KindRef) -> InputObject {
    let filter = || TypeRef::named(kind.names.with("Filter"));
    InputObject::new(name)
        .description("A condition on the CIs to which a relation leads.")
        .field(described("some", filter(), "At least one of them meets this."))
        .field(described("none", filter(), "None of them meets this."))
        .field(described("count", TypeRef::named(scalars::filter_name(FieldType::Int)), "A condition on their number."))
}

fn field_names(kind: &KindRef) -> Type {
    Enum::new(kind.names.with("Field"))
        .description("The name of a field.")
        .items(kind.fields.iter().map(|it| it.name.as_str()))
        .into()
}

fn relation_names(kind: &KindRef) -> Type {
    Enum::new(kind.names.with("CountedRelation"))
        .description("The name of a relation.")
        .items(kind.relations.iter().map(|it| it.name.as_str()))
        .into()
}

fn order(kind: &KindRef) -> Type {
    let field =
        described("field", TypeRef::named(kind.names.with("Field")), "The field. A list goes by its first item.");
    let count = (!kind.relations.is_empty()).then(|| {
        let description = "In place of a field: the number of CIs to which this relation leads.";
        described("count", TypeRef::named(kind.names.with("CountedRelation")), description)
    });
    let descending = described("descending", TypeRef::named(TypeRef::BOOLEAN), "Puts the greatest first.");
    let object =
        InputObject::new(kind.names.with("Order")).description("An order by a field. CIs without a value come last.");
    [field].into_iter().chain(count).chain([descending]).fold(object, InputObject::field).into()
}

fn changes(kind: &KindRef) -> Type {
    let object = InputObject::new(kind.names.with("Input")).description("New values. Null hides what the sources say.");
    let fields = kind.fields.iter().map(|field| described(&field.name, scalars::type_of(field), "Its new value."));
    let relations = kind.relations.iter().map(|relation| match relation.is_one {
        true => described(&relation.name, TypeRef::named(TypeRef::ID), "The CI to which it is to lead."),
        false => described(&relation.name, TypeRef::named_nn_list(TypeRef::ID), "All the CIs to which it is to lead."),
    });
    fields.chain(relations).fold(object, InputObject::field).into()
}
