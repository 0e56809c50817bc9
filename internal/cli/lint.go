package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/lint"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/engine"
	"foresail.dev/foresail/internal/sync/plan"
	"foresail.dev/foresail/internal/version"
)

const formatSARIF = "sarif"

// syncer is the value of --for.
type syncer string

const forForesail, forArgoCD syncer = "foresail", "argocd"

func (s *syncer) addFlag(command *cobra.Command, usage string) {
	*s = forForesail
	command.Flags().Var(s, "for", usage+": foresail or argocd")
}

func (s *syncer) Type() string   { return "tool" }
func (s *syncer) String() string { return string(*s) }

func (s *syncer) Set(text string) error {
	*s = syncer(text)
	if *s != forForesail && *s != forArgoCD {
		return errors.New("expected foresail or argocd")
	}
	return nil
}

// offline renders a chart as the tool would: for Argo CD, every sync is an install.
func (s *syncer) offline(in *input, from *sourceFlags) (engine.Offline, engine.Source) {
	offline, source := in.offline(from)
	if *s == forArgoCD {
		offline.SyncOptions = append(slices.Clone(offline.SyncOptions), plan.OptHelmHooks+"=always")
	}
	return offline, source
}

type lintFlags struct {
	sourceFlags
	checkout checkoutFlags
	target   syncer
	skip     []string
	strict   bool
}

func (c *console) lintCommand() *cobra.Command {
	var f lintFlags
	command := f.sourceCommand(&cobra.Command{
		Use:   "lint NAME SOURCE",
		Short: "Report what will go wrong in a sync, without a cluster",
		Long: `Prints each finding with its file, object, consequence and fix, as text, json or sarif.
Exits 0 if there is no error among them, 1 if there is, and 2 if the source cannot be read.
With --checkout it lints every app of a repository, and knows what the apps provide to each other.`,
		Example: "  foresail lint shop ./chart -n shop\n  foresail lint --checkout .\n" +
			"  foresail lint -f application.yaml --for argocd -o sarif > lint.sarif",
		Annotations: map[string]string{moreFormats: formatSARIF, verdictCommand: "true"},
		RunE: func(command *cobra.Command, args []string) error {
			if f.checkout.given() {
				return c.lintCheckout(command, &f, args)
			}
			if err := refuseFlags(command, "needs --checkout", "offline"); err != nil {
				return err
			}
			b, err := c.readBatch(command, &f.sourceFlags, args)
			if err != nil {
				return err
			}
			reports := runEach(command.Context(), b, func(ctx context.Context, in *input) (lintReport, error) {
				findings, err := c.lint(ctx, in, &f)
				return lintReport{append([]lint.Finding{}, findings...)}, err
			})
			var all []lint.Finding
			for _, app := range reports {
				all = append(all, app.Result.Findings...)
			}
			if b.sets != nil && c.output == formatSARIF {
				err = errors.Join(c.printFindings(lintReport{all}), b.failure)
			} else {
				err = printEach(c, b, reports, c.printFindings)
			}
			return cmp.Or(err, f.verdict(all))
		},
	})
	f.target.addFlag(command, "the tool whose rules to judge by")
	command.Flags().StringSliceVar(&f.skip, "skip", nil,
		"findings to leave out, as RULE or RULE:Kind/name (repeatable)")
	command.Flags().BoolVar(&f.strict, "strict", false, "exit 1 for warnings too")
	f.checkout.add(command.Flags())
	return f.acceptSets(command)
}

func (f *lintFlags) verdict(findings []lint.Finding) error {
	if lint.Count(findings, lint.Error) > 0 || f.strict && len(findings) > 0 {
		return exitCode(1)
	}
	return nil
}

func (c *console) lint(ctx context.Context, in *input, f *lintFlags) ([]lint.Finding, error) {
	offline, source := f.target.offline(in, &f.sourceFlags)
	rendered, err := offline.Render(ctx, source)
	if err != nil {
		return nil, err
	}
	settings, warnings := offline.Settings()
	c.warn(slices.Concat(rendered.Warnings, warnings))
	if len(rendered.Objects) == 0 {
		c.warn([]string{"the source holds no objects, so there is nothing to check"})
	}
	app := lint.Input{Objects: rendered.Objects, Settings: settings, Argo: f.target == forArgoCD}
	if rendered.Chart { // nothing else can be random
		app.Again, err = renderAgain(ctx, *in, f, app)
		if err != nil {
			c.warn([]string{"cannot tell whether the chart renders the same each time: " + err.Error()})
		}
	}
	findings := lint.Run(app)
	if rendered.Chart && len(in.request.Sources) == 1 {
		locateTemplates(findings, in.request.Sources[0])
	}
	return lint.Skip(findings, f.skip)
}

// locateTemplates turns Helm's names for files, which start with the chart's name, into paths that editors and code
// hosts can follow.
func locateTemplates(findings []lint.Finding, chart argo.Source) {
	for i, f := range findings {
		_, inChart, _ := strings.Cut(f.File, "/")
		local := filepath.Join(chart.RepoURL, chart.Path, inChart)
		if info, err := os.Stat(local); err == nil && !info.IsDir() {
			findings[i].File = filepath.ToSlash(local)
		} else if chart.Path != "" && inChart != "" {
			findings[i].File = path.Join(chart.Path, inChart)
		}
	}
}

func renderAgain(ctx context.Context, in input, f *lintFlags, first lint.Input) ([]*manifest.Object, error) {
	if !first.Argo {
		installed, err := lint.Install(first.Objects, first.Settings)
		if err != nil {
			return nil, errors.New("its objects are not valid")
		}
		in.request.Cluster = installed
	}
	offline, source := f.target.offline(&in, &f.sourceFlags)
	rendered, err := offline.Render(ctx, source)
	if err != nil {
		return nil, err
	}
	return rendered.Objects, nil
}

type lintReport struct {
	Findings []lint.Finding `json:"findings"`
}

func (c *console) printFindings(report lintReport) error {
	if c.output == formatSARIF {
		return json.NewEncoder(c.stdout).Encode(lint.SARIF(report.Findings, version.String()))
	}
	return c.print(report, func(w io.Writer) { lint.Text(w, report.Findings) })
}
