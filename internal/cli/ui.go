package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/spf13/cobra"

	"foresail.dev/foresail/internal/server/web"
	"foresail.dev/foresail/internal/service"
)

const clientSecretVariable = "FORESAIL_OIDC_CLIENT_SECRET"

type uiFlags struct {
	clusterFlags
	listen, url         string
	controllerNamespace string
	oidc                web.OIDC
}

func (c *console) uiCommand() *cobra.Command {
	var f uiFlags
	command := &cobra.Command{
		Use: "ui", Short: "Serve the web UI", Args: arguments(0, 0),
		Long: `Serves the web UI on loopback, acting as the kubeconfig's user, and prints the link that opens it.
With --url it serves a team: each person signs in with OIDC or a Kubernetes token, and Kubernetes' RBAC decides.`,
		Example: `  foresail ui
  foresail ui --listen :8080 --url https://foresail.example.com \
    --oidc-issuer https://id.example.com --oidc-client-id foresail`,
		RunE: func(command *cobra.Command, _ []string) error { return c.serveUI(command.Context(), &f) },
	}
	f.add(command)
	f.addStateFlag(command)
	f.addHealthFlag(command)
	flags := command.Flags()
	flags.Lookup("namespace").Usage = "list only the apps of this namespace (default: all)"
	flags.StringVar(&f.listen, "listen", "127.0.0.1:7340", "address to listen on; without --url it must be on loopback")
	flags.StringVar(&f.url, "url", "", "URL at which people reach the UI; it turns sign-in on")
	flags.StringVar(&f.controllerNamespace, "controller-namespace", "",
		"the controller's --namespace (default: with --url the UI's own, else what each Application says)")
	flags.StringVar(&f.oidc.Issuer, "oidc-issuer", "", "URL of the OpenID Connect provider")
	flags.StringVar(&f.oidc.ClientID, "oidc-client-id", "",
		"the UI's client id there; its secret goes in $"+clientSecretVariable)
	flags.StringSliceVar(&f.oidc.Scopes, "oidc-scopes", []string{"email", "profile"},
		"scopes to ask for besides openid")
	flags.StringVar(&f.oidc.UsernameClaim, "oidc-username-claim", "email", "claim that names the user")
	flags.StringVar(&f.oidc.GroupsClaim, "oidc-groups-claim", "groups", "claim that lists the user's groups")
	flags.StringVar(&f.oidc.GraphURL, "oidc-graph-url", "",
		"Microsoft Graph, for groups that do not fit in an ID token (default: that of an Entra ID issuer)")
	flags.StringVar(&f.oidc.Prefix, "oidc-prefix", "oidc:", "what goes before users' and groups' names in Kubernetes")
	return command
}

func (f *uiFlags) options(stderr io.Writer) (o web.Options, err error) {
	o = web.Options{
		Namespace: f.overrides.Context.Namespace,
		User:      whoami(),
		Log:       slog.New(slog.NewTextHandler(stderr, nil)),
	}
	o.Apps = service.Client{
		ControllerNamespace: f.controllerNamespace,
		StateNamespace:      f.stateNamespace,
		Holder:              holder(),
	}
	o.Home, err = f.namespace("")
	if err != nil {
		return o, err
	}
	if f.oidc.Issuer+f.oidc.ClientID != "" {
		o.OIDC = &f.oidc
		f.oidc.ClientSecret = os.Getenv(clientSecretVariable)
	}
	host, _, err := net.SplitHostPort(f.listen)
	switch {
	case err != nil:
		return o, fmt.Errorf("--listen: %w", err)
	case f.url != "":
		o.URL, err = url.Parse(f.url)
		if err != nil {
			return o, fmt.Errorf("--url: %w", err)
		}
		o.Apps.ControllerNamespace = cmp.Or(f.controllerNamespace, o.Home)
	case !web.IsLoopback(host):
		return o, fmt.Errorf(
			"--listen %s is not on loopback; to serve other people, pass --url, which makes them sign in", f.listen)
	default: // the kubeconfig's other contexts are one person's
		o.Apps.OwnCluster = f.ownCluster
	}
	o.Apps.Health, err = readHealthRules(f.settings)
	if err != nil {
		return o, err
	}
	o.Config, err = f.config()
	return o, err
}

func (c *console) serveUI(ctx context.Context, f *uiFlags) error {
	options, err := f.options(c.stderr)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	ui, err := web.New(ctx, options)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", f.listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	server := &http.Server{Handler: ui, ReadTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	link := ui.Link(listener.Addr())
	text := func(w io.Writer) { fmt.Fprintf(w, "The UI is at %s\nCtrl-C stops it.\n", link) }
	if err := c.print(map[string]string{"url": link}, text); err != nil {
		return errors.Join(err, listener.Close())
	}
	err = server.Serve(listener)
	stop()
	ui.Wait() // a sync that runs here is left resumable
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}
