// Package kube talks to one API server: it discovers kinds, retries transient failures, and watches objects.
package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

const (
	requestTimeout = 70 * time.Second // just over the server's own
	// outageLimit is how long a server that has answered before may stay away, as in a restart.
	outageLimit   = 2 * time.Minute
	serverRetries = 8
)

// Client is a connection to one cluster, as one user.
type Client struct {
	config  *rest.Config
	http    *http.Client
	rest    *rest.RESTClient
	catalog *catalog
	// reached turns true with the first answer. Until then a failure to connect is final, and so is reported at once.
	reached *atomic.Bool
	// adminUntil is when the knowledge that the user may do everything expires, in Unix seconds.
	adminUntil atomic.Int64
	// informers has a key for each *Informer that follows its query.
	informers sync.Map
	limits    watchLimits
}

// New connects lazily. It sets no client-side rate limit: the server's own flow control decides.
func New(config *rest.Config) (*Client, error) {
	return connect(config, &catalog{}, &atomic.Bool{})
}

func connect(config *rest.Config, kinds *catalog, reached *atomic.Bool) (*Client, error) {
	config = dynamic.ConfigFor(config)
	config.QPS = -1
	config.Timeout = 0
	config.UserAgent = "foresail"
	config.WarningHandlerWithContext = warningRouter{}
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", config.Host, err)
	}
	restClient, err := rest.UnversionedRESTClientForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", config.Host, err)
	}
	return &Client{
		config: config, http: httpClient, rest: restClient, catalog: kinds, reached: reached,
		limits: defaultWatchLimits,
	}, nil
}

// As returns a client that impersonates a user.
func (c *Client) As(user rest.ImpersonationConfig) (*Client, error) {
	config := rest.CopyConfig(c.config)
	config.Impersonate = user
	return connect(config, c.catalog, c.reached)
}

// Fork returns a client on the same connection whose watches do not count for this one's Healthy.
func (c *Client) Fork() *Client {
	return &Client{
		config: c.config, http: c.http, rest: c.rest, catalog: c.catalog, reached: c.reached, limits: c.limits,
	}
}

// Host is the API server's address.
func (c *Client) Host() string { return c.config.Host }

type guardKey struct{}

// Guard says whether a write may go out now. It may block until one may.
type Guard func(context.Context) error

// WithGuard makes every write under the context, and every retry of it, ask the guard first. Guards add up.
func WithGuard(ctx context.Context, guard Guard) context.Context {
	outer, _ := ctx.Value(guardKey{}).(Guard)
	return context.WithValue(ctx, guardKey{}, Guard(func(ctx context.Context) error {
		// The outer guard is asked last: it is the lock's, whose answer goes stale.
		if err := guard(ctx); err != nil || outer == nil {
			return err
		}
		return outer(ctx)
	}))
}

// Admit asks the context's guards, for a change that is no write to Kubernetes.
func Admit(ctx context.Context) error {
	if guard, ok := ctx.Value(guardKey{}).(Guard); ok {
		return guard(ctx)
	}
	return nil
}

type warningKey struct{}

// WithWarnings sends the server's warnings about requests under the context to a function.
func WithWarnings(ctx context.Context, warn func(string)) context.Context {
	return context.WithValue(ctx, warningKey{}, warn)
}

type warningRouter struct{}

func (warningRouter) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	if warn, ok := ctx.Value(warningKey{}).(func(string)); ok {
		warn(text)
	}
}

// request is one call to the API server.
type request struct {
	verb, path  string
	params      map[string]string
	accept      string
	contentType string
	body        any
	// harmless requests change nothing, and pass no guard.
	harmless bool
}

func (c *Client) build(r request) *rest.Request {
	built := c.rest.Verb(r.verb).AbsPath(r.path).MaxRetries(0)
	for name, value := range r.params {
		if value != "" {
			built.Param(name, value)
		}
	}
	if r.accept != "" {
		built.SetHeader("Accept", r.accept)
	}
	return built
}

// do sends a request until it gets a final answer, and decodes the reply.
func (c *Client) do(ctx context.Context, r request, into any) (code int, err error) {
	var body []byte
	if r.body != nil {
		if body, err = json.Marshal(r.body); err != nil {
			return 0, err
		}
	}
	var reply []byte
	err = c.retry(ctx, func() (err error) {
		reply, code, err = c.send(ctx, r, body)
		return err
	})
	if err != nil {
		return code, err
	}
	return code, kjson.Unmarshal(reply, into)
}

// retry makes an attempt again for as long as its failure is transient.
func (c *Client) retry(ctx context.Context, attempt func() error) error {
	backoff := wait.Backoff{Duration: 25 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 100, Cap: 3 * time.Second}
	for started, try := time.Now(), 1; ; try++ {
		err := attempt()
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case !c.transient(err, try, time.Since(started)):
			return c.explain(err)
		}
		delay := backoff.Step()
		if seconds, told := apierrors.SuggestsClientDelay(err); told {
			delay = max(delay, wait.Jitter(time.Duration(seconds)*time.Second, 0.1))
		}
		if err := Sleep(ctx, delay); err != nil {
			return err
		}
	}
}

func (c *Client) send(ctx context.Context, r request, body []byte) (reply []byte, code int, err error) {
	if guard, ok := ctx.Value(guardKey{}).(Guard); ok && r.verb != http.MethodGet && !r.harmless {
		if err := guard(ctx); err != nil {
			return nil, 0, &refusal{err}
		}
	}
	built := c.build(r)
	if body != nil {
		built.SetHeader("Content-Type", r.contentType).Body(body)
	}
	limited, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	result := built.Do(limited).StatusCode(&code)
	if code != 0 {
		c.reached.Store(true)
	}
	if ctx.Err() == nil { // a caller that gave up, or ran out of time, says nothing about the cluster
		c.catalog.connected.Store(new(code != 0 && code != http.StatusUnauthorized))
	}
	reply, _ = result.Raw()
	return reply, code, result.Error()
}

// Sleep waits for a time, or until the context ends.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
