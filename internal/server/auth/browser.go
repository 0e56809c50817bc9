package auth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"foresail.dev/foresail/internal/server/sso"
)

const callbackPath = "/auth/callback"

// Handler serves /auth/login, /auth/callback and /auth/logout.
func (s *Service) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /auth/login", s.beginSignIn)
	mux.HandleFunc("GET "+callbackPath, s.finishSignIn)
	mux.HandleFunc("/auth/logout", s.serveSignOut)
	return mux
}

// browserSignIn is one request of the authorization code flow.
type browserSignIn struct {
	provider *provider
	oauth    oauth2.Config
}

func (s *Service) failSignIn(w http.ResponseWriter, err error, next string) {
	s.log.Warn("a sign-in failed", "error", err)
	sso.FailSignIn(w, err, next)
}

// cookiesFor goes by the configured URL, as a proxy may have ended TLS.
func (c config) cookiesFor(r *http.Request) sso.Cookies {
	return sso.Cookies{Secure: strings.HasPrefix(c.urlFor(r.Host), "https:")}
}

func (n *snapshot) browserSignIn(r *http.Request) (b browserSignIn, err error) {
	base := n.config.urlFor(r.Host)
	if n.provider == nil || base == "" {
		return b, errors.New("single sign-on needs url and oidc.config in argocd-cm")
	}
	found, err := n.provider.Discover(r.Context())
	if err != nil {
		return b, err
	}
	o := n.provider.config
	scopes := o.RequestedScopes
	if len(scopes) == 0 {
		scopes = []string{"profile", "email", "groups"}
	}
	if !slices.Contains(scopes, oidc.ScopeOpenID) {
		scopes = slices.Concat([]string{oidc.ScopeOpenID}, scopes)
	}
	return browserSignIn{provider: n.provider, oauth: oauth2.Config{
		ClientID:     o.ClientID,
		ClientSecret: o.ClientSecret,
		Endpoint:     found.Endpoint(),
		RedirectURL:  base + callbackPath,
		Scopes:       scopes,
	}}, nil
}

// urlFor returns the configured URL that has a host, or else the main one.
func (c config) urlFor(host string) string {
	for _, address := range slices.Concat([]string{c.url}, c.additionalURLs) {
		if parsed, err := url.Parse(address); err == nil && strings.EqualFold(parsed.Host, host) {
			return strings.TrimRight(address, "/")
		}
	}
	return c.url
}

func (s *Service) beginSignIn(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	now, next := s.current.Load(), cmp.Or(r.FormValue("return_url"), r.FormValue("next"))
	b, err := now.browserSignIn(r)
	if err != nil {
		s.failSignIn(w, err, next)
		return
	}
	o := now.provider.config
	var options []oauth2.AuthCodeOption
	if len(o.RequestedIDTokenClaims) > 0 {
		asked := map[string]map[string]Claim{"id_token": o.RequestedIDTokenClaims}
		claims, _ := json.Marshal(asked) // they always encode
		options = append(options, oauth2.SetAuthURLParam("claims", string(claims)))
	}
	if o.DomainHint != "" {
		options = append(options, oauth2.SetAuthURLParam("domain_hint", o.DomainHint))
	}
	http.Redirect(w, r, now.config.cookiesFor(r).Begin(w, r, b.oauth, next, options...), http.StatusSeeOther)
}

func (s *Service) finishSignIn(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	now := s.current.Load()
	cookies := now.config.cookiesFor(r)
	attempt, err := cookies.Take(w, r)
	var token string
	if err == nil {
		token, err = s.admit(r, now, attempt)
	}
	if err != nil {
		s.failSignIn(w, err, attempt.Next)
		return
	}
	s.EndEarlierSession(r.Context(), r.Header)
	setTokenCookies(w.Header(), r.Header, token, cookies.Secure)
	http.Redirect(w, r, sso.ReturnURL(now.config.urlFor(r.Host), attempt.Next), http.StatusSeeOther)
}

// admit returns the token that the browser keeps.
func (s *Service) admit(r *http.Request, now *snapshot, attempt sso.Attempt) (string, error) {
	b, err := now.browserSignIn(r)
	if err != nil {
		return "", err
	}
	grant, err := b.redeem(r.Context(), r.FormValue("code"), attempt)
	if err != nil {
		return "", err
	}
	token := grant.RawID
	groups, err := now.provider.fetchGroups(r.Context(), grant)
	if err == nil && groups != nil {
		token, err = now.joinGroups(token, groups)
	}
	if err != nil {
		return "", err
	}
	who, err := now.identify(r.Context(), token)
	if err != nil {
		return "", err
	}
	if groups == nil && grant.Overflows() {
		s.log.Warn("a user's groups do not fit in the ID token: set azure.enableUserGroupOverageClaim",
			"user", who.name)
	}
	s.log.Info("signed in", "user", who.name)
	return token, nil
}

func (b browserSignIn) redeem(ctx context.Context, code string, attempt sso.Attempt) (sso.Grant, error) {
	p := b.provider
	var options []oauth2.AuthCodeOption
	if p.config.Azure.UseWorkloadIdentity {
		assertion, err := os.ReadFile(os.Getenv("AZURE_FEDERATED_TOKEN_FILE"))
		if err != nil {
			return sso.Grant{}, fmt.Errorf("read $AZURE_FEDERATED_TOKEN_FILE: %w", err)
		}
		b.oauth.Endpoint.AuthStyle = oauth2.AuthStyleInParams
		options = append(options,
			oauth2.SetAuthURLParam("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"),
			oauth2.SetAuthURLParam("client_assertion", strings.TrimSpace(string(assertion))))
	}
	return attempt.Redeem(oidc.ClientContext(ctx, p.Client), b.oauth, p.verify, code, options...)
}

// serveSignOut also ends the session at the provider, if oidc.config has a logoutURL.
func (s *Service) serveSignOut(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	now := s.current.Load()
	token := TokenOf(r.Header)
	who, _ := now.identify(r.Context(), token)
	if err := s.SignOut(r.Context(), token); err != nil {
		s.log.Error("a sign-out failed", "user", who.name, "error", err)
		sso.FailSignOut(w, err)
		return
	}
	s.SetCookie(w.Header(), r.Header, "")
	next := cmp.Or(now.config.urlFor(r.Host), "/")
	if who.idToken != "" && now.provider.config.LogoutURL != "" {
		fill := strings.NewReplacer("{{token}}", who.idToken, "{{logoutRedirectURL}}", next)
		next = fill.Replace(now.provider.config.LogoutURL)
	}
	http.Redirect(w, r, next, http.StatusSeeOther)
}
