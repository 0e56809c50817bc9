package operators

import (
	"testing"
	"time"

	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/testing/testcluster"
	. "foresail.dev/foresail/internal/testing/testsync"
)

const rolloutsAPI = "argoproj.io/v1alpha1"

// canary has pods of an image, in the Rollout or in a Deployment that it refers to, and a ConfigMap in the next wave.
func canary(image string, byReference bool) Docs {
	const strategy = "spec: {replicas: 2, strategy: {canary: {steps: [{setWeight: 50}, {pause: {}}]}}}"
	pods, next := Deployment("web", "Image/"+image), ConfigMap("next", "V="+image).Wave(1)
	if !byReference {
		return Docs{pods.Merge("{apiVersion: %s, kind: Rollout}", rolloutsAPI).Merge(strategy), next}
	}
	rollout := Object(rolloutsAPI, "Rollout", "web").Merge(strategy).Merge(`
spec:
  selector: {matchLabels: {app: web}}
  workloadRef: {apiVersion: apps/v1, kind: Deployment, name: web}`)
	return Docs{pods.Merge("spec: {replicas: 0}"), rollout, next}
}

func TestRolloutGatesTheNextWave(t *testing.T) {
	operator := start(t, "argo-rollouts", "--leader-elect=false", "--metricsport=0", "--healthzPort=0")
	for name, byReference := range map[string]bool{"with a template": false, "with a workloadRef": true} {
		t.Run(name, func(t *testing.T) {
			app := On(t, testcluster.Shared(t))
			// This is what the plugin's promote and abort write.
			whenPaused := func(status string) {
				testcluster.Eventually(t, "the canary to pause", func() bool {
					live := app.Cluster.Get(t, rolloutsAPI, "Rollout", app.NS, "web").Object
					return manifest.String(live, "status", "phase") == "Paused"
				})
				app.Cluster.Patch(t, rolloutsAPI, "Rollout", app.NS, "web", "status: "+status, "status")
			}
			app.Sync(canary("one", byReference))

			t.Log("neither the last release's status nor a pause opens the gate")
			run := operator.late(t, app, canary("two", byReference), "waiting for its controller")
			run.Says("CanaryPauseStep")
			app.Holds("ConfigMap/next", "V", "one")
			whenPaused("{pauseConditions: null}")
			run.Succeeds()
			app.Holds("ConfigMap/next", "V", "two")

			t.Log("an abort fails the sync")
			app.Tune = func(e *engine.App) { e.Tuning.DegradedGrace = time.Second }
			run = app.Start(Sync(canary("three", byReference)))
			whenPaused("{abort: true}")
			run.Fails("Rollout/web", "aborted")
			app.Holds("ConfigMap/next", "V", "two")

			t.Log("the abort does not count against the next release")
			app.Tune = nil
			run = operator.late(t, app, canary("four", byReference), "waiting for its controller")
			whenPaused("{pauseConditions: null}")
			run.Succeeds()
			app.Holds("ConfigMap/next", "V", "four")
		})
	}
}
