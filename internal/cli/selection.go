package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"

	"foresail.dev/foresail/internal/service"
	"foresail.dev/foresail/internal/sync/engine"
)

// selection holds the flags that choose apps in place of their names.
type selection struct {
	selector   string
	projects   []string
	everywhere bool
}

func (s *selection) add(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVarP(&s.selector, "selector", "l", "", "choose Applications by label, as with kubectl")
	flags.StringSliceVar(&s.projects, "project", nil, "choose the Applications of a project (repeatable)")
	flags.BoolVarP(&s.everywhere, "all-namespaces", "A", false, "choose among the apps of all namespaces")
}

// appsCommand completes a command that takes several names, or a selection.
func (s *selection) appsCommand(f *clusterFlags, command *cobra.Command) *cobra.Command {
	s.add(command)
	command.Args = func(command *cobra.Command, args []string) error {
		if len(args) == 0 && !s.given() {
			return fmt.Errorf("%w, or with -l or --project", usageError(command))
		}
		return nil
	}
	f.appCommand(command)
	command.ValidArgsFunction = func(c *cobra.Command, _ []string, word string) ([]string, cobra.ShellCompDirective) {
		return f.completeName(c, nil, word)
	}
	return command
}

// allowNames lets a command that takes NAME SOURCE take several names, or a selection.
func (s *selection) allowNames(command *cobra.Command) {
	s.add(command)
	command.Args = arguments(0, math.MaxInt)
}

func (s *selection) given() bool {
	return strings.TrimSpace(s.selector) != "" || len(s.projects) > 0
}

// several reports whether the command line can mean more than one app. The form of the output goes by that,
// and not by how many apps match today.
func (s *selection) several(names []string) bool { return s.given() || len(names) > 1 }

func (s *selection) filter() (service.Filter, error) {
	selector, err := labels.Parse(s.selector)
	if err != nil {
		return service.Filter{}, fmt.Errorf("-l %q: %w", s.selector, err)
	}
	return service.Filter{Labels: selector, Projects: s.projects}, nil
}

// find returns all the apps that are meant, or else an error: a command must not act on some and miss others.
func (s *selection) find(ctx context.Context, f *clusterFlags, names []string) ([]service.App, error) {
	if len(names) > 0 && (s.given() || s.everywhere) {
		return nil, errors.New("give either names, or -l, --project and -A")
	}
	if s.given() {
		return s.matching(ctx, f)
	}
	var apps []service.App
	for _, name := range names {
		app, err := f.find(ctx, name)
		if err == nil && len(names) > 1 && app.ID().Kind == service.CommandLine {
			_, _, err = app.State(ctx)
		}
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(apps, func(other service.App) bool { return other.ID() == app.ID() }) {
			apps = append(apps, app)
		}
	}
	return apps, nil
}

func (s *selection) matching(ctx context.Context, f *clusterFlags) ([]service.App, error) {
	filter, err := s.filter()
	if err != nil {
		return nil, err
	}
	namespace, err := f.namespace("")
	if err != nil {
		return nil, err
	}
	client, err := f.apps()
	if err != nil {
		return nil, err
	}
	where := "the namespace " + namespace
	if s.everywhere {
		namespace = ""
		where = "any namespace"
	}
	apps, err := client.Select(ctx, namespace, filter)
	if err == nil && len(apps) == 0 {
		err = fmt.Errorf("%w: no Application in %s matches", engine.ErrNoApp, where)
	}
	return apps, err
}

// meansApps tells the names of apps from NAME SOURCE. A second word is a name only if no file has it and an app does.
func (s *selection) meansApps(ctx context.Context, f *sourceFlags, args []string) bool {
	switch {
	case f.application != "":
		return false
	case len(args) != 2 || s.given():
		return len(args) > 0 || s.given()
	}
	if _, err := os.Lstat(args[1]); err == nil {
		return false
	}
	app, err := f.find(ctx, args[1])
	if err == nil {
		_, err = app.Summary(ctx)
	}
	return err == nil
}

// refuseWithSource is for a command line that was found to give a source.
func (s *selection) refuseWithSource(command *cobra.Command, args []string) error {
	switch {
	case s.given() || s.everywhere:
		return errors.New("-l, --project and -A choose apps in the cluster, and do not go with a source")
	case len(args) > 2:
		return usageError(command)
	}
	return nil
}

// refuseRenderFlags keeps a flag that changes a render from being ignored, for an app that has its own source.
func refuseRenderFlags(command *cobra.Command) error {
	all := new(sourceFlags).offlineCommand(&cobra.Command{})
	allowed := &cobra.Command{}
	new(clusterFlags).add(allowed)
	var refused []string
	command.Flags().Visit(func(flag *pflag.Flag) {
		ofSource := all.Flags().Lookup(flag.Name) != nil || flag.Name == "for"
		if ofSource && allowed.Flags().Lookup(flag.Name) == nil && flag.Name != "revision" && flag.Name != "version" {
			refused = append(refused, "--"+flag.Name)
		}
	})
	if refused != nil {
		return fmt.Errorf("%s needs a SOURCE or -f: an app in the cluster has its own", strings.Join(refused, ", "))
	}
	return nil
}
