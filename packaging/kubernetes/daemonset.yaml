# One hotwalk on each node. docs/deploying.md says how to make the image and the secret.
apiVersion: v1
kind: Namespace
metadata:
  name: hotwalk
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: hotwalk
  namespace: hotwalk
  labels:
    app.kubernetes.io/name: hotwalk
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: hotwalk
  template:
    metadata:
      labels:
        app.kubernetes.io/name: hotwalk
    spec:
      # Without it, hotwalk sees only its own pod.
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  # Keep those that the image was built for.
                  - {key: kubernetes.io/arch, operator: In, values: [amd64, arm64]}
      tolerations:
        - operator: Exists
      containers:
        - name: hotwalk
          image: registry.example/hotwalk:0.2.0
          args:
            - serve
            - --listen=0.0.0.0:16384
            - --token-file=/etc/hotwalk/token
            - --dir=/var/lib/hotwalk
            - --max-size=1G
            - --label=host=$(NODE_NAME)
            # - --push=http://pyroscope.pyroscope.svc:4040
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          ports:
            - name: http
              containerPort: 16384
          readinessProbe:
            httpGet:
              path: /healthz
              port: http
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            initialDelaySeconds: 30
            periodSeconds: 30
            timeoutSeconds: 10
          resources:
            requests:
              cpu: 20m
              memory: 128Mi
            # No limit on CPU: while it is throttled, samples would be lost.
            limits:
              memory: 512Mi
          securityContext:
            # Kubernetes gives added capabilities to root alone.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile:
              type: RuntimeDefault
            # The default profile forbids reading other containers' processes.
            appArmorProfile:
              type: Unconfined
            capabilities:
              drop: [ALL]
              # Add SYS_ADMIN where the nodes' kernel.perf_event_paranoid is above 2, or where
              # the runtime's seccomp profile wants it for perf_event_open, as older CRI-O's does.
              add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, CHECKPOINT_RESTORE, IPC_LOCK]
          volumeMounts:
            - name: token
              mountPath: /etc/hotwalk
              readOnly: true
            - name: windows
              mountPath: /var/lib/hotwalk
            - name: cgroups
              mountPath: /sys/fs/cgroup
              readOnly: true
      volumes:
        - name: token
          secret:
            secretName: hotwalk-token
            defaultMode: 0400
        - name: windows
          hostPath:
            path: /var/lib/hotwalk
            type: DirectoryOrCreate
        - name: cgroups
          hostPath:
            path: /sys/fs/cgroup
            type: Directory
