apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: stratigraph
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: stratigraph }
