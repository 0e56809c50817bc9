package lint

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"foresail.dev/foresail/internal/lint/waves"
	m "foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/plan"
	ta "foresail.dev/foresail/internal/testing/testapp"
)

var (
	settings = plan.Settings{Owner: ta.Owner}
	pre      = ta.Hook("PreSync")
	secret   = ta.Object("Secret/db", ta.Fields{"stringData": ta.Fields{"PASSWORD": "swordfish"}})
	web      = ta.Object("Deployment/web", ta.Pods("web", "Secret/db"))
	claim    = "PersistentVolumeClaim/data"
)

func plain(id string, annotations ...string) *m.Object { return ta.Object(id, nil, annotations...) }

// job makes a Job whose pod uses a list of objects, with spaces between.
func job(name, uses string, annotations ...string) *m.Object {
	return ta.Object("Job/"+name, ta.Pods(name, strings.Fields(uses)...), annotations...)
}

func parse(text string) *m.Object {
	objects, err := m.Parse("app.yaml", []byte(text))
	if err != nil {
		panic(err)
	}
	return objects[0]
}

func app(objects ...*m.Object) []*m.Object { return objects }

func brief(findings []Finding) string {
	var lines []string
	for _, f := range findings {
		lines = append(lines, fmt.Sprintf("%s %s %s", f.Severity, f.Rule, f.Object))
	}
	return strings.Join(lines, "; ")
}

type lintCase struct {
	objects []*m.Object
	// argo and foresail are the findings under each tool's rules. says is a part of one of them.
	argo, foresail, says string
}

func runCases(t *testing.T, cases map[string]lintCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			argo, own := Run(Input{
				Objects:  c.objects,
				Settings: settings,
				Argo:     true,
			}), Run(Input{Objects: c.objects, Settings: settings})
			if brief(argo) != c.argo || brief(own) != c.foresail {
				t.Errorf("got %q for Argo CD and %q for Foresail, want %q and %q", brief(argo), brief(own), c.argo,
					c.foresail)
			}
			all := slices.Concat(argo, own)
			if text := fmt.Sprintf("%#v", all); !strings.Contains(text, c.says) || strings.Contains(text, "swordfish") {
				t.Errorf("want %q and no value in %s", c.says, text)
			}
			if slices.ContainsFunc(all,
				func(f Finding) bool { return f.File == "" || f.Consequence == "" || f.Fix == "" }) {
				t.Errorf("a finding is incomplete: %#v", all)
			}
		})
	}
}

const later = "error needs-later Job/migrate"

// Argo CD's order fails these, and the rewrite mends them.
var prerequisites = map[string]lintCase{
	"an account, its rights and a Secret in a low wave of Sync": {app(plain("ServiceAccount/m", ta.Wave(-1)),
		plain("Role/m", ta.Wave(-1)),
		ta.Object("RoleBinding/m", ta.Binding("m", "m"), ta.Wave(-1)), secret, web,
		job("migrate-", "ServiceAccount/m Secret/db", pre)),
		later + "-", "", "without RoleBinding/m, Role/m, Secret/db, ServiceAccount/m"},
	"an ExternalSecret in a lower wave than a PreSync hook": {app(ta.Object("ExternalSecret/source", ta.Producing("db"),
		ta.Wave(-2)), web,
		job("migrate", "Secret/db", pre, ta.Wave(-1))), later, "", "without ExternalSecret/source"},
	"an AWSSecret and an account for two hooks": {app(plain("AWSSecret/db"), plain("ServiceAccount/cdn"),
		job("cdn", "ServiceAccount/cdn", pre), job("migrate", "Secret/db", pre)),
		"error needs-later Job/cdn; " + later, "", "without AWSSecret/db"},
	"a Secret that appears on mount": {app(ta.Object("SecretProviderClass/envs",
		ta.Fields{"spec": ta.Fields{"secretObjects": []any{ta.Fields{"secretName": "db"}}}}),
		job("migrate", "Secret/db SecretProviderClass/envs", pre)), later, "", "without SecretProviderClass/envs"},
	"a claim": {app(plain(claim), job("migrate", claim, pre)), later, "", claim},
	"a ConfigMap shared with the app": {app(plain("ConfigMap/c"), job("migrate", "ConfigMap/c", pre),
		ta.Object("Deployment/web", ta.Pods("web", "ConfigMap/c"))),
		later, "", "what the sync before left"},
	"a ConfigMap that moves only if missing": {app(plain("ConfigMap/c", "foresail.dev/early=if-missing"),
		job("migrate", "ConfigMap/c", pre)), later, "", ""},
	"a database that a hook depends on": {app(secret, web, job("migrate", "", pre,
		ta.DependsOn("Deployment/web"))), "error depends-on Job/migrate", "", "which is in Sync"},
	"a workload that depends on a Sync hook": {app(job("migrate", "", ta.Hook("Sync")),
		ta.Object("Deployment/web", ta.Pods("web"), ta.DependsOn("Job/migrate"))),
		"error depends-on Deployment/web", "", ""},
	"a workload before its Secret": {app(web, plain("Secret/db", ta.Wave(1))), "error needs-later Deployment/web", "",
		""},
	"a Namespace and a claim as hooks": {app(plain("Namespace/shop", pre), plain(claim, pre, ta.Policy("HookFailed"))),
		"error hook-deletes Namespace/shop; error hook-deletes " + claim, "warning hook-deletes " +
			claim, "All that it holds is lost"},
	"a shared Secret that is deleted on success": {app(web, plain("Secret/db", pre, ta.Policy("HookSucceeded"))),
		"error hook-deletes Secret/db", "warning hook-deletes Secret/db", "Deployment/web"},
}

func TestPrerequisites(t *testing.T) {
	runCases(t, prerequisites)
	for name, c := range prerequisites {
		rewritten, err := waves.Rewrite(c.objects, settings)
		if err != nil {
			t.Fatal(err)
		}
		if left := Run(Input{Objects: rewritten.Objects, Settings: settings, Argo: true}); Count(left, Error) > 0 {
			t.Errorf("%s: after the rewrite: %s", name, brief(left))
		}
	}
}

func TestSoundAppsHaveNoFindings(t *testing.T) {
	runCases(t, map[string]lintCase{
		"a Namespace is hoisted": {objects: app(plain("Namespace/shop", ta.Wave(-100)),
			job("init", "", ta.HelmHook("pre-install,pre-upgrade")))},
		"a CRD is hoisted": {objects: app(ta.Object("CustomResourceDefinition/w", ta.Widgets()),
			plain("Widget/early", pre), plain("Widget/late"))},
		"a Job that runs once": {objects: app(job("seed", ""))},
		"Jobs with a version in their names": {objects: app(secret, web, job("migrate-v2", ""),
			job("migrate-1-4-0", ""), job("migrate-9f2c1ab", ""), job("migrate-5kt8hm2d", ""))},
		"an optional reference": {objects: app(job("migrate", "Secret/extras? Secret/db?", pre), secret)},
		"a hook with hooks of its own": {objects: app(plain("Secret/db", pre, ta.Policy("HookSucceeded")),
			job("migrate", "Secret/db", pre))},
		"a PreDelete hook uses the app":    {objects: app(secret, job("drain", "Secret/db", ta.Hook("PreDelete")))},
		"a Secret that is applied by hand": {objects: app(web, plain("Secret/db", ta.Hook("Skip")))},
		"a dependency that kind order meets": {objects: app(secret,
			ta.Object("Deployment/web", ta.Pods("web"), ta.DependsOn("Secret/db")))},
		"a Secret that an operator makes": {objects: app(plain("Widget/pg"),
			job("migrate", "Secret/pg-app", ta.Hook("PostSync")))},
		"a Secret that a hook makes": {objects: app(web,
			parse(`{apiVersion: batch/v1, kind: Job,
        metadata: {name: certs, annotations: {argocd.argoproj.io/hook: PreSync}},
			spec: {template: {spec: {containers: [{args: [--secret-name=db]}]}}}}`))},
	})
}

func TestOtherFindings(t *testing.T) {
	class := ta.Object("StorageClass/late", ta.Fields{
		"apiVersion":        "storage.k8s.io/v1",
		"volumeBindingMode": "WaitForFirstConsumer",
	})
	reader := parse(`{apiVersion: v1, kind: Pod, metadata: {name: p},
		spec: {containers: [{env: [{valueFrom: {secretKeyRef: {name: db, key: PASWORD}}}]}]}}`)
	both := func(objects []*m.Object, findings, says string) lintCase {
		return lintCase{objects, findings, findings, says}
	}
	runCases(t, map[string]lintCase{
		"a Secret that nobody makes": both(app(job("migrate", "Secret/nobody", pre)), "warning unprovided Job/migrate",
			"Secret/nobody"),
		"a misspelt key": both(app(secret, reader), "warning unprovided Pod/p", "PASWORD"),
		"a cycle": {app(plain("ConfigMap/left", ta.DependsOn("ConfigMap/right"), ta.Wave(1)),
			plain("ConfigMap/right", ta.DependsOn("ConfigMap/left"))),
			"error invalid ConfigMap/left; error depends-on ConfigMap/right", "error invalid ConfigMap/left",
			"dependency cycle"},
		"two misspelt hooks": both(app(job("a", "", ta.Hook("Presync")), job("b", "", ta.HelmHook("pre-instal"))),
			"error invalid Job/a; error invalid Job/b", "did you mean"),
		"a misspelt kind": both(app(plain("Configmap/a")), "error invalid Configmap/a", "did you mean"),
		"a number in quotes": both(app(ta.Object("Deployment/a",
			ta.Fields{"spec": ta.Fields{"replicas": "swordfish"}})), "error invalid Deployment/a",
			"spec.replicas cannot be a string"),
		"a misspelt policy": both(app(job("a", "", pre, ta.Policy("HookSuceeded"))),
			"warning ignored-annotation Job/a", "HookSucceeded"),
		"a hook that gates none": both(app(secret, web, job("migrate", "", ta.Hook("Sync"))),
			"warning ungated-workload Job/migrate", "Deployment/web"),
		"a Job that is no hook": both(app(secret, web, job("migrate", "")), "warning job-blocks Job/migrate",
			"image of Deployment/web"),
		"a move that is refused": both(app(plain("Secret/db", "foresail.dev/early=never"),
			job("migrate", "Secret/db", pre)), later, "early: never"),

		"rights alone come late": {app(ta.Object("RoleBinding/m", ta.Binding("default", "m")),
			job("migrate", "", pre)), "warning needs-later Job/migrate", "", "rights"},
		"a PostDelete hook": {app(secret, job("migrate", "Secret/db", ta.Hook("PostDelete"))), later, "",
			"gone"},
		"a SyncFail hook": {app(secret, job("a", "", pre), job("alert", "Secret/db", ta.Hook("SyncFail"))),
			"warning needs-later Job/alert", "", ""},
		"a failed Job stays": {app(job("migrate", "", pre, ta.Policy("HookSucceeded"))),
			"warning job-blocks Job/migrate", "", "when it fails"},
		"an install hook": {app(job("init", "", ta.HelmHook("pre-install"))),
			"warning helm-occasion Job/init", "", "every sync"},
		"a shared Secret as a hook": {app(web, plain("Secret/db", pre)), "warning hook-deletes Secret/db", "", "anew"},
		"a stale producer": {app(ta.Object("ExternalSecret/e", ta.Producing("db")),
			job("a", "Secret/db", ta.Hook("PostSync"))), "warning stale-secret Job/a", "", ""},
		"a dependency outside": {app(plain("Secret/a", ta.DependsOn("Deployment/other"))),
			"warning depends-on Secret/a", "", ""},
		"a wave with a space": {app(plain("Secret/a", plan.WaveAnnotation+"=1 ")),
			"warning ignored-annotation Secret/a", "", ""},
		"a hook and a plain copy": {app(secret, plain("Secret/db", pre)), "warning duplicate Secret/db", "", ""},
		"a claim before its pod": {app(class, ta.Object(claim,
			ta.Fields{"spec": ta.Fields{"storageClassName": "late"}}), job("a", claim, ta.Hook("PostSync"))),
			"error unbound-claim " + claim, "", ""},
		"a large object": {app(ta.Object("ConfigMap/big", ta.Fields{"data": ta.Fields{"a": strings.Repeat("x",
			1<<18)}})), "error too-large ConfigMap/big", "", "256 KiB"},
	})
}

// Each of these was checked against the chart's own text.
var chartFindings = map[string][2]string{
	"cert-manager":             {"helm-occasion"},
	"external-secrets":         {"too-large×2"},
	"harbor":                   {"helm-occasion needs-later"},
	"jupyterhub-priority":      {"hook-deletes needs-later", "hook-deletes"},
	"kube-prometheus-stack":    {"too-large×6"},
	"kyverno":                  {"helm-occasion too-large×2"},
	"mastodon":                 {"helm-occasion×2 ignored-annotation×2 needs-later", "ignored-annotation×2"},
	"mastodon-external-db":     {"helm-occasion×2 ignored-annotation×2 needs-later×2", "ignored-annotation×2"},
	"secrets-store-csi-driver": {"helm-occasion"},
	"sentry":                   {"hook-deletes"},
}

func TestPublicCharts(t *testing.T) {
	ta.EachChart(t, func(t *testing.T, chart string, objects []*m.Object, owner m.Owner) {
		for i, want := range chartFindings[chart] {
			findings := Run(Input{Objects: objects, Settings: plan.Settings{Owner: owner}, Argo: i == 0})
			counts := map[Rule]int{}
			for _, f := range findings {
				counts[f.Rule]++
			}
			var got []string
			for rule, count := range counts {
				got = append(got, strings.TrimSuffix(fmt.Sprint(rule, "×", count), "×1"))
			}
			slices.Sort(got)
			if strings.Join(got, " ") != want {
				t.Errorf("got %s, want %s", brief(findings), want)
			}
		}
	})
}
