package executor

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/driver"
	"example.com/drover/functions/mr/driver/pages"
)

// A run opens records in key order. Its bytes are nothing at all, or:
//
//	run    = version uvarint(size of the task's largest record) record...
//	record = uvarint(key length) uvarint(value length + 1, or 0 for nil) key value
//
// The size lets a merge see how much memory it needs before it starts.
type run func() (io.ReadCloser, error)

const (
	runVersion = 1 // one byte; it also fixes the hash that chooses partitions
	maxHeader  = 2 * binary.MaxVarintLen32
	// maxRecord keeps offsets within a buffer to 32 bits.
	maxRecord = 1 << 30
	readSize  = 64 << 10
)

var errDamagedRun = errors.New("the output of an earlier task is damaged")

// errVersion says why a run is not of the kind that its reader expects.
func errVersion(version byte) error {
	switch version {
	case runVersion:
		return mr.Fatal(errors.New("an earlier stage has emitted records, which Batches cannot read"))
	case batchVersion:
		return mr.Fatal(errors.New("an earlier stage has sent batches, which only Batches can read"))
	}
	return mr.Fatal(fmt.Errorf("the output of an earlier task has format %d, which this release cannot read", version))
}

func appendHeader(dst, key, value []byte) []byte {
	tag := len(value)
	if value != nil {
		tag++
	}
	if len(key)|tag < 0x80 {
		return append(dst, byte(len(key)), byte(tag))
	}
	return binary.AppendUvarint(binary.AppendUvarint(dst, uint64(len(key))), uint64(tag))
}

// parseRecord returns the record at the start of b, and its size. If that is
// more than len(b) the record is incomplete; 0 means that it is malformed.
func parseRecord(b []byte) (key, value []byte, size int) {
	var start, keyLen, tag int
	if len(b) >= 2 && b[0]|b[1] < 0x80 {
		start, keyLen, tag = 2, int(b[0]), int(b[1])
	} else {
		k, n := binary.Uvarint(b)
		t, m := binary.Uvarint(b[max(n, 0):])
		switch {
		case n < 0 || m < 0 || k > maxRecord || t > maxRecord:
			return nil, nil, 0
		case n == 0 || m == 0:
			return nil, nil, len(b) + 1
		}
		start, keyLen, tag = n+m, int(k), int(t)
	}
	middle := start + keyLen
	if size = middle + max(tag-1, 0); size > len(b) {
		return nil, nil, size
	}
	if tag > 0 {
		value = b[middle:size:size]
	}
	return b[start:middle:middle], value, size
}

func (o *output) startRun(largest int) {
	o.room(maxHeader)
	o.buf = binary.AppendUvarint(append(o.buf, runVersion), uint64(largest))
}

func (o *output) putRecord(key, value []byte) {
	if o.room(maxHeader + len(key) + len(value)) {
		o.buf = append(append(appendHeader(o.buf, key, value), key...), value...)
		return
	}
	o.buf = appendHeader(o.buf, key, value)
	o.put(key)
	o.put(value)
}

// putRecords copies records until they end or the attempt fails.
func (o *output) putRecords(records mr.Records) {
	for key, value, ok := records.Next(); ok; key, value, ok = records.Next() {
		o.putRecord(key, value)
	}
}

var readBuffers = sync.Pool{New: func() any { return new([readSize]byte) }}

// A runReader is at one record of a run.
type runReader struct {
	key, value []byte
	ended      bool
	largest    int

	unread []byte // a part of buf
	buf    []byte
	pooled *[readSize]byte
	source io.ReadCloser
}

// openRun returns a reader that is before the first record.
func openRun(open run) (*runReader, error) {
	source, err := open()
	if err != nil {
		return nil, err
	}
	r := &runReader{source: source, pooled: readBuffers.Get().(*[readSize]byte)}
	r.buf = r.pooled[:]
	if err := r.readHeader(); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *runReader) readHeader() error {
	if err := r.fill(maxHeader); err != nil || len(r.unread) == 0 {
		return err
	}
	if r.unread[0] != runVersion {
		return errVersion(r.unread[0])
	}
	largest, n := binary.Uvarint(r.unread[1:])
	if n <= 0 || largest > maxRecord {
		return errDamagedRun
	}
	r.largest, r.unread = int(largest), r.unread[1+n:]
	return nil
}

// next moves to the next record, or sets ended.
func (r *runReader) next() error {
	for {
		var size int
		r.key, r.value, size = parseRecord(r.unread)
		switch {
		case size == 0:
			return errDamagedRun
		case size <= len(r.unread):
			r.unread = r.unread[size:]
			return nil
		}
		if err := r.fill(size); err != nil {
			return err
		}
		if r.ended = len(r.unread) == 0; r.ended {
			return nil
		}
		if len(r.unread) < size {
			return errDamagedRun
		}
	}
}

// fill reads until n bytes are unread, or the run ends.
func (r *runReader) fill(n int) error {
	switch {
	case n >= driver.Long: // in memory of its own
		r.buf = pages.Make(n)
	case len(r.buf) >= driver.Long: // and used up
		r.buf, r.unread = r.pooled[:], nil
	case n > len(r.buf):
		r.buf = make([]byte, max(n, min(r.largest, driver.Long-1)))
	}
	have := copy(r.buf, r.unread)
	var err error
	for have < n && err == nil {
		var read int
		read, err = r.source.Read(r.buf[have:])
		have += read
	}
	r.unread = r.buf[:have]
	if err == io.EOF { // a wrapped one is a store's complaint
		return nil
	}
	return err
}

func (r *runReader) close() {
	_ = r.source.Close() // it was only read
	readBuffers.Put(r.pooled)
	*r = runReader{ended: true}
}
