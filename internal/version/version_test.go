package version

import (
	"os"
	"runtime/debug"
	"strings"
	"testing"
)

func TestWhatTheToolchainRecorded(t *testing.T) {
	const pseudo = "v0.0.0-20261229101500-0123456789ab"
	clone := func(modified string) []debug.BuildSetting {
		return []debug.BuildSetting{
			{Key: "vcs.revision", Value: strings.Repeat("f", 40)}, {Key: "vcs.modified", Value: modified},
		}
	}
	for name, c := range map[string]struct {
		version  string
		settings []debug.BuildSetting
		want     Build
	}{
		"a clone at a tag":     {"v1.2.0", clone("false"), Build{"v1.2.0", "ffffffffffff"}},
		"a clone with changes": {pseudo + "+dirty", clone("true"), Build{pseudo + "+dirty", "ffffffffffff-dirty"}},
		"a module at a commit": {pseudo, nil, Build{pseudo, "0123456789ab"}},
		"a module at a tag":    {"v1.2.0", nil, Build{Version: "v1.2.0"}},
		"with -buildvcs=false": {"(devel)", nil, Build{}},
	} {
		info := &debug.BuildInfo{Main: debug.Module{Version: c.version}, Settings: c.settings}
		if got := fromToolchain(info); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestUnreleasedVersionIsTheCharts(t *testing.T) {
	chart, err := os.ReadFile("../../deploy/chart/Chart.yaml")
	number := strings.TrimSuffix(strings.TrimPrefix(unreleased, "v"), "-dev")
	if !strings.Contains(string(chart), "\nversion: "+number+"\n") {
		t.Errorf("the chart's version is not %s: %v", number, err)
	}
}
