# yaml-language-server: $schema=../integration.schema.json
id: rvtools
description: Clusters, hosts and virtual machines, from an export of RVTools
inputs:
  file: { description: The workbook, required: true, each: true, path: true }
sources:
  machines: [file: { path: "${file}", format: xlsx, sheet: vInfo }]
  hosts: [file: { path: "${file}", format: xlsx, sheet: vHost }]
# An export that was made anonymous has lost the first two.
scopeFrom: { source: machines, key: vi_sdk_uuid || vi_sdk_server || datacenter }
steps:
  - id: clusters
    fetchEntities:
      source: hosts
      allowEmpty: true
      entity:
        type: rvtools_cluster
        class: Cluster
        where: cluster || `false`
        key: &cluster join('/', [$item.vi_sdk_uuid || '', datacenter || '', $item.cluster || ''])
        name: cluster || `null`
        shared: true
        properties: {}

  - id: hosts
    fetchEntities:
      source: hosts
      entity:
        type: rvtools_host
        class: Host
        key: host
        name: host
        match: [uuid, serial, fqdn, hostname]
        properties:
          uuid: uuid || `null`
          serial: serial_number || `null`
          fqdn: fqdn(host) || `null`
          hostname: hostname(host) || `null`
          ip: "!hostname(host) && host || `null`"
          os_name: "'VMware ESXi'"
          os_version: regexMatch('\d[\d.]*', esx_version)[0] || `null`
          cpus: cores || `null`
          ram_mb: memory || `null`
          manufacturer: vendor || `null`
          model: model || `null`
          provider: "'vsphere'"
        types: { cpus: Integer, ram_mb: Integer }

  - id: machines
    fetchEntities:
      source: machines
      entity:
        type: rvtools_vm
        class: Host
        where: lower(template || 'false') != 'true'
        # A machine that vCenter cannot reach has no UUID.
        key: vm_uuid || vm
        name: vm
        match: [uuid, fqdn, hostname]
        properties:
          # The VM UUID is most often vCenter's own, which starts with 50 or 52. The guest sees another.
          uuid: smbios_uuid || !regexIsMatch('^5[02]', vm_uuid) && vm_uuid || `null`
          fqdn: fqdn(dns_name) || `null`
          hostname: hostname(dns_name) || `null`
          ip: primary_ip_address || `null`
          guest_os: os_according_to_the_vmware_tools || os_according_to_the_configuration_file
          cpus: cpus
          ram_mb: memory
          state: powerstate == 'poweredOn' && 'running' || powerstate == 'poweredOff' && 'stopped' || lower(powerstate)
          provider: "'vsphere'"
        types: { cpus: Integer, ram_mb: Integer }

  - id: machines-on-hosts
    buildChildRelationships: { forEach: rvtools_vm, predicate: runs_on, to: { type: rvtools_host, key: host, optional: true } }
  - id: hosts-in-clusters
    buildChildRelationships: { forEach: rvtools_host, predicate: part_of, to: { type: rvtools_cluster, key: *cluster, optional: true } }
