# yaml-language-server: $schema=../../kinds.schema.json
kinds:
  Host:
    where: { attribute: { name: _type, equals: host } }
    fields:
      environment: {}
      tags: { type: JSON }
    relations:
      packages: { predicate: host_has_package, kind: Package }
      owner: { predicate: host_has_team, kind: Team, one: true }
      type: { predicate: host_is_machine, kind: MachineType, one: true }
      release: { predicate: host_runs_release, kind: Release, one: true }
  Package:
    where: { attribute: { name: _type, equals: package } }
    fields:
      version: { type: Version }
    relations:
      hosts: { predicate: host_has_package, direction: INCOMING, kind: Host }
  Team:
    where: { attribute: { name: _type, equals: team } }
    fields:
      department: {}
    relations:
      hosts: { predicate: host_has_team, direction: INCOMING, kind: Host }
  MachineType:
    where: { attribute: { name: _type, equals: machine } }
    fields:
      vcpus: { type: Int }
  Release:
    where: { attribute: { name: _type, equals: release } }
    fields:
      eol: { type: Date }
questions:
  unowned: { title: Hosts without an owner, kind: Host, where: ["owner="], fields: [name, environment] }
  by_release: { title: Hosts by system, kind: Host, groupBy: [release], sort: ["count:desc"] }
