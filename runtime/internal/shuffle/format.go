package shuffle

import (
	"context"
	"encoding/binary"
	"errors"

	"github.com/zeebo/xxh3"

	"example.com/drover/blocks"
	"example.com/drover/blocks/object"
)

const (
	version = 2

	// A frame is a header, and up to frameBytes of one partition. It can be verified
	// alone, so a reader needs to know only where its range lies.
	frameBytes  = 64 << 10
	headerBytes = 16 // the checksum, the partition, and the stored length
	packedBit   = 1 << 31

	// An entry of a table is where a partition begins, and a checksum.
	entryBytes = 12
)

var (
	errDamaged = errors.New("it is damaged")
	errRelease = errors.New("another release has written it")
)

// A span is where the frames of one partition lie in a run.
type span struct {
	partition   int
	offset, end int64
}

// frameSum binds a frame's header to its place in the run, and to the hash of what it stores.
func frameSum(header []byte, offset int64, stored uint64) uint64 {
	return xxh3.HashSeed(header[8:headerBytes], stored^uint64(offset))
}

func parseHeader(header []byte) (partition, length int, packed bool) {
	word := binary.LittleEndian.Uint32(header[12:])
	return int(binary.LittleEndian.Uint32(header[8:])), int(word &^ packedBit), word&packedBit != 0
}

func appendEntry(table []byte, partition int, offset int64, digest uint64) []byte {
	table = binary.LittleEndian.AppendUint64(table, uint64(offset))
	return binary.LittleEndian.AppendUint32(table, uint32(xxh3.HashSeed(table[len(table)-8:], digest+uint64(partition))))
}

// A link is a stream to or from a store, which is cut if the store stalls.
type link struct {
	stores *blocks.Stores
	site   object.Site
	outer  context.Context
	ctx    context.Context // of the stream
	cut    context.CancelFunc
}

func newLink(ctx context.Context, stores *blocks.Stores, site object.Site) *link {
	l := &link{stores: stores, site: site, outer: ctx}
	l.ctx, l.cut = context.WithCancel(ctx)
	return l
}

// do runs one step of the stream.
func (l *link) do(step func() error) error {
	return l.stores.Call(l.outer, l.site, func(watched context.Context) error {
		defer context.AfterFunc(watched, l.cut)()
		return step()
	})
}
