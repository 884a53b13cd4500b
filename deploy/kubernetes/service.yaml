apiVersion: v1
kind: Service
metadata:
  name: stratigraph
spec:
  selector: { app.kubernetes.io/name: stratigraph }
  ports:
    - { name: http, port: 80, targetPort: http }
