package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/appspec"
	"foresail.dev/foresail/internal/argo/settings"
	"foresail.dev/foresail/internal/cli/report"
	"foresail.dev/foresail/internal/event"
	"foresail.dev/foresail/internal/service"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/plan"
	"foresail.dev/foresail/internal/sync/run"
)

// applyFlags are common to sync and rollback.
type applyFlags struct {
	operationFlags
	options engine.SyncOptions
	noWait  bool
	retries int
}

func (f *applyFlags) add(command *cobra.Command, cluster *clusterFlags) {
	f.operationFlags.add(command)
	f.cluster = cluster
	cluster.addDestinationFlag(command)
	tuning := &cluster.tuning
	flags := command.Flags()
	flags.BoolVar(&f.options.Prune, "prune", false, "delete the app's objects that are no longer wanted")
	flags.BoolVar(&f.confirm, "confirm", false, "approve the pruning of objects marked Prune=confirm")
	flags.BoolVar(&f.noWait, "no-wait", false, "leave out the last wait for health, unless a prune or hook follows it")
	flags.BoolVar(&f.options.DryRun, "dry-run", false, "print the plan as checked by the server, and change nothing")
	flags.BoolVar(&f.options.NoHooks, "no-hooks", false, "run no hooks")
	flags.IntVar(&f.retries, "retries", 0,
		"how often to try a failed sync again; hooks that succeeded are not run again")
	flags.IntVar(&tuning.Parallel, "parallel", run.DefaultParallel, "most requests at once")
	flags.DurationVar(&tuning.IdentityDelay, "identity-delay", run.DefaultIdentityDelay,
		"wait between a ServiceAccount with a cloud identity and the hook that runs as it")
	flags.DurationVar(&tuning.KindWait, "kind-wait", run.DefaultKindWait,
		"longest wait for a new kind to be served, or a webhook to answer")
	command.PreRunE = func(*cobra.Command, []string) error {
		if tuning.Parallel < 1 {
			return fmt.Errorf("--parallel is %d; it must be at least 1", tuning.Parallel)
		}
		tuning.IdentityDelay = max(tuning.IdentityDelay, time.Nanosecond) // its zero means the default
		return nil
	}
}

// engineFlags take effect only where this process renders and applies.
var engineFlags = []string{
	"parallel", "identity-delay", "kind-wait", "health-rules", "allow-empty",
	"path", "chart", "values", "set", "set-string", "set-file", "patches", "references",
}

type applyFunc func(engine.SyncOptions) (*event.Result, error)

func (c *console) apply(command *cobra.Command, app service.ID, f *applyFlags, apply applyFunc) (err error) {
	if i := slices.IndexFunc(engineFlags, command.Flags().Changed); i >= 0 && app.Kind == service.Application {
		return fmt.Errorf("--%s does not work on an Application: its spec and its controller decide that",
			engineFlags[i])
	}
	o := f.options
	o.Wait = !f.noWait
	o.Careful = true
	if o.Retry.Delay == nil {
		o.Retry, err = engine.RetryOf(argo.Retry{})
	}
	if err != nil {
		return err
	}
	if command.Flags().Changed("retries") {
		o.Retry.Limit = f.retries
	}
	if o.DryRun && c.output != formatJSON {
		return c.dryRun(command, f, o, apply)
	}
	return c.operate(command, app, &f.operationFlags, func(common engine.Options) (*event.Result, error) {
		o.Options = common
		return apply(o)
	})
}

func (c *console) dryRun(command *cobra.Command, f *applyFlags, o engine.SyncOptions, apply applyFunc) error {
	o.Options = f.operationFlags.options(command)
	o.Events = func(e event.Event, _ *event.Progress) {
		switch e.Type {
		case event.Warning:
			c.warn([]string{e.Message})
		case event.Planned:
			fmt.Fprint(c.stdout, report.Safe(e.Plan.Text()))
		}
	}
	_, err := apply(o)
	if err == nil {
		fmt.Fprintln(c.stdout, "dry run: nothing was changed")
	}
	return err
}

func (c *console) syncCommand() *cobra.Command {
	var from sourceFlags
	var f applyFlags
	var chosen selection
	var createNamespace, force bool
	command := from.sourceCommand(&cobra.Command{
		Use:   "sync NAME SOURCE",
		Short: "Bring the cluster to what a source renders",
		Long: `Applies a source in the order that it needs, runs each hook once, and exits 0 when the app is healthy.
After a timeout, Ctrl-C or a crash, the same command resumes the sync and adopts a running hook.
Without SOURCE, NAME is an Application in the cluster: its controller syncs it, and the command follows.
Several names, -l or --project sync several Applications side by side.`,
		Example: `  foresail sync shop ./manifests -n shop --create-namespace
  foresail sync shop ./chart -n shop --values prod.yaml --set image.tag=1.4.2 --prune
  foresail sync -f application.yaml
  foresail sync shop -n argocd --prune
  foresail sync -n argocd -l team=payments`,
	})
	command.RunE = func(command *cobra.Command, args []string) error {
		for option, on := range map[string]bool{plan.OptCreateNamespace: createNamespace, plan.OptForce: force} {
			if on {
				f.options.SyncOptions = append(f.options.SyncOptions, option+"=true")
			}
		}
		slices.Sort(f.options.SyncOptions)
		if chosen.meansApps(command.Context(), &from, args) {
			return c.syncApplications(command, args, &chosen, &from, &f)
		}
		if err := chosen.refuseWithSource(command, args); err != nil {
			return err
		}
		return c.syncSource(command, args, &from, &f)
	}
	f.add(command, &from.clusterFlags)
	chosen.allowNames(command)
	from.addHealthFlag(command)
	from.addStateFlag(command)
	flags := command.Flags()
	flags.BoolVar(&createNamespace, "create-namespace", false, "create the namespace if it is missing")
	flags.BoolVar(&force, "force", false,
		"recreate an object when an immutable field changes; never a Namespace, CRD or claim")
	flags.BoolVar(&f.options.AllowEmpty, "allow-empty", false, "let an empty source prune the app")
	flags.StringArrayVar(&f.options.Selection, "resource", nil,
		"sync only GROUP:KIND:NAME and run no hooks; * matches anything, a leading ! excludes (repeatable)")
	return command
}

func (c *console) syncSource(command *cobra.Command, args []string, from *sourceFlags, f *applyFlags) error {
	ctx := command.Context()
	in, err := c.readInput(command, from, args)
	if err != nil {
		return err
	}
	app, source, err := in.connect(ctx, from)
	if err != nil {
		return err
	}
	if err := in.refuseServed(ctx, app); err != nil {
		return err
	}
	// Pruning stays the command line's to ask for.
	spec := in.spec(app.Owner.Instance, settings.Parse(nil))
	ofSpec, err := spec.SyncOptions(appspec.ByHand(spec.Spec), nil)
	if err != nil {
		return err
	}
	f.options.SyncOptions = slices.Concat(in.syncOptions, f.options.SyncOptions)
	f.options.AllowEmpty = f.options.AllowEmpty || ofSpec.AllowEmpty
	f.options.NamespaceMetadata = ofSpec.NamespaceMetadata
	f.options.Retry = ofSpec.Retry
	id := service.ID{Kind: service.CommandLine, Namespace: in.namespace, Name: in.name}
	return c.apply(command, id, f, func(o engine.SyncOptions) (*event.Result, error) {
		return app.Sync(ctx, source, o)
	})
}

func (c *console) syncApplications(
	command *cobra.Command, names []string, chosen *selection, from *sourceFlags, f *applyFlags,
) error {
	for i, name := range names {
		names[i] = applicationPrefix + strings.TrimPrefix(name, applicationPrefix)
	}
	apps, err := chosen.find(command.Context(), &from.clusterFlags, names)
	if err != nil && len(names) > 0 {
		return fmt.Errorf("%w\nwithout SOURCE, NAME must be an Application: %w", usageError(command), err)
	}
	if err != nil {
		return err
	}
	f.options.SyncOptions = slices.Concat(from.syncOptions, f.options.SyncOptions)
	return operateEach(c, apps, chosen.several(names), func(c *console, app service.App) error {
		return c.apply(command, app.ID(), f, func(o engine.SyncOptions) (*event.Result, error) {
			return app.Sync(command.Context(), from.arg.Revision, o)
		})
	})
}
