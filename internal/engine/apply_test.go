package engine_test

import (
	"testing"

	"foresail.dev/foresail/internal/engine"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/testcluster"
	. "foresail.dev/foresail/internal/testsync"
)

// Each change here passes under client-side apply, and a plain server-side apply refuses it.
func TestChangesThatClashWithAServersDefault(t *testing.T) {
	web := Deployment("web")
	database := web.Merge("kind: StatefulSet")
	for name, c := range map[string]struct{ before, after Doc }{
		"to Recreate":       {web, web.Merge("spec: {strategy: {type: Recreate}}")},
		"to OnDelete":       {database, database.Merge("spec: {updateStrategy: {type: OnDelete}}")},
		"a volume's source": {web.Merge("spec: {template: {spec: {volumes: [{name: v}]}}}"), web.Merge("spec: {template: {spec: {volumes: [{name: v, hostPath: {path: /v}}]}}}")},
	} {
		t.Run(name, func(t *testing.T) {
			app := New(t)
			app.Sync(Docs{c.before})
			after := Docs{c.after, Job("migrate").Hook("PreSync")} // with a hook, there is a dry run to pass too
			if item := app.Compare(after[:1]).Resources[0]; item.Status != engine.OutOfSync || item.Refusal != "" || item.Diff == "" {
				t.Errorf("before the change, the comparison says %+v", item)
			}
			app.Sync(after, NoWait)
			app.InSync(after, engine.Synced)
			app.Sync(Docs{c.before}, NoWait)
			app.InSync(Docs{c.before}, engine.Synced)
		})
	}
}

func TestFieldsThatTheClusterFillsInAreLeftToIt(t *testing.T) {
	app := New(t)
	role := Object("rbac.authorization.k8s.io/v1", "ClusterRole", app.NS).
		Merge(`{rules: [], aggregationRule: {clusterRoleSelectors: [{matchLabels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}}]}}`)
	docs := Docs{role, Claim("data", "standard").Merge(`spec: {volumeName: ""}`)}
	app.Sync(docs)
	testcluster.Eventually(t, "the role's rules", func() bool {
		return manifest.List(app.Get("ClusterRole.rbac.authorization.k8s.io/"+app.NS), "rules") != nil
	})
	app.InSync(docs, engine.Synced)
}
