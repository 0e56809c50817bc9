// Package memory paces the collector, and watches the process's memory on behalf of interpreters, which count no
// allocations themselves.
package memory

import (
	"context"
	"runtime/metrics"
	"time"
)

// InUse returns the size of the heap and the stacks, garbage included.
func InUse() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() + samples[1].Value.Uint64())
}

// WithLimit returns a context that ends with a cause once the process has grown by a number of bytes.
// It is for one interpreter, which must call Done before every instruction.
func WithLimit(parent context.Context, growth int64, cause error) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	return &limit{ctx, func() { cancel(cause) }, growth, InUse(), time.Now()}, func() { cancel(nil) }
}

type limit struct {
	context.Context
	exceed         func()
	growth, lowest int64
	sampled        time.Time
}

// Done samples by the clock: an instruction that allocates much also takes long.
func (l *limit) Done() <-chan struct{} {
	if time.Since(l.sampled) > 100*time.Microsecond {
		size := InUse()
		l.lowest = min(l.lowest, size)
		l.sampled = time.Now()
		if size-l.lowest > l.growth {
			l.exceed()
		}
	}
	return l.Context.Done()
}
