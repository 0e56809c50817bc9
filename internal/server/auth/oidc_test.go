package auth_test

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"golang.org/x/oauth2"

	"foresail.dev/foresail/internal/argo/rbac"
	"foresail.dev/foresail/internal/server/auth"
	. "foresail.dev/foresail/internal/testing/testsync"
)

type claims = map[string]any

const ownURL = "https://cd.example"

var providerKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

// provider is an OIDC provider on loopback. Its code is the query of the request to sign in.
type provider struct {
	url string
	key *rsa.PrivateKey
	// user is who signs in through a browser.
	user claims
}

// withProvider starts a provider and names it in argocd-cm, with more lines of oidc.config.
func (s *site) withProvider(user claims, config string) *provider {
	p, mux := &provider{key: must(providerKey())(s.T), user: user}, http.NewServeMux()
	discovery := &oidctest.Server{
		PublicKeys: []oidctest.PublicKey{{PublicKey: p.key.Public(), KeyID: "key", Algorithm: oidc.RS256}},
	}
	mux.Handle("/", discovery)
	mux.HandleFunc("/token", p.redeem)
	mux.HandleFunc("/userinfo", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer access" {
			_ = json.NewEncoder(w).Encode(claims{"sub": "1", "groups": []string{"ops"}})
		}
	})
	mux.HandleFunc("POST /graph/me/getMemberGroups", func(w http.ResponseWriter, r *http.Request) {
		groups := []string{"ops"}
		for i := range 2047 {
			groups = append(groups, fmt.Sprintf("%036d", i))
		}
		if r.Header.Get("Authorization") == "Bearer access" {
			_ = json.NewEncoder(w).Encode(claims{"value": groups})
		}
	})
	server := httptest.NewServer(mux)
	s.Cleanup(server.Close)
	p.url = server.URL
	discovery.SetIssuer(p.url)
	config = strings.ReplaceAll(config, "ISSUER", p.url)
	config = fmt.Sprintf("issuer: %s\nclientID: web\ncliClientID: cli\nclientSecret: $sso:secret\n%s", p.url, config)
	s.cluster.Patch(
		s.T,
		"v1",
		"ConfigMap",
		s.ns,
		"argocd-cm",
		fmt.Sprintf("data: {url: %q, oidc.config: %q}", ownURL, config),
	)
	s.apply(Secret("sso", "secret=client-secret").Merge("metadata: {labels: {app.kubernetes.io/part-of: argocd}}"),
		ConfigMap("argocd-rbac-cm", "scopes=[groups, email]",
			"policy.csv=g, ops, role:admin\ng, ann@example.org, role:readonly\ng, ann-at-github, role:readonly"))
	return p
}

func (p *provider) token(more ...claims) string {
	all := claims{
		"iss": p.url,
		"aud": "cli",
		"sub": "1",
		"iat": time.Now().Unix(),
		"exp": time.Now().Add(time.Hour).Unix(),
	}
	for _, c := range more {
		maps.Copy(all, c)
	}
	payload, _ := json.Marshal(all)
	return oidctest.SignIDToken(p.key, "key", oidc.RS256, string(payload))
}

func (p *provider) redeem(w http.ResponseWriter, r *http.Request) {
	asked, _ := url.ParseQuery(r.FormValue("code"))
	_, secret, _ := r.BasicAuth()
	if secret != "client-secret" ||
		oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) != asked.Get("code_challenge") {
		http.Error(w, "wrong secret or verifier", http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(claims{"access_token": "access", "token_type": "Bearer",
		"id_token": p.token(claims{"aud": "web", "nonce": asked.Get("nonce")}, p.user)})
}

// browser keeps cookies, and follows no redirect.
type browser map[string]string

func (b browser) header() http.Header {
	r := &http.Request{Header: http.Header{}}
	for name, value := range b {
		if value != "" {
			r.AddCookie(&http.Cookie{Name: name, Value: value})
		}
	}
	return r.Header
}

func (b browser) visit(on *auth.Service, path string) (code int, location string) {
	r, w := httptest.NewRequest(http.MethodGet, ownURL+path, nil), httptest.NewRecorder()
	r.Header = b.header()
	on.Handler().ServeHTTP(w, r)
	for _, line := range w.Header().Values("Set-Cookie") {
		if cookie, err := http.ParseSetCookie(line); err == nil && len(line) <= 4096 && cookie.HttpOnly {
			b[cookie.Name] = cookie.Value
		}
	}
	return w.Code, w.Header().Get("Location")
}

// begin starts a sign-in, and returns the path to which the provider sends the browser back.
func (b browser) begin(on *auth.Service, returnURL string) string {
	_, location := b.visit(on, "/auth/login?return_url="+url.QueryEscape(returnURL))
	_, query, _ := strings.Cut(location, "?")
	asked, _ := url.ParseQuery(query)
	return "/auth/callback?" + url.Values{"code": {query}, "state": {asked.Get("state")}}.Encode()
}

func TestIDTokens(t *testing.T) {
	s := newSite(t)
	p := s.withProvider(nil, "")
	server := s.replica()
	shown := server.Settings().OIDC
	s.check(shown.Issuer == p.url && shown.CLIClientID == "cli", "argocd login --sso learns of the provider")
	for name, c := range map[string]struct {
		claims        claims
		reads, writes bool
	}{
		"no group":        {claims{}, false, false},
		"a list":          {claims{"groups": []string{"x", "ops"}}, true, true},
		"a single group":  {claims{"groups": "ops"}, true, true},
		"a further scope": {claims{"email": "ann@example.org"}, true, false},
		"a claim unasked": {claims{"roles": "ops"}, false, false},
		"a user of Dex":   {claims{"federated_claims": claims{"user_id": "ann-at-github"}}, true, false},
	} {
		who := s.caller(server, p.token(c.claims))
		s.check(
			who.Can(rbac.Projects, rbac.Get, "a") == c.reads && who.Can(rbac.Projects, rbac.Update, "a") == c.writes,
			"the rights with "+name,
		)
	}
	stranger := provider{url: p.url, key: must(rsa.GenerateKey(rand.Reader, 2048))(t)}
	for what, token := range map[string]string{
		"another audience": p.token(claims{"aud": "other"}),
		"no audience":      p.token(claims{"aud": nil}),
		"another issuer":   p.token(claims{"iss": p.url + "/other"}),
		"an expired token": p.token(claims{"exp": time.Now().Unix() - 60}),
		"another key":      stranger.token(),
	} {
		s.check(s.refuses(server, token), what+" is refused")
	}
	_, err := server.CreateToken(t.Context(), s.caller(server, p.token(claims{"sub": "bob"})), "bob", "", 0)
	s.is(err, auth.ErrDenied)
}

func TestBrowserSignsInAcrossReplicas(t *testing.T) {
	s := newSite(t)
	groups := []string{"ops"}
	for i := range 300 {
		groups = append(groups, fmt.Sprint("one-of-many-groups-", i))
	}
	p := s.withProvider(
		claims{"email": "ann@example.org", "groups": groups},
		"logoutURL: https://sso.example/out?to={{logoutRedirectURL}}",
	)
	one, two := s.replica(), s.replica()
	b := browser{}
	callback := b.begin(one, "https://elsewhere.example/apps?x=1")
	code, _ := browser{}.visit(two, callback)
	s.check(code == http.StatusUnauthorized, "another browser cannot finish the sign-in")
	_, location := b.visit(two, callback)
	s.check(location == ownURL+"/apps?x=1", "the browser stays on this site, and is not sent to "+location)

	token := auth.TokenOf(b.header())
	ann := s.caller(one, token)
	s.check(ann.Name == "ann@example.org" && ann.Issuer == p.url && ann.Can(rbac.Projects, rbac.Update, "a"),
		"a token of several cookies signs in")
	_, location = b.visit(one, "/auth/logout")
	s.check(location == "https://sso.example/out?to="+ownURL, "the provider is told, and not "+location)
	s.check(auth.TokenOf(b.header()) == "", "the cookies are gone")
	s.awaitRefusal(two, token, "the ID token")
}

func TestGroupsFromUserInfo(t *testing.T) {
	s := newSite(t)
	s.withProvider(nil, "enableUserInfoGroups: true\nuserInfoPath: /userinfo")
	server, b := s.replica(), browser{}
	b.visit(server, b.begin(server, ""))
	s.check(s.caller(s.replica(), auth.TokenOf(b.header())).Can(rbac.Projects, rbac.Update, "a"), "the groups count")
}

func TestGroupsThatOverflowAnEntraToken(t *testing.T) {
	overflowing := claims{
		"_claim_names":   claims{"groups": "src1"},
		"_claim_sources": claims{"src1": claims{"endpoint": "unused"}},
	}
	for path, admitted := range map[string]bool{"/graph": true, "/no-graph": false} {
		t.Run(path[1:], func(t *testing.T) {
			s := newSite(t)
			s.withProvider(overflowing,
				"azure: {enableUserGroupOverageClaim: true, graphApiEndpoint: 'ISSUER"+path+"'}")
			server, b := s.replica(), browser{}
			code, _ := b.visit(server, b.begin(server, ""))
			token := auth.TokenOf(b.header())
			if admitted {
				s.check(s.caller(server, token).Can(rbac.Projects, rbac.Update, "a"), "the groups count")
				s.check(len(token) < 3900, "the token fits in one cookie")
			} else {
				s.check(code == http.StatusUnauthorized && token == "", "nobody is signed in without their groups")
			}
		})
	}
}

func TestTwoTabsSignInAndOneSessionIsLeft(t *testing.T) {
	s := newSite(t)
	s.withProvider(nil, "")
	server, b := s.replica(), browser{}
	first, second := b.begin(server, "/one"), b.begin(server, "/two")
	_, location := b.visit(server, first)
	s.check(location == ownURL+"/one", "the first tab gets to its page, and not to "+location)
	earlier := auth.TokenOf(b.header())
	_, location = b.visit(server, second)
	s.check(location == ownURL+"/two", "the second tab gets to its page, and not to "+location)
	s.awaitRefusal(server, earlier, "the browser's earlier session")
	s.caller(server, auth.TokenOf(b.header()))
}

func TestAccountsOutliveABrokenProvider(t *testing.T) {
	s := newSite(t, "oidc.config={issuer: 'https://sso.example', clientID: web, clientSecret: $missing}")
	server := s.replica()
	s.caller(server, s.signIn(server, "bob"))
	s.check(
		server.Settings().OIDC == nil && strings.Contains(s.logged(), "clientSecret refers to a key"),
		"it is reported",
	)
}

func TestASignOutThatCannotBeRecordedFails(t *testing.T) {
	down := provider{url: "http://127.0.0.1:1", key: must(providerKey())(t)}
	s := newSite(t, "oidc.config={issuer: '"+down.url+"', clientID: cli}")
	s.check(s.replica().SignOut(t.Context(), down.token()) != nil, "a replica that cannot check the token says so")
}
