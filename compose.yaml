# Set STRATIGRAPH_ADMIN_TOKEN and POSTGRES_PASSWORD, for example in a file .env, and run: docker compose up
services:
  stratigraph:
    build: .
    restart: unless-stopped
    ports: ["127.0.0.1:8080:8080"]
    environment:
      STRATIGRAPH_ADMIN_TOKEN: ${STRATIGRAPH_ADMIN_TOKEN:?}
      STRATIGRAPH_DATABASE: postgres://stratigraph@postgres/stratigraph
      PGPASSWORD: ${POSTGRES_PASSWORD:?}
    depends_on:
      postgres: { condition: service_healthy }
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: stratigraph
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "stratigraph"]
      interval: 2s
      retries: 30
volumes:
  postgres:
