package mapreduce

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"runtime/debug"
	"sync"

	"github.com/terasort/terasort/internal/sampling"
)

// A Mapper turns each record into any number of pairs. It may also be a
// [Starter], a [Finisher] or a [MapRunner]. Bytes of the input may be mapped
// read-only, so it must copy those that it changes.
type Mapper[K1, V1, K2, V2 any] interface {
	Map(c *Context[K2, V2], key K1, value V1) error
}

// A Reducer turns the values of each key into any number of pairs. It may also
// be a [Starter], a [Finisher] or a [ReduceRunner].
type Reducer[K2, V2, K3, V3 any] interface {
	Reduce(c *Context[K3, V3], key K2, values *Values[V2]) error
}

// NewMapper creates the Mapper for one task.
type NewMapper[K1, V1, K2, V2 any] func() Mapper[K1, V1, K2, V2]

// NewReducer creates the Reducer for one task.
type NewReducer[K2, V2, K3, V3 any] func() Reducer[K2, V2, K3, V3]

// A Starter is called before its task's first record.
type Starter[K, V any] interface {
	Setup(c *Context[K, V]) error
}

// A Finisher is called after its task's last record, also if the task has
// failed since Setup.
type Finisher[K, V any] interface {
	Cleanup(c *Context[K, V]) error
}

// A MapRunner loops over its task's records itself; Map is not called.
type MapRunner[K1, V1, K2, V2 any] interface {
	Run(c *Context[K2, V2], records iter.Seq2[K1, V1]) error
}

// A ReduceRunner loops over its task's keys itself; Reduce is not called.
type ReduceRunner[K2, V2, K3, V3 any] interface {
	Run(c *Context[K3, V3], groups iter.Seq2[K2, *Values[V2]]) error
}

type mapFunc[K1, V1, K2, V2 any] func(*Context[K2, V2], K1, V1) error

func (f mapFunc[K1, V1, K2, V2]) Map(c *Context[K2, V2], key K1, value V1) error {
	return f(c, key, value)
}

// MapFunc creates a mapper from a function, which all tasks call concurrently.
func MapFunc[K1, V1, K2, V2 any](f func(c *Context[K2, V2], key K1, value V1) error) NewMapper[K1, V1, K2, V2] {
	return func() Mapper[K1, V1, K2, V2] { return mapFunc[K1, V1, K2, V2](f) }
}

type reduceFunc[K2, V2, K3, V3 any] func(*Context[K3, V3], K2, *Values[V2]) error

func (f reduceFunc[K2, V2, K3, V3]) Reduce(c *Context[K3, V3], key K2, values *Values[V2]) error {
	return f(c, key, values)
}

// ReduceFunc creates a reducer from a function, which all tasks call concurrently.
func ReduceFunc[K2, V2, K3, V3 any](
	f func(c *Context[K3, V3], key K2, values *Values[V2]) error,
) NewReducer[K2, V2, K3, V3] {
	return func() Reducer[K2, V2, K3, V3] { return reduceFunc[K2, V2, K3, V3](f) }
}

// A Context is a task's link to its job. It is for one goroutine at a time.
type Context[K, V any] struct {
	*task
	emit func(K, V) error
}

// Emit outputs a pair. If that fails, so does the task, once the mapper or
// reducer returns.
func (c *Context[K, V]) Emit(key K, value V) {
	if c.err == nil {
		c.err = c.emit(key, value)
	}
}

// Context returns a context that ends when the job does.
func (c *Context[K, V]) Context() context.Context { return c.job.ctx }

// Setting returns one of the job's settings.
func (c *Context[K, V]) Setting(name string) string { return c.job.settings[name] }

// Count adds to one of the job's counters.
func (c *Context[K, V]) Count(name string, n int64) { c.counters[name] += n }

// Input returns the name of the file that a mapper is reading.
func (c *Context[K, V]) Input() string { return c.input }

// jobState is what the tasks of a job have in common.
type jobState struct {
	ctx      context.Context
	cancel   context.CancelCauseFunc
	settings map[string]string

	mu       sync.Mutex
	counters map[string]int64
}

func newJobState(ctx context.Context, cancel context.CancelCauseFunc, settings map[string]string) *jobState {
	return &jobState{ctx: ctx, cancel: cancel, settings: settings, counters: map[string]int64{}}
}

// A task is one run of a mapper or reducer.
type task struct {
	job         *jobState
	counters    map[string]int64
	input       string
	err         error // ends the task
	recordCount uint8
	// keySampler, if set, is told the position of each record that a mapper gets.
	keySampler *sampling.KeySampler
}

func (s *jobState) newTask() *task { return &task{job: s, counters: map[string]int64{}} }

// shouldContinue reports whether the task should take another record.
func (t *task) shouldContinue() bool {
	t.recordCount++
	if t.recordCount%16 == 0 && t.err == nil && t.job.ctx.Err() != nil {
		t.err = context.Cause(t.job.ctx)
	}
	return t.err == nil
}

// run calls body, turns a panic into an error, and stops the other tasks if
// this one fails.
func (t *task) run(body func() error) (err error) {
	defer func() {
		switch cause := recover(); cause.(type) {
		case nil:
		case interface{ Addr() uintptr }:
			panic(cause) // a mapped input has shrunk, which the engine reports
		default:
			err = &PanicError{Value: cause, Stack: debug.Stack()}
		}
		if err != nil && !errors.Is(err, errSampleComplete) {
			t.job.cancel(err)
		}
		t.job.mu.Lock()
		defer t.job.mu.Unlock()
		for name, n := range t.counters {
			t.job.counters[name] += n
		}
	}()
	err = body()
	return cmp.Or(t.err, err)
}

// runWithHooks calls body between the Setup and the Cleanup of a mapper or reducer.
func runWithHooks[K, V any](worker any, c *Context[K, V], body func() error) (err error) {
	if starter, ok := worker.(Starter[K, V]); ok {
		if err := starter.Setup(c); err != nil {
			return err
		}
	}
	if finisher, ok := worker.(Finisher[K, V]); ok {
		defer func() { err = cmp.Or(err, finisher.Cleanup(c)) }()
	}
	return body()
}

func runMapper[K1, V1, K2, V2 any](m Mapper[K1, V1, K2, V2], c *Context[K2, V2], records iter.Seq2[K1, V1]) error {
	return runWithHooks(m, c, func() error {
		if runner, ok := m.(MapRunner[K1, V1, K2, V2]); ok {
			return runner.Run(c, records)
		}
		for key, value := range records {
			if err := m.Map(c, key, value); err != nil {
				return err
			}
		}
		return nil
	})
}

func runReducer[K2, V2, K3, V3 any](
	r Reducer[K2, V2, K3, V3], c *Context[K3, V3], groups iter.Seq2[K2, *Values[V2]],
) error {
	return runWithHooks(r, c, func() error {
		if runner, ok := r.(ReduceRunner[K2, V2, K3, V3]); ok {
			return runner.Run(c, groups)
		}
		for key, values := range groups {
			if err := r.Reduce(c, key, values); err != nil {
				return err
			}
		}
		return nil
	})
}
