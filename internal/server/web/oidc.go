package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"k8s.io/client-go/rest"

	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/server/sso"
)

const (
	callbackPath    = "/auth/callback"
	providerTimeout = 30 * time.Second
)

// OIDC says how people sign in with an OpenID Connect provider.
type OIDC struct {
	Issuer, ClientID, ClientSecret string
	// Scopes are asked for besides openid.
	Scopes                     []string
	UsernameClaim, GroupsClaim string
	// Prefix goes before the user and the groups that are impersonated.
	Prefix string
	// GraphURL is Microsoft Graph, for groups that do not fit in a token. It defaults to that of an Entra ID issuer.
	GraphURL string
}

type provider struct {
	OIDC
	remote   *sso.Provider
	redirect string
	log      *slog.Logger
}

// newProvider does not wait for the provider: people can sign in with a token while that is down.
func newProvider(ctx context.Context, o OIDC, redirect string, log *slog.Logger) (*provider, error) {
	issuer, err := url.Parse(o.Issuer)
	if err != nil || issuer.Scheme != "https" && !IsLoopback(issuer.Hostname()) || o.ClientID == "" {
		return nil, errors.New("OIDC needs an issuer that starts with https://, and a client id")
	}
	o.GraphURL = cmp.Or(o.GraphURL, sso.GraphOf(o.Issuer))
	if err := sso.CheckGraph(cmp.Or(o.GraphURL, o.Issuer), o.Issuer); err != nil {
		return nil, err
	}
	remote := &sso.Provider{Issuer: o.Issuer, Client: &http.Client{Timeout: providerTimeout}}
	go func() {
		if _, err := remote.Discover(ctx); err != nil && ctx.Err() == nil {
			log.Warn("single sign-on does not work yet; each sign-in asks again", "error", err)
		}
	}()
	return &provider{OIDC: o, remote: remote, redirect: redirect, log: log}, nil
}

func (p *provider) oauth(found *oidc.Provider) oauth2.Config {
	return oauth2.Config{
		ClientID:     p.ClientID,
		ClientSecret: p.ClientSecret,
		Endpoint:     found.Endpoint(),
		RedirectURL:  p.redirect,
		Scopes:       append([]string{oidc.ScopeOpenID}, p.Scopes...),
	}
}

func (s *Server) attempts() sso.Cookies { return sso.Cookies{Secure: s.options.URL.Scheme == "https"} }

func (s *Server) failSignIn(w http.ResponseWriter, err error, next string) {
	s.options.Log.Warn("a sign-in failed", "error", err)
	sso.FailSignIn(w, err, next)
}

func (s *Server) beginOIDC(w http.ResponseWriter, r *http.Request) {
	next := r.URL.Query().Get("next")
	found, err := s.provider.remote.Discover(r.Context())
	if err != nil {
		s.failSignIn(w, err, next)
		return
	}
	http.Redirect(w, r, s.attempts().Begin(w, r, s.provider.oauth(found), next), http.StatusFound)
}

func (s *Server) finishOIDC(w http.ResponseWriter, r *http.Request) {
	attempt, err := s.attempts().Take(w, r)
	var user rest.ImpersonationConfig
	if err == nil {
		user, err = s.provider.identify(r.Context(), attempt, r.URL.Query().Get("code"))
	}
	var client *kube.Client
	if err == nil {
		client, err = s.own.As(user)
	}
	if err != nil {
		s.failSignIn(w, err, attempt.Next)
		return
	}
	s.signIn(w, r, user.UserName, client)
	http.Redirect(w, r, sso.ReturnURL(s.options.URL.String(), attempt.Next), http.StatusFound)
}

func (p *provider) identify(
	ctx context.Context, attempt sso.Attempt, code string,
) (user rest.ImpersonationConfig, err error) {
	found, err := p.remote.Discover(ctx)
	if err != nil {
		return user, err
	}
	verifier := found.Verifier(&oidc.Config{ClientID: p.ClientID})
	grant, err := attempt.Redeem(oidc.ClientContext(ctx, p.remote.Client), p.oauth(found), verifier.Verify, code)
	if err != nil {
		return user, err
	}
	if grant.Claims[p.GroupsClaim] == nil {
		grant.Claims[p.GroupsClaim], err = p.fetchGroups(ctx, grant, found.UserInfoEndpoint())
		if err != nil {
			return user, err
		}
	}
	return p.userOf(grant.Claims)
}

// fetchGroups finds the groups that an ID token lacks.
func (p *provider) fetchGroups(ctx context.Context, grant sso.Grant, userInfo string) (claim any, err error) {
	if grant.Overflows() && p.GraphURL != "" {
		return p.remote.GraphGroups(ctx, grant, p.GraphURL)
	}
	if userInfo == "" {
		return nil, nil
	}
	// Nothing says that this provider has groups at all, and a user without them only has fewer rights.
	info, err := p.remote.UserInfo(ctx, grant, userInfo)
	if err != nil {
		p.log.Warn("a user's groups could not be read", "subject", grant.Subject, "error", err)
	}
	return info[p.GroupsClaim], nil
}

func (p *provider) userOf(claims map[string]any) (user rest.ImpersonationConfig, err error) {
	name := manifest.String(claims, p.UsernameClaim)
	switch verified, said := claims["email_verified"]; {
	case name == "":
		return user, fmt.Errorf("the ID token has no claim %s", p.UsernameClaim)
	case p.UsernameClaim == "email" && said && verified != true && verified != "true":
		return user, fmt.Errorf("the address %s is not verified", name)
	}
	for _, group := range sso.Groups(claims[p.GroupsClaim]) {
		user.Groups = append(user.Groups, p.Prefix+group)
	}
	// A header loses the spaces around its value.
	reserved := func(name string) bool { return strings.HasPrefix(strings.TrimSpace(name), "system:") }
	user.UserName = p.Prefix + name
	user.Groups = slices.DeleteFunc(user.Groups, reserved)
	if reserved(user.UserName) || strings.TrimSpace(user.UserName) == "" {
		return rest.ImpersonationConfig{}, fmt.Errorf("the name %q is reserved by Kubernetes", user.UserName)
	}
	return user, nil
}
