# yaml-language-server: $schema=../integration.schema.json
# Reads a GraphQL API. The one here is another Stratigraph server.
id: remote
api:
  baseUrl: "${REMOTE_URL:-http://127.0.0.1:8080}"
steps:
  - id: fetch-cis
    fetchEntities:
      post: /graphql
      body:
        query: "query ($after: String) { cis(after: $after) { nodes { id name } pageInfo { endCursor hasNextPage } } }"
      items: data.cis.nodes
      paging: { style: cursor, next: data.cis.pageInfo.endCursor, param: variables.after }
      entity: { type: remote_ci, key: id, name: name }
