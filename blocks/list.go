package blocks

import (
	"encoding/binary"
	"errors"
)

// A List holds many files' references in little room, and is quick to encode: it
// names each block once, since small files share theirs.
type List struct {
	Blocks []Block `cbor:"1,keyasint,omitempty"`
	// Refs has, for each file, its Sum and then as varints its replicas, how many extents
	// it has, and for each of those an index into Blocks, an offset and a length.
	Refs []byte `cbor:"2,keyasint,omitempty"`

	index map[ID]int
}

// Add appends a whole file, whose blocks have been written.
func (l *List) Add(f *File) {
	l.Refs = binary.AppendUvarint(binary.AppendUvarint(append(l.Refs, f.Sum[:]...), uint64(f.Replicas)), uint64(len(f.Extents)))
	for _, e := range f.Extents {
		at, ok := l.index[e.Block.ID]
		if !ok {
			if l.index == nil {
				l.index = map[ID]int{}
			}
			at = len(l.Blocks)
			l.index[e.Block.ID], l.Blocks = at, append(l.Blocks, *e.Block)
		}
		for _, n := range [...]int64{int64(at), e.Offset, e.Length} {
			l.Refs = binary.AppendUvarint(l.Refs, uint64(n))
		}
	}
}

var errList = errors.New("a malformed list of files")

// Files returns the files in the order of Add. There must be n of them.
func (l *List) Files(n int) ([]File, error) {
	rest, bad := l.Refs, false
	number := func() int64 {
		value, size := binary.Uvarint(rest)
		if size <= 0 || value > MaxBlockSize {
			bad = true
			return 0
		}
		rest = rest[size:]
		return int64(value)
	}
	files, extents := make([]File, n), make([]Extent, 0, n)
	for i := range files {
		f, first := &files[i], len(extents)
		rest = rest[copy(f.Sum[:], rest):]
		f.Replicas = int(number())
		for range number() {
			at, offset, length := number(), number(), number()
			if bad || at >= int64(len(l.Blocks)) {
				return nil, errList
			}
			extents = append(extents, Extent{At: f.Size, Offset: offset, Length: length, Block: &l.Blocks[at]})
			f.Size, f.Extents = f.Size+length, extents[first:len(extents):len(extents)]
		}
	}
	if bad || len(rest) > 0 {
		return nil, errList
	}
	return files, nil
}
