package executor

import (
	"encoding/binary"
	"io"
	"sync"

	"example.com/drover/functions/mr"
)

// A run of batches is nothing at all, or:
//
//	run   = batchVersion frame...
//	frame = uint32(the batch's length, little-endian) batch zeros
//
// The zeros make a frame's size a multiple of batchAlign, so that if one batch is
// aligned in memory, those read with it are too.
const (
	batchVersion = 0x81
	lengthSize   = 4
	batchAlign   = 16
	batchSlack   = 64

	// firstFrame is the offset in a reader's buffer at which a frame is aligned.
	firstFrame = batchAlign - lengthSize
	// batchWindow is how much is read at a time, while batches are small.
	batchWindow = 256 << 10
)

func frameSize(length int) int { return (lengthSize + length + batchAlign - 1) &^ (batchAlign - 1) }

// AppendBatches appends the batches of a whole run, which are parts of it.
func AppendBatches(batches [][]byte, run []byte) ([][]byte, error) {
	if len(run) > 0 && run[0] != batchVersion {
		return nil, errVersion(run[0])
	}
	for run = run[min(len(run), 1):]; len(run) > 0; {
		if len(run) < batchAlign {
			return nil, errDamagedRun
		}
		length := int(binary.LittleEndian.Uint32(run))
		if frameSize(length) > len(run) {
			return nil, errDamagedRun
		}
		batches, run = append(batches, run[lengthSize:][:length:length]), run[frameSize(length):]
	}
	return batches, nil
}

// batchBuffers holds buffers that are large enough for Go to align them to a page.
var batchBuffers = sync.Pool{New: func() any { return new([]byte) }}

// A batchReader lends the batches of some runs from the buffer that it reads
// them into. Failures are left with the engine.
type batchReader struct {
	engine *engine
	runs   runQueue
	source io.ReadCloser // nil between runs

	buf        *[]byte // nil once closed
	start, end int     // of what is unread

	// The slack of the batch last lent covers what follows it, which is kept here.
	slack []byte
	saved [batchSlack]byte
}

func (e *engine) Batches(stage string) mr.Batches {
	r := &batchReader{engine: e, buf: batchBuffers.Get().(*[]byte)}
	e.track(r)
	if _, ok := e.Runs[stage]; !ok {
		_ = e.misuse("reads %q, which is in neither its From nor its Side", stage)
	}
	r.runs = e.queue(e.Runs[stage], func(i int) (io.ReadCloser, error) { return e.host.OpenRun(stage, i) })
	return r
}

func (r *batchReader) Err() error { return r.engine.err() }

func (r *batchReader) Next() ([]byte, bool) {
	copy(r.slack, r.saved[:])
	for r.buf != nil && r.engine.failure.Load() == nil {
		need := lengthSize
		if unread := (*r.buf)[r.start:r.end]; len(unread) >= lengthSize {
			length := int(binary.LittleEndian.Uint32(unread))
			if length > maxRecord {
				r.engine.fail(errDamagedRun)
				break
			}
			if need = frameSize(length); need <= len(unread) {
				batch := unread[lengthSize : lengthSize+length : lengthSize+length+batchSlack]
				r.start, r.slack = r.start+need, batch[length:cap(batch)]
				copy(r.saved[:], r.slack)
				return batch, true
			}
		}
		if err := r.fill(need); err == io.EOF { // a wrapped one is a store's complaint
			break
		} else if err != nil {
			r.engine.fail(err)
		}
	}
	r.close()
	return nil, false
}

// fill reads until n bytes are unread or the run has ended. It returns io.EOF
// if there are no more runs.
func (r *batchReader) fill(n int) (err error) {
	// The room beyond n lets a host put whole checksummed frames straight into the buffer.
	window := firstFrame + max(n+readSize, batchWindow)
	unread := (*r.buf)[r.start:r.end]
	if size := window + batchSlack; size > len(*r.buf) {
		*r.buf = make([]byte, size+size/8)
	}
	r.start, r.end = firstFrame, firstFrame+copy((*r.buf)[firstFrame:], unread)

	fresh := r.source == nil
	if fresh {
		if r.source, err = r.runs.next(); err != nil {
			return err
		}
		r.end-- // the version lies before the first frame
	}
	for r.end-r.start < n && err == nil {
		var read int
		read, err = r.source.Read((*r.buf)[r.end:window])
		r.end += read
	}
	if r.end < r.start { // the run is empty
		r.end = r.start
	} else if version := (*r.buf)[firstFrame-1]; fresh && version != batchVersion {
		return errVersion(version)
	}
	switch {
	case err != io.EOF: // a wrapped one is a store's complaint
		return err
	case r.end == r.start:
		r.closeRun()
	case r.end-r.start < n:
		return errDamagedRun
	}
	return nil
}

func (r *batchReader) closeRun() {
	if r.source != nil {
		_ = r.source.Close() // it was only read
		r.source = nil
	}
}

func (r *batchReader) close() {
	if r.buf != nil {
		r.closeRun()
		r.runs.close()
		batchBuffers.Put(r.buf)
		r.buf, r.slack = nil, nil
		r.engine.forget(r)
	}
}
