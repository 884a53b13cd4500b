apiVersion: apps/v1
kind: Deployment
metadata:
  name: stratigraph
spec:
  replicas: 2
  # An upgrade may change the tables, and an older server cannot use them afterwards.
  strategy: { type: Recreate }
  selector:
    matchLabels: { app.kubernetes.io/name: stratigraph }
  template:
    metadata:
      labels: { app.kubernetes.io/name: stratigraph }
    spec:
      automountServiceAccountToken: false
      # The Service would otherwise set variables that start with STRATIGRAPH_, as settings do.
      enableServiceLinks: false
      # The server finishes the ingests that have arrived.
      terminationGracePeriodSeconds: 120
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: stratigraph }
      containers:
        - name: stratigraph
          image: stratigraph
          args:
            - serve
            - --listen=0.0.0.0:8080
            - --admin-token-file=/run/secrets/stratigraph/admin-token
            - --database-file=/run/secrets/stratigraph/database
            - --log-format=json
            # These three fit the limit on memory below. docs/reference/limits.md has the sum.
            - --cache=768MiB
            - --request-memory=64MiB
            - --max-body=256MiB
          ports:
            - { name: http, containerPort: 8080 }
          # The first start after an upgrade may take minutes to change the tables.
          startupProbe:
            httpGet: { path: /health, port: http }
            periodSeconds: 5
            failureThreshold: 360
          readinessProbe:
            httpGet: { path: /health, port: http }
            timeoutSeconds: 5
          # This page needs no database, as a restart would not help while that is down.
          livenessProbe:
            httpGet: { path: /, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: { cpu: 500m, memory: 1Gi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: secrets, mountPath: /run/secrets/stratigraph, readOnly: true }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - name: secrets
          secret: { secretName: stratigraph, defaultMode: 0440 }
        - name: scratch
          emptyDir: { sizeLimit: 2Gi }
