package auth

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"foresail.dev/foresail/internal/argo/rbac"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/server/sso"
)

const providerTimeout = 15 * time.Second

type provider struct {
	*sso.Provider
	config oidcConfig
}

// reuseProvider keeps the last provider, and so its keys, while its configuration is the same.
func reuseProvider(last *provider, config oidcConfig) *provider {
	if last != nil && reflect.DeepEqual(last.config, config) {
		return last
	}
	trust := &tls.Config{InsecureSkipVerify: config.insecure}
	if config.RootCA != "" {
		trust.RootCAs = x509.NewCertPool()
		trust.RootCAs.AppendCertsFromPEM([]byte(config.RootCA))
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: trust, IdleConnTimeout: time.Minute}
	client := &http.Client{Transport: transport, Timeout: providerTimeout}
	return &provider{Provider: &sso.Provider{Issuer: config.Issuer, Client: client}, config: config}
}

func (p *provider) verify(ctx context.Context, raw string) (*oidc.IDToken, error) {
	found, err := p.Discover(ctx)
	if err != nil {
		return nil, err
	}
	token, err := found.Verifier(&oidc.Config{SkipClientIDCheck: true}).Verify(ctx, raw)
	if err != nil {
		return nil, err
	}
	if !p.config.admits(token.Audience) {
		return nil, fmt.Errorf("the token is meant for %q, and not for this server", token.Audience)
	}
	return token, nil
}

// verifyIDToken checks a token of the provider. Groups, if not nil, replace the token's own.
func (n *snapshot) verifyIDToken(ctx context.Context, raw string, groups []any) (identity, error) {
	token, err := n.provider.verify(ctx, raw)
	if err != nil {
		return identity{}, err
	}
	var claims map[string]any
	if err := token.Claims(&claims); err != nil {
		return identity{}, err
	}
	key := revocationKey(claims)
	if groups != nil {
		claims["groups"] = groups
	}
	subject := subjectOf(claims, n.policy.Scopes)
	if subject.Name == "" {
		return identity{}, errors.New("the token has no subject")
	}
	return identity{
		name:          cmp.Or(manifest.String(claims, "email"), subject.Name),
		issuer:        token.Issuer,
		subject:       subject,
		issued:        token.IssuedAt,
		expires:       token.Expiry,
		session:       true,
		revocationKey: key,
		idToken:       raw,
	}, nil
}

// subjectOf names a user of Dex by their id at Dex's own provider, as Argo CD does.
func subjectOf(claims map[string]any, scopes []string) rbac.Subject {
	who := rbac.Subject{
		Name: cmp.Or(manifest.String(claims, "federated_claims", "user_id"), manifest.String(claims, "sub")),
	}
	for _, scope := range scopes {
		who.Groups = append(who.Groups, sso.Groups(claims[scope])...)
	}
	return who
}

// userInfoIssuer marks a token that joins an ID token to the groups that the provider gave at sign-in.
// It spares the server from storing the access token.
const userInfoIssuer = "foresail-userinfo"

type userInfoClaims struct {
	Issuer  string `json:"iss"`
	IDToken string `json:"idToken"`
	Groups  []any  `json:"groups"`
}

// Valid leaves the times to the ID token.
func (userInfoClaims) Valid() error { return nil }

func (n *snapshot) verifyWithUserInfo(ctx context.Context, token string) (identity, error) {
	var claims userInfoClaims
	if err := n.config.verifySignature(token, &claims); err != nil {
		return identity{}, err
	}
	return n.verifyIDToken(ctx, claims.IDToken, claims.Groups)
}

// fetchGroups returns the groups that replace an ID token's own, or nil.
func (p *provider) fetchGroups(ctx context.Context, grant sso.Grant) ([]string, error) {
	if p.config.Azure.EnableUserGroupOverageClaim && grant.Overflows() {
		graph, err := p.config.graph()
		if err != nil {
			return nil, err
		}
		groups, err := p.GraphGroups(ctx, grant, graph)
		return sso.Groups(groups), err
	}
	if !p.config.EnableUserInfoGroups {
		return nil, nil
	}
	found, err := p.Discover(ctx)
	if err != nil {
		return nil, err
	}
	address := found.UserInfoEndpoint()
	if p.config.UserInfoPath != "" {
		base := strings.TrimRight(cmp.Or(p.config.UserInfoBaseURL, p.config.Issuer), "/")
		address = base + "/" + strings.TrimLeft(p.config.UserInfoPath, "/")
	}
	info, err := p.UserInfo(ctx, grant, address)
	if err != nil || info["groups"] == nil {
		return nil, err
	}
	return append([]string{}, sso.Groups(info["groups"])...), nil
}

// mostCarriedGroups keeps a browser's cookies within what proxies pass on.
const mostCarriedGroups = 50

// joinGroups returns the token that a browser keeps. Of many groups, it holds those that have a role now.
func (n *snapshot) joinGroups(idToken string, groups []string) (string, error) {
	claims := userInfoClaims{Issuer: userInfoIssuer, IDToken: idToken, Groups: []any{}}
	for _, group := range groups {
		if len(groups) <= mostCarriedGroups || n.policy.Binds(group) {
			claims.Groups = append(claims.Groups, group)
		}
	}
	return n.config.sign(claims)
}
