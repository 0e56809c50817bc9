package web_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/testing/apptest"
	"foresail.dev/foresail/internal/testing/testcluster"
)

func asJSON(t *testing.T, fields map[string]any) string {
	text, err := json.Marshal(fields)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// field reads one text from the answer to a GET.
func field(t *testing.T, client *http.Client, url, name string) string {
	t.Helper()
	code, line := ask(t, client, "GET", url, "")
	var answer map[string]any
	if err := json.Unmarshal([]byte(line), &answer); err != nil || code != http.StatusOK {
		t.Fatalf("%s gave %d: %s", url, code, line)
	}
	return manifest.String(answer, name)
}

// deleting asks for the deletion of a ConfigMap as it is now.
func deleting(t *testing.T, l *apptest.Lab, name string) string {
	return asJSON(t, map[string]any{
		"object": manifest.Key{Kind: "ConfigMap", Namespace: l.Target, Name: name},
		"uid":    l.Get(t, "v1", "ConfigMap", l.Target, name).GetUID(),
		"delete": true,
	})
}

type call struct {
	name, method, path, body string
	want                     int
}

func (c call) check(t *testing.T, client *http.Client, origin string) {
	t.Helper()
	if code, line := ask(t, client, c.method, origin+c.path, c.body); code != c.want {
		t.Errorf("%s: got %d, not %d: %s", c.name, code, c.want, line)
	}
}

func TestSeeingAnAppGivesNoRightToChangeIt(t *testing.T) {
	t.Parallel()
	l := apptest.NewApplication(t, configMap("settings", "")).Serve()
	l.Start("sync", "shop").Exits(0)
	l.Apply(t, l.Target, configMap("foreign", ""))
	l.Apply(t, l.Home, application(l, "till", "a")+"\n---\n"+application(l, "hidden", "a")+`
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm}, data: {users.anonymous.enabled: "true"}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-rbac-cm}
data:
  policy.default: role:guest
  policy.csv: |
    p, role:guest, applications, get, default/shop, allow
    p, role:guest, applications, get, default/till, allow
    p, role:guest, applications, update, default/till, allow
    p, role:guest, applications, delete/*, default/till, allow
`)
	apps := "/api/apps/application/" + l.Home + "/"
	edit := func(text, version string) string { return asJSON(t, map[string]any{"text": text, "version": version}) }
	refused := []call{
		{"create", "POST", "/api/apps", edit(application(l, "new", "a"), ""), 403},
		{"delete", "POST", apps + "shop/deletion", "{}", 403},
		{"delete an object", "POST", apps + "shop/action", deleting(t, l, "settings"), 403},
		{"cancel", "POST", apps + "shop/cancel", `{"mark": "m"}`, 403},
	}

	team := serveTeam(t, l)
	token, _ := l.Account("reader", "["+mayRead+"]")
	reader := signedIn(t, team, token)
	change := edit(application(l, "shop", "other"), field(t, reader, team+apps+"shop/definition", "version"))
	refused = append(refused, call{"edit", "PUT", apps + "shop/definition", change, 403})
	for _, c := range refused {
		c.check(t, reader, team)
	}

	server, origin := startServer(t, l)
	guest, till := http.DefaultClient, application(l, "till", "b")
	version := field(t, guest, origin+apps+"till/definition", "version")
	moved := strings.Replace(till, "project: default", "project: other", 1)
	restart := `{"object": {"group": "apps", "kind": "Deployment", "name": "web"}, "action": "restart"}`
	for _, c := range append(refused,
		call{"approve", "POST", apps + "shop/approve", "{}", 403},
		call{"run an action", "POST", apps + "shop/action", restart, 403},
		call{"read a hidden app", "GET", apps + "hidden/definition", "", 404},
		call{"list what a hidden app has", "GET", apps + "hidden/deletion", "", 404},
		call{"delete an object of no app", "POST", apps + "till/action", deleting(t, l, "foreign"), 404},
		call{"move to another project", "PUT", apps + "till/definition", edit(moved, version), 403},
		call{"edit with the right", "PUT", apps + "till/definition", edit(till, version), 200},
	) {
		c.check(t, guest, origin)
	}
	if !hasConfigMap(t, l, "settings") || !hasConfigMap(t, l, "foreign") {
		t.Error("an object was deleted")
	}
	testcluster.Eventually(t, "the refused deletion in the audit log", func() bool {
		for line := range strings.Lines(server.Output()) {
			if strings.Contains(line, "not changed") && strings.Contains(line, "POST "+apps+"shop/deletion") {
				return true
			}
		}
		return false
	})
}

func TestAnObjectThatIsMadeAnewAtTheLastMomentIsNotDeleted(t *testing.T) {
	t.Parallel()
	l := apptest.New(t)
	l.Start(l.SyncArgs(configMap("settings", ""))...).Exits(0)
	proxy := l.Proxy(t)
	link, origin := serveUI(l, "--kubeconfig", proxy.Kubeconfig)
	action, body := fmt.Sprintf("%s/api/apps/cli/%s/shop/action", origin, l.Home), deleting(t, l, "settings")
	// The tree comes from a list, so the object's own read is the last one before the write.
	held, release := holdBack(t, proxy, func(r testcluster.Request) bool {
		return r.Verb == "get" && r.Name == "settings"
	})
	answered := make(chan int)
	go func() {
		defer close(answered)
		code, _ := ask(t, http.DefaultClient, "POST", action, body, bearer(link)...)
		answered <- code
	}()
	held()
	l.Delete(t, "v1", "ConfigMap", l.Target, "settings")
	l.Apply(t, l.Target, configMap("settings", ""))
	release()
	if code := <-answered; code == http.StatusOK || !hasConfigMap(t, l, "settings") {
		t.Errorf("the deletion gave %d", code)
	}
}
