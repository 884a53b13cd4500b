# Reads the export that lies beside this file: machines on their hosts, with their disks on stores.
id: hypervisor
steps:
  - id: hosts
    fetchEntities:
      file: { path: hypervisor.json }
      items: hosts
      entity: { type: hypervisor, key: name, name: name }
  - id: stores
    fetchEntities:
      file: { path: hypervisor.json }
      items: stores
      entity: { type: store, key: name, name: name }
  - id: vms
    fetchEntities:
      file: { path: hypervisor.json }
      items: vms
      entity: { type: vm, key: name, name: name, omit: [disks] }
      parent: { type: hypervisor, predicate: hosts, key: host }
  - id: disks
    fetchRelationships:
      forEach: vm
      items: disks
      predicate: stores_on
      to: { type: store, key: store }
      relation: { key: slot, properties: { size_gb: size }, types: { size_gb: Integer } }
