FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release

FROM ghcr.io/opentofu/opentofu:1.11.5-minimal AS tofu

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git openssh-client tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /var/lib/anchorwatch anchorwatch
COPY --from=tofu /usr/local/bin/tofu /usr/local/bin/
COPY --from=build /source/target/release/anchorwatch /usr/local/bin/
USER 10001
WORKDIR /etc/anchorwatch
VOLUME /var/lib/anchorwatch
EXPOSE 8080
# tini reaps the providers that a killed Terraform leaves to process 1.
ENTRYPOINT ["tini", "--", "anchorwatch"]
CMD ["serve", "--config", "anchorwatch.toml", "--listen", "0.0.0.0:8080", "--data-dir", "/var/lib/anchorwatch/data"]
