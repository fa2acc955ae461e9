package mr

import "fmt"

// Reserve asks for memory beyond the quarter of the budget that the function may
// always hold. The executor makes way, by spilling, for up to 11/16 of the budget
// in all: less with Fold or Combine, or beside broadcasts. On false nothing is
// reserved, and the function must do without. It never waits for another task.
func (t *Task) Reserve(bytes int64) bool { return t.engine.Reserve(bytes) }

// Release gives reserved memory back. The task's end releases the rest.
func (t *Task) Release(bytes int64) { t.engine.Release(bytes) }

// Broadcast returns a value that the tasks of a stage on one worker share, such
// as a table built from a side stage. The first task to ask for a key calls load,
// and the others wait for it. If load fails, the next task calls its own.
//
// Nobody may change the value. It must be the same whichever task loads it, and
// hold nothing that the task was lent. Since it may be dropped between tasks and
// loaded again, load should neither emit nor count. It may call Broadcast for
// another key.
//
// The value's bytes count once in the worker's budget, in place of whatever load
// has reserved and not released. A load that may be large should reserve as it grows.
//
// A user's function shares the value only among the tasks that one process runs in turn.
func Broadcast[T any](t *Task, key string, load func() (value T, bytes int64, err error)) (T, error) {
	shared, err := t.engine.Broadcast(key, func() (any, int64, error) {
		value, bytes, err := load()
		return &value, bytes, err
	})
	value, ok := shared.(*T)
	if err == nil && !ok {
		err = Fatal(fmt.Errorf("broadcast %q is asked for with two types", key))
	}
	if err != nil {
		value = new(T)
	}
	return *value, err
}
