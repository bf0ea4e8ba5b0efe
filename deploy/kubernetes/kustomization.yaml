# Make the secret first. Its other keys, such as the providers', become the workers' environment.
#
#   kubectl create secret generic onceover --from-literal=REDIS_PASSWORD=$(openssl rand -hex 24) …
#   kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - redis.yaml
  - worker.yaml
images:
  # The image that you built from deploy/Dockerfile.
  - name: onceover-worker
    newName: my-agents
    newTag: "1.0.0"
