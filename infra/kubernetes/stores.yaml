# Each pod is a storage host: a store, and the worker that reads it locally.
apiVersion: v1
kind: Service
metadata: {name: store}
spec:
  clusterIP: None
  publishNotReadyAddresses: true # a failing worker must not hide its store
  selector: {app: store}
  ports:
    - {name: s3, port: 9000}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: store, labels: {runs: drover}}
spec:
  serviceName: store
  replicas: 3 # each is listed in settings.yaml
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: store}}
  template:
    metadata: {labels: {app: store}}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 45 # longer than DROVER_DRAIN_TIMEOUT
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: store}}}
      # As a sidecar, the store starts before the worker and stops after it.
      initContainers:
        - name: store
          restartPolicy: Always
          image: pgsty/silo:RELEASE.2026-08-06T00-00-00Z
          args: [server, /data]
          env:
            - {name: MINIO_ROOT_USER, value: drover}
            - {name: MINIO_ROOT_PASSWORD, valueFrom: {secretKeyRef: {name: drover, key: STORE_PASSWORD}}}
            - {name: MINIO_BROWSER, value: "off"}
            - {name: MINIO_UPDATE, value: "off"}
          startupProbe: {httpGet: {path: /minio/health/cluster, port: 9000}, periodSeconds: 2, failureThreshold: 60}
          resources: {requests: {cpu: 500m, memory: 1Gi}}
          volumeMounts:
            - {name: data, mountPath: /data}
      containers:
        - name: worker
          image: drover
          args: [worker]
          env:
            - {name: DROVER_HOST, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          resources: # a worker sizes itself by its limits
            requests: {cpu: 500m, memory: 2Gi}
            limits: {cpu: "4", memory: 8Gi}
          securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false}
          volumeMounts:
            - {name: scratch, mountPath: /data}
      volumes:
        - {name: scratch, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 200Gi}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: store}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: store}}
