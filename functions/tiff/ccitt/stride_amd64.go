package ccitt

import (
	"sync"

	"golang.org/x/sys/cpu"
)

const strideBits = 12

// A stride is the vertical words that some bits begin with, and a pass if one follows. Nine words
// in ten are such, and a vector checks and places a stride's changes in the time of one word.
type stride struct {
	moves [8]int8
	ends  uint32 // for each number of its moves from 1, four bits: the size of their words
	size  uint8  // of all its words; 0 if the first is of another kind
	made  uint8  // changes
	used  uint8  // changes above
	last  int8   // where it ends, from the last of those
}

var strides = sync.OnceValue(func() (all *[1 << strideBits]stride) {
	all, modes := new([1 << strideBits]stride), &tables().modes
	for bits := range all {
		for s := &all[bits]; ; {
			m := modes[bits<<s.size>>(strideBits-7)&127]
			if m.size == 0 || s.size+m.size > strideBits || m.move == horizontal || m.move != pass && int(s.made) == len(s.moves) {
				break
			}
			if s.size += m.size; m.move == pass {
				s.used, s.last = s.used+2, 0
				break
			}
			s.moves[s.made], s.last, s.ends = m.move, m.move, s.ends|uint32(s.size)<<(4*s.made)
			s.made, s.used = s.made+1, s.used+1
		}
	}
	return all
})

var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// hurry takes the usual words that come next. It stops before one that is rare or wrong, or
// that ends the row, so that [Decoder.row2D] alone judges those.
func (d *Decoder) hurry(c *cursor) {
	if hasVectors && c.b > 0 {
		usual(c, &d.data[0], &d.ref[0], d.width, strides(), &d.t.runs)
	}
}

//go:noescape
func usual(c *cursor, data *byte, ref *int32, width int32, strides *[1 << strideBits]stride, runs *[2][1 << longestWord]uint16)
