apiVersion: v1
kind: Namespace
metadata: { name: envop-demo }
---
apiVersion: v1
kind: Service
metadata: { name: git, namespace: envop-demo }
spec:
  selector: { app: git }
  ports: [{ name: http, port: 80 }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: git, namespace: envop-demo }
spec:
  selector: { matchLabels: { app: git } }
  strategy: { type: Recreate }
  template:
    metadata: { labels: { app: git } }
    spec:
      automountServiceAccountToken: false
      containers:
        - name: git
          image: SERVICES_IMAGE
          resources: { requests: { cpu: 50m } }
          command: [catatonit, --, node, /opt/services/git-server.ts]
          startupProbe: { tcpSocket: { port: 80 }, periodSeconds: 1, failureThreshold: 120 }
