# yaml-language-server: $schema=../integration.schema.json
id: nmap
description: The hosts that answer a scan, with their open ports
inputs:
  file: { description: The output of nmap -oX, required: true, each: true, path: true }
  name: { description: "What tells this scan from others with the same targets, such as its site" }
sources:
  # Its totals count the addresses that it tried.
  scan: [file: { path: "${file}", format: xml, ignoreSign: [runstats] }]
scopeFrom:
  source: scan
  # The addresses in the command, such as 192.0.2.0/24, and the names that were scanned. The rest of a command may have
  # a password.
  key: >-
    join(' ', distinct([
      $inputs.name,
      split(args, ' ')[?regexIsMatch('^(\d+(\.[\d,*-]+){3}|[\da-f]*(:[\da-f]*){2,7})(/\d+)?$', @)],
      !($inputs.name) && (host[].hostnames[].hostname[] | [?type == 'user'].name) || `null`
    ][]))
  latest: to_number(start)
  refuse:
    - { if: "!args || !runstats", because: it is not the XML of a scan that has ended }
    - { if: "runstats[0].finished[0].exit == 'error'", because: the scan has failed }
    - if: "!($inputs.name) && regexIsMatch(' -i[LR]', args)"
      because: the scan does not say what its targets were, so give the input name
steps:
  # A host has a MAC address only where it is in the scanner's own network.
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
        # An address may go to another machine, and a router may answer for several.
        key: join(' ', address[].addr)
        name: hostnames[0].hostname[0].name || address[0].addr
        match: [mac, fqdn]
        properties:
          ip: (address[?addrtype != 'mac'].addr)[0]
          mac: (address[?addrtype == 'mac'].addr)[0] || `null`
          fqdn: fqdn((hostnames[0].hostname[?type == 'PTR'].name)[0]) || `null`
          open_ports: distinct(ports[0].port[?state[0].state == 'open'].join('/', [portid, protocol])) || `null`
