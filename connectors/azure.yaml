# yaml-language-server: $schema=../integration.schema.json
id: azure
description: Virtual machines and networks, from Azure Resource Graph
inputs:
  subscription: { description: The subscription's ID, required: true, default: "${AZURE_SUBSCRIPTION_ID}", each: true }
  tenant: { description: The tenant's ID, required: true, default: "${AZURE_TENANT_ID}" }
  client_id: { description: The ID of an app registration, required: true, default: "${AZURE_CLIENT_ID}" }
  client_secret: { description: Its secret, required: true, default: "${AZURE_CLIENT_SECRET}", secret: true }
  url: { description: The address of a national cloud, default: "https://management.azure.com" }
  login_url: { description: Its address for logins, default: "https://login.microsoftonline.com" }
api:
  baseUrl: "${url}"
  auth:
    oauth2:
      tokenUrl: "${login_url}/${tenant}/oauth2/v2.0/token"
      clientId: "${client_id}"
      clientSecret: "${client_secret}"
      clientAuth: form
      params: { scope: "${url}/.default" }
  items: data
  # Pages may overlap unless a query is sorted by a unique column. If resultTruncated is set, nothing is removed.
  paging: { style: cursor, next: '"$skipToken"', param: options.$skipToken, total: totalRecords }
scopeFrom: { key: lower(subscription) }
steps:
  - id: machines
    fetchEntities:
      post: &graph /providers/Microsoft.ResourceGraph/resources?api-version=2022-10-01
      body:
        subscriptions: ["${subscription}"]
        options: { $top: 1000, resultFormat: objectArray }
        query: >-
          resources | where type =~ 'microsoft.compute/virtualmachines' | extend machine = tolower(id)
          | join kind=leftouter (
            resources | where type =~ 'microsoft.network/networkinterfaces'
            | project machine = tolower(tostring(properties.virtualMachine.id)), mac = tostring(properties.macAddress),
              ip = tostring(properties.ipConfigurations[0].properties.privateIPAddress),
              subnet = tostring(properties.ipConfigurations[0].properties.subnet.id)
            | summarize macs = make_list(mac), ips = make_list(ip), subnets = make_list(subnet) by machine
          ) on machine
          | project id, name, location, tags, macs, ips, subnets, vmId = tostring(properties.vmId),
            size = tostring(properties.hardwareProfile.vmSize), computerName = tostring(properties.osProfile.computerName),
            power = tostring(properties.extended.instanceView.powerState.code)
          | order by id asc
      entity:
        type: azure_machine
        class: Host
        key: vmId || lower(id)
        name: name
        match: [cloud_id, uuid, mac, hostname]
        properties:
          <<: &common
            cloud_id: lower(id)
            provider: "'azure'"
            region: location
            tags: tags || `null`
            owner: tags.owner || tags.Owner
            environment: tags.environment || tags.Environment
          uuid: vmId || `null`
          mac: distinct(macs) || `null`
          hostname: hostname(computerName) || `null`
          ip: distinct(ips) || `null`
          model: size
          state: replace(split(power, '/')[1], 'deallocated', 'stopped') || `null`

  - id: networks
    fetchEntities:
      post: *graph
      body:
        subscriptions: ["${subscription}"]
        options: { $top: 1000, resultFormat: objectArray }
        query: >-
          resources | where type =~ 'microsoft.network/virtualnetworks'
          | project id, name, location, tags, prefixes = properties.addressSpace.addressPrefixes, subnets = properties.subnets
          | order by id asc
      entity:
        type: azure_network
        class: Network
        key: lower(id)
        name: name
        match: [cloud_id]
        properties: { <<: *common, cidr: "prefixes[0] || `null`" }

  - id: subnets
    fetchEntities:
      forEach: azure_network
      items: subnets
      allowEmpty: true
      entity:
        type: azure_subnet
        class: Network
        key: lower(id)
        name: name
        match: [cloud_id]
        properties:
          cloud_id: lower(id)
          provider: "'azure'"
          region: $parent.location
          cidr: properties.addressPrefix || properties.addressPrefixes[0]

  - id: subnets-in-networks
    buildChildRelationships: { forEach: azure_subnet, predicate: part_of, to: { type: azure_network, key: lower($parent.id) } }
  - id: machines-in-subnets
    buildChildRelationships:
      forEach: azure_machine
      predicate: located_in
      to: { type: azure_subnet, key: "subnets[].lower(@) || `null`", optional: true }
