# yaml-language-server: $schema=../integration.schema.json
id: kubernetes
description: Nodes, pods and their controllers, services and images
inputs:
  cluster: { description: "The cluster's name, which is by default that of the context" }
  context: { description: A context of kubectl }
  file: { description: "In place of context: what kubectl get KINDS -A -o json has printed", path: true }
sources:
  objects:
    - when: file
      file: { path: "${file}", format: json }
    - when: context
      command:
        run:
          - kubectl
          - get
          - nodes,pods,replicasets,deployments,statefulsets,daemonsets,jobs,cronjobs,services,endpointslices
          - --all-namespaces
          - --output=json
          - --context=${context}
        allowEmpty: true
scopeFrom:
  key: cluster || context
  refuse:
    - { if: "!cluster && !context", because: "a file does not say which cluster it is of, so give the input cluster" }
    - if: "!cluster && regexIsMatch('^(default|admin|local|kubernetes-admin@.*|microk8s|minikube|kind-kind|.*-desktop)$', context)"
      because: many clusters have a context of this name, so give the input cluster
steps:
  - id: cluster
    singleton:
      entity: { type: k8s_cluster, class: Cluster, key: cluster || context, name: cluster || context, properties: {} }

  # A file without nodes or without pods is not all of a cluster, so these two steps fail on it, and remove nothing.
  - id: nodes
    fetchEntities:
      source: objects
      items: items
      entity:
        type: k8s_node
        class: Host
        where: kind == 'Node'
        key: metadata.name
        name: metadata.name
        match: [cloud_id, uuid, fqdn, hostname]
        properties:
          # Each cloud's ID as its own connector has it. The last part alone may be a name or a 0.
          cloud_id: >-
            (split(spec.providerID, '/') | (
              [0] == 'aws:' && starts_with([-1], 'i-') && [-1]
              || [0] == 'gce:' && join('/', ['projects', [2], 'zones', [3], 'instances', [4]])
              || [0] == 'azure:' && join('/', [2:])
            )) || `null`
          uuid: status.nodeInfo.systemUUID || `null`
          fqdn: fqdn(metadata.name) || `null`
          hostname: hostname(metadata.name) || `null`
          ip: distinct(status.addresses[?type == 'InternalIP'].address) || `null`
          public_ip: distinct(status.addresses[?type == 'ExternalIP'].address)[0] || `null`
          os_name: trim(regexMatch('^\D*', status.nodeInfo.osImage)[0]) || `null`
          os_version: regexMatch('\d[\d.]*', status.nodeInfo.osImage)[0] || `null`
          os_product: os_release(status.nodeInfo.osImage, '').product || `null`
          os_cycle: os_release(status.nodeInfo.osImage, '').cycle || `null`
          cpus: status.capacity.cpu || `null`
          ram_mb: mebibytes(status.capacity.memory) || `null`
          kubelet_version: status.nodeInfo.kubeletVersion || `null`
        types: { cpus: Integer }

  - id: pods
    fetchEntities:
      source: objects
      items: items
      entity:
        type: k8s_workload
        class: Workload
        where: kind == 'Pod'
        key: &key join('/', [kind, metadata.namespace, metadata.name])
        name: metadata.name
        properties:
          <<: &workload
            workload_type: kind
            namespace: metadata.namespace
            tags: metadata.labels || `null`
            owner: metadata.labels.owner || metadata.labels.team
            environment: metadata.labels.environment || `null`
          state: lower(status.phase) || `null`

  - id: controllers-and-services
    fetchEntities:
      source: objects
      items: items
      allowEmpty: true
      entity:
        type: k8s_workload
        class: Workload
        where: contains(['ReplicaSet', 'Deployment', 'StatefulSet', 'DaemonSet', 'Job', 'CronJob', 'Service'], kind)
        key: *key
        name: metadata.name
        properties: *workload

  # A tag moves, so an image is known by the digest that runs, and by its tag only until a container has started.
  - id: images
    fetchChildEntities:
      forEach: k8s_workload
      items: "kind == 'Pod' && [spec.initContainers, spec.containers][].{name: name, image: image} || `[]`"
      allowEmpty: true
      predicate: uses
      entity:
        type: k8s_image
        class: Image
        key: >-
          split(([$parent.status.initContainerStatuses, $parent.status.containerStatuses][] | [?name == $item.name])[0].imageID, '@')[1]
          || split(image, '@')[1] || image_ref(image) || image
        name: image_ref(image) || image
        shared: true
        match: [image_digest, image_ref]
        properties:
          image_digest: >-
            split(([$parent.status.initContainerStatuses, $parent.status.containerStatuses][] | [?name == $item.name])[0].imageID, '@')[1]
            || split(image, '@')[1]
          image_ref: image_ref(image) || `null`

  - id: endpoints
    fetchEntities:
      source: objects
      items: items
      allowEmpty: true
      entity: { type: k8s_endpoint_slice, where: kind == 'EndpointSlice', key: *key, transient: true }

  - id: nodes-in-cluster
    buildChildRelationships:
      forEach: k8s_node
      predicate: part_of
      to: { type: k8s_cluster, key: $inputs.cluster || $inputs.context }
  - id: pods-on-nodes
    buildChildRelationships:
      forEach: k8s_workload
      predicate: runs_on
      to: { type: k8s_node, key: "spec.nodeName || `null`", optional: true }
  # An owner may be of a kind that is not read, such as an operator's own.
  - id: owners
    buildChildRelationships:
      forEach: k8s_workload
      predicate: part_of
      to:
        type: k8s_workload
        key: metadata.ownerReferences[].join('/', [kind, $item.metadata.namespace, name]) || `null`
        optional: true
  - id: pods-of-services
    buildChildRelationships:
      forEach: k8s_endpoint_slice
      predicate: uses
      from:
        type: k8s_workload
        key: join('/', ['Service', metadata.namespace, metadata.labels."kubernetes.io/service-name" || ''])
        optional: true
      to:
        type: k8s_workload
        key: endpoints[?targetRef.kind == 'Pod'].join('/', ['Pod', $item.metadata.namespace, targetRef.name]) || `null`
        optional: true
