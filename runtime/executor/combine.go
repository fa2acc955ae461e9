package executor

import "example.com/drover/functions/mr"

// A combiner is the sink of a stage with Combine. It passes each full buffer,
// sorted, through Combine to a sorter, so Combine may emit whatever it likes.
type combiner struct {
	*engine
	buffer buffer
	next   *sorter
	number [mr.IntSize]byte
}

// maxCombineBuffer is about where a larger buffer loses more in cache misses
// than it gains in combining.
const maxCombineBuffer = 64 << 20

func newCombiner(e *engine) *combiner {
	own := e.setAside(min(e.limit()/2, maxCombineBuffer))
	return &combiner{engine: e, buffer: newBuffer(own), next: newSorter(e)}
}

func (c *combiner) Emit(key, value []byte) {
	if c.emitted++; c.allows(key, value) && !c.buffer.add(0, key, value) {
		c.combine()
		c.buffer.add(0, key, value)
	}
}

func (c *combiner) EmitInt(key []byte, n int64) { c.Emit(key, mr.AppendInt(c.number[:0], n)) }

func (c *combiner) combine() {
	emitted := c.emitted
	c.buffer.drain(1, func(_ int, records *sortedRecords) {
		if c.err() != nil {
			return
		}
		if err := c.run(c.stage.Combine, combining{c.next, records}); err != nil {
			c.fail(err)
		}
	})
	c.emitted = emitted
}

func (c *combiner) finish() {
	c.combine()
	c.buffer.release()
	c.next.finish()
}

func (c *combiner) release() {
	c.buffer.release()
	c.next.release()
}

// combining is the engine that Combine sees.
type combining struct {
	*sorter
	records mr.Records
}

func (c combining) Records() mr.Records           { return c.records }
func (c combining) Grouping() func([]byte) []byte { return c.stage.Group }
