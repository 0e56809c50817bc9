package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"sync"

	"charm.land/lipgloss/v2"
	"github.com/spf13/cobra"

	"foresail.dev/foresail/internal/cli/report"
	"foresail.dev/foresail/internal/preview"
	"foresail.dev/foresail/internal/repo/checkout"
	"foresail.dev/foresail/internal/source"
)

const (
	formatMarkdown             = "markdown"
	failOnChange, failOnDanger = "change", "danger"
)

type previewFlags struct {
	options preview.Options
	// render holds the few of its flags that apply to every app.
	render       sourceFlags
	dir          string
	fromCluster  bool
	failOn       string
	commentBytes int
}

func (c *console) previewCommand() *cobra.Command {
	var f previewFlags
	command := &cobra.Command{
		Use:   "preview --base REF",
		Short: "Show what a checkout's changes do to every app, without a cluster",
		Long: `Compares the work tree of a GitOps repository with a branch, tag or commit. It finds the Applications and
ApplicationSets, expands sets and apps of apps, and renders the apps whose inputs changed. It prints the dangers,
and then each app's diff, hooks, early changes and new lint findings, as text, json or markdown.
Secrets' values are masked. It exits 0 if nothing would change, 1 if something would, and 2 after an error.`,
		Example: "  foresail preview --base main\n" +
			"  foresail preview --base main --clusters clusters.yaml --fail-on danger -o markdown > comment.md",
		Annotations: map[string]string{moreFormats: formatMarkdown, verdictCommand: "true"},
		Args:        arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			result, err := c.preview(command.Context(), &f)
			if err != nil {
				if c.output == formatMarkdown { // a job posts whatever it gets
					fmt.Fprint(c.stdout, preview.FailedMarkdown(err, report.Safe))
				}
				return err
			}
			if err := c.printPreview(result, f.commentBytes); err != nil {
				return err
			}
			return f.verdict(result)
		},
	}
	f.add(command)
	return command
}

func (f *previewFlags) add(command *cobra.Command) {
	flags := command.Flags()
	o := &f.options
	flags.StringVar(&o.Base, "base", "", "branch, tag or commit to compare the work tree with")
	flags.StringVar(&f.dir, "checkout", ".", "a folder of the checkout")
	flags.StringArrayVar(&o.Roots, "root", nil,
		"file or folder with the Applications and sets to start from, in place of a search (repeatable)")
	flags.StringArrayVar(&o.URLs, "repo-url", nil,
		"a URL by which Applications know this repository, besides those of its remotes (repeatable)")
	flags.StringSliceVar(&o.Revisions, "revision", nil,
		"targetRevision that the change is for (repeatable; default: the base's branch, and HEAD)")
	flags.StringVar(&o.Clusters, "clusters", "", "file with the cluster Secrets")
	flags.BoolVar(&f.fromCluster, "from-cluster", false,
		"let generators read cluster Secrets and tokens from a cluster; --context and --kubeconfig imply it")
	flags.StringArrayVar(&o.Settings, "settings", nil,
		"file with argocd-cm, argocd-cmd-params-cm or AppProjects, over those in the repository (repeatable)")
	flags.StringVar(&o.Walk.ControllerNamespace, "controller-namespace", "",
		"the namespace of the settings and cluster Secrets (default: that of each root)")
	flags.StringSliceVar(&o.Walk.Skip, "skip", nil, "name or pattern of apps and sets to leave out (repeatable)")
	flags.BoolVar(&o.Walk.RenderAll, "all", false, "render every app, also those whose inputs are unchanged")
	flags.StringVar(&f.failOn, "fail-on", failOnChange, "what gives the exit code 1: change or danger")
	flags.IntVar(&f.commentBytes, "max-comment-size", preview.CommentBytes, "most bytes of markdown")

	r := &f.render
	flags.StringVar(&r.request.Flags.KubeVersion, "kube-version", "", "version of Kubernetes that charts see")
	flags.StringSliceVar(&r.request.Flags.APIVersions, "api-versions", nil,
		"more API versions for charts to see (repeatable)")
	r.addKustomizeFlags(flags)
	r.addFleetRenderFlags(command)
	flags.Lookup("namespace").Usage = "another name for --controller-namespace"
}

func (f *previewFlags) check() error {
	for _, pattern := range f.options.Walk.Skip {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("--skip %q is no valid pattern", pattern)
		}
	}
	switch {
	case f.options.Base == "":
		return errors.New("name the branch to compare with, as in --base main")
	case f.failOn != failOnChange && f.failOn != failOnDanger:
		return fmt.Errorf("--fail-on takes %s or %s, not %q", failOnChange, failOnDanger, f.failOn)
	case f.commentBytes < preview.LeastBytes:
		return fmt.Errorf("--max-comment-size must be at least %d", preview.LeastBytes)
	}
	return nil
}

func (c *console) preview(ctx context.Context, f *previewFlags) (_ *preview.Report, err error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	o, r := f.options, &f.render
	renderer := source.New(source.Options{
		AllowLocal: true, Limits: r.limits, Plugins: r.plugins.options, Stdin: c.stdin, Isolate: c.isolate,
	})
	defer renderer.Close()
	o.Walk.Renderer = renderer
	o.Walk.Request, err = r.fleetRequest(renderer)
	if err != nil {
		return nil, err
	}
	if f.fromCluster || r.kubeconfig+r.overrides.CurrentContext != "" {
		o.Walk.Cluster = lazyCluster{sync.OnceValues(r.client)}
	}
	if o.Walk.ControllerNamespace == "" {
		o.Walk.ControllerNamespace = r.overrides.Context.Namespace
	}
	o.Checkout, err = checkout.Open(ctx, f.dir)
	if err != nil {
		return nil, err
	}
	defer o.Checkout.Close()
	return preview.Run(ctx, o)
}

func (f *previewFlags) verdict(r *preview.Report) error {
	switch {
	case len(r.Errors) > 0:
		return exitCode(2)
	case len(r.Dangers) > 0 || f.failOn == failOnChange && len(r.Apps) > 0:
		return exitCode(1)
	}
	return nil
}

func (c *console) printPreview(r *preview.Report, commentBytes int) error {
	switch c.output {
	case formatJSON:
		return c.print(r, nil)
	case formatMarkdown:
		_, err := io.WriteString(c.stdout, r.Markdown(commentBytes, report.Safe))
		return err
	}
	c.warn(r.Warnings)
	_, err := lipgloss.Fprint(c.stdout, previewText(r))
	return err
}

func previewText(r *preview.Report) string {
	var out strings.Builder
	// A message's later lines are indented, so that they cannot pass for the report's own.
	write := func(style lipgloss.Style, text string) {
		for i, line := range strings.Split(strings.TrimSpace(report.Safe(text)), "\n") {
			out.WriteString(strings.Repeat("  ", min(i, 1)) + style.Render(line) + "\n")
		}
	}
	for _, danger := range r.Dangers {
		write(report.Bad, "danger: "+danger.String())
	}
	for _, failure := range r.Errors {
		write(report.Bad, "error: "+failure.Subject()+": "+failure.Message)
	}
	if out.Len() > 0 {
		out.WriteString("\n")
	}
	for _, app := range r.Apps {
		write(report.Bold, "== "+app.Title())
		for _, fact := range app.Facts() {
			write(report.Note, fact)
		}
		out.WriteString(colouredDiff(app.Diff))
		for _, object := range app.Objects {
			write(report.Bold, object.Title())
			out.WriteString(colouredDiff(object.Diff))
		}
		out.WriteString("\n")
	}
	write(report.Bold, fmt.Sprintf("Against %s (%.7s): %s", r.Base, r.Commit, r.Summary()))
	return out.String()
}
