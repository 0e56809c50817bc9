package sso

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"foresail.dev/foresail/internal/manifest"
)

const maxAnswerBytes = 1 << 20

// PublicGraph is Microsoft Graph in the public cloud.
const PublicGraph = "https://graph.microsoft.com/v1.0"

// graphHosts has the host of Microsoft Graph for that of each of Entra ID's issuers.
var graphHosts = map[string]string{
	"login.microsoftonline.com":        "graph.microsoft.com",
	"sts.windows.net":                  "graph.microsoft.com",
	"login.microsoftonline.us":         "graph.microsoft.us",
	"login.partner.microsoftonline.cn": "microsoftgraph.chinacloudapi.cn",
}

// GraphOf returns the address of Microsoft Graph for an issuer of Entra ID, and "" for any other.
func GraphOf(issuer string) string {
	if parsed, err := url.Parse(issuer); err == nil && graphHosts[parsed.Host] != "" {
		return "https://" + graphHosts[parsed.Host] + "/v1.0"
	}
	return ""
}

// CheckGraph keeps users' access tokens from going anywhere but to Microsoft Graph, or back to their issuer.
func CheckGraph(address, issuer string) error {
	graph, err := url.Parse(address)
	if err != nil {
		return err
	}
	known := append(slices.Collect(maps.Values(graphHosts)), "dod-graph.microsoft.us")
	own, err := url.Parse(issuer)
	if graph.Scheme == "https" && slices.Contains(known, graph.Host) ||
		err == nil && graph.Scheme == own.Scheme && graph.Host == own.Host {
		return nil
	}
	return fmt.Errorf("%s is neither Microsoft Graph nor on the issuer's own host", graph.Redacted())
}

// Overflows reports whether the ID token only points at its groups, as Entra ID's does from 200 on.
func (g Grant) Overflows() bool {
	return manifest.Field(g.Claims, "_claim_names", "groups") != nil || g.Claims["hasgroups"] == true
}

// GraphGroups asks Microsoft Graph for the ids of the user's security groups.
func (p *Provider) GraphGroups(ctx context.Context, g Grant, graph string) ([]any, error) {
	address := strings.TrimRight(graph, "/") + "/me/getMemberGroups"
	answer, err := p.ask(ctx, g, http.MethodPost, address, strings.NewReader(`{"securityEnabledOnly":true}`))
	if err != nil {
		return nil, fmt.Errorf("your groups do not fit in the ID token, "+
			"and Microsoft Graph gives them only with the permission User.Read: %w", err)
	}
	return manifest.List(answer, "value"), nil
}

// UserInfo returns the claims that an endpoint has about the user.
func (p *Provider) UserInfo(ctx context.Context, g Grant, address string) (map[string]any, error) {
	claims, err := p.ask(ctx, g, http.MethodGet, address, nil)
	if err == nil && claims["sub"] != g.Subject {
		return nil, fmt.Errorf("%s answered about another user", address)
	}
	return claims, err
}

func (p *Provider) ask(
	ctx context.Context, g Grant, method, address string, body io.Reader,
) (answer map[string]any, err error) {
	request, err := http.NewRequestWithContext(ctx, method, address, body)
	if err != nil {
		return nil, err
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	g.Tokens.SetAuthHeader(request)
	response, err := p.Client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes)).Decode(&answer)
	if err != nil || response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s, and not with this user's groups in JSON", address, response.Status)
	}
	return answer, nil
}

// Groups reads a claim that holds one group or a list of them.
func Groups(claim any) (groups []string) {
	list, _ := claim.([]any)
	for _, value := range slices.Concat(list, []any{claim}) {
		if group, _ := value.(string); group != "" {
			groups = append(groups, group)
		}
	}
	return groups
}
