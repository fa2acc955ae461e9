apiVersion: v1
kind: ConfigMap
metadata: {name: nats}
data:
  drover.conf: |
    server_name: $POD
    http_port: 8222
    authorization { token: $QUOTED_TOKEN }
    jetstream { store_dir: "/data", sync_interval: always }
    cluster {
      name: drover
      port: 6222
      no_advertise: true
      authorization { user: route, password: $QUOTED_TOKEN }
      routes: $ROUTES
    }
---
apiVersion: v1
kind: Service
metadata: {name: nats}
spec:
  clusterIP: None
  publishNotReadyAddresses: true # the servers must find each other to become ready
  selector: {app: nats}
  ports:
    - {name: client, port: 4222}
    - {name: cluster, port: 6222}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: nats}
spec:
  serviceName: nats
  replicas: 3
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: nats}}
  template:
    metadata: {labels: {app: nats}}
    spec:
      automountServiceAccountToken: false
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: nats}}}
      containers:
        - name: nats
          image: nats:2.15.3-alpine
          args: [--config, /etc/drover/drover.conf]
          env:
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: NATS_TOKEN, valueFrom: {secretKeyRef: {name: drover, key: NATS_TOKEN}}}
            - {name: QUOTED_TOKEN, value: '"$(NATS_TOKEN)"'}
            - name: ROUTES
              value: >-
                ["nats://route:$(NATS_TOKEN)@nats-0.nats:6222",
                "nats://route:$(NATS_TOKEN)@nats-1.nats:6222",
                "nats://route:$(NATS_TOKEN)@nats-2.nats:6222"]
          readinessProbe: {httpGet: {path: /healthz, port: 8222}}
          resources: {requests: {cpu: 250m, memory: 512Mi}}
          volumeMounts:
            - {name: config, mountPath: /etc/drover}
            - {name: data, mountPath: /data}
      volumes:
        - {name: config, configMap: {name: nats}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 20Gi}}
