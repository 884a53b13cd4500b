//! Reads a field's arguments. The library has checked their scalars, but lets anything pass for an input object.

use std::sync::{Arc, Mutex};

use async_graphql::ID;
use async_graphql::dynamic::{Field, InputObject, InputValue, ResolverContext, Type, TypeRef};
use serde_json::Value as Json;
use stratigraph_model::{Error, Result, quoted, text_of};
use stratigraph_query::Binder;
use stratigraph_service::Viewer;
use xxhash_rust::xxh3::xxh3_64;

use super::{KindRef, TypedView};
use crate::graphql::connection::Paging;
use crate::graphql::reading::cis::{AsOf, view};

const DEFAULT_PAGE: i32 = 100;

/// An argument that was left out is null.
pub fn argument(ctx: &ResolverContext, name: &str) -> Json {
    ctx.args.get(name).and_then(|given| given.as_value().clone().into_json().ok()).unwrap_or_default()
}

/// Refuses what is neither an object nor null. `example` shows one that would do.
pub fn object<'a>(given: &'a Json, example: &str) -> Result<&'a Json> {
    match given {
        Json::Null | Json::Object(_) => Ok(given),
        _ => Err(Error::invalid(format_args!(
            "expected an object such as {example}, and not {}",
            quoted(&text_of(given))
        ))),
    }
}

/// A single item may stand for a list.
pub fn list(given: &Json) -> &[Json] {
    match given {
        Json::Null => &[],
        Json::Array(items) => items,
        only => std::slice::from_ref(only),
    }
}

pub fn described(name: &str, kind: TypeRef, description: &str) -> InputValue {
    InputValue::new(name, kind).description(description)
}

pub fn as_of_type() -> Type {
    let object = InputObject::new("AsOf").description("A moment in the past.").oneof();
    let object = object.field(described("changeset", TypeRef::named(TypeRef::ID), "Just after this changeset."));
    object.field(described("time", TypeRef::named("DateTime"), "At this time.")).into()
}

pub fn with_view(field: Field) -> Field {
    let layers = "The view's layers; the first wins. By default all, by priority.";
    let field = field.argument(described("layers", TypeRef::named_nn_list(TypeRef::ID), layers));
    field.argument(described("asOf", TypeRef::named("AsOf"), "Reads the view as it was then."))
}

pub fn with_paging(field: Field) -> Field {
    let first =
        described("first", TypeRef::named_nn(TypeRef::INT), "The size of the page.").default_value(DEFAULT_PAGE);
    field.argument(first).argument(described(
        "after",
        TypeRef::named(TypeRef::STRING),
        "The `endCursor` of the page before.",
    ))
}

pub fn paging<C: Clone + std::str::FromStr + std::fmt::Display>(ctx: &ResolverContext) -> Result<Paging<C>> {
    let first = argument(ctx, "first")
        .as_i64()
        .map_or(DEFAULT_PAGE, |first| first.clamp(i32::MIN.into(), i32::MAX.into()) as i32);
    Paging::new(first, argument(ctx, "after").as_str().map(str::to_owned))
}

impl TypedView {
    /// From the arguments of [`with_view`].
    pub async fn of(ctx: &ResolverContext<'_>, viewer: Arc<Viewer>, kind: &KindRef) -> Result<Arc<Self>> {
        let id = |given: &Json| ID(text_of(given).into_owned());
        let layers = argument(ctx, "layers");
        let moment = argument(ctx, "asOf");
        object(&moment, r#"{ time: "2026-01-31T12:00:00Z" }"#).map_err(|error| error.at("asOf"))?;
        let as_of = match (&moment["changeset"], &moment["time"]) {
            (Json::Null, Json::Null) => None,
            (Json::Null, time) => {
                let text = text_of(time);
                let refuse =
                    |_| Error::invalid(format_args!("{} is no time with an offset", quoted(&text))).at("asOf.time");
                Some(AsOf::Time(text.parse().map_err(refuse)?))
            }
            (changeset, _) => Some(AsOf::Changeset(id(changeset))),
        };
        let ids: Option<Vec<ID>> = (!layers.is_null()).then(|| list(&layers).iter().map(id).collect());
        let view = view(&viewer, ids.clone(), as_of).await?;
        let id_suffix = match (ids, view.as_of) {
            (None, None) => String::new(),
            (ids, time) => {
                let layers = ids.iter().flatten().map(|id| id.as_str()).collect::<Vec<_>>().join(" ");
                let time = time.map(|time| time.timestamp_micros().to_string()).unwrap_or_default();
                format!("@{:016x}", xxh3_64(format!("{layers}@{time}").as_bytes()))
            }
        };
        Ok(Arc::new(Self {
            binder: Binder::new(Arc::clone(&kind.kinds), viewer.setting(&view).await?),
            viewer,
            view,
            id_suffix,
            relations: Mutex::default(),
        }))
    }
}
