# For promtool test rules. Each case has a time at which the alert is quiet, and one at which it fires.
rule_files: [../chart/files/alerts.yaml]
tests:
  - name: the last replica goes
    interval: 1m
    input_series:
      - series: foresail_shards{pod="a"}
        values: 1x10 stale
    alert_rule_test:
      - {eval_time: 14m, alertname: ForesailControllerAbsent}
      - eval_time: 20m
        alertname: ForesailControllerAbsent
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica of Foresail's controller is being scraped.
              description: Unless only the scrape is broken, no app syncs or heals. Check the controller's pods.

  - name: a standby is no fault, and a shard without a holder is
    interval: 1m
    input_series:
      - series: foresail_shards{pod="a"}
        values: 2x30
      - series: foresail_shards{pod="b"}
        values: 2x30
      - series: foresail_shards_held{pod="a"}
        values: 2x10 1x20
      - series: foresail_shards_held{pod="b"}
        values: 0x30
    alert_rule_test:
      - {eval_time: 14m, alertname: ForesailShardNotHeld}
      - eval_time: 20m
        alertname: ForesailShardNotHeld
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica holds one of the controller's shards.
              description: That shard's apps neither sync nor heal. Read the controller's log, and check its Leases.

  - name: one cluster of two is lost
    interval: 1m
    input_series:
      - series: argocd_cluster_connection_status{server="near"}
        values: 1x30
      - series: argocd_cluster_connection_status{server="far"}
        values: 1x10 0x20
    alert_rule_test:
      - {eval_time: 14m, alertname: ForesailClusterUnreachable}
      - eval_time: 20m
        alertname: ForesailClusterUnreachable
        exp_alerts:
          - exp_labels: {severity: critical, server: far}
            exp_annotations:
              summary: The cluster far does not answer, or refuses the credentials.
              description: Its apps neither sync nor heal. Their conditions have the error.

  - name: listings fail for one repository, and now and then for another
    interval: 1m
    input_series:
      - series: argocd_git_request_total{repo="down", request_type="ls-remote"}
        values: 0+4x30
      - series: argocd_git_lsremote_fail_total{repo="down"}
        values: 0+4x30
      - series: argocd_git_request_total{repo="flaky", request_type="ls-remote"}
        values: 0+4x30
      - series: argocd_git_lsremote_fail_total{repo="flaky"}
        values: 0+1x30
    alert_rule_test:
      - {eval_time: 5m, alertname: ForesailGitFailing}
      - eval_time: 20m
        alertname: ForesailGitFailing
        exp_alerts:
          - exp_labels: {severity: warning, repo: down}
            exp_annotations:
              summary: Most requests to down fail.
              description: Its new commits are not released. Check the host and the repository's credentials.

  - name: only fetches fail
    interval: 1m
    input_series:
      - series: argocd_git_request_total{repo="large", request_type="fetch"}
        values: 0+1x30
      - series: argocd_git_fetch_fail_total{repo="large"}
        values: 0+1x30
    alert_rule_test:
      - {eval_time: 5m, alertname: ForesailGitFailing}
      - eval_time: 20m
        alertname: ForesailGitFailing
        exp_alerts:
          - exp_labels: {severity: warning, repo: large}
            exp_annotations:
              summary: Most requests to large fail.
              description: Its new commits are not released. Check the host and the repository's credentials.

  - name: an error counts, and a warning does not
    interval: 1m
    input_series:
      - series: argocd_app_condition{name="shop", condition="SyncError"}
        values: 1x30
      - series: argocd_app_condition{name="shop", condition="WaitingWarning"}
        values: 1x30
    alert_rule_test:
      - {eval_time: 5m, alertname: ForesailAppError}
      - eval_time: 20m
        alertname: ForesailAppError
        exp_alerts:
          - exp_labels: {severity: warning, name: shop, condition: SyncError}
            exp_annotations:
              summary: The app shop has a SyncError.
              description: Run foresail status shop for the message.

  - name: an app stays Degraded while it moves to another replica
    interval: 1m
    input_series:
      - series: argocd_app_info{name="shop", health_status="Degraded", pod="a"}
        values: 1x9 stale
      - series: argocd_app_info{name="shop", health_status="Degraded", pod="b"}
        values: _x10 1x20
      - series: argocd_app_info{name="search", health_status="Healthy"}
        values: 1x30
    alert_rule_test:
      - {eval_time: 10m, alertname: ForesailAppDegraded}
      - eval_time: 16m
        alertname: ForesailAppDegraded
        exp_alerts:
          - exp_labels: {severity: warning, name: shop}
            exp_annotations:
              summary: The app shop is Degraded.
              description: Run foresail status shop for the objects at fault.

  - name: only an automated app should be in sync
    interval: 1m
    input_series:
      - series: argocd_app_info{name="shop", autosync_enabled="true", sync_status="OutOfSync"}
        values: 1x70
      - series: argocd_app_info{name="manual", autosync_enabled="false", sync_status="OutOfSync"}
        values: 1x70
    alert_rule_test:
      - {eval_time: 50m, alertname: ForesailAppOutOfSync}
      - eval_time: 65m
        alertname: ForesailAppOutOfSync
        exp_alerts:
          - exp_labels: {severity: warning, name: shop}
            exp_annotations:
              summary: The app shop syncs automatically, but has been OutOfSync for an hour.
              description: Run foresail status shop for why no sync starts.

  - name: a deletion does not end
    interval: 1m
    input_series:
      - series: argocd_app_info{name="shop", operation="delete"}
        values: 1x70
      - series: argocd_app_info{name="idle"}
        values: 1x70
    alert_rule_test:
      - {eval_time: 50m, alertname: ForesailOperationStuck}
      - eval_time: 65m
        alertname: ForesailOperationStuck
        exp_alerts:
          - exp_labels: {severity: warning, name: shop, operation: delete}
            exp_annotations:
              summary: A delete of the app shop has run for an hour.
              description: Run foresail status shop for what it waits for.

  - name: a set waits for an approval
    interval: 1m
    input_series:
      - series: foresail_appset_waiting_deletions{name="fleet"}
        values: 0x10 7x20
    alert_rule_test:
      - {eval_time: 14m, alertname: ForesailDeletionsAwaitApproval}
      - eval_time: 20m
        alertname: ForesailDeletionsAwaitApproval
        exp_alerts:
          - exp_labels: {severity: warning, name: fleet}
            exp_annotations:
              summary: The ApplicationSet fleet wants to delete 7 Applications.
              description: Approve that, or fix its generator. The set's conditions say how.

  - name: a queue of notifications never empties
    interval: 1m
    input_series:
      - series: foresail_notifications_pending{pod="a"}
        values: 0 3x60
      - series: foresail_notifications_pending{pod="b"}
        values: 0 3x10 0 3x10 0 3x10 0 3x10
    alert_rule_test:
      - {eval_time: 20m, alertname: ForesailNotificationsFailing}
      - eval_time: 40m
        alertname: ForesailNotificationsFailing
        exp_alerts:
          - exp_labels: {severity: warning, pod: a}
            exp_annotations:
              summary: Notifications are not being delivered.
              description: The apps' Events name the receiver and the error.
