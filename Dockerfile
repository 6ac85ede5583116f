FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bin socsweep

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home socsweep
COPY --from=build /source/target/release/socsweep /usr/local/bin/
USER socsweep
WORKDIR /home/socsweep
ENV SOCSWEEP_LISTEN=0.0.0.0:8080
EXPOSE 8080
ENTRYPOINT ["socsweep"]
CMD ["serve"]
