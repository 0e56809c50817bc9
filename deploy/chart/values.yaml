# No image is published. This is the name in the tarball of `make image`; see docs/install.md to push your own.
image: foresail:local
imagePullSecrets: []

# marked: only Applications that are marked for Foresail, which is safe beside Argo CD. all: every one.
applications: marked
# Which ApplicationSets to serve: marked, all or none. The default is the value of applications.
applicationSets: ""
# A set needs an approval to delete more than this share of its Applications and at least this count. Or "off".
deletionThreshold: "50%,5"
# Other namespaces whose Applications to serve, as globs or /regex/.
applicationNamespaces: []
# An existing namespace for the apps' state. The default is the release's.
stateNamespace: ""

# Install each CRD that the cluster lacks, and a default project where there is neither one nor an argocd-cm.
# With false, rendering reads nothing from the cluster.
bootstrap: true

# What the controller may do to the apps' objects. By default that is anything, anywhere.
rbac:
  # If set, it may act only in these existing namespaces, and on no cluster-wide object.
  namespaces: []
  # If set, it writes nothing as itself: it watches, and impersonates the ServiceAccounts of these names.
  impersonate: []
  # What it may do as itself, unless it impersonates.
  rules:
    - apiGroups: ["*"]
      resources: ["*"]
      verbs: ["*"]

controller:
  # Replicas beyond the number of shards stand by.
  replicas: 1
  shards: 1
  # Turn this off while Argo CD's notifications controller runs, or both will send.
  notifications: true
  # The bound on fetched repositories and charts. A pod that passes it is replaced, and starts with none.
  cacheSize: 8Gi
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}
  # Sidecars for config management plugins. Each is a container; its key `config` may hold the plugin.yaml.
  plugins: []
  # With plugins, the pod runs as this user, since a socket admits only its owner. Use 0 where the platform picks one.
  pluginUser: 999
  initContainers: []
  extraArgs: []
  env: []
  volumes: []
  volumeMounts: []
  serviceAccountAnnotations: {}
  podAnnotations: {}
  podLabels: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []

monitoring:
  # Objects for the Prometheus Operator, whose CRDs must exist.
  serviceMonitor: false
  alerts: false
  # A ConfigMap with the label grafana_dashboard, for Grafana's sidecar.
  dashboard: false
  # Labels for all three, such as the one by which your Prometheus selects them.
  labels: {}

# Serve /api/webhook through a Service.
webhook:
  enabled: false

# Argo CD's API and the web UI, with Argo CD's accounts and rights. It gets the controller's rights to apps' objects.
server:
  enabled: false
  replicas: 2
  # Serve without TLS, for an Ingress or Gateway that ends it.
  insecure: false
  cacheSize: 8Gi
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 1Gi}
  initContainers: []
  extraArgs: []
  env: []
  volumes: []
  volumeMounts: []
  serviceAccountAnnotations: {}
  podAnnotations: {}
  podLabels: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []

# The web UI alone, with Kubernetes' accounts and rights.
ui:
  enabled: false
  # Where people reach it, through an Ingress or Gateway of yours.
  url: ""
  # Without an issuer, people sign in with a Kubernetes token. With one, the UI may impersonate any user and group.
  oidc:
    issuer: ""
    clientID: ""
    # A Secret of yours with the key clientSecret.
    secretName: ""
  resources:
    requests: {cpu: 20m, memory: 64Mi}
    limits: {memory: 512Mi}
  extraArgs: []
  env: []
  volumes: []
  volumeMounts: []
  serviceAccountAnnotations: {}
  podAnnotations: {}
  podLabels: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
