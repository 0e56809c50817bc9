package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/cache"

	"foresail.dev/foresail/internal/render"
)

// Archives of a commit are kept for a short time, since all apps of a repository render at once after a push.
const (
	keptArchives, keptArchiveBytes = 4, 32 << 20
	keptFor                        = 30 * time.Second
)

// parallelRuns keeps a push to many apps from filling a sidecar's memory.
const parallelRuns = 16

const defaultSocketDir = "/home/argocd/cmp-server/plugins"

// Options say where the plugins are. The zero value has none.
type Options struct {
	// SocketDir holds the sidecars' sockets, and Sidecars is how many there should be.
	SocketDir string
	Sidecars  int
	// Exclude holds globs for the paths that no plugin is sent.
	Exclude Globs
}

// SocketDir returns the folder in which Argo CD's sidecars listen.
func SocketDir() string {
	return cmp.Or(os.Getenv("ARGOCD_PLUGINSOCKFILEPATH"), defaultSocketDir)
}

// AddFlags offers the options of a process that has sidecars.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.SocketDir, "plugin-socket-dir", SocketDir(), "folder with the sockets of the plugin sidecars")
	flags.Lookup("plugin-socket-dir").DefValue = "$ARGOCD_PLUGINSOCKFILEPATH, or " + defaultSocketDir
	flags.IntVar(&o.Sidecars, "plugin-sidecars", 0,
		"how many plugin sidecars there are, so that a missing one is noticed")
	o.Exclude.AddFlag(flags)
}

// Globs is a flag that holds patterns for paths.
type Globs []string

// AddFlag offers the globs as --plugin-tar-exclude.
func (g *Globs) AddFlag(flags *pflag.FlagSet) {
	flags.Var(g, "plugin-tar-exclude", "paths of a repository that plugins are not given (repeatable)")
}

// Set implements pflag.Value.
func (g *Globs) Set(glob string) error {
	_, err := path.Match(glob, "")
	*g = append(*g, glob)
	return err
}

func (g *Globs) String() string { return strings.Join(*g, ",") }

// Type implements pflag.Value.
func (*Globs) Type() string { return "glob" }

// Set is the sidecars of a process. It is safe for concurrent use.
type Set struct {
	options     Options
	outputBytes int64
	archives    *cache.LRUExpireCache
	// slots holds a channel for each plugin, by name.
	slots sync.Map

	mu sync.Mutex
	// mostSockets is the most that were there at once. A sidecar that restarts removes its own.
	mostSockets int
}

// NewSet returns a set whose plugins may each print outputBytes.
func NewSet(options Options, outputBytes int64) *Set {
	return &Set{
		options: options, outputBytes: outputBytes, archives: cache.NewLRUExpireCache(keptArchives),
		mostSockets: options.Sidecars,
	}
}

// sidecars returns those that have a socket, by name. An error says that there should be more.
func (s *Set) sidecars() ([]Plugin, error) {
	dir := s.options.SocketDir
	if dir == "" {
		return nil, nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list the plugins: %w", err)
	}
	var found []Plugin
	for _, entry := range entries {
		if entry.Type() == fs.ModeSocket {
			name := strings.TrimSuffix(entry.Name(), socketSuffix)
			found = append(found, newSidecar(name, filepath.Join(dir, entry.Name()), s.outputBytes))
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mostSockets = max(s.mostSockets, len(found))
	if len(found) < s.mostSockets {
		return found, fmt.Errorf("only %d of %d plugin sidecars have a socket in %s", len(found), s.mostSockets, dir)
	}
	return found, nil
}

// Names returns those of the sidecars that have a socket now.
func (s *Set) Names() (names []string) {
	found, _ := s.sidecars() // a render reports it
	for _, p := range found {
		names = append(names, p.Name())
	}
	return names
}

// acquire waits until a plugin has room for another render.
func (s *Set) acquire(ctx context.Context, p Plugin) (release func(), _ error) {
	stored, _ := s.slots.LoadOrStore(p.Name(), make(chan struct{}, parallelRuns))
	slots := stored.(chan struct{})
	select {
	case slots <- struct{}{}:
		return func() { <-slots }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// archiveKey has the project, which decides what submodules may be read.
type archiveKey struct{ project, url, commit string }

func (s *Set) archive(ctx context.Context, in *render.Input) (archive, error) {
	key := archiveKey{in.App.Project, in.Source.RepoURL, in.Folder.Revision}
	if kept, ok := s.archives.Get(key); ok {
		return kept.(archive), nil
	}
	packed, err := pack(ctx, in.Folder.Tree, s.options.Exclude)
	isCommit := key.commit != "" && !in.Folder.Tree.Packed() && in.Folder.Tree.Base == ""
	if err == nil && isCommit && len(packed.data) <= keptArchiveBytes {
		s.archives.Add(key, packed, keptFor)
	}
	return packed, err
}
