//! The inventory of `serve --demo`: a small company, with a month of history.

mod company;

use chrono::TimeDelta;
use stratigraph_model::Result;
use stratigraph_service::{Caller, IngestOptions, LayerPatch, Service};
use stratigraph_sources::raw;

const DAYS_OF_HISTORY: u8 = 31;
/// Below the layers here, so that their names and types count.
const COMPANY_PRIORITY: i32 = -10;

/// A layer whose source sends raw JSON, and has not changed all month.
struct DemoLayer {
    id: &'static str,
    description: &'static str,
    priority: i32,
    payload: &'static str,
}

const LAYERS: [DemoLayer; 3] = [
    DemoLayer {
        id: "demo_hypervisor",
        description: "Machines, as the hypervisors list them",
        priority: 0,
        payload: include_str!("../../../examples/demo/hypervisor.json"),
    },
    DemoLayer {
        id: "demo_monitoring",
        description: "Hosts and services, as monitoring sees them",
        priority: 10,
        payload: include_str!("../../../examples/demo/monitoring.json"),
    },
    DemoLayer {
        id: "demo_manual",
        description: "Corrections by hand",
        priority: 100,
        payload: include_str!("../../../examples/demo/manual.json"),
    },
];

pub async fn load(service: &Service) -> Result<()> {
    let session = service.session(Caller::admin("demo"));
    // A database that has been used keeps its own past and its own kinds.
    let first_day = if session.viewer().layers().await?.is_empty() { DAYS_OF_HISTORY } else { 0 };
    let has_kinds = !session.viewer().kinds().await?.all.is_empty();
    let on = |days_ago: u8| service.backdated(TimeDelta::days(days_ago.into()));

    load_raw_layers(&on(first_day)).await?;
    let sources = company::sources()?;
    for days_ago in (0..=first_day).rev() {
        let session = on(days_ago).session(Caller::admin("demo"));
        for source in sources.iter().filter(|source| days_ago == first_day || source.has_changed(days_ago)) {
            let description = Some(Some(source.description.clone()));
            let patch = LayerPatch { description, priority: Some(Some(COMPANY_PRIORITY)), ..LayerPatch::default() };
            session.admin()?.upsert_layer(&source.layer, patch).await?;
            let harvest = source.harvest(days_ago).await?;
            let options = IngestOptions { read_layers: Some(harvest.read_layers), ..IngestOptions::default() };
            session.writer(&source.layer)?.ingest(options, Ok(harvest.payload)).await?;
        }
    }
    if !has_kinds {
        session.admin()?.save_kinds(include_str!("../../../examples/demo/kinds.yaml").to_owned(), false).await?;
    }
    Ok(())
}

async fn load_raw_layers(service: &Service) -> Result<()> {
    let session = service.session(Caller::admin("demo"));
    let admin = session.admin()?;
    for (position, layer) in LAYERS.iter().enumerate() {
        let patch = LayerPatch {
            description: Some(Some(layer.description.to_owned())),
            priority: Some(Some(layer.priority)),
            is_manual: Some(None),
            ..LayerPatch::default()
        };
        admin.upsert_layer(layer.id, patch).await?;
        let options = IngestOptions {
            read_layers: Some(LAYERS[..=position].iter().rev().map(|layer| layer.id.to_owned()).collect()),
            ..IngestOptions::default()
        };
        session.writer(layer.id)?.ingest(options, raw::read(layer.payload)).await?;
    }
    admin.upsert_layer("demo_manual", LayerPatch { is_manual: Some(Some(true)), ..LayerPatch::default() }).await?;
    Ok(())
}
