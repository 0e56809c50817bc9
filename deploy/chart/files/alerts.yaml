# Prometheus rules for Foresail's controller. Prometheus may rename an Application's namespace to exported_namespace,
# so the rules keep both labels.
groups:
  - name: foresail
    rules:
      - alert: ForesailControllerAbsent
        expr: absent(foresail_shards)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of Foresail's controller is being scraped.
          description: Unless only the scrape is broken, no app syncs or heals. Check the controller's pods.

      - alert: ForesailShardNotHeld
        expr: sum by (namespace) (foresail_shards_held) < max by (namespace) (foresail_shards)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica holds one of the controller's shards.
          description: That shard's apps neither sync nor heal. Read the controller's log, and check its Leases.

      - alert: ForesailClusterUnreachable
        expr: min by (namespace, server) (argocd_cluster_connection_status) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The cluster {{ $labels.server }} does not answer, or refuses the credentials.
          description: Its apps neither sync nor heal. Their conditions have the error.

      - alert: ForesailGitFailing
        expr: >-
          sum by (namespace, repo) (rate(argocd_git_lsremote_fail_total[10m]))
            > 0.5 * sum by (namespace, repo) (rate(argocd_git_request_total{request_type="ls-remote"}[10m]))
          or sum by (namespace, repo) (rate(argocd_git_fetch_fail_total[10m]))
            > 0.5 * sum by (namespace, repo) (rate(argocd_git_request_total{request_type="fetch"}[10m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Most requests to {{ $labels.repo }} fail.
          description: Its new commits are not released. Check the host and the repository's credentials.

      - alert: ForesailAppError
        expr: max by (namespace, exported_namespace, name, project, condition) (argocd_app_condition{condition=~".*Error"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The app {{ $labels.name }} has a {{ $labels.condition }}.
          description: Run foresail status {{ $labels.name }} for the message.

      - alert: ForesailAppDegraded
        expr: max by (namespace, exported_namespace, name, project) (argocd_app_info{health_status="Degraded"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The app {{ $labels.name }} is Degraded.
          description: Run foresail status {{ $labels.name }} for the objects at fault.

      - alert: ForesailAppOutOfSync
        expr: >-
          max by (namespace, exported_namespace, name, project)
            (argocd_app_info{autosync_enabled="true", sync_status="OutOfSync", operation=""})
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The app {{ $labels.name }} syncs automatically, but has been OutOfSync for an hour.
          description: Run foresail status {{ $labels.name }} for why no sync starts.

      - alert: ForesailOperationStuck
        expr: max by (namespace, exported_namespace, name, project, operation) (argocd_app_info{operation!=""})
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: A {{ $labels.operation }} of the app {{ $labels.name }} has run for an hour.
          description: Run foresail status {{ $labels.name }} for what it waits for.

      - alert: ForesailDeletionsAwaitApproval
        expr: max by (namespace, exported_namespace, name) (foresail_appset_waiting_deletions) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The ApplicationSet {{ $labels.name }} wants to delete {{ $value }} Applications.
          description: Approve that, or fix its generator. The set's conditions say how.

      - alert: ForesailNotificationsFailing
        expr: min_over_time(foresail_notifications_pending[15m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Notifications are not being delivered.
          description: The apps' Events name the receiver and the error.
