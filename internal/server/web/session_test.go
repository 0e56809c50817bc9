package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"foresail.dev/foresail/internal/testing/apptest"
	"foresail.dev/foresail/internal/testing/testcluster"
)

// secondTab shares the browser's cookies.
func (b *browser) secondTab() *browser {
	ctx, closeTab := chromedp.NewContext(b.ctx)
	b.tb.Cleanup(closeTab)
	return &browser{tb: b.tb, ctx: ctx}
}

func TestTabsAgreeOnWhoIsSignedIn(t *testing.T) {
	t.Parallel()
	one, l, provider := newBrowser(t), apptest.NewApplication(t, apptest.Shop("1", nil, nil)), startProvider(t)
	provider.down.Store(true)
	origin := serveTeam(t, l, "--oidc-issuer", provider.URL, "--oidc-client-id", "foresail")
	page := "/apps/application/" + l.Home + "/shop"
	one.open(origin + page)
	one.click("#oidc")
	one.sees("main", "The sign-in failed", "the OIDC provider cannot be read")
	one.click("#back")
	reader, _ := l.Account("reader", "["+mayRead+"]")
	one.click("#token")
	one.eval("document.execCommand('insertText', false, %q)", reader)
	one.press(kb.Enter)
	one.sees("main", "You may look, but not change")

	// A sign-out that does not reach the server.
	one.eval("(window.realFetch = fetch, window.fetch = () => Promise.reject(new TypeError()))")
	one.click("#sign-out")
	one.sees("main", "You are still signed in")
	one.sees("#user", "reader")
	one.eval("window.fetch = window.realFetch")

	provider.down.Store(false)
	provider.become(claims{"email": "ann@example.com"})
	provider.behave(false, url.Values{"error": {"access_denied"}, "error_description": {"<b>not assigned</b>"}})
	two := one.secondTab()
	testcluster.Eventually(t, "the provider to be asked again", func() bool {
		two.open(origin + "/auth/login?next=" + page)
		return strings.Contains(two.text("main"), "the provider says: <b>not assigned</b>")
	})
	provider.behave(false, nil)
	two.click("#again")
	two.sees("#user", "ann@example.com")
	one.sees("#user", "ann@example.com")
	one.sees("main", "You may not see this app")

	two.click("#sign-out")
	provider.behave(true, nil)
	for _, tab := range []*browser{one, two} {
		tab.click("#oidc")
		tab.sees("#consent", "Allow")
	}
	for _, tab := range []*browser{one, two} {
		tab.click("#consent")
		tab.sees("#user", "ann@example.com")
	}
}

func TestASignInEndsTheBrowsersEarlierSession(t *testing.T) {
	t.Parallel()
	l := apptest.NewApplication(t, apptest.Shop("1", nil, nil))
	origin := serveTeam(t, l)
	first, _ := l.Account("first", "["+mayOperate+"]")
	second, _ := l.Account("second", "["+mayOperate+"]")
	client := signedIn(t, origin, first)
	earlier := client.Jar.Cookies(&url.URL{Scheme: "http", Host: strings.TrimPrefix(origin, "http://")})[0]
	ask(t, client, "POST", origin+"/api/session", fmt.Sprintf(`{"token": %q}`, second))
	refresh := origin + "/api/apps/application/" + l.Home + "/shop/refresh"
	code, _ := ask(t, newClient(), "POST", refresh, "{}", "Cookie", earlier.String())
	if code != http.StatusUnauthorized {
		t.Errorf("the earlier session gave %d", code)
	}
	for name, want := range map[string]int{"first": http.StatusUnauthorized, "second": http.StatusOK} {
		shown := "system:serviceaccount:" + l.Home + ":" + name
		if code, line := ask(t, client, "POST", refresh, "{}", "Foresail-User", shown); code != want {
			t.Errorf("a page that shows %s got %d: %s", name, code, line)
		}
	}
}

func TestGroupsThatAreNotInTheIDToken(t *testing.T) {
	t.Parallel()
	l, provider := apptest.NewApplication(t, apptest.Shop("1", nil, nil)), startProvider(t)
	origin := serveTeam(t, l, "--oidc-issuer", provider.URL, "--oidc-client-id", "foresail",
		"--oidc-graph-url", provider.URL+"/graph", "--oidc-prefix", l.Home+":")
	status := func(c claims) int {
		provider.become(c)
		client := newClient()
		ask(t, client, "GET", origin+"/auth/login", "")
		code, _ := ask(t, client, "GET", origin+"/api/apps/application/"+l.Home+"/shop", "")
		return code
	}
	grant := func(group string) {
		l.Grant(l.Home, fmt.Sprintf("{apiGroup: rbac.authorization.k8s.io, kind: Group, name: '%s:%s'}", l.Home, group),
			"["+mayRead+"]")
	}
	bare := claims{"email": "ann@example.com"}
	overflowing := claims{
		"email":          "ann@example.com",
		"_claim_names":   claims{"groups": "src1"},
		"_claim_sources": claims{"src1": claims{"endpoint": "unused"}},
	}
	grant("from-userinfo")
	testcluster.Eventually(t, "the groups of UserInfo to count", func() bool { return status(bare) == http.StatusOK })
	if code := status(overflowing); code != http.StatusForbidden {
		t.Errorf("groups without a role gave %d", code)
	}
	grant("from-graph")
	testcluster.Eventually(t, "the groups of Graph to count", func() bool {
		return status(overflowing) == http.StatusOK
	})
}
