package blocks

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"sync"
)

// A stored block is a header, then chunks, each followed by its checksum. The
// checksum also covers the block's id and the chunk's place, so that a replica
// that is swapped, shuffled or cut short fails too.
const (
	header    = "DRVB\x00\x00\x00\x01"
	chunkSize = 64 << 10
	sumSize   = 4
	frameSize = chunkSize + sumSize
)

// ErrCorrupt means that a replica's bytes are not those that were written.
var ErrCorrupt = errors.New("bad checksum")

func chunks(size int64) int64 { return (size + chunkSize - 1) / chunkSize }

// StoredSize returns the size of a replica that holds size bytes of data.
func StoredSize(size int64) int64 { return int64(len(header)) + size + sumSize*chunks(size) }

func frameOffset(index int64) int64 { return int64(len(header)) + index*frameSize }

// A summer computes the checksums of one block's chunks.
type summer struct {
	table    *crc32.Table
	position [len(ID{}) + 5]byte
}

func newSummer(id ID) *summer {
	s := &summer{table: crc32.MakeTable(crc32.Castagnoli)}
	copy(s.position[:], id[:])
	return s
}

func (s *summer) sum(chunk []byte, index int64, last bool) uint32 {
	binary.BigEndian.PutUint32(s.position[len(ID{}):], uint32(index))
	s.position[len(s.position)-1] = 0
	if last {
		s.position[len(s.position)-1] = 1
	}
	return crc32.Update(crc32.Checksum(s.position[:], s.table), s.table, chunk)
}

// open returns the data of a frame: a chunk and its checksum.
func (s *summer) open(frame []byte, index int64, last bool) ([]byte, error) {
	n := len(frame) - sumSize
	if n <= 0 || s.sum(frame[:n], index, last) != binary.BigEndian.Uint32(frame[n:]) {
		return nil, ErrCorrupt
	}
	return frame[:n], nil
}

// encode turns data into a replica, in place if its capacity allows.
func encode(id ID, data []byte) []byte {
	size := int64(len(data))
	stored := slices.Grow(data, int(StoredSize(size)-size))[:StoredSize(size)]
	s := newSummer(id)
	for i := chunks(size) - 1; i >= 0; i-- {
		frame := stored[frameOffset(i):]
		n := copy(frame, stored[i*chunkSize:min(size, (i+1)*chunkSize)])
		binary.BigEndian.PutUint32(frame[n:], s.sum(frame[:n], i, i == chunks(size)-1))
	}
	copy(stored, header)
	return stored
}

// decode returns the data of a replica that has been verified.
func decode(stored []byte) []byte {
	data := make([]byte, 0, len(stored))
	for frame := range slices.Chunk(stored[len(header):], frameSize) {
		data = append(data, frame[:len(frame)-sumSize]...)
	}
	return data
}

// A frame reader has room for a frame, and for the byte that shows it not to be the last.
var frameReaders = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, frameSize+1) }}

// verify reads and checks a whole replica.
func verify(id ID, stored io.Reader) error {
	r := frameReaders.Get().(*bufio.Reader)
	defer frameReaders.Put(r)
	defer r.Reset(nil)
	r.Reset(stored)
	if start, err := r.Peek(len(header)); err != nil && err != io.EOF {
		return err
	} else if string(start) != header {
		return ErrCorrupt
	}
	_, _ = r.Discard(len(header))
	s := newSummer(id)
	for i := int64(0); ; i++ {
		frame, err := r.Peek(frameSize + 1)
		last := err == io.EOF
		if err != nil && !last {
			return err
		}
		if _, err := s.open(frame[:min(len(frame), frameSize)], i, last); err != nil || last {
			return err
		}
		_, _ = r.Discard(frameSize)
	}
}
