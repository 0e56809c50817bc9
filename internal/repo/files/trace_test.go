package files

import (
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"
)

func TestTraceIsBoundedAndCoversAllThatWasUsed(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var reads Reads
		for range random.IntN(300) {
			name := "."
			for range 1 + random.IntN(4) {
				name = path.Join(name, fmt.Sprint(random.IntN(12)))
			}
			reads.note(name, found+use(random.IntN(3)))
		}
		trace := reads.Trace()
		all := slices.Concat(trace.Read, trace.Listed, trace.Found)
		if len(all) > mostNames {
			t.Fatalf("seed %d: the trace has %d names", seed, len(all))
		}
		for name, how := range reads.names {
			holds := func(dir string) bool { return dir == "." || dir == name || strings.HasPrefix(name, dir+"/") }
			leadsThrough := func(other string) bool { return other == name || strings.HasPrefix(other, name+"/") }
			covered := slices.ContainsFunc(trace.Read, holds) ||
				how == listed && slices.Contains(trace.Listed, name) ||
				how == found && slices.ContainsFunc(all, leadsThrough)
			if !covered {
				t.Fatalf("seed %d: %s (use %d) is not covered by %+v", seed, name, how, trace)
			}
		}
	}
}
