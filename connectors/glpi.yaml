# yaml-language-server: $schema=../integration.schema.json
id: glpi
description: Hosts and their packages, from GLPI's agent
inputs:
  file: { description: An inventory in JSON, required: true, each: true, path: true }
sources:
  inventory: [file: { path: "${file}", format: json }]
scopeFrom:
  source: inventory
  key: deviceid
  latest: content.accesslog.logdate
  partial: partial
  refuse:
    - { if: "!deviceid || !(content.hardware) && !partial", because: it is no inventory of a computer in GLPI's JSON }
steps:
  - id: host
    singleton:
      source: inventory
      entity:
        type: glpi_computer
        class: Host
        key: deviceid
        name: content.hardware.name || `null`
        match: [uuid, serial, mac, fqdn, hostname]
        properties:
          uuid: content.hardware.uuid || `null`
          serial: content.bios.ssn || `null`
          mac: distinct(content.networks[?!virtualdev].mac) || `null`
          fqdn: fqdn(content.operatingsystem.fqdn) || `null`
          hostname: hostname(content.hardware.name) || `null`
          ip: distinct(content.networks[?!virtualdev].ipaddress) || `null`
          os_name: content.operatingsystem.name || `null`
          os_version: content.operatingsystem.version || `null`
          os_product: os_release(content.operatingsystem.full_name, content.operatingsystem.version).product || `null`
          os_cycle: os_release(content.operatingsystem.full_name, content.operatingsystem.version).cycle || `null`
          cpus: content.cpus && sum(content.cpus[].core) || `null`
          ram_mb: content.hardware.memory || `null`
          manufacturer: content.bios.smanufacturer || `null`
          model: content.bios.smodel || `null`

  - id: packages
    fetchChildEntities:
      forEach: glpi_computer
      items: content.softwares
      allowEmpty: true
      predicate: has_package
      entity:
        type: package
        class: Package
        where: name
        key: &purl >-
          (from == 'rpm' || from == 'deb') && purl_of(from, lower(split($parent.content.operatingsystem.name, ' ')[0]), name, version)
          || purl_of('generic', '', name, version)
        name: name
        shared: true
        match: [purl]
        properties: { purl: *purl, version: "version || `null`" }
