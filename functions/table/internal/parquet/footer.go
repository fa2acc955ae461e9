package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"example.com/drover/functions/mr"
)

// Magic begins and ends a file. One whose footer is encrypted has EncryptedMagic.
const Magic, EncryptedMagic = "PAR1", "PARE"

const (
	trailerBytes = 8         // the footer's length, and the magic
	tailBytes    = 128 << 10 // read at first, in the hope that the footer is no longer
	maxFooter    = 256 << 20
)

var errEncrypted = errors.New("encrypted Parquet is not supported")

// A footer says what a file holds, and where. It never changes.
type footer struct {
	fileMeta
	schema
	bytes int64 // about what it takes in memory
	end   int64 // of the pages
}

// sharedFooter reads a file's footer once for all of a worker's pieces of it.
func sharedFooter(p mr.Source, file io.ReaderAt, t *mr.Task) (*footer, error) {
	if t == nil || p.Length >= p.Size {
		return readFooter(file, p.Size)
	}
	return mr.Broadcast(t, "parquet footer "+p.Path, func() (*footer, int64, error) {
		f, err := readFooter(file, p.Size)
		if err != nil {
			return nil, 0, err
		}
		return f, f.bytes, nil
	})
}

func readFooter(file io.ReaderAt, size int64) (*footer, error) {
	tail := make([]byte, min(size, tailBytes))
	if _, err := file.ReadAt(tail, size-int64(len(tail))); err != nil {
		return nil, err
	}
	at := len(tail) - trailerBytes
	switch {
	case at >= 0 && string(tail[at+4:]) == EncryptedMagic:
		return nil, errEncrypted
	case at < len(Magic) || string(tail[at+4:]) != Magic:
		return nil, errors.New("it does not end as a Parquet file does: it is cut short, or still being written")
	}
	length := int64(binary.LittleEndian.Uint32(tail[at:]))
	f := &footer{end: size - trailerBytes - length, bytes: 4 * length}
	if f.end < int64(len(Magic)) || length > maxFooter {
		return nil, damaged("its footer is said to take %d bytes", length)
	}
	data := tail[max(at-int(length), 0):at]
	if missing := int(length) - len(data); missing > 0 {
		data = append(make([]byte, missing, length), data...)
		if _, err := file.ReadAt(data[:missing], f.end); err != nil {
			return nil, err
		}
	}
	if _, err := decodeThrift(data, &f.fileMeta); err != nil {
		return nil, damaged("its footer cannot be read: %v", err)
	}
	if err := f.build(f.Schema); err != nil {
		return nil, err
	}
	return f, f.check()
}

// check makes sure that the row groups agree with the schema, and lie in the file.
func (f *footer) check() error {
	const maxRows = 1 << 48
	var rows int64
	for i, g := range f.Groups {
		if rows += g.Rows; g.Rows < 0 || g.Rows > maxRows || rows > maxRows || len(g.Chunks) != len(f.leaves) {
			return damaged("row group %d has %d rows and %d columns", i+1, g.Rows, len(g.Chunks))
		}
		for j := range g.Chunks {
			c, l := &g.Chunks[j], f.leaves[j]
			switch m := &c.Meta; {
			case c.File != "":
				return errors.New("it is a summary of other Parquet files; read those")
			case c.Cipher.Valid:
				return errEncrypted
			case g.Rows == 0 && m.Values == 0:
			case m.Type != l.physical, m.Values < g.Rows, l.repeats == 0 && m.Values != g.Rows,
				m.start() < int64(len(Magic)), m.Stored <= 0, m.Stored > f.end-m.start():
				return damaged("its footer is wrong about column %q of row group %d", l.path, i+1)
			case f.CreatedBy == "parquet-mr": // which, before it gave its version, left the dictionary's header out
				m.Stored = min(m.Stored+headerBytes, f.end-m.start())
			}
		}
	}
	return nil
}

// midpoint returns the byte by which a row group with rows belongs to a piece.
func (g *groupMeta) midpoint() int64 {
	first, last := &g.Chunks[0].Meta, &g.Chunks[len(g.Chunks)-1].Meta
	return (first.start() + last.start() + last.Stored) / 2
}

func damaged(reason string, args ...any) error {
	return fmt.Errorf("the Parquet file is damaged: "+reason, args...)
}
