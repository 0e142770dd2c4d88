apiVersion: apps/v1
kind: Deployment
metadata:
  name: virgule
spec:
  strategy:
    # A surge would wait for ever on a cluster that has no spare GPU.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    spec:
      containers:
        - name: worker
          image: virgule:cuda
          startupProbe:
            # On an H100 or later, the driver compiles the kernels when a new pod first starts.
            failureThreshold: 300
          resources:
            requests: {memory: 3Gi}
            limits: {memory: 6Gi, nvidia.com/gpu: 1}
