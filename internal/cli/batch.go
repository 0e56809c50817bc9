package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/argo/generate"
	"foresail.dev/foresail/internal/manifest"
)

// This file lets render, plan, lint and diff work on each Application of an ApplicationSet.

const setHelp = `
The file may hold ApplicationSets instead. The command then works on each Application that they generate,
or only on NAME, and -n is the sets' namespace.`

// acceptSets completes a source command whose -f may name ApplicationSets.
func (f *sourceFlags) acceptSets(command *cobra.Command) *cobra.Command {
	command.Long += setHelp
	command.Flags().Lookup("application").Usage = "file with an Argo CD Application or ApplicationSet, in place of SOURCE"
	f.sets.add(command)
	return command
}

// batch is the apps that a command works on.
type batch struct {
	apps []*input
	// sets is nil if the command was given one app, by any means.
	sets []*argo.ApplicationSet
	// several says that the results are printed by app.
	several bool
	// failure says which Applications could not be generated or worked on.
	failure error
}

func (b *batch) fail(app string, err error) {
	b.failure = errors.Join(b.failure, fmt.Errorf("%s/%s: %w", manifest.Application.Kind, app, err))
}

func (b *batch) heading(app string) string {
	if b.sets != nil {
		return manifest.Application.Kind + "/" + app
	}
	return app
}

// isWholeSet reports whether the apps are all that some sets generate.
func (b *batch) isWholeSet() bool { return b.sets != nil && b.failure == nil }

func (c *console) readBatch(command *cobra.Command, f *sourceFlags, args []string) (*batch, error) {
	in := c.newInput(f)
	sets, err := setsIn(f, in, args)
	if err != nil {
		return nil, err
	}
	if len(sets) == 0 {
		return &batch{apps: []*input{in}}, c.fillInput(command, f, in, args)
	}
	if err := c.readExtras(f, in); err != nil {
		return nil, err
	}
	generated, failure := c.generate(command.Context(), sets, &f.sets, &f.clusterFlags, in.renderer)
	b := &batch{sets: sets, several: true, failure: failure}
	if len(args) == 1 {
		generated = slices.DeleteFunc(generated, func(app generate.Application) bool { return app.Name != args[0] })
		if len(generated) != 1 {
			return nil, errors.Join(fmt.Errorf("%s generates %d Applications with the name %s; "+
				"foresail appset generate lists them", f.application, len(generated), args[0]), failure)
		}
		b = new(batch)
	}
	f.overrides.Context.Namespace = "" // it was the sets', and each Application has its own destination
	for _, app := range generated {
		own := *in
		err := own.setApplication(f, app.Decoded)
		if err == nil {
			err = own.setName(f, app.Name)
		}
		if err != nil {
			b.fail(app.Name, err)
			continue
		}
		b.apps = append(b.apps, &own)
	}
	if len(b.apps) == 0 && b.failure != nil {
		return nil, b.failure
	}
	return b, nil
}

// setsIn returns the ApplicationSets of -f, unless the file has an Application.
func setsIn(f *sourceFlags, in *input, args []string) ([]*argo.ApplicationSet, error) {
	if f.application == "" || len(args) == 2 {
		return nil, nil
	}
	objects, err := readObjects(in.renderer, f.application)
	isApplication := func(o *manifest.Object) bool { return o.Key().GroupKind() == manifest.Application }
	if err != nil || slices.ContainsFunc(objects, isApplication) {
		return nil, err
	}
	return argo.ReadSets(objects)
}

// appResult is what a command found for one app of a batch.
type appResult[T any] struct {
	Name   string `json:"name"`
	Result T      `json:"result"`
}

// runEach leaves out the apps that fail, and adds their errors to the batch's.
func runEach[T any](
	ctx context.Context, b *batch, work func(context.Context, *input) (T, error),
) (results []appResult[T]) {
	for _, in := range b.apps {
		if ctx.Err() != nil {
			b.failure = context.Cause(ctx)
			break
		}
		own, stop := context.WithCancel(ctx) // which ends the app's watches
		result, err := work(own, in)
		stop()
		switch {
		case err == nil:
			results = append(results, appResult[T]{in.name, result})
		case b.sets == nil:
			b.failure = err
		default:
			b.fail(in.name, err)
		}
	}
	return results
}

// printEach prints the results, under headings or in one JSON document if there may be several.
// It returns the batch's failure.
func printEach[T any](c *console, b *batch, results []appResult[T], show func(T) error) error {
	if b.several && c.output == formatJSON {
		document := map[string]any{"applications": append([]appResult[T]{}, results...)}
		if b.failure != nil {
			document["error"] = b.failure.Error()
		}
		return c.afterDocument(c.print(document, nil), b.failure)
	}
	for _, app := range results {
		if b.several {
			if err := c.print(nil, func(w io.Writer) { fmt.Fprintln(w, "#", b.heading(app.Name)) }); err != nil {
				return err
			}
		}
		if err := show(app.Result); err != nil {
			return err
		}
	}
	return b.failure
}

// afterDocument returns errors to a command that has printed its one document, so that no second one follows.
func (c *console) afterDocument(errs ...error) error {
	c.output = formatText
	return errors.Join(errs...)
}
