package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/render"
	"foresail.dev/foresail/internal/render/worker"
	"foresail.dev/foresail/internal/repo/files"
)

// Tool is the render.Tool for plugins. Each serves one source of one render.
type Tool struct {
	Set *Set
	// Programs are the plugins that the command line names.
	Programs []Plugin
	// AppHadPlugin says that a plugin rendered one of the app's sources last time, and SourceHadPlugin this one.
	AppHadPlugin, SourceHadPlugin bool
	TimeLimit                     time.Duration
	// KubeVersion and APIVersions are the command line's.
	KubeVersion string
	APIVersions []string
	// GitLogin returns the root of a repository's URL, and the Authorization header for it, which may be empty.
	GitLogin func(ctx context.Context, url string) (root, authorization string, err error)
	// Running is called before a plugin runs, and what it returns afterwards. So a slow one holds no shared slot.
	Running func(what string) (done func())
	Warn    func(format string, args ...any)

	chosen   search
	job      *Job
	badLinks []string
}

// Type implements render.Tool.
func (*Tool) Type() string { return render.TypePlugin }

// Configured implements render.Tool. On the command line, --plugin is for the SOURCE beside it.
func (t *Tool) Configured(source argo.Source) bool {
	return source.Plugin != nil || source.FromArg && len(t.Programs) > 0
}

// Render implements render.Tool.
func (t *Tool) Render(ctx context.Context, in *render.Input, out *render.Output) error {
	s, err := t.choose(ctx, in)
	if err != nil {
		return err
	}
	manifests, err := t.generate(ctx, in, s)
	if err == nil {
		err = checkOutput(manifests)
	}
	if err != nil {
		return fmt.Errorf("the plugin %s: %w", s.found.Name(), err)
	}
	if len(t.badLinks) > 0 {
		out.Warnf("the plugin %s was not given the symlinks that leave the repository or form a loop: %.500s",
			s.found.Name(), strings.Join(t.badLinks, ", "))
	}
	file := fmt.Sprintf("%s (plugin %s)", in.Folder.Label, s.found.Name())
	for _, text := range manifests {
		if err := out.AddRendered(worker.Document{File: file, Text: []byte(text)}); err != nil {
			return err
		}
	}
	return nil
}

// Announce returns the parameters that a source's plugin takes.
func (t *Tool) Announce(ctx context.Context, in *render.Input) ([]*Parameter, error) {
	s, err := t.choose(ctx, in)
	if err != nil {
		return nil, err
	}
	job, err := t.jobFor(ctx, in)
	if err != nil {
		return nil, err
	}
	parameters, err := withTimeLimit(ctx, t.TimeLimit, job, s.found.Announce)
	if err != nil {
		return nil, fmt.Errorf("the plugin %s: %w", s.found.Name(), err)
	}
	return parameters, nil
}

func (t *Tool) generate(ctx context.Context, in *render.Input, s search) ([]string, error) {
	// The plugin's slot is given back before the caller's is taken again, so neither waits for the other.
	defer t.Running("the plugin " + s.found.Name())()
	release, err := t.Set.acquire(ctx, s.found)
	if err != nil {
		return nil, err
	}
	defer release()
	job, err := t.jobFor(ctx, in)
	if err != nil {
		return nil, err
	}
	var root, authorization string
	if s.description.WantsGitLogin {
		root, authorization, err = t.GitLogin(ctx, in.Source.RepoURL)
		if err != nil {
			return nil, err
		}
	}
	if authorization == "" {
		return withTimeLimit(ctx, t.TimeLimit, job, s.found.Generate)
	}
	job.Env = append(job.Env, gitVariables(root, authorization)...)
	manifests, err := withTimeLimit(ctx, t.TimeLimit, job, s.found.Generate)
	if err != nil {
		_, secret, _ := strings.Cut(authorization, " ")
		return nil, errors.New(strings.ReplaceAll(err.Error(), secret, "***"))
	}
	return manifests, nil
}

// jobFor packs the repository once, however many plugins are asked.
func (t *Tool) jobFor(ctx context.Context, in *render.Input) (Job, error) {
	if t.job != nil {
		return *t.job, nil
	}
	dir, kind, err := in.Folder.Tree.Resolve(in.Folder.Dir)
	if err != nil {
		return Job{}, err
	}
	if kind != files.Dir || in.File != "" {
		return Job{}, ErrNeedsFolder
	}
	in.Folder.Tree.Reads.Add(dir) // any file of it may decide whether a plugin claims the folder
	env, err := t.environment(ctx, in)
	if err != nil {
		return Job{}, err
	}
	packed, err := t.Set.archive(ctx, in)
	if err != nil {
		return Job{}, err
	}
	t.job = &Job{Archive: packed.data, Dir: dir, Env: env}
	t.badLinks = packed.badLinks
	return *t.job, nil
}

// ErrNeedsFolder refuses a source that is one file.
var ErrNeedsFolder = errors.New("a plugin renders a folder, and the source is a file")

var errTooSlow = errors.New("it did not finish within the limit")

func withTimeLimit[T any](
	caller context.Context, limit time.Duration, job Job, run func(context.Context, Job) (T, error),
) (T, error) {
	ctx, cancel := context.WithTimeout(caller, limit)
	defer cancel()
	result, err := run(ctx, job)
	switch {
	case err == nil:
		return result, nil
	case caller.Err() != nil:
		return result, context.Cause(caller)
	case ctx.Err() != nil || errors.Is(err, context.DeadlineExceeded):
		return result, fmt.Errorf("%w of %s (--max-render-time)", errTooSlow, limit)
	}
	return result, err
}

// checkOutput refuses what a script prints when a step of its pipeline failed: nothing, or a message.
func checkOutput(manifests []string) error {
	var printed bool
	for i, text := range manifests {
		var fields map[string]json.RawMessage
		if err := json.Unmarshal([]byte(text), &fields); err != nil || len(fields) > 0 && fields["kind"] == nil {
			return fmt.Errorf("document %d of its output is not a Kubernetes object", i+1)
		}
		printed = printed || len(fields) > 0
	}
	if !printed {
		return errors.New("it printed no manifests; " +
			"for an app with no objects, it must print {apiVersion: v1, kind: List, items: []}")
	}
	return nil
}
