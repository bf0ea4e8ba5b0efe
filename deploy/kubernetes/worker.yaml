apiVersion: apps/v1
kind: Deployment
metadata:
  name: onceover-worker
spec:
  replicas: 4
  selector:
    matchLabels:
      app.kubernetes.io/name: onceover-worker
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: onceover-worker
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      # Longer than --drain-ms plus the toolTimeoutMs limit, so that a write in flight settles before the kill.
      terminationGracePeriodSeconds: 90
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: worker
          image: onceover-worker
          args: ["worker", "--health-port=9464", "--health-host=0.0.0.0", "--drain-ms=15000"]
          envFrom:
            - secretRef:
                name: onceover
          env:
            - name: ONCEOVER_STORE
              value: redis://:$(REDIS_PASSWORD)@onceover-redis:6379
          ports:
            - name: health
              containerPort: 9464
          startupProbe:
            httpGet: { path: /healthz, port: health }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: health }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: health }
            timeoutSeconds: 5
          resources:
            requests: { cpu: "1", memory: 1Gi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: ["ALL"]
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: tmp
          emptyDir: {}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: onceover-worker
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: onceover-worker
