# The Secret anchorwatch holds ANCHORWATCH_API_TOKEN, GIT_TOKEN and NATS_PASSWORD.
# To run the checks in this pod, take out [queue] and `pool`, and give it a worker's resources and credentials.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: anchorwatch
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: anchorwatch
data:
  anchorwatch.toml: |
    api_token = { env = "ANCHORWATCH_API_TOKEN" }

    [queue]
    nats_url = "tls://nats.example.com:4222"
    user = "server"
    password = { env = "NATS_PASSWORD" }

    [[repository]]
    name = "infra"
    url = "https://git.example.com/acme/infra.git"
    token = { env = "GIT_TOKEN" }
    pool = "prod"
---
apiVersion: v1
kind: Service
metadata:
  name: anchorwatch
spec:
  selector: {app.kubernetes.io/name: anchorwatch}
  ports:
    - {name: http, port: 8080}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: anchorwatch
spec:
  # The server is a single instance.
  replicas: 1
  serviceName: anchorwatch
  selector:
    matchLabels: {app.kubernetes.io/name: anchorwatch}
  template:
    metadata:
      labels: {app.kubernetes.io/name: anchorwatch}
    spec:
      serviceAccountName: anchorwatch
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
          envFrom:
            - secretRef: {name: anchorwatch}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 10
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/anchorwatch, readOnly: true}
            - {name: home, mountPath: /var/lib/anchorwatch}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: anchorwatch}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: home}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
