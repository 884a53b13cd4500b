//! An integration in Rust, with a step that no pattern covers: it turns the lists of applications
//! on all devices into one entity for each product, with the number of its installations.
//!
//! With `stratigraph serve --demo` running: `cargo run --example acme_software -- --create-layer`

use std::collections::BTreeMap;
use std::process::ExitCode;

use serde_json::{Value, json};
use stratigraph::steps::{Api, Entity, Integration, Job, Step, StepError};

fn main() -> ExitCode {
    let devices = Step::new("fetch-devices", fetch_devices).entity("acme_device");
    let products = Step::new("count-products", count_products)
        .depends_on("fetch-devices")
        .entity("acme_product")
        .relationship("acme_device", "RUNS", "acme_product");
    stratigraph::run(Integration::new("acme_software").step(devices).step(products))
}

async fn fetch_devices(job: Job) -> Result<(), StepError> {
    for device in job.list(&acme()?, "/devices").await? {
        let entity = Entity::new("acme_device", &text(&device, "id")?).class("Device").name(&text(&device, "name")?);
        job.add_entity(entity.properties(json!({"serial": device["serial"]})).matched_by("serial"));
    }
    Ok(())
}

async fn count_products(job: Job) -> Result<(), StepError> {
    let (api, mut installations) = (acme()?, BTreeMap::<String, Vec<_>>::new());
    for device in job.entities("acme_device") {
        for application in job.list(&api, &format!("/devices/{}/applications", device.id().1)).await? {
            installations.entry(text(&application, "name")?).or_default().push(device.clone());
        }
    }
    for (name, devices) in installations {
        let product =
            Entity::new("acme_product", &name).name(&name).properties(json!({"installations": devices.len()}));
        let product = job.add_entity(product);
        devices.iter().for_each(|device| job.add_relationship(device.id(), "RUNS", product.id()));
    }
    Ok(())
}

fn acme() -> Result<Api, StepError> {
    Api::new(json!({
        "baseUrl": "${ACME_BASE_URL:-http://127.0.0.1:8080/demo/acme}",
        "auth": {"bearer": "${ACME_TOKEN:-demo}"},
        "items": "items",
        "paging": {"style": "link"},
    }))
}

fn text(item: &Value, field: &str) -> Result<String, StepError> {
    match &item[field] {
        Value::String(text) => Ok(text.clone()),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err(format!("an item has no {field}").into()),
    }
}
