openapi: 3.0.3
info: { title: Acme API, version: "1" }
servers: [{ url: "http://127.0.0.1:8080/demo/acme" }]
paths:
  /account:
    get:
      responses:
        200:
          description: The account
          content: { application/json: { schema: { $ref: "#/components/schemas/Account" } } }
  /users:
    get: { responses: { 200: { $ref: "#/components/responses/Users" } } }
  /groups:
    get:
      responses:
        200:
          description: A page of groups
          headers: &link { Link: { schema: { type: string } } }
          content:
            application/json:
              schema: { properties: { items: { type: array, items: { $ref: "#/components/schemas/Group" } } } }
  /groups/{groupId}/users:
    parameters: [{ name: groupId, in: path, required: true, schema: { type: string } }]
    get: { responses: { 200: { $ref: "#/components/responses/Users" } } }
  /devices:
    get:
      responses:
        200:
          description: A page of devices
          headers: *link
          content:
            application/json:
              schema: { properties: { items: { type: array, items: { $ref: "#/components/schemas/Device" } } } }
  /devices/{deviceId}/applications:
    parameters: [{ name: deviceId, in: path, required: true, schema: { type: string } }]
    get:
      responses:
        200:
          description: A page of applications
          headers: *link
          content:
            application/json:
              schema: { properties: { items: { type: array, items: { $ref: "#/components/schemas/Application" } } } }
components:
  securitySchemes:
    token: { type: http, scheme: bearer }
  responses:
    Users:
      description: A page of users
      headers: *link
      content:
        application/json:
          schema: { properties: { items: { type: array, items: { $ref: "#/components/schemas/User" } } } }
  schemas:
    Account: &named
      properties: { id: { type: string }, name: { type: string } }
    Group: *named
    Application: *named
    Device:
      properties: { id: { type: string }, name: { type: string }, serial: { type: string } }
    User:
      properties:
        id: { type: string }
        name: { type: string }
        email: { type: string }
        device: { type: object, nullable: true, properties: { id: { type: string } } }
