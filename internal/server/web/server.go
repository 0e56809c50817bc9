// Package web serves the web UI: its files, and the API behind them.
// That API is the UI's own, and may change with any version.
package web

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"k8s.io/client-go/rest"

	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/service"
)

// Options configure a server.
type Options struct {
	// Config is the server's own connection to the cluster.
	Config *rest.Config
	// Apps says where Applications' state is, and how command-line apps are operated. Its clients are ignored.
	Apps service.Client
	// Namespace limits the list of apps. Home stands in for it where not all namespaces may be listed.
	Namespace, Home string
	// URL, if set, is where people reach the server, which then signs each of them in.
	// Without it the server is one person's, on loopback, and acts as Config.
	URL  *url.URL
	OIDC *OIDC
	// User names that one person.
	User string
	Log  *slog.Logger
}

// Server is the UI's handler.
type Server struct {
	http.Handler
	options Options
	// life bounds the watches, and the operations that outlast their request.
	life       context.Context
	operations sync.WaitGroup
	own        *kube.Client
	directory  *service.Directory
	readiness  readiness
	// cancels has the function that ends each attempt that runs here.
	cancels sync.Map

	// owner is the one viewer of a server on loopback, who is known by launchToken.
	owner       *viewer
	launchToken string
	sessions    sessions
	provider    *provider
	// gate, if set, replaces all of those.
	gate Gate
}

// New starts watching the cluster's apps, until the context ends.
func New(life context.Context, o Options) (s *Server, err error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	s = &Server{options: o, life: life}
	s.own, err = kube.New(o.Config)
	if err != nil {
		return nil, err
	}
	if o.OIDC != nil {
		s.provider, err = newProvider(life, *o.OIDC, o.URL.JoinPath(callbackPath).String(), o.Log)
		if err != nil {
			return nil, err
		}
	}
	apps := o.Apps
	apps.User = s.own
	apps.StateReader = nil
	if o.URL == nil {
		s.owner = &viewer{name: o.User, apps: &apps, life: life}
		s.launchToken = rand.Text()
	}
	s.directory, err = apps.NewDirectory(life, o.Namespace, o.Home)
	if err != nil {
		return nil, err
	}
	go s.readiness.follow(life, s.own)
	s.Handler = s.guard(s.routes())
	return s, nil
}

func (o Options) check() error {
	switch u := o.URL; {
	case u == nil && o.OIDC != nil:
		return errors.New("OIDC needs the URL at which people reach the UI")
	case u == nil:
	case u.Host == "" || u.Scheme != "https" && (u.Scheme != "http" || !IsLoopback(u.Hostname())):
		return fmt.Errorf("the URL %q must start with https://, unless its host is localhost", u.Redacted())
	case strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.User != nil:
		return fmt.Errorf("the URL %q must be a scheme and a host alone", u.Redacted())
	case o.Apps.ControllerNamespace == "":
		return errors.New("a shared UI needs the controller's namespace")
	}
	return nil
}

// IsLoopback reports whether a host name or address is this machine's alone.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// Link returns the address to open. On loopback it holds the launch token, in the part that a browser sends nowhere.
func (s *Server) Link(listening net.Addr) string {
	if s.options.URL != nil {
		return s.options.URL.String()
	}
	return "http://" + listening.String() + "/#token=" + s.launchToken
}

// Wait returns when the operations that run in this process have ended, as they do soon after its context.
func (s *Server) Wait() { s.operations.Wait() }

func (s *Server) routes() http.Handler {
	const app = "/api/apps/{kind}/{namespace}/{name}"
	mux := http.NewServeMux()
	mux.HandleFunc("GET /static/", serveFile)
	mux.HandleFunc("GET /{$}", servePage)
	mux.HandleFunc("GET /apps/", servePage)
	mux.HandleFunc("GET /sets", servePage)
	mux.HandleFunc("GET /sets/", servePage)
	mux.Handle("GET /api/session", handler(s.getSession))
	if s.options.URL != nil {
		mux.Handle("POST /api/session", handler(s.signInWithToken))
		mux.Handle("DELETE /api/session", handler(s.signOut))
	}
	if s.gate != nil {
		mux.HandleFunc("GET /login", servePage)
	}
	if s.provider != nil {
		mux.HandleFunc("GET /auth/login", s.beginOIDC)
		mux.HandleFunc("GET "+callbackPath, s.finishOIDC)
	}
	mux.Handle("GET /api/apps", s.signedIn(s.streamList))
	mux.Handle("GET "+app, s.signedIn(s.streamApp))
	mux.Handle("GET "+app+"/diff", s.signedIn(getDiff))
	mux.Handle("POST "+app+"/plan", s.signedIn(postPlan))
	mux.Handle("POST "+app+"/sync", s.changing(s.postSync))
	mux.Handle("POST "+app+"/refresh", s.signedIn(postRefresh))
	mux.Handle("POST "+app+"/terminate", s.changing(s.postTerminate))
	mux.Handle("POST "+app+"/cancel", s.changing(s.postCancel))
	mux.Handle("POST "+app+"/approve", s.changing(s.postApproval))
	mux.Handle("POST "+app+"/action", s.changing(s.postAction))
	mux.Handle("POST /api/apps", s.changing(s.postApp))
	mux.Handle("GET "+app+"/definition", s.signedIn(getDefinition))
	mux.Handle("PUT "+app+"/definition", s.changing(s.putDefinition))
	mux.Handle("GET "+app+"/deletion", s.signedIn(getDeletion))
	mux.Handle("POST "+app+"/deletion", s.changing(s.postDeletion))
	mux.Handle("GET /api/sets", s.signedIn(s.streamSets))
	mux.Handle("GET /api/sets/{namespace}/{name}", s.signedIn(s.streamSet))
	mux.Handle("POST /api/sets/{namespace}/{name}/approve", s.changing(s.postSetApproval))
	return mux
}

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// guard keeps other sites out: those that send a request across origins, and those that point a name of their own at
// this address.
func (s *Server) guard(next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(next, maxRequestBytes))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		switch host := (&url.URL{Host: r.Host}).Hostname(); {
		case r.URL.Path == "/healthz": // a kubelet asks by the pod's address
			fmt.Fprintln(w, "ok")
		case s.gate != nil, // a name of another site's gets none of the cookies
			s.options.URL == nil && IsLoopback(host),
			s.options.URL != nil && strings.EqualFold(host, s.options.URL.Hostname()):
			next.ServeHTTP(w, r)
		default:
			http.Error(w, "this server does not answer to that host name", http.StatusMisdirectedRequest)
		}
	})
}
