# yaml-language-server: $schema=../integration.schema.json
# Reads sites, devices and interfaces from NetBox. Set NETBOX_URL and NETBOX_TOKEN.
id: netbox
schedule: "30 * * * *"
api:
  baseUrl: "${NETBOX_URL}"
  auth: { header: { name: Authorization, value: "Token ${NETBOX_TOKEN}" } }
  items: results
  paging: { style: offset, total: count, size: 1000 }
steps:
  - id: fetch-sites
    fetchEntities:
      get: /api/dcim/sites/?ordering=id
      entity:
        type: netbox_site
        class: Site
        key: id
        name: name
        properties:
          slug: slug
          status: status.value
          region: region.name || `null`
          tenant: tenant.name || `null`
  - id: fetch-devices
    fetchEntities:
      get: /api/dcim/devices/?ordering=id&exclude=config_context
      parent: { type: netbox_site, class: HAS, key: site.id }
      entity:
        type: netbox_device
        class: Device
        key: id
        name: display
        match: [serial]
        properties:
          serial: serial || `null`
          asset_tag: asset_tag
          status: status.value
          role: role.name || device_role.name
          manufacturer: device_type.manufacturer.name
          model: device_type.model
          platform: platform.name || `null`
          rack: rack.name || `null`
          primary_ip: primary_ip.address || `null`
          tags: tags[].name
  - id: fetch-interfaces
    fetchEntities:
      get: /api/dcim/interfaces/?ordering=id
      parent: { type: netbox_device, class: HAS, key: device.id }
      entity:
        type: netbox_interface
        class: NetworkInterface
        key: id
        name: name
        properties: { type: type.value, enabled: enabled, mtu: mtu, mac_address: mac_address }
