package memory

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// The garbage that may gather between two collections is half of the live heap, but between these two sizes.
// It is also between a quarter of the heap, as collecting would take too long with less, and twice the heap.
const (
	leastGarbage, mostGarbage               = 32 << 20, 128 << 20
	leastGarbagePercent, mostGarbagePercent = 25, 200
)

// CollectEagerly is for a process whose heap mostly stays, and which mostly waits, so that memory is dearer than
// collecting. It returns when the context ends, or at once if GOGC is set.
func CollectEagerly(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for ticks := time.Tick(time.Second); ctx.Err() == nil; {
		metrics.Read(live)
		debug.SetGCPercent(garbagePercent(live[0].Value.Uint64()))
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
}

func garbagePercent(live uint64) int {
	garbage := min(max(live/2, leastGarbage), mostGarbage)
	return int(min(max(100*garbage/max(live, 1), leastGarbagePercent), mostGarbagePercent))
}
