// Package state is what Foresail remembers about an app. It is plain data: package store keeps it in the cluster.
// Its JSON is the stored format, so fields are only ever added.
package state

import (
	"maps"
	"slices"
	"time"

	"foresail.dev/foresail/internal/manifest"
)

// Blob names stored content by its digest.
type Blob string

// State is one app's inventory, journal and history.
type State struct {
	Name      string `json:"name"`
	Instance  string `json:"instance"`
	Namespace string `json:"namespace"`
	// Installed turns true with the first successful sync. From then on, syncs are upgrades.
	Installed bool `json:"installed,omitempty"`
	// Inventory is indexed by manifest.Key.ID.
	Inventory map[string]Entry `json:"inventory"`
	// Manifests holds the objects that the app was last brought to, and SyncOptions the options they were applied with.
	Manifests   Blob     `json:"manifests,omitempty"`
	SyncOptions []string `json:"syncOptions,omitempty"`
	// Settings holds what else the last sync was told, for an app that has no Application.
	Settings Blob `json:"settings,omitempty"`
	// HookDigest digests the hooks of those manifests, so that a change to them alone is noticed.
	HookDigest string `json:"hookDigest,omitempty"`
	// LaterHooks does the same for their delete and test hooks.
	LaterHooks string `json:"laterHooks,omitempty"`
	// Current is the operation that is running or can be resumed.
	Current *Operation `json:"current,omitempty"`
	// History holds ended operations, oldest first.
	History []Operation `json:"history,omitempty"`
	// PutBacks holds the copies that ended operations could not put back. The next operation takes them into its Saved.
	PutBacks []Saved `json:"putBacks,omitempty"`
	// Releases counts the successful full syncs and rollbacks.
	Releases int `json:"releases,omitempty"`
	// AdoptedAt is set if the state began by taking over another tool's objects, with no operation.
	AdoptedAt time.Time `json:"adoptedAt,omitzero"`
	// AdoptedInputs and AdoptedDigest are to the manifests from then what Inputs and Digest are to an operation's.
	AdoptedInputs string `json:"adoptedInputs,omitempty"`
	AdoptedDigest string `json:"adoptedDigest,omitempty"`
}

// Entry is one object of the inventory.
type Entry struct {
	manifest.Key
	Version string `json:"version"`
	// UID is empty from the moment an operation intends to write the object until it has.
	UID string `json:"uid,omitempty"`
	// Applied digests the manifest that was last applied, and Produced what the server made of it.
	Applied  string `json:"applied,omitempty"`
	Produced string `json:"produced,omitempty"`
	// Manifests holds that manifest, for self-heal.
	Manifests Blob `json:"manifests,omitempty"`
	// Transient entries have no name. Each stands for the hooks of its kind and namespace that do not stay,
	// so that deleting the app finds what they left.
	Transient bool `json:"transient,omitempty"`
	// UnservedSince is when a sync first found that the object has left the source and its kind is not served.
	// The object may come back with its kind, and is then still the app's to prune.
	UnservedSince time.Time `json:"unservedSince,omitzero"`
}

// Holds reports whether a live object is still what the manifest with this digest produced.
func (e Entry) Holds(applied string, live *manifest.Live) bool {
	if live == nil || live.Deleting() || live.Owned == "" {
		return false
	}
	return e.Applied == applied && e.UID == string(live.GetUID()) && e.Produced == live.Owned
}

// Clone returns a copy that can be changed freely.
func (s *State) Clone() *State {
	c := *s
	c.Inventory = maps.Clone(s.Inventory)
	c.History = slices.Clone(s.History)
	c.PutBacks = slices.Clone(s.PutBacks)
	if c.Inventory == nil {
		c.Inventory = map[string]Entry{}
	}
	if s.Current != nil {
		current := *s.Current
		current.Hooks = slices.Clone(current.Hooks)
		current.Saved = slices.Clone(current.Saved)
		current.Unconfirmed = maps.Clone(current.Unconfirmed)
		c.Current = &current
	}
	return &c
}

// Entries returns the inventory in key order.
func (s *State) Entries() []Entry {
	return slices.SortedFunc(maps.Values(s.Inventory), func(a, b Entry) int { return a.Compare(b.Key) })
}

// Operations returns the current operation, if any, and the history, newest first.
func (s *State) Operations() []*Operation {
	var all []*Operation
	if s.Current != nil {
		all = append(all, s.Current)
	}
	for i := range slices.Backward(s.History) {
		all = append(all, &s.History[i])
	}
	return all
}

// Find returns the newest operation that matches, or nil.
func (s *State) Find(match func(*Operation) bool) *Operation {
	all := s.Operations()
	if i := slices.IndexFunc(all, match); i >= 0 {
		return all[i]
	}
	return nil
}

// LastRelease returns the newest successful full sync or rollback, or nil.
func (s *State) LastRelease() *Operation {
	return s.Find(func(op *Operation) bool { return op.Release > 0 })
}

// keptAttempts bounds the operations in the history that made no release.
const keptAttempts = 5

// End finishes the current operation, whose outcome is set. The app owes the given copies from then on.
func (s *State) End(owed []Saved, releases int, now time.Time) {
	s.PutBacks = append(s.PutBacks, owed...)
	s.Current.Saved = nil
	s.Current.Intended = nil
	s.Current.FinishedAt = now
	if s.Current.Kind != Delete { // the next try of a deletion is a new operation, but the same request
		s.Current.Unconfirmed = nil
	}
	s.Archive(releases)
}

// Archive moves the current operation to the history, which keeps the given number of releases.
func (s *State) Archive(releases int) {
	if s.Current.Manifests != "" {
		for i := range s.History {
			s.History[i].Trace = nil
		}
	}
	s.History = append(s.History, *s.Current)
	s.Current = nil
	attempts, synced := keptAttempts, false
	for i := len(s.History) - 1; i >= 0; i-- {
		room := &attempts
		if s.History[i].Release > 0 {
			room = &releases
		}
		// The newest full sync stays in any case: it tells what failed, or what a rollback has left behind.
		newestSync := !synced && s.History[i].FullSync()
		synced = synced || newestSync
		*room--
		if *room < 0 && !newestSync {
			s.History = slices.Delete(s.History, i, i+1)
		}
	}
}

// Blobs returns the stored content that the state refers to.
func (s *State) Blobs() map[Blob]bool {
	used := map[Blob]bool{s.Manifests: true, s.Settings: true}
	for _, entry := range s.Inventory {
		used[entry.Manifests] = true
	}
	copies := slices.Clone(s.PutBacks)
	for _, op := range s.Operations() {
		used[op.Manifests] = true
		used[op.Progress] = true
		for _, hook := range op.Hooks {
			used[hook.Log] = true
			for _, earlier := range hook.Earlier {
				used[earlier.Log] = true
			}
		}
		copies = append(copies, op.Saved...)
	}
	for _, saved := range copies {
		used[saved.Copy] = true
		used[saved.Entry.Manifests] = true
	}
	delete(used, "")
	return used
}
