apiVersion: v1
kind: ServiceAccount
metadata: { name: stand-in, namespace: kubevirt }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: kubevirt-stand-in }
rules:
  - { apiGroups: [kubevirt.io, cdi.kubevirt.io], resources: ["*"], verbs: ["*"] }
  - { apiGroups: [""], resources: [pods, persistentvolumeclaims], verbs: [get, list, watch, create, delete] }
  - { apiGroups: [""], resources: [configmaps], verbs: [get, list, watch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: kubevirt-stand-in }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubevirt-stand-in }
subjects: [{ kind: ServiceAccount, name: stand-in, namespace: kubevirt }]
---
apiVersion: v1
kind: Service
metadata: { name: virt-api, namespace: kubevirt }
spec:
  selector: { kubevirt.io: virt-api }
  ports: [{ port: 443, targetPort: 8443 }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: stand-in, namespace: kubevirt }
spec:
  selector: { matchLabels: { kubevirt.io: virt-api } }
  strategy: { type: Recreate }
  template:
    metadata: { labels: { kubevirt.io: virt-api } }
    spec:
      serviceAccountName: stand-in
      containers:
        - name: stand-in
          image: STAND_IN_IMAGE
          resources: { requests: { cpu: 50m } }
          command: [catatonit, --, node, /opt/stand-in/main.mjs]
          startupProbe: { tcpSocket: { port: 8443 }, periodSeconds: 1, failureThreshold: 120 }
