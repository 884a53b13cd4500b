# yaml-language-server: $schema=../../integration.schema.json
# Reads the files beside this one: a made-up company's hosts, with their packages, teams, types and releases.
id: company
steps:
  - id: teams
    fetchEntities:
      file: { path: teams.csv }
      entity: { type: team, key: name, name: name }
  - id: types
    fetchEntities:
      file: { path: types.csv }
      entity: { type: machine, key: name, name: name }
  - id: releases
    fetchEntities:
      file: { path: releases.csv }
      entity: { type: release, key: name, name: name }
  - id: hosts
    fetchEntities:
      file: { path: hosts.json }
      entity:
        type: host
        key: name
        name: name
        properties: { hostname: name, environment: environment, tags: tags }
  - id: packages
    fetchChildEntities:
      forEach: host
      items: packages
      class: HAS
      entity: { type: package, key: [name, version], name: name, shared: true }
  - id: owners
    buildChildRelationships: { forEach: host, class: HAS, to: { type: team, key: owner } }
  - id: host-types
    buildChildRelationships: { forEach: host, class: IS, to: { type: machine, key: type } }
  - id: host-releases
    buildChildRelationships: { forEach: host, class: RUNS, to: { type: release, key: release } }
