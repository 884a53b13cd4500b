//! Judges whether a write removes too much.

use stratigraph_model::{Content, Delta, Layer, Record, RemovalLimit};

/// Fewer CIs may well go on the same day, however small their layer is.
const LEAST_SHRINKING: usize = 5;

#[derive(Clone, Copy)]
pub struct Limit {
    pub rule: RemovalLimit,
    /// It is measured against the whole layer, which has this size, and not against what the write covers.
    pub of_layer: Option<LayerSize>,
}

#[derive(Clone, Copy)]
pub struct LayerSize {
    cis: usize,
    content: usize,
}

/// The part of a layer against which a limit is measured.
pub struct Measure {
    /// Its attributes and relations before the write.
    pub content: usize,
    pub cis: usize,
    pub cis_gone: usize,
    /// New ones count too.
    pub cis_left: usize,
}

impl Limit {
    pub fn of_covered(rule: RemovalLimit) -> Self {
        Self { rule, of_layer: None }
    }
}

impl LayerSize {
    pub fn of(layer: &Layer) -> Self {
        Self { cis: layer.size, content: layer.content_size }
    }

    /// The size of all of a layer, in which shared CIs do not count.
    pub fn without_shared(self, stored: &Content) -> Self {
        Self { cis: stored.records.values().filter(|record| !record.is_shared()).count(), ..self }
    }

    /// Says by how much the delta passes the limit, if it does. The words follow a subject, such as "this ingest".
    pub fn excess(self, rule: RemovalLimit, delta: &Delta) -> Option<String> {
        let counts = |record: &Record| !record.is_empty() && !record.is_shared();
        let arrivals = delta.records.iter().filter(|it| it.before.is_empty() && counts(&it.after)).count();
        let cis_gone = delta.records.iter().filter(|it| it.after.is_empty() && counts(&it.before)).count();
        let measure =
            Measure { content: self.content, cis: self.cis, cis_gone, cis_left: self.cis + arrivals - cis_gone };
        measure.excess(rule, delta.losses(&delta.counts()), "the layer's")
    }
}

impl Measure {
    /// `removed` counts attributes and relations.
    pub(crate) fn excess(&self, rule: RemovalLimit, removed: usize, whose: &str) -> Option<String> {
        let Self { content, cis, cis_gone, cis_left } = *self;
        match rule {
            RemovalLimit::Percent(limit) => (removed as f64 * 100.0 > limit * content as f64).then(|| {
                let share = removed as f64 * 100.0 / content as f64;
                format!(
                    "would remove {removed} of {whose} {content} attributes and relations ({share:.1}%), and the limit is {limit}%"
                )
            }),
            RemovalLimit::Shrinking => (cis_gone >= LEAST_SHRINKING && cis_left * 2 < cis)
                .then(|| format!("would remove {cis_gone} of {whose} {cis} CIs, and leave fewer than half as many")),
        }
    }
}
