# The same workers on a PostgreSQL that you already have, such as a managed one, and no Redis.
#
#   kubectl create secret generic onceover --from-literal=ONCEOVER_STORE=postgres://… …
#   kubectl apply -k deploy/kubernetes-postgres
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../kubernetes
patches:
  # The store then comes from the secret.
  - target: { kind: Deployment, name: onceover-worker }
    patch: '[{ "op": "remove", "path": "/spec/template/spec/containers/0/env" }]'
  - target: { name: onceover-redis }
    patch: '{ "$patch": "delete", "apiVersion": "v1", "kind": "Any", "metadata": { "name": "onceover-redis" } }'
