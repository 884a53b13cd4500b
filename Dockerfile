# No test builds this image, as that needs a container engine.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /usr/local

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home --home-dir /data stratigraph
COPY --from=build /usr/local/bin/stratigraph /usr/local/bin/
USER stratigraph
WORKDIR /data
VOLUME /data
# It refuses to start like this without STRATIGRAPH_ADMIN_TOKEN.
ENV STRATIGRAPH_LISTEN=0.0.0.0:8080
EXPOSE 8080
ENTRYPOINT ["stratigraph"]
CMD ["serve"]
