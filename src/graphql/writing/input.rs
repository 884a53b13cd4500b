//! Lets serde read input types by GraphQL's rules, and without an allocation for each short string.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use async_graphql::registry::Registry;
use async_graphql::{InputType, InputValueError, InputValueResult, Value};
use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use smallvec::SmallVec;
use stratigraph_model::Name;

/// A `String!`.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Text(pub Name);

/// A `[String!]!`.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub struct Texts(#[serde(deserialize_with = "converted_list::<_, Name, _, _>")] pub SmallVec<[Name; 1]>);

/// Gives `$name` the GraphQL type of `$plain`.
macro_rules! input_as {
    ($name:ty, $plain:ty, $from:expr, $to:expr) => {
        impl InputType for $name {
            type RawValueType = Self;

            fn type_name() -> Cow<'static, str> {
                <$plain as InputType>::type_name()
            }

            fn create_type_info(registry: &mut Registry) -> String {
                <$plain as InputType>::create_type_info(registry)
            }

            fn parse(value: Option<Value>) -> InputValueResult<Self> {
                <$plain as InputType>::parse(value).map($from).map(Self).map_err(InputValueError::propagate)
            }

            fn to_value(&self) -> Value {
                $to(self)
            }

            fn as_raw_value(&self) -> Option<&Self> {
                Some(self)
            }
        }
    };
}

input_as!(Text, String, Name::from, |text: &Text| text.0.as_str().into());
input_as!(Texts, Vec<String>, |texts| texts.into_iter().map(Name::from).collect(), |texts: &Texts| {
    texts.0.iter().map(Name::as_str).collect()
});

/// Reads a list, for which a single item may stand.
pub fn list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    converted_list::<D, T, T, _>(deserializer)
}

/// As [`list`], where null is allowed too.
pub fn optional_list<'de, D, T>(deserializer: D) -> Result<Option<Vec<T>>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de>,
{
    #[derive(Deserialize)]
    #[serde(transparent, bound = "T: Deserialize<'de>")]
    struct Items<T>(#[serde(deserialize_with = "list")] Vec<T>);

    let given = Option::<Items<T>>::deserialize(deserializer)?;
    Ok(given.map(|items| items.0))
}

/// As [`list`], converting each item as soon as it is read.
pub fn converted_list<'de, D, T, U, C>(deserializer: D) -> Result<C, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Into<U>,
    C: List<U>,
{
    deserializer.deserialize_any(ListVisitor::<T, U, C>(PhantomData))
}

/// What a list is read into. `Extend` would do, but for one item at a time it is slower, and a large body has millions.
pub trait List<T>: Default {
    fn add(&mut self, item: T);
}

impl<T> List<T> for Vec<T> {
    fn add(&mut self, item: T) {
        self.push(item);
    }
}

impl List<Name> for SmallVec<[Name; 1]> {
    fn add(&mut self, item: Name) {
        self.push(item);
    }
}

struct ListVisitor<T, U, C>(PhantomData<(T, U, C)>);

impl<'de, T: Deserialize<'de> + Into<U>, U, C: List<U>> Visitor<'de> for ListVisitor<T, U, C> {
    type Value = C;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<C, A::Error> {
        let mut list = C::default();
        while let Some(item) = items.next_element::<T>()? {
            list.add(item.into());
        }
        Ok(list)
    }

    fn visit_map<A: MapAccess<'de>>(self, item: A) -> Result<C, A::Error> {
        T::deserialize(MapAccessDeserializer::new(item)).map(|item| list_of(item.into()))
    }

    fn visit_str<E: serde::de::Error>(self, item: &str) -> Result<C, E> {
        T::deserialize(StrDeserializer::new(item)).map(|item| list_of(item.into()))
    }
}

fn list_of<U, C: List<U>>(item: U) -> C {
    let mut list = C::default();
    list.add(item);
    list
}

/// Implements `Deserialize` for types that derive it with `remote = "Self"`, from an object only.
/// The derived code alone would also take a list for a struct.
macro_rules! deserialize_from_object {
    ($($name:ident),+; one of $choice:ident) => {
        $(deserialize_from_object!($name, is_choice: false);)+
        deserialize_from_object!($choice, is_choice: true);
    };
    ($name:ident, is_choice: $is_choice:literal) => {
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                struct Object;

                impl<'de> serde::de::Visitor<'de> for Object {
                    type Value = $name;

                    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                        write!(f, "an object of type {}", <$name as async_graphql::InputType>::type_name())
                    }

                    fn visit_map<A: serde::de::MapAccess<'de>>(self, mut map: A) -> Result<$name, A::Error> {
                        let value = $name::deserialize(serde::de::value::MapAccessDeserializer::new(&mut map))?;
                        if $is_choice && map.next_key::<serde::de::IgnoredAny>()?.is_some() {
                            return Err(serde::de::Error::custom("expected exactly one field"));
                        }
                        Ok(value)
                    }
                }

                deserializer.deserialize_map(Object)
            }
        }
    };
}

pub(super) use deserialize_from_object;
