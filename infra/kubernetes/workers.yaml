# Workers with no store. KEDA sets their number, so there is no replicas field.
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker, labels: {runs: drover}}
spec:
  selector: {matchLabels: {app: worker}}
  template:
    metadata: {labels: {app: worker}}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 35 # longer than DROVER_DRAIN_TIMEOUT
      containers:
        - name: worker
          image: drover
          args: [worker]
          env:
            - {name: DROVER_SLOTS, value: "4"} # as in the trigger's url
          resources: # a worker sizes itself by its limits
            requests: {cpu: 500m, memory: 2Gi}
            limits: {cpu: "4", memory: 8Gi}
          securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false}
          volumeMounts:
            - {name: scratch, mountPath: /data}
      volumes:
        - {name: scratch, emptyDir: {}}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: drover}
spec:
  secretTargetRef:
    - {parameter: token, name: drover, key: DROVER_READ_TOKEN}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: worker}
spec:
  scaleTargetRef: {name: worker}
  minReplicaCount: 0
  maxReplicaCount: 20
  pollingInterval: 2
  cooldownPeriod: 120
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown: {stabilizationWindowSeconds: 120}
  triggers:
    - type: metrics-api
      metricType: AverageValue # with a target of 1: as many pods as are wanted
      metadata:
        url: http://coordinator.drover.svc:7070/v1/scale?storeless=true&slots=4
        valueLocation: wanted
        targetValue: "1"
        authMode: bearer
      authenticationRef: {name: drover}
