package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"foresail.dev/foresail/internal/argo/generate/restapi"
	"foresail.dev/foresail/internal/check"
	"foresail.dev/foresail/internal/fleet"
	"foresail.dev/foresail/internal/repo/checkout"
	"foresail.dev/foresail/internal/source"
)

// This file opens a whole installation, in a checkout or in a cluster, for check, move and lint.

// checkoutFlags say which installation a checkout stands for.
type checkoutFlags struct {
	tree    fleet.WorkTree
	dir     string
	offline bool
}

func (f *checkoutFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.dir, "checkout", "", "a folder of a checkout, all of whose apps are read")
	flags.StringArrayVar(&f.tree.Roots, "root", nil,
		"file or folder with the checkout's root Applications and sets, in place of a search (repeatable)")
	flags.StringArrayVar(&f.tree.URLs, "repo-url", nil,
		"a URL by which Applications know the checkout, besides those of its remotes (repeatable)")
	flags.StringArrayVar(&f.tree.Settings, "settings", nil,
		"file with argocd-cm, argocd-cmd-params-cm or AppProjects, over those in the checkout (repeatable)")
	flags.BoolVar(&f.offline, "offline", false, "fetch nothing, and pass over the apps that need another repository")
}

// given reports whether the command is about a checkout.
func (f *checkoutFlags) given() bool {
	return f.dir != "" || len(f.tree.Roots)+len(f.tree.URLs)+len(f.tree.Settings) > 0
}

// addFleetRenderFlags offers the flags of a render that apply to every app.
func (f *sourceFlags) addFleetRenderFlags(command *cobra.Command) {
	command.Flags().StringArrayVar(&f.sopsKeys, "sops-key", nil,
		"file with age, SSH or PGP private keys for SOPS (repeatable)")
	f.plugins.add(command)
	f.limits.AddFlags(command.Flags())
	f.add(command)
}

// fleetRequest returns what every render of an installation gets.
func (f *sourceFlags) fleetRequest(renderer *source.Renderer) (request source.Request, err error) {
	request = f.request
	request.Keys, err = f.readKeys(renderer)
	if err != nil {
		return request, err
	}
	request.Plugins, err = f.plugins.read(renderer)
	return request, err
}

// withCheckout walks a checkout, and calls a function with the walk.
func (c *console) withCheckout(
	ctx context.Context, f *checkoutFlags, r *sourceFlags, use func(*check.Walk) error,
) (err error) {
	renderer := source.New(source.Options{
		AllowLocal: true, Limits: r.limits, Plugins: r.plugins.options, Stdin: c.stdin, Isolate: c.isolate,
		Offline: f.offline,
	})
	defer renderer.Close()
	options := fleet.Options{
		Renderer: renderer, APIs: &restapi.Pool{Offline: f.offline}, ControllerNamespace: r.overrides.Context.Namespace,
	}
	options.Request, err = r.fleetRequest(renderer)
	if err != nil {
		return err
	}
	tree := f.tree
	tree.Checkout, err = checkout.Open(ctx, cmp.Or(f.dir, "."))
	if err != nil {
		return err
	}
	defer tree.Checkout.Close()
	walk, err := check.WalkTree(ctx, tree, options)
	if err != nil {
		return err
	}
	return use(walk)
}

// argoFlags say where Argo CD is, and which of its apps are meant.
type argoFlags struct {
	sourceFlags
	selector string
}

func (f *argoFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVarP(&f.selector, "selector", "l", "", "only the Applications and sets with these labels")
	flags.StringVar(&f.stateNamespace, "state-namespace", "", "the controller's flag of this name, if it has one")
	f.addFleetRenderFlags(command)
	flags.Lookup("namespace").Usage = "Argo CD's namespace (default: argocd)"
}

// withCluster reads an installation of Argo CD, and calls a function with it.
func (c *console) withCluster(ctx context.Context, f *argoFlags, offline bool, use func(*check.Cluster) error) error {
	ctx, stop := context.WithCancel(ctx) // which ends the watches
	defer stop()
	namespace, err := f.namespace("argocd")
	if err != nil {
		return err
	}
	client, err := f.client()
	if err != nil {
		return err
	}
	files := source.New(source.Options{AllowLocal: true, Limits: f.limits, Stdin: c.stdin})
	defer files.Close()
	request, err := f.fleetRequest(files)
	if err != nil {
		return err
	}
	cluster, err := check.OpenCluster(ctx, check.ClusterOptions{
		Client: client, Namespace: namespace, StateNamespace: f.stateNamespace, Request: request,
		Render: source.Options{Limits: f.limits, Plugins: f.plugins.options, Isolate: c.isolate, Offline: offline},
	})
	if err != nil {
		return err
	}
	defer cluster.Close()
	return use(cluster)
}

// refuseFlags fails if one of some flags was given, which would have no effect.
func refuseFlags(command *cobra.Command, why string, names ...string) error {
	if i := slices.IndexFunc(names, command.Flags().Changed); i >= 0 {
		return fmt.Errorf("--%s %s", names[i], why)
	}
	return nil
}
