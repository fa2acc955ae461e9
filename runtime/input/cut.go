package input

import (
	"math"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"example.com/drover/blocks"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/internal/versioned"
)

const (
	maxBatchFiles   = 8192
	glancesPerSplit = 128
	// expansion is roughly how much more work a compressed byte is.
	expansion = 4
	// nearExtents is how many extents a file may have for each piece to carry all.
	nearExtents = 16
)

// large reports whether a file is cut, if it is text.
func (p *planner) large(whole Piece) bool {
	if whole.File.Format.HasHeader() && !p.Scanned { // a cut might fall within a quoted cell
		return false
	}
	return (whole.Length > p.Size || len(extents(whole.File)) > 1) && whole.Length > p.Read.WholeUpTo
}

// cutByBytes batches a small file, and cuts a large one evenly within its blocks.
func (p *planner) cutByBytes(whole Piece, packed bool) error {
	if packed {
		return p.batch(whole, expansion*whole.Length)
	}
	if !p.large(whole) {
		if p.Read.Glance != "" && strings.HasSuffix(whole.File.Name, p.Read.Glance) {
			return p.batch(whole, min(whole.Length, p.Size/glancesPerSplit))
		}
		return p.batch(whole, whole.Length)
	}
	spans := extents(whole.File)
	if spans == nil {
		spans = []blocks.Extent{{Length: whole.Length}}
	}
	for _, span := range spans {
		n := (span.Length-1)/p.Size + 1
		for at, end := span.At, span.At+span.Length; n > 0; n-- {
			length := (end - at) / n
			if err := p.alone(&whole, at, length); err != nil {
				return err
			}
			at += length
		}
	}
	return nil
}

// batch adds a whole file to the split being filled. Past a quarter of the size,
// the name of a file decides whether the split ends with it, so that after a new
// file the boundaries soon fall where they fell before.
func (p *planner) batch(whole Piece, weight int64) error {
	weight = max(weight, p.Size/maxBatchFiles)
	if p.weight+weight > p.Size || len(p.next.Pieces) == maxBatchFiles {
		if err := p.flush(); err != nil {
			return err
		}
	}
	p.next.Pieces = append(p.next.Pieces, whole)
	p.weight += weight
	quarter := max(p.Size/4, 1)
	if p.Read.OneFile || p.weight >= quarter && float64(xxh3.HashString(whole.File.Name))/math.MaxUint64*float64(quarter) < float64(weight) {
		return p.flush()
	}
	return nil
}

// alone makes a split of one range of a file.
func (p *planner) alone(whole *Piece, offset, length int64) error {
	if err := p.flush(); err != nil {
		return err
	}
	if err := p.add(whole, offset, length); err != nil {
		return err
	}
	return p.flush()
}

// add puts one range of a file into the split being filled.
func (p *planner) add(whole *Piece, offset, length int64) (err error) {
	part := *whole
	part.Offset, part.Length = offset, length
	if all := whole.File.Blocks; len(extents(whole.File)) > nearExtents {
		if whole.Blocks.IsZero() {
			whole.Blocks, err = blob.Put(p.ctx, p.access, blob.WorkPrefix(p.Job), versioned.Encode(all), 0)
		}
		// The first extent has the byte order mark, and the header of a table.
		near := all.Slice(max(offset-1, 0), length+2)
		if len(near.Extents) == 0 || near.Extents[0].At > 0 {
			near.Extents = slices.Concat(all.Extents[:1], near.Extents)
		}
		part.File.Blocks, part.Blocks = &near, whole.Blocks
	}
	p.next.Pieces = append(p.next.Pieces, part)
	return err
}

const (
	// WindowBytes is the length of a window of a sample.
	WindowBytes     = 4 << 10
	windowsPerSplit = 64
)

// sampleStride returns how far apart the windows over so many bytes begin.
func sampleStride(total int64) int64 {
	windows := min(min(max(total>>18, 32), 256)+total>>28, 1<<16)
	return max(total/windows, WindowBytes)
}

// sample spreads windows evenly over all the files, as if they were one.
func (p *planner) sample() error {
	_, total := p.Totals()
	if p.Read.Files != nil {
		count, err := p.listing.Count(p.ctx, p.access, Cut{Read: mr.Read{Inputs: p.Inputs, Files: p.Read.Files}})
		if total = count.Bytes; err != nil {
			return err
		}
	}
	stride := sampleStride(total)
	var next int64 // where the next window begins, from the start of the file
	return p.eachKnown(func(whole Piece, packed bool) error {
		for ; next < whole.Length; next += stride {
			offset, length := next, min(WindowBytes, whole.Length-next)
			if packed {
				// Only the start can be had cheaply. The length counts unpacked bytes.
				n := (whole.Length - next - 1) / stride
				next += n * stride
				offset, length = 0, (n+1)*WindowBytes*expansion
			} else if whole.Length <= WindowBytes {
				offset, length = 0, whole.Length // it may have only one line
			}
			if err := p.add(&whole, offset, length); err != nil {
				return err
			}
			if len(p.next.Pieces) == windowsPerSplit {
				if err := p.flush(); err != nil {
					return err
				}
			}
		}
		next -= whole.Length
		return nil
	})
}
