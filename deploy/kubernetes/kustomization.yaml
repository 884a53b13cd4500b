# Two servers on a PostgreSQL of yours. docs/guides/deploy.md says how to apply it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml, service.yaml, disruption-budget.yaml]
images:
  # Build the Dockerfile, push it, and put its name and tag here.
  - { name: stratigraph, newName: registry.example.com/stratigraph, newTag: 0.1.0 }
