# Reads an RVTools export that lies beside this file: VMs under their hosts.
id: vmware
steps:
  - id: hosts
    fetchEntities:
      file: { path: "*.xlsx", sheet: vHost }
      entity: { type: esx_host, key: host, name: host, properties: { cluster: cluster, model: model } }
  - id: vms
    fetchEntities:
      file: { path: "*.xlsx", sheet: vInfo }
      entity:
        type: vm
        key: vm_uuid
        name: vm
        properties: { power: lower(powerstate), ram_mb: memory, created: creation_date }
        types: { ram_mb: Integer, created: Date }
      parent: { type: esx_host, class: HOSTS, key: host }
