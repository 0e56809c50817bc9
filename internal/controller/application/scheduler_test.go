package application

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// started records the reconciles that a scheduler starts. Each holds its slot until the test releases it.
type started struct {
	*scheduler
	releases chan func()
	names    chan string
}

func startScheduler(t *testing.T) started {
	s := started{newScheduler(), make(chan func(), 1000), make(chan string, 1000)}
	go s.run(t.Context())
	return s
}

func (s started) queue(name string, lane laneKey) {
	s.add(&ticket{app: Key{Name: name}, lane: lane, start: func(release func()) {
		s.names <- name
		s.releases <- release
	}})
}

// expect checks what has started since the last call.
func (s started) expect(t *testing.T, want ...string) {
	t.Helper()
	synctest.Wait()
	var got []string
	for len(s.names) > 0 {
		got = append(got, <-s.names)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("started %v, want %v", got, want)
	}
}

func TestAFullLaneHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, full := startScheduler(t), laneKey{urgency: specChanged, repository: "dead"}
		var first []string
		for n := range laneWidth {
			first = append(first, fmt.Sprint(n))
			s.queue(first[n], full)
		}
		s.queue("asked", full)
		s.queue("next", full)
		s.queue("next", full)
		s.expect(t, first...)

		s.queue("elsewhere", laneKey{urgency: specChanged, repository: "alive"})
		s.queue("asked", laneKey{urgency: requested, repository: "dead"})
		s.expect(t, "elsewhere", "asked")

		for range 3 {
			(<-s.releases)()
		}
		s.expect(t, "next")
	})
}

func TestBackgroundGivesWayButIsNotStarved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := startScheduler(t)
		s.queue("real", laneKey{urgency: sourcesChanged})
		for _, name := range []string{"a", "b", "c", "d", "e"} {
			s.queue(name, laneKey{urgency: background})
		}
		time.Sleep(starvationTime - time.Millisecond)
		s.expect(t, "real")
		time.Sleep(quietTime / 2)
		s.expect(t, "a")

		(<-s.releases)()
		s.expect(t)
		time.Sleep(2 * quietTime)
		s.expect(t, "b", "c", "d")
		(<-s.releases)()
		s.expect(t, "e")
	})
}
