package preview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"foresail.dev/foresail/internal/fleet"
	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/repo/checkout"
)

// side is the base or the work tree.
type side struct {
	repository *fleet.Repository
	walker     *fleet.Walker
	start      fleet.Start
	fleet      *fleet.Fleet
}

// sides has the base first.
type sides [2]*side

// openSides reads what each side starts from.
func openSides(ctx context.Context, o Options, base checkout.Ref) (sides, error) {
	before, after, err := o.Checkout.Compare(base.Commit)
	if err != nil {
		return sides{}, err
	}
	o.Walk.Cache = fleet.NewCache()
	revisions := fleet.Followed(o.Checkout, base, o.Revisions)
	urls := slices.Concat(o.URLs, o.Checkout.URLs)
	var both sides
	for i, files := range []*checkout.Files{before, after} {
		options := o.Walk
		options.Repository = &fleet.Repository{Checkout: o.Checkout, Files: files, URLs: urls, Revisions: revisions}
		both[i] = &side{repository: options.Repository, walker: fleet.NewWalker(options)}
	}
	given, err := both.readSettings(ctx, o)
	if err != nil {
		return both, err
	}
	for i, s := range both {
		options := o.Walk
		options.Repository = s.repository
		options.Settings = given[i]
		options.ClustersGiven = o.Clusters != ""
		s.walker = fleet.NewWalker(options)
		s.start, err = s.walker.Find(ctx)
		if err != nil {
			return both, err
		}
	}
	return both, both.readRoots(ctx, o)
}

// named is what a file or folder of the command line holds on each side.
type named struct {
	objects [2][]*manifest.Object
	missing [2]bool
}

// read takes each side's own version of a path in the checkout. Any other file is the same for both.
func (both sides) read(ctx context.Context, o Options, file string) (n named, err error) {
	name, inside := o.Checkout.Locate(file)
	if !inside || file == "-" {
		data, err := o.Walk.Renderer.ReadFile(file)
		if err != nil {
			return n, err
		}
		objects, err := manifest.Parse(file, data)
		return named{objects: [2][]*manifest.Object{objects, objects}}, err
	}
	for i, s := range slices.Backward(both[:]) {
		n.objects[i], err = s.walker.Read(ctx, name, s.start.Settings)
		n.missing[i] = errors.Is(err, fs.ErrNotExist)
		switch {
		case err == nil || n.missing[i]:
		case i == 0:
			return n, fmt.Errorf("at the base: %w", err)
		default:
			return n, err
		}
	}
	if n.missing[0] && n.missing[1] {
		return n, fmt.Errorf("%s: no such file or folder", file)
	}
	return n, nil
}

func (both sides) readSettings(ctx context.Context, o Options) (given [2][]*manifest.Object, _ error) {
	for _, file := range append(slices.Clone(o.Settings), o.Clusters) {
		if file == "" {
			continue
		}
		n, err := both.read(ctx, o, file)
		if err != nil {
			return given, err
		}
		if n.missing[1] {
			return given, fmt.Errorf("%s: no such file or folder", file)
		}
		if n.missing[0] { // it was exported for this run
			n.objects[0] = n.objects[1]
		}
		if err := fleet.CheckSettings(file, n.objects[1], file == o.Clusters); err != nil {
			return given, err
		}
		for i, objects := range n.objects {
			var start fleet.Start
			start.Add(objects)
			given[i] = append(given[i], start.Settings...)
		}
	}
	return given, nil
}

// readRoots replaces the roots that the search found, if any are named.
func (both sides) readRoots(ctx context.Context, o Options) error {
	if len(o.Roots) == 0 {
		return nil
	}
	for _, s := range both {
		s.start = fleet.Start{Settings: s.start.Settings}
	}
	for _, file := range o.Roots {
		n, err := both.read(ctx, o, file)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(slices.Concat(n.objects[:]...), fleet.IsNode) {
			return fmt.Errorf("%s holds no Application or ApplicationSet", file)
		}
		for i, s := range both {
			s.start.Add(n.objects[i])
		}
	}
	return nil
}

func (both sides) walk(ctx context.Context) error {
	var failures [2]error
	ended := fleet.Each(ctx, both[:], func(i int, s *side) { s.fleet, failures[i] = s.walker.Walk(ctx, s.start) })
	if err := cmp.Or(ended, failures[1], failures[0]); err != nil {
		return err
	}
	fleet.AgreeOnRoots(both[0].fleet, both[1].fleet)
	return nil
}
