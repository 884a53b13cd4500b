# yaml-language-server: $schema=../integration.schema.json
id: gcp
description: Instances and networks of Google Compute Engine
inputs:
  project: { description: The project's ID, required: true, each: true }
  url: { description: Another address than Google's, default: "https://compute.googleapis.com" }
api:
  baseUrl: "${url}"
  auth: { command: [gcloud, auth, print-access-token] }
  paging: { style: cursor, next: nextPageToken, param: pageToken }
scope: "${project}"
steps:
  # A zone that does not answer is listed under unreachables, and then nothing is removed.
  - id: instances
    fetchEntities:
      get: /compute/v1/projects/${project}/aggregated/instances?returnPartialSuccess=true
      items: items.*.instances[]
      allowEmpty: true
      entity:
        type: gcp_instance
        class: Host
        key: id
        name: name
        match: [cloud_id, fqdn, hostname]
        properties:
          # Terraform and Kubernetes know an instance by this path, and not by its number.
          cloud_id: &path regexMatch('projects/.*', selfLink)[0]
          fqdn: fqdn(hostname) || `null`
          hostname: hostname(hostname || name)
          ip: distinct(networkInterfaces[].networkIP) || `null`
          public_ip: distinct(networkInterfaces[].accessConfigs[].natIP)[0] || `null`
          model: split(machineType, '/')[-1]
          state: status == 'TERMINATED' && 'stopped' || lower(status)
          provider: "'gcp'"
          region: regexMatch('zones/(.*)-', zone)[1]
          tags: labels || `null`
          owner: labels.owner || `null`
          environment: labels.environment || `null`

  - id: networks
    fetchEntities:
      get: /compute/v1/projects/${project}/global/networks
      items: items
      allowEmpty: true
      entity:
        type: gcp_network
        class: Network
        key: *path
        name: name
        match: [cloud_id]
        properties: { cloud_id: *path, provider: "'gcp'" }

  - id: subnetworks
    fetchEntities:
      get: /compute/v1/projects/${project}/aggregated/subnetworks?returnPartialSuccess=true
      items: items.*.subnetworks[]
      allowEmpty: true
      entity:
        type: gcp_subnetwork
        class: Network
        key: *path
        name: name
        match: [cloud_id]
        properties: { cloud_id: *path, cidr: "ipCidrRange || `null`", provider: "'gcp'", region: "split(region, '/')[-1]" }

  - id: subnetworks-in-networks
    buildChildRelationships:
      forEach: gcp_subnetwork
      predicate: part_of
      to: { type: gcp_network, key: "regexMatch('projects/.*', network)[0]", optional: true }
  # A shared network belongs to another project.
  - id: instances-in-subnetworks
    buildChildRelationships:
      forEach: gcp_instance
      predicate: located_in
      to: { type: gcp_subnetwork, key: "networkInterfaces[].regexMatch('projects/.*', subnetwork)[0]", optional: true }
