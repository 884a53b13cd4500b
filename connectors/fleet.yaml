# yaml-language-server: $schema=../integration.schema.json
id: fleet
description: Hosts with their packages and vulnerabilities
inputs:
  url: { description: Fleet's address, required: true, default: "${FLEET_URL}" }
  token: { description: An API token, required: true, default: "${FLEET_TOKEN}", secret: true }
  ca_file: { description: The certificates of a private CA, path: true }
api:
  baseUrl: "${url}"
  auth: { bearer: "${token}" }
  caFile: "${ca_file}"
scopeFrom: { key: "lower(split(url, '/')[2])" }
steps:
  - id: hosts
    fetchEntities:
      get: /api/v1/fleet/hosts?order_key=id
      items: hosts
      paging: { style: page, firstPage: 0, size: 250, sizeParam: per_page }
      entity:
        type: fleet_host
        class: Host
        key: id
        name: hostname || display_name
        match: [uuid, serial, mac, fqdn, hostname]
        properties:
          uuid: uuid || `null`
          serial: hardware_serial || `null`
          mac: primary_mac || `null`
          fqdn: fqdn(hostname) || `null`
          hostname: hostname(hostname) || `null`
          ip: primary_ip || `null`
          os_name: trim(regexMatch('^\D*', os_version)[0]) || `null`
          os_version: regexMatch('\d[\d.]*', os_version)[0] || `null`
          os_product: os_release(os_version, '').product || `null`
          os_cycle: os_release(os_version, '').cycle || `null`
          cpus: cpu_logical_cores
          ram_mb: mebibytes(memory)
          manufacturer: hardware_vendor || `null`
          model: hardware_model || `null`

  - id: packages
    fetchChildEntities:
      forEach: fleet_host
      get: /api/v1/fleet/hosts/{id}
      items: host.software
      allowEmpty: true
      predicate: has_package
      entity:
        type: package
        class: Package
        where: name
        key: &purl >-
          source == 'deb_packages' && purl_of('deb', $parent.platform, name, version)
          || source == 'rpm_packages' && purl_of('rpm', $parent.platform, name, join('-', [version, release][?@]))
          || source == 'python_packages' && purl_of('pypi', '', lower(name), version)
          || purl_of('generic', '', name, version)
        name: name
        shared: true
        match: [purl]
        properties: { purl: *purl, version: "join('-', [version, release][?@]) || `null`" }

  # Only Fleet Premium gives a score.
  - id: vulnerabilities
    fetchChildEntities:
      forEach: fleet_host
      get: /api/v1/fleet/hosts/{id}
      items: unnest(host.software, 'vulnerabilities')
      allowEmpty: true
      predicate: affected_by
      relation:
        key: [name, version]
        properties:
          severity: >-
            cvss_score >= `9` && 'CRITICAL' || cvss_score >= `7` && 'HIGH' || cvss_score >= `4` && 'MEDIUM'
            || cvss_score > `0` && 'LOW' || 'UNKNOWN'
          package: name
          installed: version
          fixed: resolved_in_version || `null`
      entity:
        type: vulnerability
        class: Vulnerability
        key: cve
        name: cve
        shared: true
        match: [vuln_id]
        properties: { vuln_id: cve, url: "details_link || `null`" }
