package executor

import (
	"bytes"
	"math/bits"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/driver"
)

// A sorter is the sink that partitions and sorts records, spilling whenever its
// buffer is full.
type sorter struct {
	*engine
	buffer  buffer
	largest int
	long    int // a record of this size goes round the buffer
	number  [mr.IntSize]byte

	spills  spillFile
	spilled [][]section // by partition

	// refold says that equal keys may have come more than once from a Fold.
	refold bool
}

func newSorter(e *engine) *sorter {
	s := &sorter{engine: e, buffer: newBuffer(int(e.pool)), spills: spillFile{engine: e}}
	e.buffer, s.long = s, min(max(int(e.Info.Memory/16), driver.Long), 4*driver.Long)
	s.resize(e.limit())
	return s
}

func (s *sorter) resize(limit int) {
	if s.buffer.taken() > bufferSize(limit) {
		s.spill()
	}
	s.buffer.resize(limit)
}

func (s *sorter) Emit(key, value []byte) { s.EmitTo(s.partitionOf(key), key, value) }

func (s *sorter) EmitInt(key []byte, n int64) { s.Emit(key, mr.AppendInt(s.number[:0], n)) }

func (s *sorter) EmitTo(partition int, key, value []byte) {
	s.emitted++
	s.add(partition, key, value)
}

func (s *sorter) partitionOf(key []byte) int {
	switch {
	case s.Info.Partitions == 1:
		return 0
	case s.partition != nil:
		return s.partition(key, s.Info.Partitions)
	case s.stage.Group != nil:
		key = s.stage.Group(key)
	}
	partition, _ := bits.Mul64(hashBytes(key), uint64(s.Info.Partitions))
	return int(partition)
}

func (s *sorter) add(partition int, key, value []byte) {
	if uint(partition) >= uint(s.Info.Partitions) {
		_ = s.misuse("chose partition %d of %d", partition, s.Info.Partitions)
		return
	}
	if size := maxHeader + len(key) + len(value); size > s.largest {
		if !s.allows(key, value) {
			return
		}
		s.largest = size
	}
	if len(key)+len(value) >= s.long {
		s.spillOne(partition, key, value)
		return
	}
	for !s.buffer.add(partition, key, value) {
		if !s.reclaim() {
			s.spill()
		}
	}
}

// allows fails the attempt if a record is too large.
func (e *engine) allows(key, value []byte) bool {
	if maxHeader+len(key)+len(value) > maxRecord {
		_ = e.misuse("emitted a record of %d bytes; the limit is 1 GiB", len(key)+len(value))
		return false
	}
	return true
}

func (s *sorter) spill() {
	if s.spilled == nil {
		s.spilled = make([][]section, s.Info.Partitions)
	}
	s.buffer.drain(s.Info.Partitions, func(p int, records *sortedRecords) {
		if s.err() == nil {
			s.spilled[p] = append(s.spilled[p], s.spills.add(func(out *output) { s.writeRun(out, records) }))
		}
	})
}

// spillOne gives a record a run of its own, after those that came before it.
func (s *sorter) spillOne(partition int, key, value []byte) {
	if s.spill(); s.err() == nil {
		s.spilled[partition] = append(s.spilled[partition], s.spills.add(func(out *output) {
			out.startRun(s.largest)
			out.putRecord(key, value)
		}))
	}
}

func (s *sorter) writeRun(out *output, records mr.Records) {
	out.startRun(s.largest)
	if s.refold {
		refold(out, records, s.stage.Fold)
	} else if stored, ok := records.(*sortedRecords); ok {
		stored.copyTo(out)
	} else {
		out.putRecords(records)
	}
}

// refold writes one record for each key.
func refold(out *output, records mr.Records, fold *mr.Fold) {
	var current driver.Key
	acc := []byte{}
	for key, value, ok := records.Next(); ok; {
		first := current.Hold(key)
		acc = append(acc[:0], value...)
		for key, value, ok = records.Next(); ok && bytes.Equal(key, first); key, value, ok = records.Next() {
			acc = append(acc[:0], fold.Merge(acc, value)...) // the result may be value itself
		}
		out.putRecord(first, acc)
	}
}

func (s *sorter) finish() {
	var partition int
	out := output{write: func(p []byte) error { return s.host.WriteRun(partition, p) }, fail: s.fail}
	defer out.release()
	write := func(p int, records mr.Records) {
		if partition = p; s.err() == nil {
			s.writeRun(&out, records)
			out.flush()
		}
	}
	if s.spilled == nil {
		s.buffer.drain(s.Info.Partitions, func(p int, records *sortedRecords) { write(p, records) })
		return
	}
	s.spill()
	s.buffer.release()
	for p, sections := range s.spilled {
		var runs []run
		for _, at := range sections {
			runs = append(runs, s.spills.run(at))
		}
		if runs != nil {
			write(p, s.merge(runs))
		}
	}
}

func (s *sorter) release() {
	s.buffer.release()
	s.spills.close()
}
