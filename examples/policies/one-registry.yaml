# Every container of a gang comes from our registry, whether the job or its runtime names the image.
apiVersion: gangkeeper.dev/v1alpha1
kind: GangPolicy
metadata: {name: one-registry}
spec:
  validations:
  - name: one-registry
    expression: gang.roles.all(r, r.images.all(i, i.startsWith('registry.example.com/')))
    message: Push the image to registry.example.com, and use it from there.
