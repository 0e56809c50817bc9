package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"foresail.dev/foresail/internal/lint/waves"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/engine"
)

func (c *console) renderCommand() *cobra.Command {
	var from sourceFlags
	var target syncer
	command := from.offlineCommand(&cobra.Command{
		Use:   "render NAME [SOURCE]",
		Short: "Print the objects of a source, or of an app",
		Long: `Prints what a source renders, patches applied, without a cluster.
It is the one command that prints the values of Secrets.
With --for argocd, it rewrites hook and wave annotations so that Argo CD keeps Foresail's order,
and warns of what they cannot express.
Without SOURCE, NAME is an app in the cluster, and Secrets are masked. It prints an Application's source as that is
now, or at --revision, and a command-line app's stored manifests.`,
		Example: "  foresail render shop ./chart --values prod.yaml\n" +
			"  foresail render shop ./manifests -n shop --for argocd\n" +
			"  foresail render shop -n argocd",
		Annotations: map[string]string{moreFormats: "yaml"},
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 1 && from.application == "" {
				return renderByName(c, command, &from, args[0])
			}
			b, err := c.readBatch(command, &from, args)
			if err != nil {
				return err
			}
			results := runEach(command.Context(), b, func(ctx context.Context, in *input) ([]*manifest.Object, error) {
				return c.render(ctx, in, &from, target)
			})
			if b.sets == nil || c.output != formatJSON {
				return printEach(c, b, results, c.printObjects)
			}
			var all []*manifest.Object
			for _, app := range results {
				all = append(all, app.Result...)
			}
			return c.afterDocument(c.printObjects(all), b.failure)
		},
	})
	from.addStateFlag(command)
	from.addDestinationFlag(command)
	target.addFlag(command, "the tool that will sync the output")
	return from.acceptSets(command)
}

func (c *console) render(ctx context.Context, in *input, from *sourceFlags, target syncer) ([]*manifest.Object, error) {
	offline, source := target.offline(in, from)
	rendered, err := offline.Render(ctx, source)
	if err != nil {
		return nil, err
	}
	c.warn(rendered.Warnings)
	if len(rendered.Objects) == 0 {
		c.warn([]string{"the source holds no objects"})
	}
	if target == forArgoCD {
		return c.rewriteForArgoCD(offline, rendered.Objects)
	}
	return rendered.Objects, nil
}

func (c *console) rewriteForArgoCD(offline engine.Offline, objects []*manifest.Object) ([]*manifest.Object, error) {
	settings, warnings := offline.Settings()
	rewritten, err := waves.Rewrite(objects, settings)
	if err != nil {
		return nil, err
	}
	for _, unmet := range rewritten.Unmet {
		warnings = append(warnings, unmet.Error())
	}
	c.warn(warnings)
	return rewritten.Objects, nil
}

// printObjects writes YAML as it is: its own escapes keep it from steering a terminal.
func (c *console) printObjects(objects []*manifest.Object) error {
	items := make([]map[string]any, len(objects))
	for i, object := range objects {
		items[i] = object.Object
	}
	if c.output == formatJSON {
		return c.print(map[string]any{"apiVersion": "v1", "kind": "List", "items": items}, nil)
	}
	for _, item := range items {
		text, err := yaml.Marshal(item)
		if err == nil {
			_, err = fmt.Fprintf(c.stdout, "---\n%s", text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
