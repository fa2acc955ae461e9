package executor

import (
	"encoding/binary"
	"fmt"

	"example.com/drover/runtime/executor/internal/memory"
)

// linkSize is the size of the offset that leads to a partition's next frame.
const linkSize = 4

// A sender is the sink of a stage that sends batches. Partition 0 comes first in
// the output, so it goes straight to the host. The other partitions wait in an
// arena, and in a spill file when that is full.
type sender struct {
	*engine
	out       output
	partition int  // that out is writing
	begun     bool // out has written to it

	arena  []byte // frames, each after its link
	used   int
	limit  int
	chains []chain // by partition

	spills  spillFile
	spilled [][]section // by partition

	length [lengthSize]byte
}

// A chain has the offsets of a partition's first and last frames, or zeros.
type chain struct{ first, last uint32 }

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
	need := linkSize + frameSize(len(batch))
	switch {
	case uint(partition) >= uint(len(s.chains)):
		_ = s.misuse("chose partition %d of %d", partition, len(s.chains))
	case len(batch) > maxRecord:
		_ = s.misuse("sent a batch of %d bytes; the limit is 1 GiB", len(batch))
	case partition == 0:
		s.begin(0)
		s.putFrame(&s.out, batch)
	case s.used+need <= s.limit, s.reclaim() && s.used+need <= s.limit:
		s.hold(partition, batch)
	case need <= s.limit:
		s.spill()
		s.hold(partition, batch)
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

func (s *sender) hold(partition int, batch []byte) {
	if s.arena == nil {
		s.arena = memory.ReuseBuffer(bufferSize(int(s.pool)))
		memory.Discard(s.arena, s.limit, len(s.arena))
	}
	at := s.used + linkSize
	s.used = at + frameSize(len(batch))
	binary.LittleEndian.PutUint64(s.arena[at-linkSize:], uint64(len(batch))<<32) // no link yet, and the length
	data := s.arena[at+lengthSize : s.used]
	clear(data[copy(data, batch):])

	c := &s.chains[partition]
	if c.first == 0 {
		c.first = uint32(at)
	} else {
		binary.LittleEndian.PutUint32(s.arena[c.last-linkSize:], uint32(at))
	}
	c.last = uint32(at)
}

// drain writes a partition's frames, and returns their size.
func (s *sender) drain(partition int, out *output) (size int64) {
	for at := s.chains[partition].first; at != 0; at = binary.LittleEndian.Uint32(s.arena[at-linkSize:]) {
		n := frameSize(int(binary.LittleEndian.Uint32(s.arena[at:])))
		out.put(s.arena[at:][:n])
		size += int64(n)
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
	limit = bufferSize(limit)
	if s.used > limit {
		s.spill()
	}
	if limit < s.limit && s.arena != nil {
		memory.Discard(s.arena, limit, len(s.arena))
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
