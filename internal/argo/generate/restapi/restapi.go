// Package restapi calls the JSON APIs that generators read. Any answer but a whole JSON document is an error.
package restapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"foresail.dev/foresail/internal/repo/files"
	"foresail.dev/foresail/internal/repo/remote"
)

const (
	maxAnswerBytes = 32 << 20
	maxRedirects   = 5
	// The time to keep away from a host that limits the rate, if it names none, and at most.
	defaultPause, maxPause = time.Minute, time.Hour
)

// ErrNotFound is the API's own 404. A proxy's error page is not.
var ErrNotFound = errors.New("not found")

// ErrNoContent is a 204.
var ErrNoContent = errors.New("the answer has no content")

// RateLimitError says that a host takes no requests until a time.
type RateLimitError struct {
	Host  string
	Until time.Time
}

func (e *RateLimitError) Error() string {
	return fmt.Sprintf("the rate limit of %s is used up until %s", e.Host, e.Until.UTC().Format(time.RFC3339))
}

// Endpoint is an API and the means to reach it.
type Endpoint struct {
	// Base is the URL that paths are added to.
	Base       string
	Credential remote.Credential
	// TokenHeader carries the credential's bearer token, in place of Authorization.
	TokenHeader string
	// Owner is the account whose installation a GitHub App logs in to.
	Owner   string
	Timeout time.Duration
}

// Pool keeps a client for each endpoint, so that connections, App tokens and rate limits outlast one generation.
// The zero value is ready, and is safe for concurrent use.
type Pool struct {
	// Offline refuses every endpoint.
	Offline bool

	clients remote.Kept[*Client]
}

// Client calls one endpoint.
type Client struct {
	endpoint Endpoint
	host     string
	http     *http.Client
	login    remote.LoginFunc
	limited  atomic.Pointer[RateLimitError]
}

// Client returns the client for an endpoint.
func (p *Pool) Client(e Endpoint) (*Client, error) {
	if p.Offline {
		return nil, remote.ErrOffline
	}
	return p.clients.Get(e, func() (*Client, error) {
		base, err := url.Parse(e.Base)
		if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
			return nil, fmt.Errorf("the API's address must be an http or https URL, not %q", remote.Redact(e.Base))
		}
		config := remote.Config{ConnectTime: e.Timeout, FetchTime: e.Timeout}
		transport, err := config.Transport(e.Credential)
		if err != nil {
			return nil, err
		}
		owner := url.URL{Scheme: base.Scheme, Host: base.Host, Path: "/" + e.Owner}
		login, err := config.Login(remote.Access{URL: owner.String(), Credential: e.Credential})
		client := &http.Client{Transport: transport, Timeout: e.Timeout, CheckRedirect: stayOnHost}
		return &Client{endpoint: e, host: base.Host, http: client, login: login}, err
	})
}

// stayOnHost follows a renamed repository, but takes the token to no other host, such as a sign-in page's.
func stayOnHost(next *http.Request, earlier []*http.Request) error {
	first := earlier[0].URL
	if len(earlier) > maxRedirects || next.URL.Host != first.Host || next.URL.Scheme != first.Scheme {
		return http.ErrUseLastResponse
	}
	return nil
}

// Get decodes the answer for a path, which is escaped already.
func (c *Client) Get(ctx context.Context, path string, query url.Values, answer any) (http.Header, error) {
	address := strings.TrimRight(c.endpoint.Base, "/") + path
	if len(query) > 0 {
		address += "?" + query.Encode()
	}
	header, err := c.call(ctx, http.MethodGet, address, nil, answer)
	if err != nil {
		return nil, fmt.Errorf("GET %s: %w", remote.Redact(address), err)
	}
	return header, nil
}

// Post sends a value as JSON, and decodes the answer.
func (c *Client) Post(ctx context.Context, path string, value, answer any) error {
	address := strings.TrimRight(c.endpoint.Base, "/") + path
	body, err := json.Marshal(value)
	if err == nil {
		_, err = c.call(ctx, http.MethodPost, address, body, answer)
	}
	if err != nil {
		return fmt.Errorf("POST %s: %w", remote.Redact(address), err)
	}
	return nil
}

func (c *Client) call(ctx context.Context, method, address string, body []byte, answer any) (http.Header, error) {
	if limit := c.limited.Load(); limit != nil && time.Now().Before(limit.Until) {
		return nil, limit
	}
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("the URL is not valid")
	}
	request.Header.Set("Accept", "application/json")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if err := c.authorize(request); err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, remote.Explain(err, c.host)
	}
	defer func() { _ = response.Body.Close() }()
	if err := c.checkStatus(response); err != nil {
		return nil, err
	}
	data, err := files.ReadAtMost(response.Body, maxAnswerBytes)
	if err != nil {
		return nil, fmt.Errorf("the answer was cut off: %w", remote.Explain(err, c.host))
	}
	return response.Header, decode(data, answer)
}

func (c *Client) authorize(request *http.Request) error {
	login, err := c.login(request.Context())
	switch {
	case err != nil:
		return err
	case c.endpoint.Credential.GitHubAppPrivateKey != "":
		request.Header.Set("Authorization", "Bearer "+login.Password)
	case login.BearerToken != "" && c.endpoint.TokenHeader != "":
		request.Header.Set(c.endpoint.TokenHeader, login.BearerToken)
	case login.BearerToken != "":
		request.Header.Set("Authorization", "Bearer "+login.BearerToken)
	case login.Password != "":
		request.SetBasicAuth(login.Username, login.Password)
	}
	return nil
}

// checkStatus quotes nothing of the body, which may repeat the request's token.
func (c *Client) checkStatus(response *http.Response) error {
	status, header := response.StatusCode, response.Header
	usedUp := header.Get("X-RateLimit-Remaining") == "0" || header.Get("RateLimit-Remaining") == "0"
	mustWait := usedUp || header.Get("Retry-After") != ""
	switch {
	case status == http.StatusOK:
		return nil
	case status == http.StatusNoContent:
		return ErrNoContent
	case status == http.StatusTooManyRequests, status == http.StatusForbidden && mustWait:
		limit := &RateLimitError{Host: c.host, Until: resetTime(header, time.Now())}
		c.limited.Store(limit)
		return limit
	case status == http.StatusNotFound && !strings.HasPrefix(header.Get("Content-Type"), "text/html"):
		return fmt.Errorf("%w, or the token may not see it (404)", ErrNotFound)
	case status == http.StatusUnauthorized, status == http.StatusForbidden, status == http.StatusNonAuthoritativeInfo:
		return fmt.Errorf("the server refused (%d): check the token and its rights", status)
	}
	return fmt.Errorf("the server answered %d %s", status, http.StatusText(status))
}

func resetTime(header http.Header, now time.Time) time.Time {
	pause := defaultPause
	for _, name := range []string{"X-RateLimit-Reset", "RateLimit-Reset"} {
		if seconds, err := strconv.ParseInt(header.Get(name), 10, 64); err == nil {
			pause = time.Unix(seconds, 0).Sub(now)
		}
	}
	if seconds, err := strconv.ParseInt(header.Get("Retry-After"), 10, 32); err == nil {
		pause = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		pause = at.Sub(now)
	}
	return now.Add(min(max(pause, time.Second), maxPause))
}

func decode(data []byte, answer any) error {
	data = bytes.TrimSpace(data)
	switch {
	case len(data) > maxAnswerBytes:
		return fmt.Errorf("the answer is larger than the limit of %d bytes", maxAnswerBytes)
	case bytes.HasPrefix(data, []byte("<")):
		return errors.New("the answer is a web page, not JSON")
	case !json.Valid(data):
		return errors.New("the answer is cut off, or is not JSON")
	case string(data) == "null" || json.Unmarshal(data, answer) != nil:
		return ErrShape
	}
	return nil
}

// ErrShape reports JSON that lacks what was asked for.
var ErrShape = errors.New("the answer does not have the shape that the API documents")
