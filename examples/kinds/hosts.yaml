# yaml-language-server: $schema=../../kinds.schema.json
kinds:
  Host:
    description: A server, as Ansible and the asset list know it
    where: { or: [{ attribute: { name: ansible.type, equals: host } }, { attribute: { name: _type, equals: assets } }] }
    fields:
      hostname: { required: true, unique: true }
      serial: { layers: [assets] }
      ramMB: { type: Int, from: [memtotal_mb, { name: ram_gb, times: 1024 }], layers: [ansible] }
      release: { type: Version, from: [distribution_version] }
      warrantyEnds: { type: Date, from: [warranty_ends], required: true }
