# Edit anchorwatch.toml, put its secrets and the cloud's credentials into secrets.env, and run `docker compose up -d`.
name: anchorwatch
services:
  anchorwatch:
    build: ..
    image: anchorwatch
    restart: unless-stopped
    env_file: secrets.env
    ports: ["127.0.0.1:8080:8080"]
    volumes:
      - ./anchorwatch.toml:/etc/anchorwatch/anchorwatch.toml:ro
      - home:/var/lib/anchorwatch
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
volumes:
  home:
