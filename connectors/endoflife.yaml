# yaml-language-server: $schema=../integration.schema.json
id: endoflife
description: Releases with their last day, from endoflife.date
inputs:
  product: { description: "Its name there, such as debian, ubuntu, rhel or windows-server", required: true, each: true }
  url: { description: Another address than the public one, default: "https://endoflife.date" }
api:
  baseUrl: "${url}"
# An alias such as alpine is answered with the product's own name.
scopeFrom: { get: "/api/v1/products/${product}", key: result.name }
steps:
  - id: product
    singleton:
      get: /api/v1/products/${product}
      item: result
      entity: { type: product, key: name, transient: true }
  - id: releases
    fetchEntities:
      forEach: product
      items: releases
      entity:
        type: release
        class: Release
        key: name
        name: join(' ', [$parent.label, name])
        properties: { product: $parent.name, cycle: name, eol: eolFrom }
        types: { eol: Date }
