# Reads the scan of `nmap -oX scan.xml` that lies beside this file: hosts that are up, and their open ports.
id: nmap
steps:
  - id: hosts
    fetchEntities:
      file: { path: scan.xml, items: "host[?status[0].state == 'up']" }
      entity:
        type: nmap_host
        key: address[0].addr
        name: hostnames[0].hostname[0].name || address[0].addr
        properties:
          ip: address[0].addr
          mac: address[?addrtype == 'mac'].addr | [0] || `null`
        match: [mac]
  - id: ports
    fetchChildEntities:
      forEach: nmap_host
      items: ports[0].port[?state[0].state == 'open']
      class: HAS
      entity:
        type: nmap_port
        key: [protocol, portid]
        name: join('/', [portid, protocol])
        properties: { port: portid, protocol: protocol, service: "service[0].name || `null`" }
        types: { port: Integer }
