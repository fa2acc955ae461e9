// Package tiff reads the pages of TIFF and BigTIFF files a strip at a time.
// Data that does not decode to exactly what its directory describes is an
// error; the few faults that are mended are listed in [Page.Repairs].
package tiff

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// Limits, beyond which a file is refused before any of the work is done.
const (
	MaxPixels = 1_000_000_000 // in a page
	MaxSide   = 500_000       // pixels across or down
	MaxImages = 65_536        // in a file

	maxSamples  = 16        // in a pixel
	maxSegments = 1 << 20   // strips or tiles in a page
	maxHeld     = 256 << 20 // bytes of anything that is held whole
)

// A File is a chain of image directories.
type File struct {
	// Masks counts the transparency masks that Next has passed over.
	Masks int

	r     io.ReaderAt
	size  uint64
	order binary.ByteOrder
	word  uint64 // bytes in an offset: 4, or 8 in BigTIFF
	next  uint64
	seen  map[uint64]bool
	spent uint64 // bytes read
}

// Open reads a file's header.
func Open(r io.ReaderAt, size int64) (*File, error) {
	if size == 0 {
		return nil, errors.New("the file is empty")
	}
	f := &File{r: r, size: uint64(size), seen: map[uint64]bool{}}
	head, err := f.read(nil, 0, min(f.size, 16))
	if err != nil {
		return nil, err
	}
	switch string(head[:min(len(head), 4)]) {
	case "II*\x00":
		f.order, f.word = binary.LittleEndian, 4
	case "MM\x00*":
		f.order, f.word = binary.BigEndian, 4
	case "II+\x00":
		f.order, f.word = binary.LittleEndian, 8
	case "MM\x00+":
		f.order, f.word = binary.BigEndian, 8
	default:
		return nil, notTIFF(head)
	}
	if err := f.within(0, 2*f.word); err != nil {
		return nil, err
	}
	f.next = f.uint(head[f.word : 2*f.word])
	return f, nil
}

func notTIFF(head []byte) error {
	for name, magic := range map[string]string{"JPEG": "\xff\xd8\xff", "PNG": "\x89PNG", "PDF": "%PDF", "GIF": "GIF8"} {
		if bytes.HasPrefix(head, []byte(magic)) {
			return fmt.Errorf("not a TIFF file: it holds a %s", name)
		}
	}
	return fmt.Errorf("not a TIFF file: it begins with %q", head[:min(len(head), 8)])
}

// Next returns the next page, or io.EOF. Thumbnails and masks are not pages.
func (f *File) Next() (*Page, error) {
	for f.next != 0 {
		if f.seen[f.next] {
			return nil, errors.New("the chain of pages is damaged: it runs in a circle")
		}
		if len(f.seen) == MaxImages {
			return nil, fmt.Errorf("the file has more than %d images, which is the limit", MaxImages)
		}
		f.seen[f.next] = true
		d, err := f.directory()
		if err != nil {
			return nil, fmt.Errorf("image directory: %w", err)
		}
		switch kind := d.int(tagSubfileType, 0); {
		case kind&4 != 0:
			f.Masks++
		case kind&1 == 0 && d.int(tagOldSubfileType, 1) != 2:
			return newPage(d)
		}
	}
	return nil, io.EOF
}

// directory reads the next directory of the chain.
func (f *File) directory() (*directory, error) {
	countSize, entrySize := uint64(2), 4+2*f.word
	if f.word == 8 {
		countSize = 8
	}
	b, err := f.read(nil, f.next, countSize)
	if err != nil {
		return nil, err
	}
	count := f.uint(b)
	if count == 0 || count > 4096 {
		return nil, fmt.Errorf("it is damaged: it claims %d tags", count)
	}
	if b, err = f.read(nil, f.next+countSize, count*entrySize+f.word); err != nil {
		return nil, err
	}
	d := &directory{f: f, entries: make([]entry, count)}
	for i := range d.entries {
		d.entries[i] = entry{f.order.Uint16(b), f.order.Uint16(b[2:]), f.uint(b[4 : 4+f.word]), b[4+f.word : entrySize]}
		b = b[entrySize:]
	}
	f.next = f.uint(b)
	return d, nil
}

// uint reads all of b as one number.
func (f *File) uint(b []byte) uint64 {
	switch len(b) {
	case 1:
		return uint64(b[0])
	case 2:
		return uint64(f.order.Uint16(b))
	case 4:
		return uint64(f.order.Uint32(b))
	}
	return f.order.Uint64(b)
}

func (f *File) within(offset, n uint64) error {
	if offset > f.size || n > f.size-offset {
		return fmt.Errorf("the file is cut short: it has %d bytes, and %d are needed from byte %d", f.size, n, offset)
	}
	return nil
}

// spend counts bytes that are to be read. Pages may share data, but a
// small file must not have the same bytes read without end.
func (f *File) spend(n uint64) error {
	if f.spent += n; f.spent > 64*f.size+1<<30 {
		return errors.New("the file is damaged: its strips or tags refer to the same bytes over and over")
	}
	return nil
}

// read returns n bytes of the file, in buf if they fit.
func (f *File) read(buf []byte, offset, n uint64) ([]byte, error) {
	if err := f.within(offset, n); err != nil {
		return nil, err
	}
	if n > maxHeld {
		return nil, errHeld
	}
	if err := f.spend(n); err != nil {
		return nil, err
	}
	if uint64(cap(buf)) < n {
		buf = make([]byte, n)
	}
	if got, err := f.r.ReadAt(buf[:n], int64(offset)); uint64(got) < n {
		return nil, fmt.Errorf("reading byte %d: %v", offset+uint64(got), err) // not wrapped: io.EOF means no more pages
	}
	return buf[:n], nil
}

var errHeld = fmt.Errorf("more than %d MiB would have to be held at once, which is the limit", maxHeld>>20)
