package git

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"foresail.dev/foresail/internal/repo/files"
)

// Digest covers what the commit has under a trace's names. It reads only trees, and opens no submodule.
func (s *Snapshot) Digest(trace files.Trace) (string, error) {
	sum := sha256.New()
	parts := []struct {
		names    []string
		describe func(io.Writer, object.TreeEntry) error
	}{{trace.Read, describeContent}, {trace.Listed, s.describeEntries}, {trace.Found, nil}}
	for _, part := range parts {
		for _, name := range part.names {
			entry, rest, err := s.reach(name)
			if err != nil {
				return "", err
			}
			_, _ = fmt.Fprintln(sum, name, rest, entry.Mode)
			switch {
			case entry.Mode == filemode.Submodule:
				err = s.describeSubmodule(sum, entry)
			case entry.Mode != filemode.Dir:
				err = describeContent(sum, entry)
			case part.describe != nil:
				err = part.describe(sum, entry)
			}
			if err != nil {
				return "", err
			}
		}
	}
	return hex.EncodeToString(sum.Sum(nil)[:12]), nil
}

// reach follows a path for as long as it leads through folders. It returns the last entry, which is zero if there is
// none, and how many parts of the path are left.
func (s *Snapshot) reach(name string) (entry object.TreeEntry, rest int, err error) {
	entry = object.TreeEntry{Mode: filemode.Dir, Hash: s.root}
	if name == "." {
		return entry, 0, nil
	}
	parts := strings.Split(name, "/")
	for ; len(parts) > 0 && entry.Mode == filemode.Dir; parts = parts[1:] {
		entries, err := s.tree(entry.Hash)
		if err != nil {
			return entry, 0, err
		}
		entry = entryNamed(entries, parts[0])
	}
	return entry, len(parts), nil
}

func describeContent(w io.Writer, entry object.TreeEntry) error {
	_, err := w.Write(entry.Hash[:])
	return err
}

func (s *Snapshot) describeEntries(w io.Writer, dir object.TreeEntry) error {
	entries, err := s.tree(dir.Hash)
	for _, entry := range entries {
		_, _ = fmt.Fprintf(w, "%q %d\n", entry.Name, entry.Mode)
	}
	return err
}

func (s *Snapshot) describeSubmodule(w io.Writer, entry object.TreeEntry) error {
	addresses, _, err := s.reach(".gitmodules")
	_, _ = fmt.Fprintln(w, entry.Hash, addresses.Hash)
	return err
}
