apiVersion: v1
kind: Service
metadata: {name: coordinator}
spec:
  selector: {app: coordinator}
  ports:
    - {name: http, port: 7070}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: coordinator, labels: {runs: drover}}
spec:
  # A second replica stands by. Only the leader is ready, so a rolling update
  # would wait for ever.
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app: coordinator}}
  template:
    metadata: {labels: {app: coordinator}}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: coordinator
          image: drover
          args: [coordinator]
          env:
            - {name: DROVER_LISTEN, value: "0.0.0.0:7070"}
            - {name: DROVER_TOKEN, valueFrom: {secretKeyRef: {name: drover, key: DROVER_TOKEN}}}
            - {name: DROVER_READ_TOKEN, valueFrom: {secretKeyRef: {name: drover, key: DROVER_READ_TOKEN}}}
          readinessProbe: {httpGet: {path: /readyz, port: 7070}, periodSeconds: 2, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /healthz, port: 7070}, initialDelaySeconds: 30, timeoutSeconds: 5}
          resources: {requests: {cpu: 500m, memory: 1Gi}}
          securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false}
          volumeMounts:
            - {name: scratch, mountPath: /data}
      volumes:
        - {name: scratch, emptyDir: {}}
