//! A scan's fields as attributes.

use serde_json::Value;
use stratigraph_model::{AttributesBuilder, DISPLAY_NAME, snake_case};

pub const KIND: &str = "insight_discovery.type";
/// What tells a CI from the others of its kind; for a part, from the others of its host.
pub const IDENTITY: &str = "insight_discovery.identity";

/// These differ in every scan, so a layer that had them would never settle.
const VOLATILE: [&str; 3] = ["ObjectHash", "SystemUpTime", "SystemUpTimeMinutes"];
const INTEGERS: [&str; 7] = ["CPUCount", "RAM", "CoresPerProcessor", "MaxCPUSpeed", "Size", "Used", "Free"];

pub fn start(kind: &str, identity: &str, name: &str) -> AttributesBuilder {
    let mut attributes = AttributesBuilder::with_capacity(12);
    [(KIND, kind), (IDENTITY, identity), (DISPLAY_NAME, name)]
        .into_iter()
        .for_each(|(name, text)| attributes.add_text(name, text));
    attributes
}

/// Adds each `wanted` field of `object` that is text, under `insight_discovery.<group>`.
pub fn add(attributes: &mut AttributesBuilder, group: &str, object: &Value, wanted: impl Fn(&str) -> bool) {
    let fields = object.as_object().into_iter().flatten().filter(|(_, value)| value.is_string());
    for (field, value) in fields.filter(|(field, _)| wanted(field) && !VOLATILE.contains(&field.as_str())) {
        let words = match snake_case(field).as_str() {
            "hot_fix_id" => "hotfix_id".to_owned(),
            taken @ ("type" | "identity") if group.is_empty() => format!("reported_{taken}"),
            words if group == "os." => words.trim_start_matches("os_").to_owned(),
            words => words.to_owned(),
        };
        let name = format!("insight_discovery.{group}{words}");
        if INTEGERS.contains(&field.as_str()) {
            attributes.add_integer(&name, value)
        } else {
            attributes.add_scalar(&name, value)
        }
    }
}
