package files

import (
	"maps"
	"path"
	"slices"
	"sync"
)

// A trace of more names than these is made coarser: first a folder that was listed stands for all that is in it,
// and then each folder for its files.
const fewNames, mostNames = 8, 64

// Trace says what a render has read of one revision, so that another revision can be known to render alike.
// It is stored with an app's state.
type Trace struct {
	Revision string `json:"revision"`
	// Read holds the files and folders that count with all their content, and the names that were not found.
	Read []string `json:"read,omitempty"`
	// Listed holds the folders of which only the entries' names count, and Found those that only have to be there.
	Listed []string `json:"listed,omitempty"`
	Found  []string `json:"found,omitempty"`
	// Digest covers all of those. It is empty where revisions cannot be compared file by file.
	Digest string `json:"digest,omitempty"`
}

// use is how much of an entry has mattered. Each includes those before it.
type use int

const (
	found use = iota + 1
	listed
	read
)

// Reads records the use of a Tree. A nil one records nothing.
type Reads struct {
	mu    sync.Mutex
	names map[string]use
}

// Add records that all of a file or folder has mattered. The name is its true path.
func (r *Reads) Add(name string) { r.note(name, read) }

func (r *Reads) noteKind(name string, kind Kind) {
	if kind == Dir {
		r.note(name, found)
	} else {
		r.note(name, read)
	}
}

func (r *Reads) note(name string, how use) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.names == nil {
		r.names = map[string]use{}
	}
	r.names[name] = max(r.names[name], how)
}

// Trace returns the names that were used so far. It may cover more than that, but never less.
func (r *Reads) Trace() (t Trace) {
	r.mu.Lock()
	defer r.mu.Unlock()
	names := withoutImplied(r.names)
	if len(names) > fewNames {
		for name, how := range names {
			if how == listed {
				names[name] = read
			}
		}
		names = withoutImplied(names)
	}
	for len(names) > mostNames {
		names = withoutImplied(deepestAsFolders(names))
	}
	lists := map[use]*[]string{found: &t.Found, listed: &t.Listed, read: &t.Read}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		list := lists[names[name]]
		*list = append(*list, name)
	}
	return t
}

// withoutImplied leaves out what lies in a folder that was read, and a folder that was only passed through.
func withoutImplied(names map[string]use) map[string]use {
	kept := maps.Clone(names)
	for name := range names {
		for dir := name; dir != "."; {
			dir = path.Dir(dir)
			switch names[dir] {
			case read:
				delete(kept, name)
			case found:
				delete(kept, dir)
			}
		}
	}
	return kept
}

// deepestAsFolders replaces the names that lie deepest in the tree with their folders.
func deepestAsFolders(names map[string]use) map[string]use {
	deepest := 0
	for name := range names {
		deepest = max(deepest, depthOf(name))
	}
	coarser := maps.Clone(names)
	for name := range names {
		if depthOf(name) == deepest {
			coarser[path.Dir(name)] = read
		}
	}
	return coarser
}

func depthOf(name string) (depth int) {
	for ; name != "."; name = path.Dir(name) {
		depth++
	}
	return depth
}
