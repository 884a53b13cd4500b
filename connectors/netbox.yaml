# yaml-language-server: $schema=../integration.schema.json
id: netbox
description: Sites, devices, virtual machines, interfaces, prefixes and addresses
inputs:
  url: { description: NetBox's address, required: true, default: "${NETBOX_URL}" }
  token: { description: An API token, required: true, default: "${NETBOX_TOKEN}", secret: true }
  ca_file: { description: The certificates of a private CA, path: true }
let:
  # The tokens that NetBox makes since version 4.5 have this start.
  scheme: starts_with(token, 'nbt_') && 'Bearer' || 'Token'
api:
  baseUrl: "${url}"
  auth: { header: { name: Authorization, value: "${scheme} ${token}" } }
  caFile: "${ca_file}"
  items: results
  paging: { style: offset, total: count, size: 1000 }
scopeFrom: { key: "join('/', split(lower(url), '/')[2:] | [?@])" }
steps:
  - id: sites
    fetchEntities:
      get: /api/dcim/sites/?ordering=id
      entity:
        type: netbox_site
        class: Site
        key: id
        name: name
        properties:
          <<: &common
            status: status.value
            tenant: tenant.name || `null`
            tags: distinct(tags[].name) || `null`
          region: region.name || `null`

  - id: devices
    fetchEntities:
      get: /api/dcim/devices/?ordering=id&exclude=config_context
      entity:
        type: netbox_device
        class: Host
        key: id
        name: name || display
        match: [serial, fqdn, hostname]
        properties:
          <<: *common
          serial: serial || `null`
          fqdn: fqdn(name) || `null`
          hostname: hostname(name) || `null`
          ip: split(primary_ip.address, '/')[0] || `null`
          manufacturer: device_type.manufacturer.name
          model: device_type.model
          role: role.name || device_role.name
          platform: platform.name || `null`
          rack: rack.name || `null`
          asset_tag: asset_tag || `null`

  - id: machines
    fetchEntities:
      get: /api/virtualization/virtual-machines/?ordering=id&exclude=config_context
      entity:
        type: netbox_vm
        class: Host
        key: id
        name: name
        match: [serial, fqdn, hostname]
        properties:
          <<: *common
          serial: serial || `null`
          fqdn: fqdn(name) || `null`
          hostname: hostname(name) || `null`
          ip: split(primary_ip.address, '/')[0] || `null`
          cpus: vcpus && ceil(to_number(vcpus)) || `null`
          ram_mb: memory || `null`
          role: role.name || `null`
          platform: platform.name || `null`

  - id: interfaces
    fetchEntities:
      get: /api/dcim/interfaces/?ordering=id
      entity: &interface
        type: netbox_interface
        class: NetworkInterface
        key: join('/', [device && 'dcim.interface' || 'virtualization.vminterface', to_string(id)])
        name: name
        properties: { mac_address: "mac_address || `null`", enabled: enabled }
  - id: interfaces-of-machines
    fetchEntities: { get: "/api/virtualization/interfaces/?ordering=id", entity: *interface }

  - id: prefixes
    fetchEntities:
      get: /api/ipam/prefixes/?ordering=id
      entity:
        type: netbox_prefix
        class: Network
        key: id
        name: prefix
        properties: { <<: *common, cidr: prefix, vlan: "vlan.vid || `null`", vrf: "vrf.name || `null`" }

  - id: addresses
    fetchEntities:
      get: /api/ipam/ip-addresses/?ordering=id
      entity:
        type: netbox_address
        class: Address
        key: id
        name: address
        properties: { <<: *common, ip: "split(address, '/')[0]", dns_name: "dns_name || `null`" }

  # A token may be allowed to see a thing and not the one that it names.
  - id: devices-in-sites
    buildChildRelationships: { forEach: netbox_device, predicate: located_in, to: { type: netbox_site, key: site.id, optional: true } }
  - id: machines-in-sites
    buildChildRelationships:
      forEach: netbox_vm
      predicate: located_in
      to: { type: netbox_site, key: "site.id || `null`", optional: true }
  - id: machines-on-devices
    buildChildRelationships:
      forEach: netbox_vm
      predicate: runs_on
      to: { type: netbox_device, key: "device.id || `null`", optional: true }
  # Since version 4.2, a prefix has a scope in place of a site.
  - id: prefixes-in-sites
    buildChildRelationships:
      forEach: netbox_prefix
      predicate: located_in
      to: { type: netbox_site, key: "scope_type == 'dcim.site' && scope_id || site.id", optional: true }
  - id: interfaces-in-devices
    buildChildRelationships:
      forEach: netbox_interface
      predicate: part_of
      to: { type: netbox_device, key: "device.id || `null`", optional: true }
  - id: interfaces-in-machines
    buildChildRelationships:
      forEach: netbox_interface
      predicate: part_of
      to: { type: netbox_vm, key: "virtual_machine.id || `null`", optional: true }
  - id: addresses-of-interfaces
    buildChildRelationships:
      forEach: netbox_address
      predicate: part_of
      to:
        type: netbox_interface
        key: assigned_object_type && join('/', [assigned_object_type, to_string(assigned_object_id)]) || `null`
        optional: true
