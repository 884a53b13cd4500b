# The demo's further sources, in the vocabulary of the connectors. Something with `since` came that many days ago, and
# something with `until` went then. Each source sends all that it knows on each of those days.
- layer: demo_directory
  description: People and groups, as the directory has them
  entities:
    - { type: person, class: Person, name: Ada, properties: { email: ada@example.com, department: Sales, active: true } }
    - { type: person, class: Person, name: Grace, properties: { email: grace@example.com, department: IT, active: true } }
    - { type: person, class: Person, name: Alan, until: 6, properties: { email: alan@example.com, department: IT, active: true } }
    - { type: person, class: Person, name: Alan, since: 6, properties: { email: alan@example.com, department: IT, active: false } }
    - { type: group, class: Group, name: on-call }
  relationships:
    - { from: [Grace], predicate: member_of, to: on-call }
    - { from: [Alan], predicate: member_of, to: on-call, until: 6 }

- layer: demo_services
  description: The company's own list of services
  match: __name
  entities:
    - { type: service, class: Service, name: shop, properties: { criticality: high } }
    - { type: service, class: Service, name: orders-db, properties: { criticality: high, owner: grace@example.com } }
    - { type: service, class: Service, name: wiki, since: 21, properties: { criticality: low, owner: alan@example.com, runs_on: web-1 } }

- layer: demo_releases
  description: The last day of each system's support
  entities:
    - { type: release, class: Release, name: Debian 12, properties: { product: debian, cycle: "12", eol: "2028-06-30" } }
    - { type: release, class: Release, name: Windows Server 2012 R2, properties: { product: windows-server, cycle: 2012-r2, eol: "2023-10-10" } }

- layer: demo_agent
  description: What an agent finds on each machine, with its vulnerabilities
  match: fqdn
  entities:
    - type: vm
      class: Host
      name: web-1
      properties: { fqdn: web-1.example.com, ip: 192.0.2.11, cpus: 4, ram_mb: 8192, os_name: Debian, os_version: "12" }
    - type: vm
      class: Host
      name: web-2
      properties: { fqdn: web-2.example.com, ip: 192.0.2.12, cpus: 4, ram_mb: 8192, os_name: Debian, os_version: "12" }
    - type: vm
      class: Host
      name: db-1
      properties: { fqdn: db-1.example.com, ip: 192.0.2.21, cpus: 16, ram_mb: 65536, os_name: Debian, os_version: "12" }
    - type: vm
      class: Host
      name: build-1
      since: 25
      properties: { fqdn: build-1.example.com, cpus: 8, ram_mb: 32768, os_name: Windows Server, os_product: windows-server, os_cycle: 2012-r2 }
    - { type: package, class: Package, name: libexpat1, key: expat, properties: { purl: "pkg:deb/debian/libexpat1@2.5.0-1", version: 2.5.0-1 } }
    - type: package
      class: Package
      name: libexpat1
      key: mended expat
      since: 9
      properties: { purl: "pkg:deb/debian/libexpat1@2.5.0-1%2Bdeb12u1", version: 2.5.0-1+deb12u1 }
    - { type: vulnerability, class: Vulnerability, name: CVE-2024-45491, since: 18, properties: { vuln_id: CVE-2024-45491 } }
    - { type: vulnerability, class: Vulnerability, name: CVE-2024-6387, until: 14, properties: { vuln_id: CVE-2024-6387 } }
  relationships:
    - { from: [web-2, db-1], predicate: has_package, to: expat }
    - { from: [web-1], predicate: has_package, to: expat, until: 9 }
    - { from: [web-1], predicate: has_package, to: mended expat, since: 9 }
    - from: [web-2, db-1]
      predicate: affected_by
      to: CVE-2024-45491
      since: 18
      properties: &expat { severity: CRITICAL, package: libexpat1, installed: 2.5.0-1, fixed: 2.5.0-1+deb12u1 }
    - { from: [web-1], predicate: affected_by, to: CVE-2024-45491, since: 18, until: 9, properties: *expat }
    - from: [web-1, web-2, db-1]
      predicate: affected_by
      to: CVE-2024-6387
      until: 14
      properties: { severity: HIGH, package: openssh-server, installed: "1:9.2p1-2+deb12u2", fixed: "1:9.2p1-2+deb12u3" }
