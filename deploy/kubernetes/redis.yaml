# One Redis on a persistent volume. For failover, run Sentinel or a Cluster and change the workers' ONCEOVER_STORE.
apiVersion: v1
kind: ConfigMap
metadata:
  name: onceover-redis
data:
  # The settings of the shipped redis.conf. Kustomize cannot read a file from above its own folder.
  redis.conf: |
    appendonly yes
    appendfsync always
    no-appendfsync-on-rewrite no
    maxmemory-policy noeviction
    save ""
    auto-aof-rewrite-min-size 256mb
---
apiVersion: v1
kind: Service
metadata:
  name: onceover-redis
spec:
  selector:
    app.kubernetes.io/name: onceover-redis
  ports:
    - { name: redis, port: 6379 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: onceover-redis
spec:
  serviceName: onceover-redis
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: onceover-redis
  template:
    metadata:
      labels:
        app.kubernetes.io/name: onceover-redis
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        fsGroup: 999
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: redis
          image: redis:7.4
          # Below the memory limit by enough for a rewrite of the append-only file, which forks.
          args: ["redis-server", "/etc/redis/redis.conf", "--maxmemory", "4gb", "--requirepass", "$(REDISCLI_AUTH)"]
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: { name: onceover, key: REDIS_PASSWORD }
          ports:
            - { name: redis, containerPort: 6379 }
          livenessProbe:
            tcpSocket: { port: redis }
          readinessProbe:
            exec:
              command: ["sh", "-c", "redis-cli ping | grep -q PONG"]
          resources:
            requests: { cpu: 500m, memory: 6Gi }
            limits: { memory: 6Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: ["ALL"]
          volumeMounts:
            - { name: config, mountPath: /etc/redis }
            - { name: ledger, mountPath: /data }
      volumes:
        - name: config
          configMap:
            name: onceover-redis
  volumeClaimTemplates:
    - metadata:
        name: ledger
      spec:
        accessModes: ["ReadWriteOnce"]
        resources:
          requests:
            storage: 20Gi
