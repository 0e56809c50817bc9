package source

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"sync/atomic"

	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/render"
	"foresail.dev/foresail/internal/render/plugin"
	"foresail.dev/foresail/internal/render/sops"
	"foresail.dev/foresail/internal/repo"
	"foresail.dev/foresail/internal/repo/files"
)

// session is the state of one Render.
type session struct {
	renderer *Renderer
	request  Request
	repos    *repo.Session
	budget   *files.Budget
	refs     map[string]render.Folder
	closers  []io.Closer
	out      render.Output
	sops     *sops.Decrypter
	tracer   *tracer
	// inputs becomes Result.Inputs.
	inputs []string
	// contents holds a digest for each source, and becomes Result.Content.
	contents []string
	// lacking says that a fetch has failed or a key was missing. The tools hand errors on as text alone.
	lacking atomic.Bool
}

// Render returns an app's objects. It neither sets nor defaults their namespaces.
func (r *Renderer) Render(ctx context.Context, request Request) (*Result, error) {
	if err := request.check(); err != nil {
		return nil, err
	}
	s := r.newSession(request)
	defer s.close()
	s.out.Parser.Stop = func() error { return context.Cause(ctx) }
	result, err := s.renderAll(ctx)
	if warnings := s.repos.Warnings(); err != nil && len(warnings) > 0 {
		err = fmt.Errorf("%w (%s)", err, warnings[0]) // a file that was misread is the likely cause
	}
	err = s.sops.CleanError(err)
	if err != nil && s.lacking.Load() {
		err = unavailableError{err}
	}
	return result, err
}

func (r *Renderer) newSession(request Request) *session {
	limits := r.options.Limits
	request.Instance = cmp.Or(request.Instance, request.App)
	tracer := &tracer{cluster: request.Cluster}
	if request.Trace {
		tracer.plugins = r.Plugins()
	}
	if request.Trace && request.Cluster != nil {
		request.Cluster = tracer
	}
	budget := r.Budget()
	if slices.ContainsFunc(request.Sources, isLocal) {
		budget.Digest = sha256.New()
	}
	fetching := repo.Request{
		Project: request.Project, Budget: budget, HardRefresh: request.HardRefresh, Local: request.Local,
	}
	return &session{
		renderer: r,
		request:  request,
		repos:    r.repos.Begin(fetching),
		budget:   budget,
		tracer:   tracer,
		refs:     map[string]render.Folder{},
		out:      render.Output{Parser: limits.parser()},
		sops:     sops.New(request.Keys, r.options.Credentials == nil),
	}
}

func (s *session) close() {
	for _, closer := range s.closers {
		_ = closer.Close() // only read from
	}
}

func (s *session) renderAll(ctx context.Context) (*Result, error) {
	sources, err := s.openAll(ctx)
	if err != nil {
		return nil, err
	}
	result := &Result{}
	for _, o := range sources {
		before := len(s.out.Parser.Objects)
		kind, err := s.renderOne(ctx, o)
		if err != nil {
			return nil, explain(o.source, err)
		}
		result.Types = append(result.Types, kind)
		result.Repeated = append(result.Repeated, dropRepeated(&s.out, before, s.request.Namespace)...)
	}
	if s.request.helmFlags().HasValues() && !slices.Contains(result.Types, TypeHelm) {
		return nil, errors.New("values were given, but the source is not a Helm chart: " +
			"use --patches to change other sources")
	}
	if len(s.request.Plugins) > 0 && !s.request.SharedPlugins && !slices.Contains(result.Types, TypePlugin) {
		s.out.Warnf("--plugin was given, but no source uses a plugin")
	}
	for _, patch := range s.request.Patches {
		if err := patch.Apply(&s.out, s.request.Namespace); err != nil {
			return nil, err
		}
	}
	for _, warning := range s.repos.Warnings() {
		s.out.Warnf("%s", warning)
	}
	if err := s.protectSecrets(ctx); err != nil {
		return nil, err
	}
	if !reflect.ValueOf(s.request.Flags).IsZero() {
		s.inputs = append(s.inputs, "flags "+manifest.Hash(s.request.Flags))
	}
	result.Inputs = slices.Compact(slices.Sorted(slices.Values(s.inputs)))
	for _, o := range sources {
		result.Revisions = append(result.Revisions, cmp.Or(o.folder.Revision, s.digest(result.Inputs)))
	}
	result.Objects = s.out.Parser.Objects
	result.Warnings = slices.Concat(s.out.Parser.Warnings, result.Repeated)
	result.Content = manifest.Hash([]any{s.contents, s.request.helmFlags()})
	if len(result.Inputs) == 0 {
		result.Trace = s.tracer.finish(len(sources))
	}
	return result, nil
}

// protectSecrets keeps ciphertext out of the cluster, and decrypted values out of all that is shown.
func (s *session) protectSecrets(ctx context.Context) error {
	parsed := &s.out.Parser
	for _, object := range parsed.Objects {
		if err := sops.CheckDecrypted(object); err != nil {
			return err
		}
	}
	for i, warning := range parsed.Warnings {
		parsed.Warnings[i] = s.sops.Clean(warning)
	}
	return s.sops.Mark(ctx, parsed.Objects)
}

// renderOne adds one source's objects, and returns its type.
func (s *session) renderOne(ctx context.Context, o opened) (string, error) {
	in := s.input(o)
	switch {
	case o.folder.Tree == nil && s.pluginTool(in).Configured(o.source):
		return "", plugin.ErrNeedsFolder
	case o.folder.Tree == nil:
		text, err := in.Decrypt(ctx, o.folder.Label, o.text)
		if err != nil {
			return "", err
		}
		s.contents = append(s.contents, manifest.Hash(o.text))
		return TypeDirectory, s.out.AddFile(o.folder.Label, text)
	case o.onlyLends():
		return TypeDirectory, nil
	}
	source, err := render.WithOverrides(o.source, o.folder, s.request.Instance)
	if err != nil {
		return "", err
	}
	in.Source = source
	tool, err := s.choose(ctx, in)
	if err != nil {
		return "", err
	}
	return tool.Type(), s.renderWith(ctx, tool, in)
}

// renderWith runs a tool, and notes what it made the objects from.
func (s *session) renderWith(ctx context.Context, tool render.Tool, in *render.Input) error {
	before := len(s.out.Parser.Objects)
	if tool.Type() == render.TypePlugin || usesRevision(in.Source) {
		s.tracer.incomplete.Store(true)
	}
	if tool.Type() == render.TypePlugin {
		if err := tool.Render(ctx, in, &s.out); err != nil {
			return err
		}
		s.contents = append(s.contents, contentOfOutput(s.out.Parser.Objects[before:]))
		return nil
	}
	read := content{files: map[string]bool{}}
	s.budget.OnRead = read.addFile
	if err := tool.Render(ctx, in, &s.out); err != nil {
		return err // a job that was given up may still be reading
	}
	s.budget.OnRead = nil
	s.contents = append(s.contents, read.digest(in))
	return nil
}

func (s *session) input(o opened) *render.Input {
	request := s.request
	return &render.Input{
		App: render.App{
			Name: request.App, Instance: request.Instance, Project: request.Project, Namespace: request.Namespace,
			Upgrade: request.Upgrade, Release: request.ReleaseRevision,
		},
		Source:  o.source,
		Index:   o.index,
		Folder:  o.folder,
		File:    o.file,
		Refs:    s.refs,
		Cluster: request.Cluster,
		Runner:  s.renderer.runner,
		Decrypt: s.decrypt,

		Placeholders: request.Placeholders,
	}
}

// digest stands for the revision of local sources. It covers the inputs, since a chart's output may be random.
func (s *session) digest(floating []string) string {
	if s.budget.Digest == nil {
		return ""
	}
	request := s.request
	inputs := []any{s.budget.Digest.Sum(nil), request.Set, request.SetString, request.SetFile, request.Patches}
	for _, src := range request.Sources {
		inputs = append(inputs, src.Helm, src.Kustomize, src.Directory)
		if src.Plugin != nil {
			inputs = append(inputs, src.Plugin)
		}
	}
	for _, input := range floating {
		inputs = append(inputs, input)
	}
	return manifest.Hash(inputs)
}

// dropRepeated lets the latest source, whose objects start at from, replace those of earlier ones.
func dropRepeated(out *render.Output, from int, namespace string) (warnings []string) {
	if from == 0 {
		return nil
	}
	key := func(o *manifest.Object) manifest.Key {
		k := o.Key()
		k.Namespace = cmp.Or(k.Namespace, namespace)
		return k
	}
	earlier, newest := out.Parser.Objects[:from], out.Parser.Objects[from:]
	winners := map[manifest.Key]*manifest.Object{}
	for _, o := range newest {
		if o.GetName() != "" {
			winners[key(o)] = o
		}
	}
	var kept []*manifest.Object
	for _, o := range earlier {
		if winner := winners[key(o)]; winner != nil {
			warnings = append(warnings,
				fmt.Sprintf("%s is in more than one source: %s wins over %s", o.Key(), winner.Origin, o.Origin))
		} else {
			kept = append(kept, o)
		}
	}
	out.Parser.Objects = append(kept, newest...)
	return warnings
}
