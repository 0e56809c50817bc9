// Package files reads a repository, a local folder or an archive without ever leaving it.
package files

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Kind is the type of an entry. The zero value is anything else, such as a device.
type Kind uint8

// The kinds that can be read.
const (
	File Kind = iota + 1
	Dir
	Link
)

// Entry is one member of a folder.
type Entry struct {
	Name string
	Kind Kind
}

// Store holds files. The names it is given are clean, relative and free of symlinks; "." is its root.
type Store interface {
	Kind(name string) (Kind, error)
	List(dir string) ([]Entry, error)
	// Read returns a file's content, or a link's target. It may stop one byte past the limit.
	Read(name string, limit int64) ([]byte, error)
}

// ModeStore is a Store that knows which of its files may be run.
type ModeStore interface {
	Executable(name string) bool
}

// ErrOutside reports a path or symlink that leaves its tree.
var ErrOutside = errors.New("leads outside the repository")

// ErrLoop reports symlinks that never lead to a file or folder.
var ErrLoop = errors.New("symlinks form a loop")

const maxLinks = 40

// Tree follows the symlinks of a store, as far as they stay inside, and charges what it reads to a budget.
type Tree struct {
	Store  Store
	Budget *Budget
	// Base is where a local tree lies on this machine.
	Base string
	// Reads, if set, is told of each name that is used.
	Reads *Reads
}

// Resolve returns a name's true path, and what is there.
func (t *Tree) Resolve(name string) (string, Kind, error) {
	found, kind, err := t.resolve(".", name)
	if err != nil {
		return "", 0, fmt.Errorf("%s: %w", name, cause(err))
	}
	return found, kind, nil
}

func (t *Tree) resolve(at, name string) (_ string, kind Kind, err error) {
	kind = Dir
	rest := strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		part := rest[0]
		rest = rest[1:]
		next := path.Join(at, part)
		switch {
		case next == at:
			continue
		case next == ".." || strings.EqualFold(part, ".git"):
			return "", 0, ErrOutside
		case kind != Dir:
			return "", 0, fs.ErrNotExist
		}
		kind, err = t.Store.Kind(next)
		t.Reads.noteKind(next, kind)
		if err != nil {
			return "", 0, err
		}
		if kind != Link {
			at = next
			continue
		}
		links++
		if links > maxLinks {
			return "", 0, ErrLoop
		}
		var target string
		at, target, err = t.follow(next)
		if err != nil {
			return "", 0, err
		}
		kind = Dir
		rest = append(strings.Split(target, "/"), rest...)
	}
	return at, kind, nil
}

// follow returns a link's target and the folder that it is relative to.
func (t *Tree) follow(link string) (from, target string, err error) {
	data, err := t.Store.Read(link, 4096)
	target = filepath.ToSlash(string(data))
	if err != nil || !path.IsAbs(target) && !filepath.IsAbs(target) {
		return path.Dir(link), target, err
	}
	target, err = filepath.Rel(t.Base, target)
	if err != nil {
		return "", "", ErrOutside
	}
	return ".", filepath.ToSlash(target), nil
}

// Exists reports whether a name can be reached. Only absence is not an error.
func (t *Tree) Exists(name string) (bool, error) {
	_, _, err := t.Resolve(name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// ReadFile returns a file's content.
func (t *Tree) ReadFile(name string) ([]byte, error) {
	found, kind, err := t.Resolve(name)
	if err != nil {
		return nil, err
	}
	if kind != File {
		return nil, fmt.Errorf("%s: not a regular file", name)
	}
	return t.Read(Found{name, found})
}

// Found is a file met on a walk.
type Found struct {
	// Name is relative to the start of the walk, and Path is the true path in the tree.
	Name, Path string
}

// Read returns the content of a file that Walk found.
func (t *Tree) Read(file Found) ([]byte, error) {
	t.Reads.Add(file.Path)
	data, err := t.Store.Read(file.Path, t.Budget.FileBytes)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Path, cause(err))
	}
	return data, t.Budget.Charge(file.Path, data)
}

// List returns the entries of a folder by its true path, sorted by name.
func (t *Tree) List(dir string) ([]Entry, error) {
	t.Reads.note(dir, listed)
	entries, err := t.Store.List(dir)
	if err == nil {
		err = t.Budget.spend(int64(len(entries)) * entryCost)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, cause(err))
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, nil
}

// Walk lists the files under a folder, in order, through the folders and files that keep accepts.
func (t *Tree) Walk(dir string, keep func(name string, isDir bool) bool) ([]Found, error) {
	start, kind, err := t.Resolve(dir)
	if err != nil {
		return nil, err
	}
	if kind != Dir {
		return nil, fmt.Errorf("%s: not a folder", dir)
	}
	w := walker{tree: t, keep: keep}
	err = w.walk([]string{start}, "")
	return w.found, err
}

type walker struct {
	tree  *Tree
	keep  func(string, bool) bool
	found []Found
}

// walk lists the last folder of the trail, which is kept to notice links that lead back.
func (w *walker) walk(trail []string, prefix string) error {
	dir := trail[len(trail)-1]
	entries, err := w.tree.List(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Name == ".git" {
			continue
		}
		name := prefix + entry.Name
		target := path.Join(dir, entry.Name)
		kind := entry.Kind
		if kind == Link {
			target, kind, err = w.tree.resolve(dir, entry.Name)
			if err != nil && (w.keep(name, false) || errors.Is(err, ErrOutside) && w.keep(name, true)) {
				return fmt.Errorf("symlink %s: %w", path.Join(dir, entry.Name), cause(err))
			}
		}
		switch {
		case kind == File && w.keep(name, false):
			w.found = append(w.found, Found{name, target})
		case kind == Dir && !slices.Contains(trail, target) && w.keep(name, true):
			if err := w.walk(append(trail, target), name+"/"); err != nil {
				return err
			}
		}
	}
	return nil
}

// cause drops the system call and path from an error, since the caller names the file.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
