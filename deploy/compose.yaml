# Runs a trackd server with its web page, and a TensorBoard that reads its export. To set them up, run
# these commands in this folder.
# Replace tracker.example.com with the name that clients use to reach this machine.
#
#   docker compose run --rm trackd cert /var/lib/trackd/tls --host tracker.example.com
#   docker compose run --rm trackd token create admin --role admin
#   docker compose up --detach
#   docker compose cp trackd:/var/lib/trackd/tls/ca.crt .
name: trackd

services:
  trackd:
    build: {context: .., dockerfile: deploy/Dockerfile, target: trackd}
    environment:
      TRACKD_TLS_CERT: /var/lib/trackd/tls/server.crt
      TRACKD_TLS_KEY: /var/lib/trackd/tls/server.key
      TRACKD_WEB: 0.0.0.0:7879
    ports: ["7878:7878", "7879:7879"]
    volumes: ["store:/var/lib/trackd", "export:/var/lib/trackd/export"]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    stop_grace_period: 1m

  # TensorBoard has no login, and anyone who can reach it sees every project. Its port is therefore
  # open only to this machine. Use an SSH tunnel, or put a proxy with a login in front of it.
  tensorboard:
    build: {context: .., dockerfile: deploy/Dockerfile, target: tensorboard}
    depends_on: [trackd]
    ports: ["127.0.0.1:6006:6006"]
    volumes: ["export:/export:ro"]
    tmpfs: [/tmp]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    ulimits: {nofile: 65536}
    restart: unless-stopped

volumes:
  store:
  export:
