// Package argoapi serves Argo CD's API as gRPC, gRPC-Web and REST. Start reading at methods.go, which states the
// routes and the permission of every method.
package argoapi

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"connectrpc.com/connect"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/cache"

	"foresail.dev/foresail/internal/argo/cluster"
	"foresail.dev/foresail/internal/argo/settings"
	"foresail.dev/foresail/internal/controller/application"
	"foresail.dev/foresail/internal/controller/recorder"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/server/argoapi/wire"
	"foresail.dev/foresail/internal/server/auth"
	"foresail.dev/foresail/internal/service"
	"foresail.dev/foresail/internal/service/inspect"
	"foresail.dev/foresail/internal/source"
)

// Options configure an API.
type Options struct {
	Client   *kube.Client
	Auth     *auth.Service
	Settings *settings.Watcher
	// Renderer reads apps' sources, and Generator the repositories of ApplicationSets.
	Renderer, Generator *source.Renderer
	Scope               application.Scope
	StateNamespace      string
	// MaxStreams bounds the watches and logs that are open at once. One user may have half of them.
	MaxStreams int
	// OnApplication hears of each change of an Application, and must not block.
	OnApplication func(before, after *manifest.Live)
	Log           *slog.Logger
}

// API is the handler of every method and route.
type API struct {
	options Options
	// life ends the watches, and the streams that follow them.
	life      context.Context
	mux       *http.ServeMux
	apps      *feed
	sets      *feed
	service   *service.Client
	inspector *inspect.Inspector
	events    *recorder.Recorder
	streams   *streamLimit
	// connections remembers for a while whether each repository and cluster answered.
	connections *cache.Expiring
}

// New reads the Applications, and follows them until the context ends.
func New(life context.Context, o Options) (*API, error) {
	a := &API{
		options:     o,
		life:        life,
		mux:         http.NewServeMux(),
		apps:        newFeed(life, o, applicationKind, o.OnApplication),
		sets:        newFeed(life, o, setKind, nil),
		service:     &service.Client{User: o.Client, StateReader: o.Client, Detached: true},
		events:      recorder.New(life, o.Client, corev1.EventSource{Component: asServer.Manager}, o.Log),
		streams:     &streamLimit{most: o.MaxStreams, byUser: map[string]int{}},
		connections: cache.NewExpiring(),
	}
	a.service.ControllerNamespace = o.Scope.Namespace
	a.service.StateNamespace = o.StateNamespace
	a.inspector = &inspect.Inspector{
		Client:         o.Client,
		Settings:       o.Settings,
		Renderer:       o.Renderer,
		Clusters:       cluster.NewPool(life, o.Client, kube.CacheOptions{}),
		Namespace:      o.Scope.Namespace,
		StateNamespace: o.StateNamespace,
		AppExists:      a.appExists,
	}
	if err := a.apps.informer.Follow(life); apierrors.IsNotFound(err) {
		return nil, errors.New("the cluster does not serve Applications: install the CRDs first")
	} else if err != nil {
		return nil, fmt.Errorf("read the Applications: %w", err)
	}
	return a, a.addRoutes()
}

// Inspector reaches Applications' objects as the server. It checks nobody's rights.
func (a *API) Inspector() *inspect.Inspector { return a.inspector }

func (a *API) addRoutes() error {
	descriptors, err := wire.Methods(a.life)
	if err != nil {
		return err
	}
	for _, m := range methods() {
		descriptor := descriptors[m.path]
		if descriptor == nil || m.needs.kind == unstated {
			return fmt.Errorf("the method %s lacks a definition or a permission", m.path)
		}
		a.mux.Handle("POST "+m.path, a.grpcHandler(m, descriptor))
		for _, r := range m.routes {
			a.mux.Handle(r.pattern, a.restHandler(m, descriptor, r))
		}
	}
	a.mux.HandleFunc("/", serveUnimplemented)
	return nil
}

// Serves reports whether a request is meant for the API.
func Serves(r *http.Request) bool {
	return isGRPC(r) || r.URL.Path == "/api/version" || strings.HasPrefix(r.URL.Path, "/api/v1/")
}

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	a.mux.ServeHTTP(w, r)
}

func serveUnimplemented(w http.ResponseWriter, r *http.Request) {
	err := refuse(connect.CodeUnimplemented, "Foresail does not implement %s %s", r.Method, r.URL.EscapedPath())
	if isGRPC(r) {
		writeGRPCError(w, r, err)
	} else {
		writeRESTError(w, err)
	}
}

// Stale says why the watch of Applications may be missing changes now, or returns nil.
func (a *API) Stale() error { return a.apps.informer.Stale() }

// CountStream counts a stream that someone else serves against MaxStreams.
func (a *API) CountStream(user string) (release func(), err error) { return a.streams.acquire(user) }

func (a *API) namespace() string { return a.options.Scope.Namespace }

func (a *API) appExists(instance string) bool {
	namespace, name, qualified := strings.Cut(instance, "_")
	if !qualified {
		namespace = a.namespace()
		name = instance
	}
	return a.apps.get(namespace, name) != nil
}
