# yaml-language-server: $schema=../../kinds.schema.json
# The standard kinds. They read what the connectors, Ansible and Insight store, and the rows that --class gives a class.
kinds:
  Host:
    description: A machine, physical or virtual
    where:
      or:
        - attribute: { name: _class, equals: Host, caseInsensitive: true }
        - attribute: { name: ansible.type, equals: host }
        - attribute: { name: insight_discovery.type, equals: host }
    fields:
      cloudId: { from: cloud_id, unique: true }
      uuid: {}
      serial: {}
      mac: { list: true }
      # A machine knows its own names better than its cloud does.
      fqdn: { layers: &agents [ansible, fleet, glpi] }
      hostname: { layers: *agents }
      nameTag: { description: Its tag Name in a cloud, from: { name: tags, path: Name } }
      ip: { type: IP, list: true, from: [ip, { name: default_ipv4, path: address }, ip_addresses] }
      publicIp: { type: IP, from: public_ip }
      osName: { from: [os_name, distribution, insight_discovery.os.name, guest_os], layers: *agents }
      osVersion: { from: [os_version, distribution_version, insight_discovery.os.version], layers: *agents }
      osProduct: { description: The system's name at endoflife.date, from: [os_product, os_name], layers: *agents }
      osCycle: { description: Its release there, from: [os_cycle, os_version], layers: *agents }
      cpus: { type: Int, from: [cpus, processor_vcpus, insight_discovery.cpu_count] }
      ramMB: { type: Int, from: [ram_mb, memtotal_mb, insight_discovery.ram] }
      manufacturer: { from: [manufacturer, insight_discovery.vendor] }
      model: { from: [model, insight_discovery.model] }
      state: {}
      provider: {}
      region: {}
      address: { description: Its address in Terraform }
      monitored: { description: Monitoring has it as a target, type: Boolean }
      <<: &common
        ownerName: { from: owner }
        environment: {}
        tags: { type: JSON }
    relations:
      hypervisor: { predicate: runs_on, kind: Host, one: true, impact: DEPENDS }
      guests: { predicate: runs_on, direction: INCOMING, kind: Host }
      workloads: { predicate: runs_on, direction: INCOMING, kind: Workload }
      services: { predicate: runs_on, direction: INCOMING, kind: Service }
      packages: &packages { predicate: has_package, kind: Package }
      vulnerabilities: &vulnerabilities
        predicate: affected_by
        kind: Vulnerability
        impact: DEPENDS
        fields: &finding { severity: {}, package: {}, installed: {}, fixed: {} }
      resources: { predicate: uses, kind: Resource, impact: DEPENDS }
      cluster: { predicate: part_of, kind: Cluster, one: true }
      site: { predicate: located_in, kind: Site, one: true, impact: DEPENDS }
      owner: &owner { predicate: owned_by, kind: Owner, one: true, link: { from: ownerName, to: [email, username, name] } }
      networks: { predicate: located_in, kind: Network, impact: DEPENDS, link: { from: ip, within: cidr } }
      release: { predicate: runs_release, kind: Release, one: true, link: { all: { osProduct: product, osCycle: cycle } } }

  Service:
    description: Something that the company runs for its users, from a list of its own
    where: { attribute: { name: _class, equals: Service, caseInsensitive: true } }
    fields:
      runsOn: { from: runs_on, list: true }
      dependsOn: { from: depends_on, list: true }
      criticality: {}
      <<: *common
    relations:
      owner: *owner
      hosts:
        predicate: runs_on
        kind: Host
        impact: DEPENDS
        link: { from: runsOn, split: ",;\n", to: [fqdn, hostname, name, nameTag, cloudId, ip] }
      needs: { predicate: depends_on, kind: Service, impact: DEPENDS, link: { from: dependsOn, split: ",;\n", to: name } }

  Workload:
    description: A pod, or what controls or serves pods
    where: { attribute: { name: _class, equals: Workload, caseInsensitive: true } }
    fields: { workloadType: { from: workload_type }, namespace: {}, state: {}, <<: *common }
    relations:
      host: { predicate: runs_on, kind: Host, one: true, impact: DEPENDS }
      images: { predicate: uses, kind: Image, impact: DEPENDS }
      controller: { predicate: part_of, kind: Workload, one: true, impact: SUPPORTS }
      parts: { description: What it controls, predicate: part_of, direction: INCOMING, kind: Workload }
      owner: *owner
      pods: { description: The pods of a Kubernetes service, predicate: uses, kind: Workload, impact: DEPENDS }

  Image:
    description: An image of a container
    where: { attribute: { name: _class, equals: Image, caseInsensitive: true } }
    fields: { imageDigest: { from: image_digest }, imageRef: { from: image_ref }, <<: *common }
    relations:
      workloads: { predicate: uses, direction: INCOMING, kind: Workload }
      packages: *packages
      vulnerabilities: *vulnerabilities

  Application:
    description: A program that was scanned outside of an image
    where: { attribute: { name: _class, equals: Application, caseInsensitive: true } }
    fields: { version: {}, <<: *common }
    relations: { packages: *packages, vulnerabilities: *vulnerabilities }

  Package:
    description: One version of a package
    where: { attribute: { name: _class, equals: Package, caseInsensitive: true } }
    fields: { purl: {}, version: { type: Version } }
    relations:
      hosts: { predicate: has_package, direction: INCOMING, kind: Host }
      images: { predicate: has_package, direction: INCOMING, kind: Image }
      applications: { predicate: has_package, direction: INCOMING, kind: Application }

  Vulnerability:
    description: A known flaw. How severe it is depends on where it is found, and so stands on its relations
    where: { attribute: { name: _class, equals: Vulnerability, caseInsensitive: true } }
    fields: { vulnId: { from: vuln_id }, url: {} }
    relations:
      hosts: { predicate: affected_by, direction: INCOMING, kind: Host, fields: *finding }
      images: { predicate: affected_by, direction: INCOMING, kind: Image, fields: *finding }
      applications: { predicate: affected_by, direction: INCOMING, kind: Application, fields: *finding }

  Resource:
    description: Whatever else a cloud or Terraform has
    where: { attribute: { name: _class, equals: Resource, caseInsensitive: true } }
    fields:
      cloudId: { from: cloud_id }
      resourceType: { from: resource_type }
      address: { description: Its address in Terraform }
      provider: {}
      region: {}
      public: { description: It is open to the internet, type: Boolean }
      encrypted: { type: Boolean }
      direction: { description: "Of a firewall's rule: ingress or egress" }
      peer: { description: The addresses or the group that a firewall's rule lets through }
      fromPort: { type: Int, from: from_port }
      toPort: { type: Int, from: to_port }
      <<: *common
    relations:
      hosts: { predicate: uses, direction: INCOMING, kind: Host }
      parts: { description: Such as the rules of a security group, predicate: part_of, direction: INCOMING, kind: Resource }
      owner: *owner

  Network:
    where: { attribute: { name: _class, equals: Network, caseInsensitive: true } }
    fields: { cloudId: { from: cloud_id }, cidr: {}, vlan: { type: Int }, address: {}, provider: {}, region: {}, <<: *common }
    relations:
      hosts: { predicate: located_in, direction: INCOMING, kind: Host }
      parent: { predicate: part_of, kind: Network, one: true, impact: DEPENDS }

  Person:
    plural: people
    where: { attribute: { name: _class, equals: Person, caseInsensitive: true } }
    fields: { email: { unique: true }, username: {}, department: {}, active: { type: Boolean } }
    relations:
      groups: { predicate: member_of, kind: Group }
      hosts: { predicate: owned_by, direction: INCOMING, kind: Host }
      services: { predicate: owned_by, direction: INCOMING, kind: Service }

  Group:
    where: { attribute: { name: _class, equals: Group, caseInsensitive: true } }
    fields: { email: {}, username: {}, department: {}, active: { type: Boolean } }
    relations:
      members: { predicate: member_of, direction: INCOMING, kind: Person }
      groups: { predicate: member_of, kind: Group }

  Owner:
    description: A person or a group, as whom an owner is found
    where: { attribute: { name: _class, in: [Person, Group], caseInsensitive: true } }
    fields: { email: {}, username: {}, department: {}, active: { type: Boolean } }
    relations:
      groups: { predicate: member_of, kind: Group }
      members: { predicate: member_of, direction: INCOMING, kind: Person }

  Site:
    where: { attribute: { name: _class, equals: Site, caseInsensitive: true } }
    fields: { region: {}, <<: *common }
    relations:
      hosts: { predicate: located_in, direction: INCOMING, kind: Host }
      networks: { predicate: located_in, direction: INCOMING, kind: Network }

  Cluster:
    where: { attribute: { name: _class, equals: Cluster, caseInsensitive: true } }
    fields: *common
    relations:
      hosts: { predicate: part_of, direction: INCOMING, kind: Host }

  Account:
    where: { attribute: { name: _class, equals: Account, caseInsensitive: true } }
    fields: { cloudId: { from: cloud_id }, provider: {}, <<: *common }
    relations:
      networks: { predicate: part_of, direction: INCOMING, kind: Network }

  Release:
    description: A release of an operating system or of another product
    where: { attribute: { name: _class, equals: Release, caseInsensitive: true } }
    fields: { product: {}, cycle: {}, eol: { description: The last day of its support, type: Date } }
    relations:
      hosts: { predicate: runs_release, direction: INCOMING, kind: Host }

questions:
  exposed_services:
    title: Services on a host with a critical vulnerability
    kind: Service
    where: [hosts.vulnerabilities@severity=CRITICAL]
    fields: [name, ownerName, owner, hosts, hosts.vulnerabilities]
    sort: [name]
  critical_hosts:
    title: Hosts with a critical vulnerability
    kind: Host
    where: [vulnerabilities@severity=CRITICAL]
    fields: [name, ownerName, vulnerabilities, vulnerabilities@package, vulnerabilities@fixed]
    sort: [name]
  critical_workloads:
    title: Pods whose image has a critical vulnerability
    kind: Workload
    where: [images.vulnerabilities@severity=CRITICAL]
    fields: [namespace, name, ownerName, host, images, images.vulnerabilities]
    sort: [namespace, name]
  unowned:
    title: Hosts without an owner
    kind: Host
    where: [ownerName=]
    fields: [name, environment, provider]
    sort: [name]
  unmonitored:
    title: Hosts that the connector prometheus does not know as monitored
    kind: Host
    not: [monitored=true]
    fields: [name, ownerName, state]
    sort: [name]
  end_of_life:
    title: Hosts whose system is past its end of life, as the connector endoflife has it
    kind: Host
    where: [release.eol<now]
    fields: [name, ownerName, release, release.eol]
    sort: [release.eol, name]
  open_to_the_internet:
    title: Hosts whose security group lets any address in, as the connector aws has it
    kind: Host
    where: [resources.parts.public=true]
    fields: [name, publicIp, resources, resources.parts.fromPort, resources.parts.toPort]
    sort: [name]
