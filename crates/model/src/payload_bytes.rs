//! About how much memory a candidate takes, for whoever keeps it after its request.

use super::{Attributes, Candidate, Flaw, Given, IdMethod, Kept, Name};

impl Candidate {
    /// Its record is left out, as a layer may share that.
    pub fn bytes_without_record(&self) -> usize {
        let Attributes { flaws, nulls, .. } = &self.attributes;
        let Kept { attributes, relations, children, .. } = self.attributes.kept();
        let names = self.keys.iter().chain(nulls).chain(attributes).chain(relations).chain(children);
        let of_names: usize = names.chain([&self.temp_id]).map(|name| bytes_of_name(name)).sum();
        let of_flaws: usize = flaws.iter().map(bytes_of_flaw).sum();
        size_of::<Self>() + of_names + of_flaws + self.id_method.bytes()
    }
}

impl IdMethod {
    pub fn bytes(&self) -> usize {
        let of_names: usize = self.names().map(bytes_of_name).sum();
        let of_rest = match self {
            Self::Data(given, _) => given.iter().map(|(_, value)| bytes_of_given(value)).sum(),
            Self::HasItem { item: text, .. } | Self::TempId(text) | Self::Ci(text) => text.len(),
            Self::Related { temp_id, predicate, .. } => temp_id.len() + predicate.len(),
            _ => self.inner().into_iter().flatten().map(Self::bytes).sum(),
        };
        size_of::<Self>() + of_names + of_rest
    }
}

fn bytes_of_name(name: &str) -> usize {
    size_of::<Name>() + name.len()
}

fn bytes_of_flaw(flaw: &Flaw) -> usize {
    let of_texts = match flaw {
        Flaw::Unnamed(_) => 0,
        Flaw::Repeated(name) => name.len(),
        Flaw::Invalid { name, cause } => name.len() + cause.len(),
    };
    size_of::<Flaw>() + of_texts
}

fn bytes_of_given(given: &Given) -> usize {
    let of_text = match given {
        Given::Null => 0,
        Given::Invalid(cause) => cause.len(),
        Given::Valid(record) => record.as_packed().len(),
    };
    size_of::<Given>() + of_text
}
