package executor

import (
	"encoding/binary"
	"fmt"

	"example.com/drover/functions/mr/driver/pages"
	"example.com/drover/runtime/executor/internal/memory"
)

const (
	// A page holds frames of one partition. Its header has the offset of that
	// partition's next page, or 0, and the size of the frames.
	pageHeader = 8
	// maxPage is room enough for small frames that they are drained with few cache misses.
	maxPage = 8 << 10
)

// A sender is the sink of a stage that sends batches. Partition 0 comes first in
// the output, so it goes straight to the host. The other partitions wait in an
// arena, and in a spill file when that is full.
type sender struct {
	*engine
	out       output
	partition int  // that out is writing
	begun     bool // out has written to it

	arena  []byte // of pages
	used   int
	limit  int
	chains []chain // by partition

	spills  spillFile
	spilled [][]section // by partition

	length [lengthSize]byte
}

// A chain has the offsets of the frames in a partition's first and last pages, or zeros.
type chain struct {
	first, last int
	end, free   int // of the last page
}

func newSender(e *engine) *sender {
	s := &sender{engine: e, chains: make([]chain, e.Info.Partitions), spills: spillFile{engine: e}}
	s.out = output{write: func(p []byte) error { return s.host.WriteRun(s.partition, p) }, fail: s.fail}
	e.buffer = s
	s.resize(e.limit())
	return s
}

func (s *sender) Emit(_, _ []byte)          { _ = s.misuse("emitted a record, but has Sends: use Send") }
func (s *sender) EmitInt(_ []byte, _ int64) { s.Emit(nil, nil) }
func (s *sender) EmitTo(_ int, _, _ []byte) { s.Emit(nil, nil) }

func (s *sender) Send(partition int, batch []byte) {
	size := frameSize(len(batch))
	switch {
	case uint(partition) >= uint(len(s.chains)):
		_ = s.misuse("chose partition %d of %d", partition, len(s.chains))
	case len(batch) > maxRecord:
		_ = s.misuse("sent a batch of %d bytes; the limit is 1 GiB", len(batch))
	case partition == 0:
		s.begin(0)
		s.putFrame(&s.out, batch)
	case size <= s.chains[partition].free || s.addPage(&s.chains[partition], size):
		s.hold(&s.chains[partition], batch)
	default:
		if s.chains[partition].first != 0 {
			s.spill()
		}
		s.note(partition, s.spills.add(func(out *output) { s.putFrame(out, batch) }))
	}
}

// begin moves the output to a partition, unless it is there.
func (s *sender) begin(partition int) {
	if !s.begun || partition != s.partition {
		s.out.flush()
		s.partition, s.begun = partition, true
		s.out.room(1)
		s.out.buf = append(s.out.buf, batchVersion)
	}
}

var padding [batchAlign]byte

func (s *sender) putFrame(out *output, batch []byte) {
	binary.LittleEndian.PutUint32(s.length[:], uint32(len(batch)))
	out.put(s.length[:])
	out.put(batch)
	out.put(padding[:frameSize(len(batch))-lengthSize-len(batch)])
}

// addPage makes room for a frame, unless that is larger than the arena.
func (s *sender) addPage(c *chain, size int) bool {
	if page := min(maxPage, s.limit/8/len(s.chains)); size <= page/4 {
		size = page
	}
	need := pageHeader + size
	if s.used+need > s.limit {
		s.reclaim()
	}
	if need > s.limit {
		return false
	}
	if s.used+need > s.limit {
		s.spill()
	}
	if s.arena == nil {
		s.arena = memory.ReuseBuffer(bufferSize(int(s.pool)))
		pages.Discard(s.arena[min(s.limit, len(s.arena)):])
	}
	at := s.used + pageHeader
	clear(s.arena[s.used:at])
	if c.first == 0 {
		c.first = at
	} else {
		binary.LittleEndian.PutUint32(s.arena[c.last-pageHeader:], uint32(at))
	}
	c.last, c.end, c.free, s.used = at, at, size, at+size
	return true
}

func (s *sender) hold(c *chain, batch []byte) {
	frame := s.arena[c.end:][:frameSize(len(batch))]
	clear(frame[len(frame)-batchAlign:])
	binary.LittleEndian.PutUint32(frame, uint32(len(batch)))
	copy(frame[lengthSize:], batch)
	c.end, c.free = c.end+len(frame), c.free-len(frame)
	binary.LittleEndian.PutUint32(s.arena[c.last-pageHeader/2:], uint32(c.end-c.last))
}

// drain writes a partition's frames, and returns their size.
func (s *sender) drain(partition int, out *output) (size int64) {
	for at := s.chains[partition].first; at != 0; {
		header := binary.LittleEndian.Uint64(s.arena[at-pageHeader:])
		out.put(s.arena[at:][:header>>32])
		at, size = int(uint32(header)), size+int64(header>>32)
	}
	s.chains[partition] = chain{}
	return size
}

func (s *sender) spill() {
	at := s.spills.size
	s.spills.add(func(out *output) {
		for p := range s.chains {
			if size := s.drain(p, out); size > 0 {
				s.note(p, section{at, at + size})
				at += size
			}
		}
	})
	s.used = 0
}

func (s *sender) note(partition int, at section) {
	if s.spilled == nil {
		s.spilled = make([][]section, len(s.chains))
	}
	s.spilled[partition] = append(s.spilled[partition], at)
}

func (s *sender) resize(limit int) {
	// Spilling costs it only a copy, and the heap may still have the pages that earlier tasks reserved.
	const share, least = 6, 4 << 20
	limit = bufferSize(min(limit, max(int(s.pool)/share, least)))
	if s.used > limit {
		s.spill()
	}
	if limit < s.limit && s.arena != nil {
		pages.Discard(s.arena[min(limit, len(s.arena)):])
	}
	s.limit = limit
}

func (s *sender) finish() {
	for p := 1; p < len(s.chains) && s.err() == nil; p++ {
		if s.spilled != nil {
			for _, at := range s.spilled[p] {
				s.begin(p)
				s.unspill(at)
			}
		}
		if s.chains[p].first != 0 {
			s.begin(p)
			s.drain(p, &s.out)
		}
	}
	s.out.flush()
}

// unspill reads a section straight into the output's buffer.
func (s *sender) unspill(at section) {
	for out := &s.out; at.start < at.end && s.err() == nil; {
		out.room(1)
		free := out.buf[len(out.buf):cap(out.buf)]
		n, err := s.spills.file.ReadAt(free[:min(int64(len(free)), at.end-at.start)], at.start)
		if err != nil {
			s.fail(fmt.Errorf("cannot read a spill from the scratch disk: %w", err))
		}
		out.buf, at.start = out.buf[:len(out.buf)+n], at.start+int64(n)
	}
}

func (s *sender) release() {
	s.out.release()
	memory.Recycle(s.arena)
	s.spills.close()
}
