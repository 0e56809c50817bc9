package auth

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"foresail.dev/foresail/internal/server/sso"
)

// Settings is what a client may know before it signs in.
type Settings struct {
	URL             string
	AdditionalURLs  []string
	PasswordPattern string
	// UserLoginsDisabled is set if no account can sign in with a password.
	UserLoginsDisabled bool
	// OIDC is nil without a provider.
	OIDC *OIDCSettings
}

// OIDCSettings is what argocd login --sso needs to reach the provider by itself.
type OIDCSettings struct {
	Name, Issuer, ClientID, CLIClientID string
	Scopes                              []string
	IDTokenClaims                       map[string]Claim
	PKCE                                bool
}

// Claim is a claim to ask the provider for.
type Claim struct {
	Essential bool     `json:"essential,omitempty"`
	Value     string   `json:"value,omitempty"`
	Values    []string `json:"values,omitempty"`
}

// Settings returns the settings as they are now.
func (s *Service) Settings() Settings {
	c := s.current.Load().config
	shown := Settings{
		URL:                c.url,
		AdditionalURLs:     c.additionalURLs,
		PasswordPattern:    c.passwordPattern,
		UserLoginsDisabled: true,
	}
	for _, a := range c.accounts {
		if a.shown.Enabled && a.has(mayLogIn) {
			shown.UserLoginsDisabled = false
		}
	}
	if o := c.oidc; o != nil {
		shown.OIDC = &OIDCSettings{
			Name:          o.Name,
			Issuer:        o.Issuer,
			ClientID:      o.ClientID,
			CLIClientID:   o.CLIClientID,
			Scopes:        o.RequestedScopes,
			IDTokenClaims: o.RequestedIDTokenClaims,
			PKCE:          o.EnablePKCEAuthentication,
		}
	}
	return shown
}

// oidcConfig is oidc.config of argocd-cm.
type oidcConfig struct {
	Name                     string           `json:"name"`
	Issuer                   string           `json:"issuer"`
	ClientID                 string           `json:"clientID"`
	ClientSecret             string           `json:"clientSecret"`
	CLIClientID              string           `json:"cliClientID"`
	RequestedScopes          []string         `json:"requestedScopes"`
	RequestedIDTokenClaims   map[string]Claim `json:"requestedIDTokenClaims"`
	AllowedAudiences         []string         `json:"allowedAudiences"`
	AudienceOptional         bool             `json:"skipAudienceCheckWhenTokenHasNoAudience"`
	EnablePKCEAuthentication bool             `json:"enablePKCEAuthentication"`
	EnableUserInfoGroups     bool             `json:"enableUserInfoGroups"`
	UserInfoBaseURL          string           `json:"userInfoBaseURL"`
	UserInfoPath             string           `json:"userInfoPath"`
	LogoutURL                string           `json:"logoutURL"`
	RootCA                   string           `json:"rootCA"`
	DomainHint               string           `json:"domainHint"`
	RefreshTokenThreshold    string           `json:"refreshTokenThreshold"`
	Azure                    struct {
		UseWorkloadIdentity         bool   `json:"useWorkloadIdentity"`
		EnableUserGroupOverageClaim bool   `json:"enableUserGroupOverageClaim"`
		GraphAPIEndpoint            string `json:"graphApiEndpoint"`
	} `json:"azure"`

	insecure bool
}

// parseOIDC returns nil for an empty text. A value that starts with $ names a key of secrets.
func parseOIDC(text string, secrets map[string]string) (*oidcConfig, error) {
	var o *oidcConfig
	if err := yaml.Unmarshal([]byte(text), &o); err != nil || o == nil {
		return nil, err
	}
	values := map[string]*string{
		"issuer": &o.Issuer, "clientID": &o.ClientID, "clientSecret": &o.ClientSecret, "cliClientID": &o.CLIClientID,
		"rootCA": &o.RootCA, "logoutURL": &o.LogoutURL, "userInfoBaseURL": &o.UserInfoBaseURL,
		"domainHint": &o.DomainHint,
	}
	for i := range o.AllowedAudiences {
		values[fmt.Sprintf("allowedAudiences[%d]", i)] = &o.AllowedAudiences[i]
	}
	var missing []string
	for field, value := range values {
		if key, refers := strings.CutPrefix(*value, "$"); refers {
			*value = strings.TrimSpace(secrets[key])
			if *value == "" {
				missing = append(missing, field)
			}
		}
	}
	slices.Sort(missing)
	switch {
	case len(missing) > 0:
		return nil, fmt.Errorf("%s refers to a key that is neither in %s nor in a Secret with the label %s",
			missing[0], secretName, partOfArgoCD)
	case o.Issuer == "" || o.ClientID == "":
		return nil, errors.New("it needs an issuer and a clientID")
	case o.RootCA != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(o.RootCA)):
		return nil, errors.New("rootCA holds no certificate in PEM")
	}
	return o, nil
}

// graph returns the address of Microsoft Graph.
func (o *oidcConfig) graph() (string, error) {
	address := cmp.Or(o.Azure.GraphAPIEndpoint, sso.PublicGraph)
	if err := sso.CheckGraph(address, o.Issuer); err != nil {
		return "", fmt.Errorf("azure.graphApiEndpoint: %w", err)
	}
	return address, nil
}

func (o *oidcConfig) unsupported() (problems []string) {
	if _, err := o.graph(); err != nil {
		problems = append(problems, "oidc.config: "+err.Error())
	}
	if o.RefreshTokenThreshold != "" {
		problems = append(problems,
			"oidc.config: refreshTokenThreshold is not read: a browser signs in again when its ID token expires")
	}
	return problems
}

// admits reports whether a token with these audiences was meant for this server.
func (o *oidcConfig) admits(audiences []string) bool {
	if len(audiences) == 0 {
		return o.AudienceOptional
	}
	allowed := o.AllowedAudiences
	if len(allowed) == 0 {
		allowed = []string{o.ClientID, cmp.Or(o.CLIClientID, o.ClientID)}
	}
	return slices.ContainsFunc(audiences, func(audience string) bool { return slices.Contains(allowed, audience) })
}
