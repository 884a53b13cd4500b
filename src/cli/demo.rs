//! The inventory of `serve --demo`: two sources that overlap, corrections by hand, and kinds.

use stratigraph_model::Result;
use stratigraph_service::{Caller, IngestOptions, LayerPatch, Service};
use stratigraph_sources::raw;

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
        payload: include_str!("../../examples/demo/hypervisor.json"),
    },
    DemoLayer {
        id: "demo_monitoring",
        description: "Hosts and services, as monitoring sees them",
        priority: 10,
        payload: include_str!("../../examples/demo/monitoring.json"),
    },
    DemoLayer {
        id: "demo_manual",
        description: "Corrections by hand",
        priority: 100,
        payload: include_str!("../../examples/demo/manual.json"),
    },
];

pub async fn load(service: &Service) -> Result<()> {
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
    // A database that has been used keeps its own kinds.
    if session.viewer().kinds().await?.all.is_empty() {
        admin.save_kinds(include_str!("../../examples/demo/kinds.yaml").to_owned(), false).await?;
    }
    Ok(())
}
