package engine_test

import (
	"slices"
	"strings"
	"testing"

	"foresail.dev/foresail/internal/sync/state"
	"foresail.dev/foresail/internal/testing/testcluster"
	. "foresail.dev/foresail/internal/testing/testsync"
)

func TestUnknownProducerGoesFirstOnlyWhileItsSecretIsMissing(t *testing.T) {
	app := New(t)
	group := app.NS + ".example.com"
	app.Apply(CRD(group, "Vault", ""))
	release := func(path string) Docs {
		return Docs{
			Object(group+"/v1", "Vault", "database").Merge("spec: {path: %s}", path),
			Job("migrate", "Secret/database").Hook("PreSync"),
		}
	}
	first := app.Start(Sync(release("a"))).Says("nothing before this hook is known to make Secret/database")
	app.Has("Vault." + group + "/database")
	app.Apply(Secret("database", "USER=shop"))
	first.Succeeds()

	app.Sync(release("b"))
	writes := app.Written()
	if writes[len(writes)-1] != "apply vaults/database" || !slices.Contains(writes, "create jobs/migrate") {
		t.Errorf("it moved although the Secret exists: %q", writes)
	}
}

func TestHookWaitsForAnOperatorThatReportsNoGeneration(t *testing.T) {
	app := New(t)
	app.Apply(CRD("onepassword.com", "OnePasswordItem", ""))
	release := func(item string) Docs {
		return Docs{
			Object("onepassword.com/v1", "OnePasswordItem", "database").Merge("spec: {itemPath: %s}", item),
			Job("migrate", "Secret/database").Hook("PreSync").Script("expect-env=ITEM=" + item),
		}
	}
	first := app.Start(Sync(release("a"))).Says("OnePasswordItem/database")
	app.Apply(Secret("database", "ITEM=a"))
	app.Patch("OnePasswordItem.onepassword.com/database", `status: {conditions: [{type: Ready, status: "True"}]}`,
		"status")
	first.Succeeds()

	second := app.Start(Sync(release("b"))).Says("has not updated it yet")
	app.Apply(Secret("database", "ITEM=b"))
	second.Ends(state.Succeeded)
	app.Ran("migrate", 2)
}

func TestDiffMasksCopiesOfAValueAndSensitiveAnnotations(t *testing.T) {
	app := New(t)
	release := func(value string) Docs {
		return Docs{
			Secret("database", "PASSWORD="+value).With("example.com/token=okapi-" + value[:1]),
			ConfigMap("settings", "URL=u:"+value+"@db"),
		}
	}
	app.Sync(release("a zebra's: #1"))
	e := app.Engine(t.Context())
	e.SecretAnnotations = []string{"example.com/token"}
	desired, err := e.Load(t.Context(), release("b zebra's: #2").Source(), nil)
	if err != nil {
		t.Fatal(err)
	}
	comparison, err := e.Compare(t.Context(), desired, true)
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range comparison.Resources {
		if !strings.Contains(r.Diff, "(new)") ||
			strings.Contains(r.Diff, "zebra") || strings.Contains(r.Diff, "okapi") {
			t.Errorf("%s:\n%s", r.Key, r.Diff)
		}
	}
}

// The package operators has the same with the real controller.
func TestRolloutWithAWorkloadRefIsNotHealthyForTheLastRelease(t *testing.T) {
	app := New(t)
	app.Apply(CRD("argoproj.io", "Rollout", ""))
	release := func(image string) Docs {
		return Docs{
			Object("argoproj.io/v1", "Rollout", "web").Merge("spec: {workloadRef: {kind: Deployment, name: web}}"),
			Deployment("web", "Image/"+image).Merge("spec: {replicas: 0}"),
			ConfigMap("next", "V="+image).Wave(1),
		}
	}
	report := func(generation string) {
		const status = `status: {phase: Healthy, observedGeneration: "1", workloadObservedGeneration: `
		app.Patch("Rollout.argoproj.io/web", status+`"`+generation+`"}`, "status")
	}
	first := app.Start(Sync(release("one")))
	testcluster.Eventually(t, "the Rollout", func() bool { return app.Get("Rollout.argoproj.io/web") != nil })
	report("1")
	first.Succeeds()

	second := app.Start(Sync(release("two"))).Says("to see the change to Deployment/web")
	app.Holds("ConfigMap/next", "V", "one")
	report("2")
	second.Succeeds()
}
