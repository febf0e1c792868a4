# Runs one trackd server with a persistent volume.
#
# 1. Build the image from the Dockerfile, and push it to a registry that your cluster can reach.
# 2. Put the image's name in the first `image` field below.
# 3. Run these commands:
#
#   trackd cert tls --host trackd --host trackd.NAMESPACE.svc
#   kubectl create secret tls trackd-tls --cert tls/server.crt --key tls/server.key
#   kubectl apply -f kubernetes.yaml
#   kubectl exec trackd-0 -c first-token -- trackd token create admin --role admin
apiVersion: v1
kind: Service
metadata:
  name: trackd
spec:
  selector: {app.kubernetes.io/name: trackd}
  ports:
    - {name: grpc, port: 7878}
    - {name: web, port: 7879}
    - {name: metrics, port: 9878}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: trackd
spec:
  serviceName: trackd
  # Do not raise this, or each pod gets a separate store. For replicas, see cluster/kubernetes.yaml.
  replicas: 1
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
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 7878
        runAsGroup: 7878
        fsGroup: 7878
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # This container waits until you have created the first token. If it created the token
        # itself, the token would end up in the pod's logs.
        - name: first-token
          image: &image trackd:0.1.0
          command:
            - sh
            - -c
            - until trackd token list 2>/dev/null | grep -qv '^NAME '; do sleep 1; done; sleep 1
          securityContext: &locked
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: store, mountPath: /var/lib/trackd}
      containers:
        - name: trackd
          image: *image
          env:
            - {name: TRACKD_TLS_CERT, value: /tls/tls.crt}
            - {name: TRACKD_TLS_KEY, value: /tls/tls.key}
            # Behind an ingress, also set TRACKD_WEB_URL to the address that users open.
            - {name: TRACKD_WEB, value: "0.0.0.0:7879"}
            - {name: TRACKD_METRICS, value: "0.0.0.0:9878"}
          ports:
            - {name: grpc, containerPort: 7878}
            - {name: web, containerPort: 7879}
            - {name: metrics, containerPort: 9878}
          # This is a TCP probe because Kubernetes' gRPC probe does not support TLS.
          readinessProbe:
            tcpSocket: {port: grpc}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 4Gi}
          securityContext: *locked
          volumeMounts:
            - {name: store, mountPath: /var/lib/trackd}
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: trackd-tls, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata:
        name: store
      spec:
        # Use block storage, because SQLite is slow on a network file system.
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 100Gi}
