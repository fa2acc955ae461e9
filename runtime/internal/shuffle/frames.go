package shuffle

import (
	"context"
	"encoding/binary"
	"io"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/zeebo/xxh3"

	"example.com/drover/blocks/object"
)

// readBytes holds a whole frame and the header of the next, so that a long partition
// takes one read for each frame.
const readBytes = frameBytes + 2*headerBytes

var readBuffers = sync.Pool{New: func() any { return new([readBytes]byte) }}

// frames reads a range of a run, in one request. It is at one frame, which it has verified.
type frames struct {
	partition int
	data      []byte // what is left of the frame; next makes it invalid

	run     run
	ctx     context.Context
	at, end int64  // of the frames that follow
	unread  []byte // what has been fetched of those

	buf, unpacked []byte
	link          *link
	body          io.ReadCloser
}

// frames returns a reader that is before the frame at offset. The caller must close it.
func (r run) frames(ctx context.Context, offset, end int64) *frames {
	f := &frames{run: r, ctx: ctx, at: offset, end: end}
	if r.Key == "" {
		f.unread = r.Data[min(offset, int64(len(r.Data))):]
	}
	return f
}

// next moves to the next frame, or returns io.EOF.
func (f *frames) next() error {
	if f.data = nil; f.at >= f.end {
		return io.EOF
	}
	if err := f.fill(headerBytes); err != nil {
		return err
	}
	partition, length, packed := parseHeader(f.unread)
	if err := f.fill(headerBytes + length); err != nil {
		return err
	}
	data := f.unread[headerBytes:][:length]
	if frameSum(f.unread, f.at, xxh3.Hash(data)) != binary.LittleEndian.Uint64(f.unread) {
		return f.run.missing(f.ctx, errDamaged)
	}
	if packed {
		size, err := s2.DecodedLen(data)
		if err == nil && size <= frameBytes {
			if size > len(f.unpacked) {
				f.unpacked = borrow(size)
			}
			data, err = s2.Decode(f.unpacked, data)
		}
		if err != nil || size > frameBytes {
			return f.run.missing(f.ctx, errDamaged)
		}
	}
	f.partition, f.data = partition, data
	f.unread, f.at = f.unread[headerBytes+length:], f.at+int64(headerBytes+length)
	return nil
}

// fill fetches until n bytes are unread.
func (f *frames) fill(n int) error {
	switch left := f.end - f.at; {
	case n <= len(f.unread):
		return nil
	case n > headerBytes+frameBytes || int64(n) > left || f.run.Key == "":
		return f.run.missing(f.ctx, errDamaged)
	case f.buf == nil:
		f.buf = borrow(int(min(left, readBytes)))
	}
	have := copy(f.buf, f.unread)
	room := f.buf[have:min(int64(len(f.buf)), f.end-f.at)]
	if err := f.run.read(f.ctx, func(site object.Site) error { return f.download(site, room, f.at+int64(have)) }); err != nil {
		return err
	}
	if f.unread = f.buf[:have+len(room)]; f.at+int64(len(f.unread)) == f.end {
		f.hangUp()
	}
	return nil
}

// download fills p with the bytes at an offset, which follow those of the last call.
func (f *frames) download(site object.Site, p []byte, offset int64) error {
	fill := func() error {
		_, err := io.ReadFull(f.body, p)
		return err
	}
	// A merge may leave a stream idle until the store drops it, so a failure here is worth a new request.
	if f.body != nil && f.link.do(fill) == nil {
		return nil
	}
	f.hangUp()
	f.link = newLink(f.ctx, f.run.access.Stores, site)
	err := f.link.do(func() error {
		body, err := site.Get(f.link.ctx, f.run.Key, object.Range{Offset: offset, Length: f.end - offset})
		if err != nil {
			return err
		}
		f.body = body
		return fill()
	})
	if err != nil {
		f.hangUp()
	}
	return err
}

func (f *frames) hangUp() {
	if f.body != nil {
		_ = f.body.Close()
	}
	if f.link != nil {
		f.link.cut()
	}
	f.body, f.link = nil, nil
}

// Read returns the data of the frames, one after another.
func (f *frames) Read(p []byte) (int, error) {
	if len(f.data) == 0 {
		if err := f.next(); err != nil {
			return 0, err
		}
	}
	n := copy(p, f.data)
	f.data = f.data[n:]
	return n, nil
}

func (f *frames) Close() error {
	f.hangUp()
	for _, buf := range [][]byte{f.buf, f.unpacked} {
		if len(buf) == readBytes {
			readBuffers.Put((*[readBytes]byte)(buf))
		}
	}
	f.data, f.unread, f.buf, f.unpacked, f.at = nil, nil, nil, nil, f.end
	return nil
}

// borrow returns a buffer of at least a size.
func borrow(size int) []byte {
	if size < frameBytes/8 {
		return make([]byte, size)
	}
	return readBuffers.Get().(*[readBytes]byte)[:]
}
