package engine

import (
	"context"
	"os"
	"slices"
	"strings"

	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/source"
	"foresail.dev/foresail/internal/sync/state"
)

// SourceOf returns the Source that renders a request.
func SourceOf(renderer *source.Renderer, request source.Request) Source {
	return func(ctx context.Context, release Release) (*Rendered, error) {
		request := request
		request.Upgrade = release.Upgrade
		request.ReleaseRevision = release.Number
		result, err := renderer.Render(ctx, request)
		if err != nil {
			return nil, err
		}
		urls := make([]string, len(request.Sources))
		for i, src := range request.Sources {
			words := []string{source.Redact(src.RepoURL), src.Chart, src.Path}
			urls[i] = strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
		}
		rendered := &Rendered{
			Objects:  result.Objects,
			Source:   strings.Join(urls, ", "),
			Revision: strings.Join(result.Revisions, ","),
			Inputs:   inputs(request, result),
			Chart:    slices.Contains(result.Types, source.TypeHelm),
			Types:    result.Types,
			Warnings: result.Warnings,
			Content:  result.Content,
			Repeated: result.Repeated,
		}
		if trace := result.Trace; trace != nil {
			rendered.Trace = &state.Trace{Sources: trace.Sources, Capabilities: trace.Capabilities, Plugins: trace.Plugins}
		}
		return rendered, nil
	}
}

// inputs digests a request. It returns "" if a file of values cannot be read again, as with a pipe.
func inputs(request source.Request, result *source.Result) string {
	all := []any{
		request.App, request.Namespace, request.Sources, result.Revisions,
		request.Patches, request.Set, request.SetString, request.SetFile,
	}
	for _, input := range result.Inputs {
		all = append(all, input)
	}
	files := slices.Clone(request.ValueFiles)
	for _, item := range request.SetFile {
		_, file, _ := strings.Cut(item, "=")
		files = append(files, file)
	}
	for _, file := range files {
		info, err := os.Stat(file)
		if err != nil || !info.Mode().IsRegular() {
			return ""
		}
		content, err := os.ReadFile(file)
		if err != nil {
			return ""
		}
		all = append(all, content)
	}
	return manifest.Hash(all)
}
