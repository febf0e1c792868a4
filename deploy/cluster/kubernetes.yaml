# Runs trackd replicas on a PostgreSQL database and an S3 bucket that you provide.
#
# 1. Build the image from the Dockerfile, and push it to a registry that your cluster can reach.
# 2. Put the image's name in the `image` field below.
# 3. Create a file store.env that sets TRACKD_DATABASE, TRACKD_BLOBS, PGPASSWORD and the AWS_
#    variables. Set the same variables in your shell.
# 4. Run these commands:
#
#   trackd token create admin --role admin
#   trackd cert tls --host trackd --host trackd.NAMESPACE.svc
#   kubectl create secret tls trackd-tls --cert tls/server.crt --key tls/server.key
#   kubectl create secret generic trackd-store --from-env-file store.env
#   kubectl apply -f kubernetes.yaml
apiVersion: v1
kind: Service
metadata:
  name: trackd
spec:
  selector: {app.kubernetes.io/name: trackd}
  ports:
    - {name: grpc, port: 7878}
    - {name: web, port: 7879}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: trackd
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: trackd}
  template:
    metadata:
      labels: {app.kubernetes.io/name: trackd}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9878"}
    spec:
      automountServiceAccountToken: false
      # Service links would add variables that start with TRACKD_, like trackd's own settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 7878
        runAsGroup: 7878
        fsGroup: 7878
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: trackd}
      containers:
        - name: trackd
          image: trackd:0.1.0
          envFrom:
            - secretRef: {name: trackd-store}
          env:
            - {name: TRACKD_TLS_CERT, value: /tls/tls.crt}
            - {name: TRACKD_TLS_KEY, value: /tls/tls.key}
            # Behind an ingress, also set TRACKD_WEB_URL to the address that users open.
            - {name: TRACKD_WEB, value: "0.0.0.0:7879"}
            - {name: TRACKD_METRICS, value: "0.0.0.0:9878"}
            # Nobody reads the replicas' exports, so this filter keeps them empty.
            # `track tensorboard` does not need them, because it keeps its own copy.
            - {name: TRACKD_EXPORT_FILTER, value: 'id = "none"'}
          ports:
            - {name: grpc, containerPort: 7878}
            - {name: web, containerPort: 7879}
            - {name: metrics, containerPort: 9878}
          # This is a TCP probe because Kubernetes' gRPC probe does not support TLS.
          readinessProbe:
            tcpSocket: {port: grpc}
          resources:
            requests: {cpu: 500m, memory: 768Mi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /var/lib/trackd}
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - name: scratch
          emptyDir: {}
        - name: tls
          secret: {secretName: trackd-tls, defaultMode: 0440}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: trackd
spec:
  minAvailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: trackd}
