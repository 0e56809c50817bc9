package memory

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// The garbage that may gather between two collections is half of the live heap or, past 256 MiB of that, 128 MiB.
// It is never less than a quarter, as collecting would then take too much of the time.
const (
	mostGarbagePercent, leastGarbagePercent = 50, 25
	ampleGarbage                            = 128 << 20
)

// CollectEagerly is for a process whose heap mostly stays, and which mostly waits, so that memory is dearer than
// collecting. It returns when the context ends, or at once if GOGC is set.
func CollectEagerly(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for ticks := time.Tick(5 * time.Second); ctx.Err() == nil; {
		metrics.Read(live)
		debug.SetGCPercent(garbagePercent(live[0].Value.Uint64()))
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
}

func garbagePercent(live uint64) int {
	return int(min(max(100*ampleGarbage/max(live, 1), leastGarbagePercent), mostGarbagePercent))
}
