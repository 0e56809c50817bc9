// Package server puts Argo CD's API, sign-in and the web UI on one port. It keeps nothing that another replica needs.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	"foresail.dev/foresail/internal/argo/settings"
	"foresail.dev/foresail/internal/controller/application"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/server/argoapi"
	"foresail.dev/foresail/internal/server/auth"
	"foresail.dev/foresail/internal/server/web"
	"foresail.dev/foresail/internal/service"
	"foresail.dev/foresail/internal/source"
)

// drainTime is how long requests may take to finish when the server stops. Streams end at once.
const drainTime = 20 * time.Second

// Serve answers on a listener until the context ends. The running binary must answer source.ChildCommand.
func Serve(ctx context.Context, config *rest.Config, listener net.Listener, o Options) error {
	defer listener.Close()
	if o.MaxStreams < 1 {
		return errors.New("--max-streams must be at least 1")
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	client, err := kube.New(config)
	if err != nil {
		return err
	}
	handler, release, err := newHandler(ctx, client, o)
	defer release()
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler:           handler,
		Protocols:         new(http.Protocols),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		IdleTimeout:       5 * time.Minute,
		MaxHeaderBytes:    128 << 10,
		ErrorLog:          slog.NewLogLogger(o.Log.Handler(), slog.LevelDebug),
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(!o.Insecure)
	server.Protocols.SetUnencryptedHTTP2(o.Insecure)
	serve := func() error { return server.Serve(listener) }
	if !o.Insecure {
		certificates, err := followCertificates(ctx, client, o)
		if err != nil {
			return err
		}
		server.TLSConfig = &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: certificates.get}
		serve = func() error { return server.ServeTLS(listener, "", "") }
	}
	o.Log.Info("serving", "address", listener.Addr().String(), "namespace", o.Namespace, "tls", !o.Insecure)
	return serveUntilDone(ctx, server, serve)
}

func serveUntilDone(ctx context.Context, server *http.Server, serve func() error) error {
	failed := make(chan error, 1)
	go func() { failed <- serve() }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
	defer cancel()
	if server.Shutdown(draining) != nil {
		return server.Close()
	}
	return nil
}

// newRenderers returns one for apps' sources, and one for the repositories of ApplicationSets.
func newRenderers(watcher *settings.Watcher, o Options) (apps, sets *source.Renderer) {
	common := source.Options{CacheDir: o.CacheDir, Limits: o.Limits, Plugins: o.Plugins, Isolate: true}
	return source.New(settings.WithRepositories(common, watcher.Catalog)),
		source.New(settings.ForGenerators(common, watcher.Catalog))
}

// newHandler reads all that the server needs. release ends its renderers, also after an error.
func newHandler(life context.Context, client *kube.Client, o Options) (_ http.Handler, release func(), err error) {
	watcher := settings.NewWatcher(life, client, o.Namespace, func() {})
	renderer, generator := newRenderers(watcher, o)
	release = func() {
		renderer.Close()
		generator.Close()
	}
	if err := watcher.Follow(life); err != nil {
		return nil, release, err
	}
	signIn, err := auth.New(life, auth.Options{Client: client, Namespace: o.Namespace, Log: o.Log})
	if err != nil {
		return nil, release, err
	}
	scope := application.Scope{Namespace: o.Namespace, OtherNamespaces: o.ApplicationNamespaces}
	stateNamespace := cmp.Or(o.StateNamespace, o.Namespace)
	var api *argoapi.API
	directory, onApplication := service.NewApplicationDirectory(func() error { return api.Stale() })
	api, err = argoapi.New(life, argoapi.Options{
		Client: client, Auth: signIn, Settings: watcher, Renderer: renderer, Generator: generator, Scope: scope,
		StateNamespace: stateNamespace, MaxStreams: o.MaxStreams, OnApplication: onApplication, Log: o.Log,
	})
	if err != nil {
		return nil, release, err
	}
	apps := &service.Client{
		User: client, StateReader: client, ControllerNamespace: o.Namespace, StateNamespace: stateNamespace,
		Detached: true, Inspector: api.Inspector(),
	}
	people := &gate{auth: signIn, api: api, apps: apps, settings: watcher, scope: scope, log: o.Log}
	pages := http.NewServeMux()
	pages.Handle("/", web.NewGated(life, people, apps, directory, o.Log))
	pages.Handle("/auth/", signIn.Handler())
	pages.HandleFunc("GET /applications/", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, pageOf(r.URL.Path, o.Namespace), http.StatusFound)
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if argoapi.Serves(r) {
			api.ServeHTTP(w, r)
		} else {
			pages.ServeHTTP(w, r)
		}
	}), release, nil
}

// pageOf leads from an app's address in Argo CD's UI, as notifications and portals have it, to its page here.
func pageOf(path, namespace string) string {
	parts := strings.FieldsFunc(path, func(r rune) bool { return r == '/' })[1:]
	switch {
	case len(parts) == 0:
		return "/"
	case len(parts) == 1:
		parts = []string{namespace, parts[0]}
	}
	return "/apps/application/" + url.PathEscape(parts[0]) + "/" + url.PathEscape(parts[1])
}
