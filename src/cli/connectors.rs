//! `stratigraph connectors`.

use stratigraph_steps::connectors::{self, Connector, Summary};

use super::{print, render};

pub fn run(name: Option<&str>) -> anyhow::Result<()> {
    if let Some(name) = name {
        return print(Connector::named(name)?.text.trim_end());
    }
    let mut rows = Vec::new();
    for connector in connectors::ALL {
        let Summary { description, inputs } = connector.summary()?;
        rows.push([connector.name.to_owned(), description, inputs.join(", ")]);
    }
    print(&render::table(["Connector", "Reads", "Inputs"], rows))
}
