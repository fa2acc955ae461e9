package mr

// Emit copies a record to the stage's output. In a plan's last stage it writes
// the line "key TAB value", or "key" if the value is nil. A failure is kept, and
// ends the task at its next read.
func (t *Task) Emit(key, value []byte) { t.engine.Emit(key, value) }

// EmitInt emits n as [AppendInt] encodes it or, in a plan's last stage, in decimal.
func (t *Task) EmitInt(key []byte, n int64) { t.engine.EmitInt(key, n) }

// EmitTo is Emit with the partition chosen by the caller. It fails in a stage
// with Fold or Combine.
func (t *Task) EmitTo(partition int, key, value []byte) { t.engine.EmitTo(partition, key, value) }

// PartitionBy replaces the stage's Partition. Call it before emitting.
func (t *Task) PartitionBy(partition func(key []byte, n int) int) { t.engine.PartitionBy(partition) }

// Send copies a batch of at most 1 GiB to a partition, in a stage with Sends. A
// failure is kept, as with Emit.
func (t *Task) Send(partition int, batch []byte) { t.engine.Send(partition, batch) }

// Write appends bytes to the part that a task of the last stage writes.
func (t *Task) Write(p []byte) (int, error) { return t.engine.Write(p) }

// Records is a stream of records in key order.
type Records interface {
	// Next returns the next record, valid until the following call. At the end,
	// or after an error, ok is false.
	Next() (key, value []byte, ok bool)
	Err() error
}

// Batches is a stream of what a stage's tasks sent.
type Batches interface {
	// Next returns the next batch, whole. It is valid, and the function's to change,
	// until the following call. It starts on a 16-byte boundary, and has 64 bytes
	// of spare capacity. At the end, or after an error, ok is false.
	Next() (batch []byte, ok bool)
	Err() error
}

// Records returns what the stages in From have emitted for this task.
func (t *Task) Records() Records { return t.engine.Records() }

// Side returns all that a side stage has emitted, anew at each call.
func (t *Task) Side(stage string) Records { return t.engine.Side(stage) }

// Batches returns what a stage with Sends has sent, anew at each call: the task's
// share of a stage in From, or all of one in Side. Batches come in the order of
// partitions, then of the tasks that made them, then as they were sent.
func (t *Task) Batches(stage string) Batches { return t.engine.Batches(stage) }
