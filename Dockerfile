FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release

FROM ghcr.io/opentofu/opentofu:1.11.5-minimal@sha256:d0cddf6b5f471de1322badb0dee599f19e10b655a60787ce90445a56ac3ba970 AS tofu

# Terraform's licence leaves it to you to add it. See docs/deployment.md.
FROM build AS terraform
ARG TARGETARCH
ARG TERRAFORM_VERSION=""
ARG TERRAFORM_SHA256=""
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
RUN mkdir /programs && if [ -n "$TERRAFORM_VERSION" ]; then \
      curl --fail --silent --show-error --location --output terraform.zip \
        "https://releases.hashicorp.com/terraform/${TERRAFORM_VERSION}/terraform_${TERRAFORM_VERSION}_linux_${TARGETARCH}.zip" \
      && echo "${TERRAFORM_SHA256}  terraform.zip" | sha256sum --check \
      && unzip terraform.zip terraform -d /programs; \
    fi

FROM debian:bookworm-slim
# Debian withdraws a version once it has a fix, so pins would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl git openssh-client tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-log-init --create-home --home-dir /var/lib/anchorwatch anchorwatch
COPY --from=tofu /usr/local/bin/tofu /usr/local/bin/
COPY --from=terraform /programs/ /usr/local/bin/
COPY --from=build /source/target/release/anchorwatch /usr/local/bin/
USER 10001
WORKDIR /etc/anchorwatch
VOLUME /var/lib/anchorwatch
EXPOSE 8080
HEALTHCHECK --interval=30s --timeout=10s --start-period=30s \
  CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:8080/readyz"]
# tini reaps the providers that a killed Terraform leaves to process 1.
ENTRYPOINT ["tini", "--", "anchorwatch"]
CMD ["serve", "--config", "anchorwatch.toml", "--listen", "0.0.0.0:8080", "--data-dir", "/var/lib/anchorwatch/data"]
