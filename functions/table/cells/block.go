package cells

import (
	"encoding/binary"
	"fmt"
	"io"
	"unsafe"
)

// BlockHeader is the size of what begins a block of rows on a connection: the length
// of the rest in 4 bytes, and in 8 the time of the cells that have none.
const BlockHeader = 12

// A Block gathers rows for a connection.
type Block struct {
	data []byte
	time int64
}

// NewBlock returns an empty block, which uses a buffer.
func NewBlock(buffer []byte) *Block {
	return &Block{data: append(buffer[:0], make([]byte, BlockHeader)...)}
}

// Len returns the bytes of the rows.
func (b *Block) Len() int { return len(b.data) - BlockHeader }

// Add adds a row that has been read, and spoils its times.
func (b *Block) Add(r Row) {
	for i := range r.Cells {
		if b.time == 0 {
			b.time = r.Cells[i].Time
		}
		if r.Cells[i].Time == b.time {
			r.Cells[i].Time = 0
		}
	}
	b.data = AppendRow(b.data, r)
}

// AddChanges adds what [AppendRow] wrote, to a block that gets no other rows.
func (b *Block) AddChanges(rows []byte) { b.data = append(b.data, rows...) }

// Take returns the block's bytes, which are valid until the next Add, and empties it.
func (b *Block) Take() []byte {
	data := b.data
	binary.BigEndian.PutUint32(data, uint32(b.Len()))
	binary.BigEndian.PutUint64(data[4:], uint64(b.time))
	b.data, b.time = data[:BlockHeader], 0
	return data
}

// ReadBlock appends the rows of the next block, of at most limit bytes, which share their memory. At the end it gives io.EOF.
func ReadBlock(rows []Row, r io.Reader, limit int) ([]Row, error) {
	var header [BlockHeader]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return rows, err
	}
	size := int64(binary.BigEndian.Uint32(header[:]))
	if size > int64(limit) {
		return rows, fmt.Errorf("%w: a block has %d bytes", ErrDamaged, size)
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(r, data); err == io.EOF {
		return rows, io.ErrUnexpectedEOF
	} else if err != nil {
		return rows, err
	}
	return ParseRows(rows, unsafe.String(unsafe.SliceData(data), size), int64(binary.BigEndian.Uint64(header[4:]))) // nothing else has the bytes
}
