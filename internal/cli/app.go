package cli

import (
	"context"
	"fmt"
	"os"
	"os/user"
	"strings"

	"github.com/spf13/cobra"

	"foresail.dev/foresail/internal/service"
	"foresail.dev/foresail/internal/sync/engine"
)

// appCommand completes a command that takes an app's NAME.
func (f *clusterFlags) appCommand(command *cobra.Command) *cobra.Command {
	f.add(command)
	f.addStateFlag(command)
	if command.Args == nil {
		command.Args = arguments(1, 1)
	}
	command.ValidArgsFunction = f.completeName
	return command
}

func (f *clusterFlags) completeName(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	var names []string
	apps, err := f.apps()
	namespace, _ := f.namespace("")
	if err == nil && len(args) == 0 {
		listed, _, _ := apps.List(cmd.Context(), namespace)
		for _, app := range listed {
			if engine.CheckName(app.Name) == nil {
				names = append(names, app.Name)
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (f *clusterFlags) addStateFlag(command *cobra.Command) {
	command.Flags().StringVar(&f.stateNamespace, "state-namespace", "",
		"for Applications: the controller's --state-namespace, if it has one")
}

// applicationPrefix before a NAME chooses the Application where a command-line app has the same name.
const applicationPrefix = "application/"

// find connects to the cluster and returns the app of that name, of either kind.
func (f *clusterFlags) find(ctx context.Context, name string) (service.App, error) {
	name, application := strings.CutPrefix(name, applicationPrefix)
	if err := engine.CheckName(name); err != nil {
		return nil, err
	}
	namespace, err := f.namespace("")
	if err != nil {
		return nil, err
	}
	apps, err := f.apps()
	if err != nil {
		return nil, err
	}
	if application {
		return apps.Open(ctx, service.ID{Kind: service.Application, Namespace: namespace, Name: name})
	}
	return apps.Find(ctx, namespace, name)
}

func (f *clusterFlags) apps() (*service.Client, error) {
	if f.service != nil {
		return f.service, nil
	}
	client, err := f.client()
	if err != nil {
		return nil, err
	}
	rules, err := readHealthRules(f.settings)
	if err != nil {
		return nil, err
	}
	f.service = &service.Client{
		User: client, StateNamespace: f.stateNamespace, Holder: holder(), Health: rules, Tuning: f.tuning,
		OwnCluster: f.ownCluster, Rendering: f.rendering, Warn: f.warn,
	}
	return f.service, nil
}

// withCauses adds the causes of bad health to an operation's events.
func (f *clusterFlags) withCauses(ctx context.Context, id service.ID, next service.Listener) service.Listener {
	apps, err := f.apps()
	if err != nil {
		return next // the operation reports it
	}
	return apps.WithCauses(ctx, id, next)
}

// app connects to the cluster and returns the app of that name, whether or not it exists yet.
func (f *clusterFlags) app(ctx context.Context, name, fallbackNamespace string) (*engine.App, error) {
	if err := engine.CheckName(name); err != nil {
		return nil, err
	}
	namespace, err := f.namespace(fallbackNamespace)
	if err != nil {
		return nil, err
	}
	client, err := f.client()
	if err != nil {
		return nil, err
	}
	app := engine.NewApp(ctx, client, name, namespace, holder())
	app.Tuning = f.tuning
	app.Health, err = readHealthRules(f.settings)
	return app, err
}

func holder() string { return fmt.Sprintf("%s (process %d)", whoami(), os.Getpid()) }

func whoami() string {
	name := "unknown"
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	host, _ := os.Hostname()
	return name + "@" + host
}
