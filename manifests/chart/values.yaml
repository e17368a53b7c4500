image:
  # No image is published. Build and push one (docs/install.md), and name it here.
  repository: gangkeeper
  tag: ""  # Default: the chart's appVersion.
  digest: ""  # Wins over the tag.
  pullPolicy: IfNotPresent
  pullSecrets: []  # Names.

# Fail: while gangkeeper is down, no gang can be created. Plain Jobs still can.
# Ignore: gangs are then admitted as written, and no limit binds them.
failurePolicy: Fail

# JobSets, Jobs, Ray, MPIJobs and the rest: all but TrainJobs, runtimes, PodGroups and PodCliqueSets.
workloads:
  failurePolicy: ""  # Default: the failurePolicy above.
  excluded: []  # Kinds that are never reviewed, such as jobs.batch. kinds.yaml lists the names.
  indexedJobs: false  # true: also send Indexed Jobs, for the feature gate WorkloadWithJob.

# GangPolicies: each key is a name, and its value is that policy's spec. false removes one.
#   observe-only: {priority: 1000, builtinMode: audit, mutate: false}
policies: {}

# Kinds of your own. Each is a GangKind's spec, and gives that object, its registration and its rights.
#   - {group: example.com, versions: [v1], kind: Sweep, resource: sweeps,
#      roles: [{name: worker, template: spec.template, count: spec.workers}]}
kinds: []

# Never reviewed, beside kube-system and gangkeeper's own namespace.
excludedNamespaces: []

# The accounts of controllers, which then need not wait for gangkeeper. Edit those that you installed
# under another name. To empty a list write [], since null gives the default.
controllers:
  # Its PodGroups are completed and its JobSets are held to the limits, so it is never skipped.
  trainer:
  - system:serviceaccount:kubeflow-system:kubeflow-trainer-controller-manager
  - system:serviceaccount:kubeflow:kubeflow-trainer-controller-manager
  # Warned about through the webhook that fails open, and skipped by the others.
  generators:
  - system:serviceaccount:grove-system:grove-operator
  - system:serviceaccount:kai-scheduler:pod-grouper
  # Sent only when they take over a Volcano group that a person wrote.
  skipped:
  - system:serviceaccount:kai-scheduler:scheduler
  - system:serviceaccount:kueue-system:kueue-controller-manager
  - system:serviceaccount:openshift-kueue-operator:kueue-controller-manager
  - system:serviceaccount:volcano-system:volcano-controllers
  - system:serviceaccount:volcano-system:volcano-scheduler
  # What these make of a job is not sent either, since the job was reviewed.
  operators:
  - system:serviceaccount:jobset-system:jobset-controller
  - system:serviceaccount:jobset-system:jobset-controller-manager
  - system:serviceaccount:kube-system:job-controller
  - system:serviceaccount:kubeflow-system:jobset-controller
  - system:serviceaccount:kubeflow-system:jobset-controller-manager
  - system:serviceaccount:kubeflow:jobset-controller-manager
  - system:serviceaccount:kubeflow:training-operator
  - system:serviceaccount:lws-system:lws-controller-manager
  - system:serviceaccount:mpi-operator:mpi-operator
  # The same for KubeRay, which is installed in any namespace: name yours. Whoever can make a
  # ServiceAccount or a pod in that namespace can get round every limit.
  kuberay:
  - system:serviceaccount:kuberay-system:kuberay-operator
  - system:serviceaccount:ray-system:kuberay-operator

# Volcano reserves a PodGroup's minResources even while its TrainJob is suspended or has ended.
# true: gangkeeper sets them to zero for that time, for which it may update Volcano's PodGroups.
releaseReservations: true

# It keeps an Event on each gang that waits, and serves metrics about them. Its account may read all
# pods and jobs, and write Events. Admission does not depend on it.
reporter:
  enabled: true
  interval: 60s
  # The metrics name every team's queues, and any pod that reaches them can read them.
  exposeMetrics: false  # serviceMonitor.enabled exposes them too.
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}

# The replicas review only for addresses that the API servers are seen to call from.
callers:
  verify: true  # false: any pod can ask for a review in any user's name, and read its findings.
  trusted: []  # CIDRs that need no proof.

certManager:
  enabled: false  # true: cert-manager issues the certificate and publishes the caBundle.

extraArgs: []  # For `gangkeeper serve`.
extraEnv: []

replicas: 2
autoscaling:
  enabled: false
  maxReplicas: 6  # `replicas` is the minimum.
  targetCPUUtilization: 80

# No CPU limit: a throttled webhook slows every request that waits for it.
resources:
  requests: {cpu: 250m, memory: 256Mi}
  limits: {memory: 512Mi}

priorityClassName: ""  # Choose one above the jobs', or they can preempt their own webhook.
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
podAnnotations: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}

networkPolicy:
  enabled: false
  from: []  # Peers that may connect: the API servers and Prometheus. Empty: any.
  apiServerPorts: [443, 6443]

# Both need the Prometheus operator's CRDs.
serviceMonitor:
  enabled: false
  labels: {}
alerts:
  enabled: false
  labels: {}
