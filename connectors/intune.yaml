# yaml-language-server: $schema=../integration.schema.json
id: intune
description: The people of Entra ID and the devices of Intune
inputs:
  tenant: { description: The tenant's ID, required: true, default: "${AZURE_TENANT_ID}" }
  client_id: { description: The ID of an app registration, required: true, default: "${AZURE_CLIENT_ID}" }
  client_secret: { description: Its secret, required: true, default: "${AZURE_CLIENT_SECRET}", secret: true }
  url: { description: The address of a national cloud, default: "https://graph.microsoft.com" }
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
  items: value
  paging: { style: nextUrl, next: '"@odata.nextLink"' }
scopeFrom: { key: lower(tenant) }
steps:
  - id: people
    fetchEntities:
      get: /v1.0/users?$top=999&$select=id,displayName,mail,userPrincipalName,department,accountEnabled
      entity:
        type: entra_user
        class: Person
        key: id
        name: displayName
        match: [email]
        properties:
          email: mail || userPrincipalName
          username: userPrincipalName
          department: department || `null`
          active: accountEnabled || accountEnabled != `false`

  - id: devices
    fetchEntities:
      get: /v1.0/deviceManagement/managedDevices?$select=id,deviceName,serialNumber,wiFiMacAddress,operatingSystem,osVersion,manufacturer,model,userPrincipalName,complianceState
      entity:
        type: intune_device
        class: Host
        key: id
        name: deviceName
        match: [serial, mac, hostname]
        properties:
          serial: serialNumber || `null`
          mac: wiFiMacAddress || `null`
          # The name of a phone is whatever its user has typed, and often just iPhone.
          hostname: regexIsMatch('^(Windows|macOS|Linux)', operatingSystem) && hostname(deviceName) || `null`
          os_name: operatingSystem
          os_version: osVersion
          os_product: os_release(operatingSystem, osVersion).product || `null`
          os_cycle: os_release(operatingSystem, osVersion).cycle || `null`
          manufacturer: manufacturer || `null`
          model: model || `null`
          owner: userPrincipalName || `null`
          compliance: complianceState
