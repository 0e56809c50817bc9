package operators

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/testing/testcluster"
	. "foresail.dev/foresail/internal/testing/testsync"
)

func issuer(name, spec string) Doc {
	return Object("cert-manager.io/v1", "Issuer", name).Merge("spec: %s", spec)
}

func certificate(name, issuer string) Doc {
	return Object("cert-manager.io/v1", "Certificate", name).
		Merge("spec: {secretName: %s, issuerRef: {name: %s}, privateKey: {algorithm: ECDSA}}", name, issuer)
}

func authority(name string) Docs {
	return Docs{
		issuer(name+"-root", "{selfSigned: {}}"),
		certificate(name+"-ca", name+"-root").Merge("spec: {isCA: true, commonName: %s}", name),
		issuer(name, "{ca: {secretName: "+name+"-ca}}"),
	}
}

// describe returns the names and the issuer of the certificate in the Secret client.
func describe(t *testing.T, app *App) string {
	secret, err := app.Cluster.Client.CoreV1().Secrets(app.NS).Get(t.Context(), "client", metav1.GetOptions{})
	if err != nil {
		return err.Error()
	}
	block, _ := pem.Decode(secret.Data["tls.crt"])
	if block == nil {
		return "no certificate"
	}
	parsed, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(parsed.DNSNames, " by ", parsed.Issuer.CommonName)
}

func TestCertManager(t *testing.T) {
	operator := start(t, "cert-manager")
	app := On(t, testcluster.Shared(t))
	release := func(host, issuer string) Docs {
		return append(authority("own"),
			certificate("client", issuer).Merge("spec: {dnsNames: [%s]}", host),
			Job("migrate", "Key/client/tls.crt").Hook("PreSync"))
	}
	var seen atomic.Value
	app.Proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if r.IsWrite() && r.Verb == "create" && r.Resource == "jobs" {
			seen.Store(describe(t, app))
		}
		return testcluster.Pass
	})
	hookSaw := func(want string) {
		t.Helper()
		if got := seen.Load(); got != want {
			t.Fatalf("when the hook was created, the Secret had %v, want %s", got, want)
		}
	}

	t.Log("the first install, with the app's own chain of issuers")
	app.Sync(release("a.example.com", "own"))
	hookSaw("[a.example.com] by own")

	t.Log("the spec changes")
	operator.late(t, app, release("b.example.com", "own"), "Certificate/client: ").Succeeds()
	hookSaw("[b.example.com] by own")

	t.Log("the issuer has lost its key, and gets it back")
	company := authority("company")
	app.Apply(company[0], company[2])
	run := app.Start(Sync(release("c.example.com", "company"))).Says("Certificate/client: ")
	testcluster.Eventually(t, "cert-manager to try", func() bool {
		live := app.Get("Certificate.cert-manager.io/client")
		return manifest.String(live, "status", "nextPrivateKeySecretName") != ""
	})
	app.Ran("migrate", 2)
	app.Apply(company[1])
	run.Succeeds()
	hookSaw("[c.example.com] by company")
}
