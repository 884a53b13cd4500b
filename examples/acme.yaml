# yaml-language-server: $schema=../integration.schema.json
# Reads Acme, a made-up device management tool. By default that is the API of `serve --demo`.
id: acme
layer: acme
schedule: "0 * * * *"
api:
  baseUrl: "${ACME_BASE_URL:-http://127.0.0.1:8080/demo/acme}"
  auth: { bearer: "${ACME_TOKEN:-demo}" }
  items: items
  paging: { style: link }
  concurrency: 16
steps:
  - id: fetch-account
    singleton:
      get: /account
      entity: { type: acme_account, class: Account, key: id, name: name }
  - id: fetch-users
    fetchEntities:
      get: /users
      entity: { type: acme_user, class: User, key: id, name: name, match: [email] }
      parent: { type: acme_account, class: HAS }
  - id: fetch-groups
    fetchEntities:
      get: /groups
      entity: { type: acme_group, class: UserGroup, key: id, name: name }
      parent: { type: acme_account, class: HAS }
  - id: fetch-devices
    fetchEntities:
      get: /devices
      entity: { type: acme_device, class: Device, key: id, name: name, match: [serial] }
  - id: fetch-group-to-user-relationships
    fetchRelationships:
      forEach: acme_group
      get: /groups/{id}/users
      class: HAS
      to: { type: acme_user, key: id }
  - id: fetch-device-applications
    fetchChildEntities:
      forEach: acme_device
      get: /devices/{id}/applications
      class: HAS
      entity: { type: acme_device_application, class: Application, key: id, name: name }
  - id: build-user-device-relationships
    buildChildRelationships:
      forEach: acme_user
      class: HAS
      to: { type: acme_device, key: device.id }
