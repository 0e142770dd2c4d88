# The workers on GPUs. Set the image in patch.yaml, then:  kubectl apply -k deploy/kubernetes-gpu/
resources: [../kubernetes]
patches:
  - path: patch.yaml
  # Each worker takes a whole GPU. Raise both to the number that you have for them.
  - target: {kind: HorizontalPodAutoscaler}
    patch: |
      - {op: replace, path: /spec/minReplicas, value: 1}
      - {op: replace, path: /spec/maxReplicas, value: 1}
