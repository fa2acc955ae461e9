# kubectl create namespace drover
# kubectl -n drover create secret generic drover --from-env-file=.env
# kubectl apply -k infra/kubernetes
#
# .env sets DROVER_TOKEN, DROVER_READ_TOKEN, NATS_TOKEN and STORE_PASSWORD.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: drover
resources: [nats.yaml, stores.yaml, coordinator.yaml, workers.yaml]

# Where you pushed the image of infra/Dockerfile.
images:
  - {name: drover, newName: registry.example.com/drover, newTag: "1"}

# Adds the cluster's settings to the first container of every Drover pod.
patches:
  - path: settings.yaml
    target: {labelSelector: runs=drover}
