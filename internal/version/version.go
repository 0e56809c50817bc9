// Package version tells which build is running.
package version

import (
	"cmp"
	"regexp"
	"runtime/debug"
	"strings"
)

// unreleased is the version of a build that knows no other. The chart's version is its number.
const unreleased = "v0.1.0-dev"

// The linker sets these in the builds of the Makefile.
var release, commit string

// archived is filled in by git archive, so that a source tarball knows its commit.
const archived = "$Format:%H$"

// Build identifies a binary.
type Build struct {
	Version string `json:"version"`
	// Commit ends in -dirty if the work tree had changes. It is empty if nothing recorded it.
	Commit string `json:"commit"`
}

// Current describes the running binary.
func Current() Build {
	info, _ := debug.ReadBuildInfo()
	recorded := fromToolchain(cmp.Or(info, &debug.BuildInfo{}))
	build := Build{Version: cmp.Or(release, recorded.Version, unreleased), Commit: cmp.Or(commit, recorded.Commit)}
	if build.Commit == "" && !strings.HasPrefix(archived, "$") {
		build.Commit = archived[:min(len(archived), shortCommit)]
	}
	return build
}

// String returns the version alone.
func String() string { return Current().Version }

func (b Build) String() string {
	if b.Commit == "" {
		return b.Version
	}
	return b.Version + " (commit " + b.Commit + ")"
}

const shortCommit = 12

var pseudoVersion = regexp.MustCompile(`[.-]\d{14}-([0-9a-f]{12})$`)

// fromToolchain reads what go build records of a clone, and go install of a module.
func fromToolchain(info *debug.BuildInfo) (build Build) {
	if info.Main.Version != "(devel)" {
		build.Version = info.Main.Version
	}
	if match := pseudoVersion.FindStringSubmatch(build.Version); match != nil {
		build.Commit = match[1]
	}
	dirty := ""
	for _, setting := range info.Settings {
		switch {
		case setting.Key == "vcs.revision":
			build.Commit = setting.Value[:min(len(setting.Value), shortCommit)]
		case setting.Key == "vcs.modified" && setting.Value == "true":
			dirty = "-dirty"
		}
	}
	build.Commit += dirty
	return build
}
