# yaml-language-server: $schema=../integration.schema.json
id: vsphere
description: Clusters, hosts and virtual machines of a vCenter
inputs:
  url: { description: The address of vCenter 7.0.2 or later, required: true, default: "${VSPHERE_URL}" }
  user: { description: Whom to log in as, required: true, default: "${VSPHERE_USER}" }
  password: { description: That user's password, required: true, default: "${VSPHERE_PASSWORD}", secret: true }
  ca_file: { description: The certificates of vCenter's own CA, path: true }
api:
  baseUrl: "${url}"
  auth: { session: { post: /api/session, username: "${user}", password: "${password}", header: vmware-api-session-id } }
  caFile: "${ca_file}"
scopeFrom: { key: "lower(split(url, '/')[2])" }
steps:
  - id: clusters
    fetchEntities:
      get: /api/vcenter/cluster
      entity: { type: vsphere_cluster, class: Cluster, key: cluster, name: name, properties: {} }

  - id: hosts
    fetchEntities:
      get: /api/vcenter/host
      entity:
        type: vsphere_host
        class: Host
        key: host
        name: name
        match: [fqdn, hostname]
        properties:
          fqdn: fqdn(name) || `null`
          hostname: hostname(name) || `null`
          ip: "!hostname(name) && name || `null`"
          os_name: "'VMware ESXi'"
          provider: "'vsphere'"

  # vCenter refuses to list more than 4,000 machines at once, so they are listed by host. One that moves meanwhile is
  # listed twice.
  - id: listed-machines
    fetchEntities:
      forEach: vsphere_host
      get: /api/vcenter/vm?hosts={host}
      entity: { type: vsphere_listed_vm, key: vm, shared: true, transient: true }

  - id: machines
    fetchEntities:
      forEach: vsphere_listed_vm
      get: /api/vcenter/vm/{vm}
      items: "[@]"
      entity:
        type: vsphere_vm
        class: Host
        key: $parent.vm
        name: name
        match: [uuid, mac]
        properties:
          uuid: identity.bios_uuid || `null`
          mac: distinct(nics.*.mac_address) || `null`
          cpus: cpu.count
          ram_mb: memory.size_MiB
          state: power_state == 'POWERED_ON' && 'running' || power_state == 'POWERED_OFF' && 'stopped' || lower(power_state)
          guest_os: guest_OS
          provider: "'vsphere'"

  - id: machines-on-hosts
    fetchRelationships:
      forEach: vsphere_host
      get: /api/vcenter/vm?hosts={host}
      predicate: runs_on
      from: { type: vsphere_vm, key: vm }
  - id: hosts-in-clusters
    fetchRelationships:
      forEach: vsphere_cluster
      get: /api/vcenter/host?clusters={cluster}
      predicate: part_of
      from: { type: vsphere_host, key: host }
