# One pool. The Secret anchorwatch-prod holds GIT_TOKEN, NATS_PASSWORD and MASKING_KEY.
# Bind the service account to a read-only role in the pool's cloud account.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: anchorwatch-prod
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: anchorwatch-prod
data:
  anchorwatch.toml: |
    concurrency = 2

    [queue]
    nats_url = "tls://nats.example.com:4222"
    user = "prod"
    password = { env = "NATS_PASSWORD" }
    masking_key = { env = "MASKING_KEY" }

    [[repository]]
    name = "infra"
    url = "https://git.example.com/acme/infra.git"
    token = { env = "GIT_TOKEN" }
    pool = "prod"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: anchorwatch-prod
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: anchorwatch-prod}
  template:
    metadata:
      labels: {app.kubernetes.io/name: anchorwatch-prod}
    spec:
      serviceAccountName: anchorwatch-prod
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: anchorwatch
          image: anchorwatch:0.2.0
          args: [worker, --config, anchorwatch.toml, --pool, prod]
          envFrom:
            - secretRef: {name: anchorwatch-prod}
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {memory: 3Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/anchorwatch, readOnly: true}
            - {name: home, mountPath: /var/lib/anchorwatch}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: anchorwatch-prod}}
        - {name: tmp, emptyDir: {}}
        - {name: home, emptyDir: {}}
