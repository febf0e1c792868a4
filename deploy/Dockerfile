# To build the server's image, run this in the root of the repository:
#
#   docker build -f deploy/Dockerfile -t trackd .

FROM debian:12-slim AS build
WORKDIR /source
COPY . .
RUN ./dev deb

FROM python:3.12-slim AS tensorboard
RUN pip install --no-cache-dir "tensorboard~=2.22"
# TensorBoard runs in the server's group, 7878, so that it can read the export.
USER 7879:7878
EXPOSE 6006
ENTRYPOINT ["tensorboard", "--logdir", "/export", "--bind_all"]

FROM debian:12-slim AS trackd
RUN --mount=from=build,source=/source/dist,target=/dist \
    groupadd --gid 7878 trackd \
    && useradd --uid 7878 --gid trackd --home-dir /var/lib/trackd trackd \
    && apt-get update \
    && apt-get install -y --no-install-recommends /dist/trackd_*.deb \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o trackd -g trackd -m 0750 /var/lib/trackd/export
USER 7878:7878
ENV TRACKD_DATA=/var/lib/trackd TRACKD_LISTEN=0.0.0.0:7878 TRACKD_LOG_FORMAT=json
EXPOSE 7878 7879
ENTRYPOINT ["trackd"]
