package bench

import (
	"fmt"
	"testing"
	"time"

	"foresail.dev/foresail/internal/manifest"
	. "foresail.dev/foresail/internal/testing/testsync"
)

// The floor takes turns with the controller, as the cluster grows slower with each round.
func BenchmarkController(b *testing.B) {
	f := newLab(b).fleet(install{})
	f.group(units(1)).rollOut() // the first sync of each kind starts its watch
	var floors, fleets, replays, wides []row
	for range rounds {
		floors = append(floors, f.floor(wide(1000)))
		wides = append(wides, f.group(map[string]Docs{"wide": wide(1000)}).rollOut()[0])
		many := f.group(units(300))
		fleets = append(fleets, many.rollOut()[0])
		replays = append(replays, many.replay())
	}
	median(floors).print("install-1000", "floor")
	median(wides).print("app-1000", "foresail")
	median(fleets).print("apps-300", "foresail")
	median(replays).print("apps-300", "writes")
	f.measure(func() { time.Sleep(30 * time.Second) })[0].print("apps-900-idle", "foresail")
	f.floor(waves()).print("waves-20", "floor")
	f.group(map[string]Docs{"waves": waves()}).rollOut()[0].print("app-waves-20", "foresail")
}

// A commit to one app, while 300 others roll out, and while 300 wait on hooks that never end.
func BenchmarkControllerWhileBusy(b *testing.B) {
	f := newLab(b).fleet(install{})
	single, rolling := f.group(units(1)), f.group(units(300))
	single.rollOut()
	f.check(rolling.create())
	single.commits("commit-during-rollout", "foresail", 3, 0, single.refreshFirst)
	rolling.awaitSynced()

	hooked := f.group(units(300, func(name string) Doc { return Job(name).Hook("PreSync").Script("until=never") }))
	f.check(hooked.create())
	jobs := f.Dynamic.Resource(manifest.Job.WithVersion("v1").GroupVersion().WithResource("jobs")).
		Namespace(hooked.namespace)
	f.await(jobs, "", 300, func(job map[string]any) bool { return manifest.Int(job, "status", "ready") == 1 })
	single.commits("commit-during-hooks", "foresail", 5, 2*time.Second, single.refreshFirst)
}

func BenchmarkControllerTenThousand(b *testing.B) {
	b.Run("apps", func(b *testing.B) {
		f := newLab(b).fleet(install{})
		f.largeGroup(10_000).rollOut()[0].print("apps-10000", "foresail")
		f.saveHeap("apps-10000.heap")
	})
	b.Run("objects", func(b *testing.B) {
		f := newLab(b).fleet(install{})
		f.group(map[string]Docs{"wide": wide(10_000)}).rollOut()[0].print("app-10000", "foresail")
	})
}

func BenchmarkControllerInClutter(b *testing.B) {
	l := newLab(b)
	l.clutter()
	l.fleet(install{}).group(units(300)).rollOut()[0].print("apps-300-clutter", "foresail")
}

// Both go through the proxy, which has a cost of its own.
func BenchmarkControllerDelayed(b *testing.B) {
	for _, delay := range []time.Duration{0, 50 * time.Millisecond} {
		b.Run(delay.String(), func(b *testing.B) {
			f := newLab(b).fleet(install{proxied: true, delay: delay})
			single := f.group(units(1))
			single.rollOut()[0].print("apps-1-delay-"+delay.String(), "foresail")
			f.group(units(300)).rollOut()[0].print("apps-300-delay-"+delay.String(), "foresail")
			single.commits("commit-delay-"+delay.String(), "foresail", 5, 2*time.Second, single.refreshFirst)
		})
	}
}

// There is no set, as the shard that serves the sets holds all Applications.
func BenchmarkControllerShards(b *testing.B) {
	for _, shards := range []int{1, 4} {
		b.Run(fmt.Sprint(shards), func(b *testing.B) {
			f := newLab(b).fleet(install{shards: shards, bare: true, proxied: true})
			for i, r := range f.group(units(600)).rollOut() {
				r.requests["KiB sent to it"] = int(f.replicas[i].proxy.Delivered() >> 10)
				r.print("apps-600", fmt.Sprintf("shard %d/%d", i+1, shards))
			}
		})
	}
}
