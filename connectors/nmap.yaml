# yaml-language-server: $schema=../integration.schema.json
id: nmap
description: The hosts that answer a scan, with their open ports
inputs:
  file: { description: The output of nmap -oX, required: true, each: true, path: true }
sources:
  # Its totals count the addresses that it tried.
  scan: [file: { path: "${file}", format: xml, ignoreSign: [runstats] }]
scopeFrom:
  source: scan
  # The scan's command, without the files that it writes.
  key: trim(join('', map(&regexMatch('^(?:[XANGS] ?\S+)?(.*)', @)[1], split(args, ' -o'))))
  latest: to_number(start)
  refuse:
    - { if: "!args || !runstats", because: it is not the XML of a scan that has ended }
    - { if: "runstats[0].finished[0].exit == 'error'", because: the scan has failed }
steps:
  # Scans may overlap. A host has a MAC address only where it is in the scanner's own network.
  - id: hosts
    fetchEntities:
      source: scan
      items: host || `[]`
      allowEmpty: true
      entity:
        type: nmap_host
        class: Host
        # With -Pn, every address counts as up.
        where: status[0].state == 'up' && (status[0].reason != 'user-set' || ports[0].port[?state[0].state != 'filtered'])
        key: (address[?addrtype != 'mac'].addr)[0]
        name: hostnames[0].hostname[0].name || address[0].addr
        shared: true
        match: [mac, fqdn]
        properties:
          ip: (address[?addrtype != 'mac'].addr)[0]
          mac: (address[?addrtype == 'mac'].addr)[0] || `null`
          fqdn: fqdn((hostnames[0].hostname[?type == 'PTR'].name)[0]) || `null`
          open_ports: distinct(ports[0].port[?state[0].state == 'open'].join('/', [portid, protocol])) || `null`
