package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/spf13/cobra"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/cli/report"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/service"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/health"
)

func (c *console) diffCommand() *cobra.Command {
	var from sourceFlags
	var chosen selection
	command := from.sourceCommand(&cobra.Command{
		Use:   "diff NAME [SOURCE]",
		Short: "Show what a sync would change",
		Long: `Asks the API server what each manifest would change.
It adds changed hooks, and the objects that --prune would delete.
Secrets' values are masked. It exits 0 if nothing would change, 1 if something would, and 2 after an error.
Without SOURCE, NAME is an app in the cluster. An Application is held against its source as that is now, or at
--revision, and a command-line app against its stored manifests. Several names, -l or --project compare several.`,
		Example:     "  foresail diff shop ./manifests -n shop\n  foresail diff shop -n argocd --revision my-branch",
		Annotations: map[string]string{verdictCommand: "yes"},
		RunE: func(command *cobra.Command, args []string) error {
			if chosen.meansApps(command.Context(), &from, args) {
				return diffByName(c, command, &from, &chosen, args)
			}
			if err := chosen.refuseWithSource(command, args); err != nil {
				return err
			}
			b, err := c.readBatch(command, &from, args)
			if err != nil {
				return err
			}
			return c.diff(command.Context(), b, &from)
		},
	})
	chosen.allowNames(command)
	from.addStateFlag(command)
	from.addDestinationFlag(command)
	return from.acceptSets(command)
}

func (c *console) diff(ctx context.Context, b *batch, f *sourceFlags) error {
	if err := checkOneCluster(b.apps); err != nil {
		return err
	}
	results, err := droppedApplications(ctx, b, f)
	if err != nil {
		return err
	}
	results = append(results, runEach(ctx, b, func(ctx context.Context, in *input) (*engine.Comparison, error) {
		comparison, err := c.compare(ctx, in, f)
		if err != nil {
			return nil, err
		}
		c.warn(slices.Concat(comparison.Warnings, comparison.Shared))
		dropUnchanged(comparison)
		return comparison, nil
	})...)
	if c.output != formatJSON {
		results = slices.DeleteFunc(results, func(app appDiff) bool { return !differs(app) })
	}
	err = printEach(c, b, results, func(comparison *engine.Comparison) error { return printComparison(c, comparison) })
	if err == nil && slices.ContainsFunc(results, differs) {
		return exitCode(1)
	}
	return err
}

func dropUnchanged(comparison *engine.Comparison) {
	isUnchanged := func(item engine.Compared) bool { return !item.Differs() }
	comparison.Resources = slices.DeleteFunc(comparison.Resources, isUnchanged)
}

func differs(app appDiff) bool { return len(app.Result.Resources) > 0 }

func printComparison(c *console, comparison *engine.Comparison) error {
	if c.output == formatJSON {
		return c.print(comparison, nil)
	}
	c.printDiffs(comparison.Resources)
	return nil
}

type appDiff = appResult[*engine.Comparison]

// checkOneCluster keeps a set's Applications from being compared with a cluster that is not theirs.
func checkOneCluster(apps []*input) error {
	clusterOf := func(in *input) string { return service.RemoteCluster(in.application.Spec.Destination) }
	for _, in := range apps {
		if clusterOf(in) != clusterOf(apps[0]) {
			return fmt.Errorf("the Applications %s and %s go to different clusters: "+
				"give the NAME of one, and choose its cluster with --context", apps[0].name, in.name)
		}
	}
	return nil
}

// droppedApplications finds the Applications in the cluster that their sets no longer generate, and would delete.
func droppedApplications(ctx context.Context, b *batch, f *sourceFlags) (dropped []appDiff, err error) {
	if !b.isWholeSet() {
		return nil, nil
	}
	client, err := f.apps()
	if err != nil {
		return nil, err
	}
	for _, set := range b.sets {
		if !cmp.Or(set.Spec.SyncPolicy.ApplicationsSync, argo.CreateUpdateDelete).Deletes() {
			continue
		}
		members, err := client.Members(ctx, set)
		if err != nil {
			return nil, err
		}
		for _, name := range members {
			if !slices.ContainsFunc(b.apps, func(in *input) bool { return in.name == name }) {
				dropped = append(dropped, appDiff{name, deletionOf(set.Namespace, name)})
			}
		}
	}
	return dropped, nil
}

func deletionOf(namespace, application string) *engine.Comparison {
	item := engine.Compared{Status: engine.OutOfSync, Extra: true}
	item.Key = manifest.Key{
		Group: manifest.Application.Group, Kind: manifest.Application.Kind, Namespace: namespace, Name: application,
	}
	return &engine.Comparison{Status: engine.OutOfSync, Health: health.Unknown, Resources: []engine.Compared{item}}
}

func (c *console) compare(ctx context.Context, in *input, f *sourceFlags) (*engine.Comparison, error) {
	app, source, err := in.connect(ctx, f)
	if err != nil {
		return nil, err
	}
	// If a controller syncs the Application, the objects are compared as its own, not as ones to take over.
	apps := &service.Client{User: app.Client, StateNamespace: f.stateNamespace}
	served, err := in.findServed(ctx, apps)
	if err != nil {
		return nil, err
	}
	options := in.syncOptions
	if served != nil {
		source, options = c.asServed(ctx, in, app, apps, served)
	}
	comparison, err := compareSource(ctx, app, source, options)
	if err != nil || f.application == "" || served != nil && served.Store != nil {
		return comparison, err
	}
	if served == nil {
		if !in.trackedAsApplication(ctx, app, comparison.Resources) {
			return comparison, nil
		}
		comparison, err = compareSource(ctx, app, source, options)
		if err != nil {
			return nil, err
		}
	}
	// The hooks' last versions are in the controller's state, which is out of reach.
	isHook := func(item engine.Compared) bool { return item.Status == "" }
	comparison.Resources = slices.DeleteFunc(comparison.Resources, isHook)
	return comparison, nil
}

func compareSource(
	ctx context.Context, app *engine.App, from engine.Source, options []string,
) (*engine.Comparison, error) {
	desired, err := app.Load(ctx, from, options)
	if err != nil {
		return nil, err
	}
	return app.Compare(ctx, desired, true)
}

func (c *console) printDiffs(items []engine.Compared) {
	for _, item := range items {
		heading := fmt.Sprintf("%s %s", item.Change, item.Key)
		switch {
		case item.Extra:
			heading = fmt.Sprintf("prune %s", item.Key)
		case item.Status == "":
			heading += " (hook)"
		}
		_, _ = lipgloss.Fprintln(c.stdout, report.Bold.Render(report.Safe(heading)))
		if item.Refusal != "" {
			_, _ = lipgloss.Fprintln(c.stdout,
				report.Note.Render(report.Safe("the server would refuse it: "+item.Refusal)))
		}
		_, _ = lipgloss.Fprintln(c.stdout, colouredDiff(item.Diff))
	}
}

func colouredDiff(text string) string {
	styles := map[byte]lipgloss.Style{'+': report.Good, '-': report.Bad, '@': report.Busy}
	var out strings.Builder
	for line := range strings.Lines(report.Safe(text)) {
		if style, styled := styles[line[0]]; styled {
			line = style.TabWidth(lipgloss.NoTabConversion).Render(strings.TrimSuffix(line, "\n")) + "\n"
		}
		out.WriteString(line)
	}
	return out.String()
}
