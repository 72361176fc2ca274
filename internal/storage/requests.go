package storage

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// RequestsInFlight is the number of concurrent requests that every memory limit allows.
	RequestsInFlight = 16
	// MaxRequestsInFlight bounds the result of RequestLimit.
	MaxRequestsInFlight = 256
	// requestsPerWorker keeps each worker supplied despite the latency of an object store.
	requestsPerWorker = 2
	// memoryPerExtraRequest is the part of the memory limit that allows one request
	// beyond RequestsInFlight. A request's buffers are outside the arena, so they
	// must be a negligible fraction of it.
	memoryPerExtraRequest = 128 << 20
)

// Resources are the limits of the job that uses an FS. The zero value selects the minimum.
type Resources struct {
	Workers int
	// Memory is the memory limit in bytes.
	Memory int64
	// TempDirs are the job's temporary directories. Uploads are assembled in the first.
	TempDirs []string
}

func (r Resources) computeRequestLimit() int {
	allowedByMemory := RequestsInFlight + r.Memory/memoryPerExtraRequest
	limit := min(requestsPerWorker*int64(r.Workers), allowedByMemory, MaxRequestsInFlight)
	return max(int(limit), RequestsInFlight)
}

// RequestLimit returns how many small operations on path should run concurrently:
// 1 for a local path, and for a URL a number that follows the Resources of fsys.
func RequestLimit(fsys FS, path string) int {
	if !IsURL(path) {
		return 1
	}
	if router, ok := fsys.(*routingFS); ok {
		return router.resources.computeRequestLimit()
	}
	return RequestsInFlight
}

// RunRequests calls request with each index below count, RequestLimit(fsys, path)
// at a time. After an error it starts no further call.
func RunRequests(fsys FS, path string, count int, request func(index int) error) error {
	return RunConcurrently(RequestLimit(fsys, path), count, request)
}

// RunConcurrently is RunRequests with up to limit calls at a time.
func RunConcurrently(limit, count int, request func(index int) error) error {
	var group errgroup.Group
	var startedCount atomic.Int64
	for range min(limit, count) {
		group.Go(func() error {
			for {
				index := int(startedCount.Add(1)) - 1
				if index >= count {
					return nil
				}
				if err := request(index); err != nil {
					startedCount.Store(int64(count))
					return err
				}
			}
		})
	}
	return group.Wait()
}

// GracePeriod is how long cleanup requests may continue after a cancellation.
const GracePeriod = 10 * time.Second

type gracePeriodKey struct{}

// WithGracePeriod returns a context that is cancelled GracePeriod after parent.
func WithGracePeriod(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() { time.AfterFunc(GracePeriod, cancel) })
	return context.WithValue(ctx, gracePeriodKey{}, true), func() {
		stop()
		cancel()
	}
}

// HasGracePeriod reports whether ctx derives from a result of WithGracePeriod.
func HasGracePeriod(ctx context.Context) bool { return ctx.Value(gracePeriodKey{}) != nil }
