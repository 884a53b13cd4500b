# yaml-language-server: $schema=../integration.schema.json
id: prometheus
description: The hosts that Prometheus monitors
inputs:
  url: { description: The address of Prometheus, required: true, default: "${PROMETHEUS_URL}" }
  token: { description: "A bearer token, if it needs one", default: "${PROMETHEUS_TOKEN}", secret: true }
  ca_file: { description: The certificates of a private CA, path: true }
  query:
    description: "PromQL that gives one series for each host, with the labels host and perhaps nodename"
    # Each target's address without its port, whether it is up or not. Pods and probed URLs are no hosts. The node
    # exporter names a host that is scraped by its IP address.
    default: >-
      topk by (host) (1, group by (host, nodename) (label_replace(
        last_over_time(node_uname_info[1d]) and on (instance) up, "host", "$1", "instance", "([^/]+?)(:[0-9]+)?")))
      or on (host) group by (host) (label_replace(up{pod=""}, "host", "$1", "instance", "([^/]+?)(:[0-9]+)?"))
api:
  baseUrl: "${url}"
  headers: { Authorization: "Bearer ${token}" }
  caFile: "${ca_file}"
scopeFrom: { key: "join('/', split(lower(url), '/')[2:] | [?@])" }
steps:
  - id: hosts
    fetchEntities:
      get: /api/v1/query?query=${query}
      # A target such as localhost or node-exporter is not the name of its machine.
      items: >-
        data.result[].metric.{
          host: host,
          name: hostname(host) && !regexIsMatch('^(localhost|.*exporter)([.]|$)', host) && host || nodename || host
        }
      entity:
        type: prometheus_host
        class: Host
        where: host
        key: host
        name: hostname(name) || name
        match: [fqdn, hostname]
        properties:
          monitored: "`true`"
          fqdn: fqdn(name) || `null`
          hostname: hostname(name) || `null`
          ip: "!hostname(host) && replace(replace(host, '[', ''), ']', '') || `null`"
