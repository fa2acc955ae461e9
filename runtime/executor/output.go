package executor

import (
	"strconv"
	"sync"

	"example.com/drover/functions/mr/driver"
)

// outputSize is how much goes to the host or a spill at a time.
const outputSize = 256 << 10

var outputBuffers = sync.Pool{New: func() any { return new([outputSize]byte) }}

// An output gathers small writes into large ones. After an error, which it
// passes to fail, it drops what it is given.
type output struct {
	write func([]byte) error
	fail  func(error)
	buf   []byte
	err   error
}

// room makes room in buf for n bytes, unless it never has that much.
func (o *output) room(n int) bool { return n <= cap(o.buf)-len(o.buf) || o.makeRoom(n) }

func (o *output) makeRoom(n int) bool {
	if o.flush(); o.buf == nil {
		o.buf = outputBuffers.Get().(*[outputSize]byte)[:0]
	}
	return n <= outputSize
}

func (o *output) put(p []byte) {
	if o.room(len(p)) {
		o.buf = append(o.buf, p...)
	} else {
		o.send(p)
	}
}

func (o *output) flush() {
	o.send(o.buf)
	o.buf = o.buf[:0]
}

func (o *output) send(p []byte) {
	if len(p) > 0 && o.err == nil {
		if o.err = o.write(p); o.err != nil {
			o.fail(o.err)
		}
	}
}

func (o *output) release() {
	if o.buf != nil {
		outputBuffers.Put((*[outputSize]byte)(o.buf[:outputSize]))
		o.buf = nil
	}
}

// A lineWriter is the sink of a plan's last stage.
type lineWriter struct {
	*engine
	out    output
	digits [20]byte
}

func (w *lineWriter) Emit(key, value []byte) {
	w.emitted++
	if !w.out.room(len(key) + len(value) + 2) {
		w.emitLong(key, value)
		return
	}
	line := append(w.out.buf, key...)
	if value != nil {
		line = append(append(line, '\t'), value...)
	}
	w.out.buf = append(line, '\n')
}

func (w *lineWriter) emitLong(key, value []byte) {
	w.out.put(key)
	if value != nil {
		w.out.put([]byte{'\t'})
		w.out.put(value)
	}
	w.out.put([]byte{'\n'})
}

func (w *lineWriter) EmitInt(key []byte, n int64) {
	w.Emit(key, strconv.AppendInt(w.digits[:0], n, 10))
}

func (w *lineWriter) EmitTo(_ int, key, value []byte) { w.Emit(key, value) }

func (w *lineWriter) Write(p []byte) (int, error) {
	if w.out.put(p); w.out.err != nil {
		return 0, w.out.err
	}
	return len(p), nil
}

func (w *lineWriter) BeginPart(part driver.Part) error {
	host, ok := w.host.(PartHost)
	if w.out.flush(); !ok || w.out.err != nil {
		return w.out.err
	}
	err := host.BeginPart(part)
	if err != nil {
		w.fail(err)
	}
	return err
}

func (w *lineWriter) finish()  { w.out.flush() }
func (w *lineWriter) release() { w.out.release() }
