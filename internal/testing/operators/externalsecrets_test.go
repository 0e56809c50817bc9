package operators

import (
	"encoding/base64"
	"net/http"
	"testing"
	"time"

	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/testing/testcluster"
	. "foresail.dev/foresail/internal/testing/testsync"
)

// provider is a namespace that External Secrets reads through a proxy.
type provider struct{ *App }

func (p provider) setDown(down bool) {
	p.Proxy.Intercept(func(testcluster.Request) testcluster.Fault {
		if down {
			return http.StatusServiceUnavailable
		}
		return testcluster.Pass
	})
}

// release has a hook that fails unless its password is the wanted one.
func (p provider) release(property, interval, want string) Docs {
	const api = "external-secrets.io/v1"
	config := p.Proxy.Config
	return Docs{
		Secret("login", "token="+config.BearerToken),
		Object(api, "SecretStore", "vault").Merge(`
spec:
  provider:
    kubernetes:
      remoteNamespace: %s
      server: {url: %q, caBundle: %s}
      auth: {token: {bearerToken: {name: login, key: token}}}`,
			p.NS, config.Host, base64.StdEncoding.EncodeToString(config.CAData)),
		Object(api, "ExternalSecret", "database").Merge(`
spec:
  refreshInterval: %s
  secretStoreRef: {name: vault}
  data: [{secretKey: PASSWORD, remoteRef: {key: passwords, property: %s}}]`, interval, property),
		Job("migrate", "Key/database/PASSWORD").Hook("PreSync").Script("expect-env=PASSWORD=" + want),
		Deployment("web", "Secret/database"),
	}
}

func TestExternalSecrets(t *testing.T) {
	operator := start(t, "external-secrets", "--metrics-addr=0")
	cluster := testcluster.Shared(t)
	app, vault := On(t, cluster), provider{On(t, cluster)}
	vault.Apply(Secret("passwords", "a=first", "b=second", "c=third", "d=fourth"))
	const failure = "could not get secret data from provider"

	t.Log("the first install")
	app.Sync(vault.release("a", "1h", "first"))

	t.Log("the spec changes")
	operator.late(t, app, vault.release("b", "1h", "second"), "ExternalSecret/database: ").Succeeds()

	t.Log("the provider fails during a sync, and recovers")
	vault.setDown(true)
	run := app.Start(Sync(vault.release("c", "1s", "third"))).Says(failure)
	vault.setDown(false)
	run.Succeeds()

	t.Log("the provider has a new value, and has failed before the sync")
	vault.setDown(true)
	testcluster.Eventually(t, "the ExternalSecret to fail", func() bool {
		conditions := manifest.List(app.Get("ExternalSecret.external-secrets.io/database"), "status", "conditions")
		return len(conditions) > 0 && manifest.String(conditions[0], "status") == "False"
	})
	vault.Apply(Secret("passwords", "a=first", "b=second", "c=rotated", "d=fourth"))
	run = app.Start(Sync(vault.release("c", "1s", "rotated"))).Says(failure)
	vault.setDown(false)
	run.Succeeds()
	app.Ran("migrate", 4)

	t.Log("the provider stays down")
	vault.setDown(true)
	app.Tune = func(e *engine.App) { e.Tuning.DegradedGrace = time.Second }
	app.Start(Sync(vault.release("d", "1h", "fourth"))).Fails("ExternalSecret/database", failure)
	app.Ran("migrate", 4)

	t.Log("the next sync follows its recovery")
	vault.setDown(false)
	app.Tune = nil
	app.Sync(vault.release("d", "1h", "fourth"))
	app.Ran("migrate", 5)
}
