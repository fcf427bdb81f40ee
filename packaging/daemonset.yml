# Runs `wbtrace watch` on every node. The manual's page on Kubernetes explains each privilege.
apiVersion: v1
kind: Namespace
metadata:
  name: wbtrace
  labels:
    # The lower levels forbid hostPID and hostPath.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: wbtrace
  namespace: wbtrace
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: wbtrace}
  template:
    metadata:
      labels: {app.kubernetes.io/name: wbtrace}
    spec:
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector: {kubernetes.io/os: linux}
      # etcd's nodes are tainted.
      tolerations: [{operator: Exists}]
      containers:
        - name: watch
          # Build it with a release's Dockerfile, and give its name here.
          image: localhost/wbtrace:local
          command: [wbtrace, watch]
          args: [--path, /host, --save-dir, /var/lib/wbtrace, --no-psql, --listen, "0.0.0.0:9757"]
          ports: [{name: metrics, containerPort: 9757}]
          resources:
            requests: {cpu: 20m, memory: 128Mi}
            # No limit on CPU time: a throttled reader loses events just when they matter.
            limits: {memory: 256Mi}
          securityContext:
            # Kubernetes gives capabilities to no other user.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            capabilities:
              drop: [ALL]
              add: [BPF, PERFMON, SYSLOG, DAC_READ_SEARCH, SYS_PTRACE, IPC_LOCK]
          volumeMounts:
            - {name: host, mountPath: /host, readOnly: true, mountPropagation: HostToContainer}
            - {name: pods, mountPath: /var/log/pods, readOnly: true}
            - {name: containers, mountPath: /var/log/containers, readOnly: true}
            - {name: traces, mountPath: /var/lib/wbtrace}
      volumes:
        - {name: host, hostPath: {path: /, type: Directory}}
        - {name: pods, hostPath: {path: /var/log/pods, type: Directory}}
        - {name: containers, hostPath: {path: /var/log/containers, type: Directory}}
        - {name: traces, hostPath: {path: /var/lib/wbtrace, type: DirectoryOrCreate}}
