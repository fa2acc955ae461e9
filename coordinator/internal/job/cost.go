package job

import (
	"time"

	"example.com/drover/coordinator/api"
	"example.com/drover/runtime/task"
)

// A cost is what a job's attempts have used.
type cost struct {
	slots                   time.Duration
	read, shuffled, written int64
}

// held returns how long an attempt that ended at some time had its slot.
func (e *Ending) held(at Time) time.Duration {
	switch {
	case e.Report.Took > 0:
		return e.Report.Took
	case e.Report.Outcome == task.Lost && e.Excused: // as by a restart, which may have come days later
		return 0
	}
	return max(time.Duration(at-e.Started), 0)
}

// add counts the bytes of an attempt that succeeded.
func (c *cost) add(r *task.Report) {
	if !r.Reused { // whose counters are those of the attempt that it copied
		c.read += r.Counters["input_bytes"]
	}
	c.shuffled += max(r.Output.Size, int64(len(r.Output.Data)))
	c.written += r.Counters["output_bytes"]
}

func (c *cost) shown() api.Cost {
	return api.Cost{SlotSeconds: float64(c.slots.Microseconds()) / 1e6, ReadBytes: c.read, ShuffledBytes: c.shuffled, WrittenBytes: c.written}
}
