package web_test

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"golang.org/x/oauth2"
)

type claims = map[string]any

// mockProvider is an OpenID Connect provider on loopback, which signs in whoever it was last told to.
type mockProvider struct {
	URL string

	mu     sync.Mutex
	claims claims
	key    *rsa.PrivateKey
	// answer is added to the provider's answer, and holds keeps the browser on a page with a link.
	answer url.Values
	holds  bool
	// down makes it answer every request with an error.
	down atomic.Bool
}

func newKey(t *testing.T) *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func startProvider(t *testing.T) *mockProvider {
	p, mux := &mockProvider{key: newKey(t)}, http.NewServeMux()
	discovery := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{
		PublicKey: p.key.Public(),
		KeyID:     "key",
		Algorithm: oidc.RS256,
	}}}
	mux.Handle("/", discovery)
	mux.HandleFunc("/auth", p.authorize)
	mux.HandleFunc("/token", p.issue)
	mux.HandleFunc("/.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		if p.down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		_ = json.NewEncoder(w).Encode(claims{
			"issuer": p.URL, "authorization_endpoint": p.URL + "/auth", "token_endpoint": p.URL + "/token",
			"jwks_uri": p.URL + "/keys", "userinfo_endpoint": p.URL + "/userinfo",
		})
	})
	for pattern, answer := range map[string]claims{
		"GET /userinfo":                  {"sub": "1", "groups": []string{"from-userinfo"}},
		"POST /graph/me/getMemberGroups": {"value": []string{"from-graph"}},
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") == "Bearer access" {
				_ = json.NewEncoder(w).Encode(answer)
			}
		})
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	p.URL = server.URL
	discovery.SetIssuer(p.URL)
	return p
}

func (p *mockProvider) become(c claims) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.claims = c
}

func (p *mockProvider) signWith(key *rsa.PrivateKey) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.key = key
}

func (p *mockProvider) authorize(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	answer := url.Values{"code": {r.URL.RawQuery}, "state": {r.FormValue("state")}}
	maps.Copy(answer, p.answer)
	back := r.FormValue("redirect_uri") + "?" + answer.Encode()
	if p.holds {
		fmt.Fprintf(w, `<!doctype html><a id="consent" href="%s">Allow</a>`, back)
		return
	}
	http.Redirect(w, r, back, http.StatusFound)
}

func (p *mockProvider) behave(holds bool, answer url.Values) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.holds = holds
	p.answer = answer
}

func (p *mockProvider) issue(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	asked, _ := url.ParseQuery(r.FormValue("code"))
	if oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) != asked.Get("code_challenge") {
		http.Error(w, "the verifier does not match", http.StatusBadRequest)
		return
	}
	all := claims{
		"iss":   p.URL,
		"aud":   asked.Get("client_id"),
		"sub":   "1",
		"nonce": asked.Get("nonce"),
		"exp":   time.Now().Add(time.Hour).Unix(),
	}
	maps.Copy(all, p.claims)
	payload, _ := json.Marshal(all)
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(claims{
		"access_token": "access",
		"token_type":   "Bearer",
		"id_token":     oidctest.SignIDToken(p.key, "key", oidc.RS256, string(payload)),
	})
}
