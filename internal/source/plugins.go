package source

import (
	"context"
	"slices"

	"foresail.dev/foresail/internal/render"
	"foresail.dev/foresail/internal/render/plugin"
)

// ReadPlugin reads a plugin.yaml that the user named, for Request.Plugins.
func (r *Renderer) ReadPlugin(file string) (plugin.Plugin, error) {
	data, err := r.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return plugin.NewProgram(file, data, r.options.Limits.TotalBytes)
}

// PluginParameters returns what the plugin of each source announces. A source with no plugin has nothing.
func (r *Renderer) PluginParameters(ctx context.Context, request Request) ([][]*plugin.Parameter, error) {
	if err := request.check(); err != nil {
		return nil, err
	}
	s := r.newSession(request)
	defer s.close()
	sources, err := s.openAll(ctx)
	if err != nil {
		return nil, err
	}
	announced := make([][]*plugin.Parameter, len(sources))
	for i, o := range sources {
		announced[i], err = s.announce(ctx, o)
		if err != nil {
			return nil, explain(o.source, err)
		}
	}
	return announced, nil
}

func (s *session) announce(ctx context.Context, o opened) (_ []*plugin.Parameter, err error) {
	if o.folder.Tree == nil || o.onlyLends() {
		return nil, nil
	}
	in := s.input(o)
	in.Source, err = render.WithOverrides(o.source, o.folder, s.request.Instance)
	if err != nil {
		return nil, err
	}
	tool, err := s.choose(ctx, in)
	if chosen, isPlugin := tool.(*plugin.Tool); isPlugin && err == nil {
		return chosen.Announce(ctx, in)
	}
	return nil, err
}

func (s *session) pluginTool(in *render.Input) *plugin.Tool {
	request := s.request
	previous := request.PreviousTypes
	return &plugin.Tool{
		Set:             s.renderer.plugins,
		Programs:        request.Plugins,
		AppHadPlugin:    slices.Contains(previous, TypePlugin),
		SourceHadPlugin: len(previous) == len(request.Sources) && previous[in.Index] == TypePlugin,
		TimeLimit:       s.renderer.options.Limits.RenderTime,
		KubeVersion:     request.Flags.KubeVersion,
		APIVersions:     request.Flags.APIVersions,
		GitLogin:        s.repos.GitLogin,
		Running:         s.fetching,
		Warn:            s.warnOfPlugin,
	}
}

// warnOfPlugin tells of one that could not be asked. It may claim the source next time, so the render has no trace.
func (s *session) warnOfPlugin(format string, args ...any) {
	s.tracer.incomplete.Store(true)
	s.out.Warnf(format, args...)
}
