package web_test

import (
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"foresail.dev/foresail/internal/testing/apptest"
	"foresail.dev/foresail/internal/testing/testcluster"
)

const (
	mayRead    = "{apiGroups: [argoproj.io], resources: [applications], verbs: [get, list, watch]}"
	mayOperate = "{apiGroups: [argoproj.io], resources: [applications], verbs: [get, list, watch, patch]}"
)

// serveTeam starts the UI with sign-in, under exactly the rights that its page in the docs lists.
func serveTeam(t *testing.T, l *apptest.Lab, flags ...string) (origin string) {
	page, err := os.ReadFile("../../../docs/ui.md")
	if err != nil {
		t.Fatal(err)
	}
	l.Apply(t, l.Home, string(regexp.MustCompile("(?s)```yaml(.*?)```").FindSubmatch(page)[1]))
	l.Apply(t, l.Home, "{apiVersion: v1, kind: ServiceAccount, metadata: {name: ui}}")
	for _, role := range []string{"Role", "ClusterRole"} {
		l.Apply(t, l.Home, fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: %sBinding,
      metadata: {name: %s},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: %[1]s, name: foresail-ui},
    subjects: [{kind: ServiceAccount, name: ui, namespace: %[2]s}]}`, role, l.Home))
	}
	_, kubeconfig := l.As(t, l.Home, "ui")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().String()
	if err := listener.Close(); err != nil {
		t.Fatal(err)
	}
	serveUI(l, append([]string{"--kubeconfig", kubeconfig, "--listen", address, "--url", "http://" + address,
		"--namespace=", "--controller-namespace", l.Home}, flags...)...)
	return "http://" + address
}

func newClient() *http.Client {
	jar, _ := cookiejar.New(nil)
	return &http.Client{Jar: jar}
}

func signedIn(t *testing.T, origin, token string) *http.Client {
	client := newClient()
	if code, line := ask(t, client, "POST", origin+"/api/session",
		fmt.Sprintf(`{"token": " %s\n"}`, token)); code != http.StatusOK {
		t.Fatalf("the sign-in gave %d: %s", code, line)
	}
	return client
}

func syncedApplication(t *testing.T) *apptest.Lab {
	l := apptest.NewApplication(t,
		apptest.Shop("1", script{"log": "private line, with " + apptest.Password + "1"}, nil)).Serve()
	l.Start("sync", "shop").Exits(0)
	return l
}

func TestPeopleSeeAndDoWhatTheirRightsAllow(t *testing.T) {
	t.Parallel()
	b, l, provider := newBrowser(t), syncedApplication(t), startProvider(t)
	origin := serveTeam(t, l, "--oidc-issuer", provider.URL, "--oidc-client-id", "foresail")
	signIn := func(token string) {
		b.click("#token")
		b.eval("document.activeElement.select()")
		b.eval("document.execCommand('insertText', false, %q)", token)
		b.press(kb.Enter)
	}
	b.open(origin + "/apps/application/" + l.Home + "/shop")
	signIn("not-a-token")
	b.sees("[role=alert]", "does not accept this token")
	b.audit("token-sign-in")

	stranger, _ := l.Account("stranger", "[]")
	signIn(stranger)
	b.sees("main", "You may not see this app")
	b.click(".brand")
	b.sees("main", "There are no apps that you may see")
	b.click("#sign-out")

	reader, _ := l.Account("reader", "["+mayRead+"]")
	signIn(reader)
	b.click(".apps a")
	b.click(node("Job/migrate"))
	b.sees("main", "You may look, but not change", "You may not read this log")
	b.click("#sign-out")

	group := fmt.Sprintf("{apiGroup: rbac.authorization.k8s.io, kind: Group, name: 'oidc:%s'}", l.Home)
	l.Grant(l.Home, group, "["+mayOperate+"]")
	l.Grant(l.Target, group, "[{apiGroups: [''], resources: [pods/log], verbs: [get]}]")
	provider.become(claims{"email": "user@example.com", "groups": []string{l.Home}})
	b.click("#oidc")
	b.sees(".log", "private line") // the link's step has come through the provider and back
	b.click("#sync")
	b.click("#confirm")
	b.sees(".banner", "release 2", "by oidc:user@example.com")
}

func TestTheServerRefusesWhatThePageHides(t *testing.T) {
	t.Parallel()
	l := syncedApplication(t)
	origin := serveTeam(t, l)
	app := origin + "/api/apps/application/" + l.Home + "/shop"
	account := func(name, rules string) *http.Client {
		token, _ := l.Account(name, rules)
		return signedIn(t, origin, token)
	}
	stranger, reader := account("stranger", "[]"), account("reader", "["+mayRead+"]")
	for _, action := range []string{"plan", "sync", "refresh", "terminate"} {
		for client, want := range map[*http.Client]int{newClient(): 401, stranger: 403, reader: 403} {
			if code, line := ask(t, client, "POST", app+"/"+action, "{}"); code != want {
				t.Errorf("%s: got %d, not %d: %s", action, code, want, line)
			}
		}
	}
	for _, path := range []string{app, app + "/diff", origin + "/api/apps/cli/" + l.Home + "/shop"} {
		if code, line := ask(t, stranger, "GET", path, ""); code != http.StatusForbidden {
			t.Errorf("%s: a stranger got %d: %s", path, code, line)
		}
	}

	_, page := ask(t, reader, "GET", app, "")
	hook := app + "?resources&step=" +
		url.QueryEscape(regexp.MustCompile(`"hooks":\[\{"step":"([^"]+)"`).FindStringSubmatch(page)[1])
	if _, line := ask(t, reader, "GET", hook, ""); strings.Contains(line, "private line") {
		t.Errorf("a reader got the log: %s", line)
	}
	auditor := account("auditor",
		"[{apiGroups: [argoproj.io], resources: [applications, applications/log], verbs: [get]}]")
	_, line := ask(t, auditor, "GET", hook, "")
	if !strings.Contains(line, "private line, with ***") || strings.Contains(line, apptest.Password) ||
		strings.Contains(line, base64.StdEncoding.EncodeToString([]byte(apptest.Password+"1"))) {
		t.Errorf("the log must come without the password: %s", line)
	}

	cookies := reader.Jar.Cookies(&url.URL{Scheme: "http", Host: strings.TrimPrefix(origin, "http://")})
	ask(t, reader, "DELETE", origin+"/api/session", "")
	if code, _ := ask(t, newClient(), "GET", app, "", "Cookie", cookies[0].String()); code != http.StatusUnauthorized {
		t.Errorf("a cookie gave %d after its session had ended", code)
	}
}

func TestAnApplicationCannotBorrowTheStateOfAnother(t *testing.T) {
	t.Parallel()
	l := syncedApplication(t)
	origin, tenant := serveTeam(t, l, "--state-namespace", l.Home), l.Namespace(t)
	l.Apply(t, tenant, fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop},
  spec: {project: default, destination: {name: in-cluster}}, status: {controllerNamespace: %s}}`, tenant))
	token, _ := l.Account("tenant", "[]")
	l.Grant(tenant, fmt.Sprintf("{kind: ServiceAccount, name: tenant, namespace: %s}", l.Home), "["+mayOperate+"]")
	client := signedIn(t, origin, token)
	if code, line := ask(t, client, "GET", origin+"/api/apps/application/"+tenant+"/shop", ""); code != http.StatusOK ||
		!strings.Contains(line, `"history":[]`) {
		t.Errorf("got %d: %s", code, line)
	}
	if _, line := ask(t, client, "GET", origin+"/api/apps", ""); strings.Count(line, `"name":"shop"`) != 1 ||
		!strings.Contains(line, tenant) {
		t.Errorf("the list must hold the tenant's Application alone: %s", line)
	}
}

func TestBehindAProxyThatEndsTLS(t *testing.T) {
	t.Parallel()
	const host = "foresail.example.com"
	l := apptest.NewApplication(t, apptest.Shop("1", nil, nil))
	pod := serveTeam(t, l, "--url", "https://"+host)
	for path, want := range map[string]int{"/healthz": 200, "/": 421} {
		if code, _ := ask(t, http.DefaultClient, "GET", pod+path, ""); code != want {
			t.Errorf("%s by the pod's address: got %d, not %d", path, code, want)
		}
	}
	token, _ := l.Account("reader", "["+mayRead+"]")
	jar := &lastCookie{}
	ask(t, &http.Client{Jar: jar}, "POST", pod+"/api/session", fmt.Sprintf(`{"token": %q}`, token), "Host", host,
		"Origin", "https://"+host)
	if c := jar.cookie; !c.Secure || !c.HttpOnly || !strings.HasPrefix(c.Name, "__Host-") ||
		strings.Contains(c.Value, token) {
		t.Fatalf("the cookie is %s", &c)
	}
	headers := []string{"Host", host, "Cookie", jar.cookie.Name + "=" + jar.cookie.Value}
	if _, line := ask(t, http.DefaultClient, "GET", pod+"/api/apps", "", headers...); !strings.Contains(line, l.Home) {
		t.Errorf("the list lacks the app: %s", line)
	}
	l.Delete(t, "v1", "ServiceAccount", l.Home, "reader")
	testcluster.Eventually(t, "the session to end with its token", func() bool {
		ask(t, http.DefaultClient, "GET", pod+"/api/apps", "", headers...)
		_, session := ask(t, http.DefaultClient, "GET", pod+"/api/session", "", headers...)
		return !strings.Contains(session, "reader")
	})
}

// lastCookie is a jar that keeps a cookie with its attributes, and sends none.
type lastCookie struct{ cookie http.Cookie }

func (j *lastCookie) SetCookies(_ *url.URL, cookies []*http.Cookie) { j.cookie = *cookies[0] }
func (*lastCookie) Cookies(*url.URL) []*http.Cookie                 { return nil }

func TestWhichIDTokensSignSomeoneIn(t *testing.T) {
	t.Parallel()
	l, provider := apptest.NewApplication(t, apptest.Shop("1", nil, nil)), startProvider(t)
	origin := serveTeam(t, l, "--oidc-issuer", provider.URL, "--oidc-client-id", "foresail", "--oidc-prefix=")
	try := func(c claims, next string) (*http.Client, int, string) {
		provider.become(c)
		client := newClient()
		client.CheckRedirect = func(r *http.Request, _ []*http.Request) error {
			if to := "http://" + r.URL.Host; to != origin && to != provider.URL {
				return fmt.Errorf("sent on to %s", to)
			}
			return nil
		}
		code, line := ask(t, client, "GET", origin+"/auth/login?next="+url.QueryEscape(next), "")
		return client, code, line
	}
	const email = "user@example.com"
	for want, c := range map[string]claims{
		"no claim email":  {},
		"not verified":    {"email": email, "email_verified": false},
		"another sign-in": {"email": email, "nonce": "other"},
		"audience":        {"email": email, "aud": "other"},
		"expired":         {"email": email, "exp": 1},
		"reserved":        {"email": "system:admin"},
	} {
		if _, code, line := try(c, "/"); code != http.StatusUnauthorized || !strings.Contains(line, want) {
			t.Errorf("%s: got %d: %s", want, code, line)
		}
	}
	if code, line := ask(t, newClient(), "GET", origin+"/auth/callback?code=code&state=",
		""); code != http.StatusUnauthorized {
		t.Errorf("a sign-in that was never begun gave %d: %s", code, line)
	}

	client, code, line := try(claims{"email": email, "groups": []string{"system:masters"}}, "//site.example.com/")
	if _, session := ask(t, client, "GET", origin+"/api/session", ""); code != http.StatusOK ||
		!strings.Contains(session, email) {
		t.Fatalf("a good token gave %d: %s", code, line)
	}
	if code, _ := ask(t, client, "GET", origin+"/api/apps/application/"+l.Home+"/shop",
		""); code != http.StatusForbidden {
		t.Errorf("the group system:masters was honoured: got %d", code)
	}
	provider.signWith(newKey(t))
	if _, code, line := try(claims{"email": email}, "/"); code != http.StatusUnauthorized ||
		!strings.Contains(line, "signature") {
		t.Errorf("a token with another key gave %d: %s", code, line)
	}
}
