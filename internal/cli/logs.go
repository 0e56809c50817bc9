package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"foresail.dev/foresail/internal/cli/report"
	"foresail.dev/foresail/internal/kube"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/service"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/state"
	"foresail.dev/foresail/internal/sync/store"
)

type hookView struct {
	Operation string        `json:"operation"`
	Object    manifest.Key  `json:"object"`
	Phase     string        `json:"phase"`
	Outcome   state.Outcome `json:"outcome"`
	Message   string        `json:"message,omitempty"`
	ExitCode  *int64        `json:"exitCode,omitempty"`
	Events    []string      `json:"events,omitempty"`
	Log       []string      `json:"log"`
	// Earlier holds the runs that a retry or a resume started again.
	Earlier []hookView `json:"earlier,omitempty"`
}

// logsQuery picks hook runs. Both fields are optional.
type logsQuery struct{ operation, hook string }

var errNoHookRun = errors.New("no such hook run")

type logsFlags struct {
	cluster clusterFlags
	hooks   logsQuery
	pods    podLogFlags
}

func newLogsCommand(c *console) *cobra.Command {
	var f logsFlags
	command := f.cluster.appCommand(&cobra.Command{
		Use:   "logs NAME [HOOK | OBJECT]",
		Short: "Print the logs of an app's workloads, and of its hooks, even deleted ones",
		Long: `Prints the exit code, events and log of each hook of the last operation that ran any.
As text, the last lines of the app's other pods follow.
HOOK is a name, or the start of one. OBJECT is a workload or a pod, as NAME or KIND/NAME.
With a flag for pods, such as --follow or --tail, it reads only pods that exist. Their JSON is one object to a line.`,
		Example: `  foresail logs shop migrate -n argocd
  foresail logs shop Deployment/web -n argocd --follow
  foresail logs shop -n argocd --workloads --since 10m`,
		Args: arguments(1, 2),
		RunE: func(command *cobra.Command, args []string) error {
			app, err := f.cluster.find(command.Context(), args[0])
			if err != nil {
				return err
			}
			if len(args) == 2 {
				f.hooks.hook = args[1]
			}
			return f.run(command.Context(), c, app)
		},
	})
	command.Flags().StringVar(&f.hooks.operation, "operation", "",
		"an operation's id or a release's number, as history shows them")
	f.pods.add(command)
	f.cluster.addDestinationFlag(command)
	return command
}

func (f *logsFlags) run(ctx context.Context, c *console, app service.App) error {
	object := f.hooks.hook
	switch {
	case f.hooks.operation != "" && f.pods.given():
		return errors.New("--operation is for the saved logs of hooks, and does not go with the flags for pods")
	case f.hooks.operation != "", f.hooks.hook == "" && !f.pods.given() && c.output == formatJSON:
		return printHookLogs(ctx, c, app, f.hooks)
	case f.pods.given():
		return f.pods.print(ctx, c, app, object)
	case object == "":
		err := printHookLogs(ctx, c, app, f.hooks)
		glance := podLogFlags{options: kube.LogOptions{TailLines: glanceLines}}
		if unread := glance.print(ctx, c, app, ""); err == nil && unread != nil && !errors.Is(unread, errNoPods) {
			c.warn([]string{"the workloads' logs are left out: " + unread.Error()})
		}
		return err
	}
	// A workload's whole name goes before the start of a hook's, as with web and web-migrate.
	_, tree, treeErr := service.TreeOf(ctx, app, object)
	if treeErr == nil && len(tree.WithoutHooks().Pods()) > 0 {
		return f.pods.print(ctx, c, app, object)
	}
	err := printHookLogs(ctx, c, app, f.hooks)
	if errors.Is(err, errNoHookRun) {
		return errors.Join(err, cmp.Or(treeErr, fmt.Errorf("%s: %w", object, errNoPods)))
	}
	return err
}

func (q logsQuery) runs(op *state.Operation) (runs []state.HookRun) {
	if q.operation != "" && q.operation != op.ID && q.operation != strconv.Itoa(op.Release) {
		return nil
	}
	for _, hook := range op.Hooks {
		hasOutput := hook.GroupKind() == manifest.Job || hook.GroupKind() == manifest.Pod ||
			hook.Outcome != state.Succeeded
		if hasOutput && (strings.HasPrefix(hook.Name, q.hook) || strings.HasPrefix(hook.String(), q.hook)) {
			runs = append(runs, hook)
		}
	}
	return runs
}

func printHookLogs(ctx context.Context, c *console, app service.App, query logsQuery) error {
	s, st, err := app.State(ctx)
	if err != nil {
		return err
	}
	op := st.Find(func(op *state.Operation) bool { return len(query.runs(op)) > 0 })
	if op == nil && query != (logsQuery{}) {
		return fmt.Errorf("the history of %s holds %w", st.Name, errNoHookRun)
	}
	views := []hookView{}
	if op == nil {
		fmt.Fprintln(c.stderr, "no hook has run")
		return c.print(views, func(io.Writer) {})
	}
	summary, err := app.Summary(ctx)
	if err != nil {
		return err
	}
	past, err := service.PastOf(ctx, app, summary, s, op)
	if err != nil {
		return err
	}
	now := *op
	now.Hooks = past.Hooks
	for _, hook := range query.runs(&now) {
		view, err := readHook(ctx, s, op.ID, hook)
		if err != nil {
			return err
		}
		if saved, _ := op.Hook(hook.Step); saved.Outcome == state.Running {
			view.Log = append([]string{}, app.LogSoFar(ctx, saved)...)
		}
		views = append(views, view)
	}
	if c.output == formatJSON {
		return c.print(views, nil)
	}
	for _, view := range views {
		view.write(report.SafeWriter{Writer: c.stdout}, "")
	}
	return nil
}

func readHook(ctx context.Context, s *store.Store, operation string, hook state.HookRun) (hookView, error) {
	log, err := engine.HookLog(ctx, s, hook)
	view := hookView{
		Operation: operation,
		Object:    hook.Key,
		Phase:     hook.Phase,
		Outcome:   hook.Outcome,
		Message:   hook.Message,
		ExitCode:  hook.ExitCode,
		Events:    hook.Events,
		Log:       append([]string{}, log...),
	}
	for _, run := range hook.Earlier {
		earlier, unread := readHook(ctx, s, operation, run)
		err = cmp.Or(err, unread)
		view.Earlier = append(view.Earlier, earlier)
	}
	return view, err
}

func (v hookView) write(w io.Writer, note string) {
	for _, earlier := range v.Earlier {
		earlier.write(w, ", an earlier try")
	}
	fmt.Fprintf(w, "==> %s (%s%s): %s", v.Object, v.Phase, note, v.Outcome)
	if v.ExitCode != nil {
		fmt.Fprintf(w, ", exit code %d", *v.ExitCode)
	}
	fmt.Fprintln(w)
	if v.Message != "" && v.Outcome != state.Succeeded {
		fmt.Fprintln(w, "cause:", v.Message)
	}
	for _, text := range v.Events {
		fmt.Fprintln(w, "event:", text)
	}
	for _, line := range v.Log {
		fmt.Fprintln(w, line)
	}
}
