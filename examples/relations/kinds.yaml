kinds:
  Service:
    where: { inLayer: services }
    fields: { ownerName: { from: owner }, runsOn: { from: runs_on } }
    relations:
      owner: { kind: Person, one: true, predicate: owned_by, link: { from: ownerName, to: [email, name] } }
      hosts: { kind: Host, predicate: runs_on, impact: DEPENDS, link: { from: runsOn, split: ",;", to: [fqdn, name] } }
  Person:
    where: { inLayer: people }
    fields: { email: {}, department: {} }
  Host:
    where: { attribute: { name: _type, equals: vm } }
    fields: { fqdn: {}, ip: { type: IP } }
    relations:
      services: { kind: Service, predicate: runs_on, direction: INCOMING }
      hypervisor: { kind: Hypervisor, one: true, predicate: hosts, direction: INCOMING, impact: DEPENDS }
      network: { kind: Network, one: true, predicate: in_network, link: { from: ip, within: cidr } }
      stores: { kind: Store, predicate: stores_on, impact: DEPENDS, fields: { sizeGB: { type: Int, from: size_gb } } }
  Hypervisor:
    where: { attribute: { name: _type, equals: hypervisor } }
  Store:
    where: { attribute: { name: _type, equals: store } }
  Network:
    where: { inLayer: networks }
    fields: { cidr: {} }
