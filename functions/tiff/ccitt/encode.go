package ccitt

import "encoding/binary"

// An Encoder writes rows as Group 4. The zero value is ready for Reset.
type Encoder struct {
	// Out holds the finished bytes. The caller may empty it between rows.
	Out []byte

	t       *codeTables
	width   int32
	ref     Row
	cur     Row
	pending uint64 // its low n bits are not yet in Out
	n       uint
}

// Reset starts an image whose rows have width pixels.
func (e *Encoder) Reset(width int) {
	w := int32(width)
	*e = Encoder{Out: e.Out[:0], t: tables(), width: w, ref: e.ref[:0].fenced(w), cur: e.cur}
}

// Add codes the next row.
func (e *Encoder) Add(row Row) {
	ref, cur := e.ref, append(e.cur[:0], row...).fenced(e.width)
	for a0, a, b := int32(-1), 0, 0; a0 < e.width; {
		for ref[b] <= a0 {
			b += 2
		}
		a1 := cur[a]
		switch move := a1 - ref[b]; {
		case ref[b+1] < a1:
			e.put(passWord)
			a0 = ref[b+1]
			b += 2
		case uint32(move+3) <= 6:
			e.put(verticalWords[move+3])
			a0 = a1
			a++
			if b++; b >= 2 && ref[b-2] > a0 {
				b -= 2
			}
		default:
			e.put(horizontalWord)
			e.putRun(a&1, a1-max(a0, 0))
			a0 = cur[a+1]
			e.putRun(a&1^1, a0-a1)
			a += 2
		}
	}
	e.ref, e.cur = cur, ref
}

// AddFrom is Add for the row that d has just returned, where d's earlier rows
// were added too. Group 4 codes are copied once the row above is the same for both.
func (e *Encoder) AddFrom(d *Decoder, row Row) {
	if d.coding != Group4 || d.Irregular || d.start == 0 {
		e.Add(row)
		return
	}
	for pos := d.start; pos < d.pos; pos += 16 {
		size := min(16, d.pos-pos)
		e.put(word{uint16(peek(d.data, pos) >> (64 - size)), uint16(size)})
	}
	e.ref = append(e.ref[:0], row...).fenced(e.width)
}

// Close ends the image.
func (e *Encoder) Close() {
	e.put(eolWord)
	e.put(eolWord)
	e.put(word{0, uint16(-e.n & 7)})
	for ; e.n > 0; e.n -= 8 {
		e.Out = append(e.Out, byte(e.pending>>(e.n-8)))
	}
}

func (e *Encoder) putRun(colour int, run int32) {
	words := &e.t.words[colour]
	for run >= 64 {
		n := min(run, longestRun) / 64
		e.put(words[63+n])
		run -= n * 64
	}
	e.put(words[run])
}

func (e *Encoder) put(w word) {
	e.pending = e.pending<<(w.size&63) | uint64(w.bits)
	if e.n += uint(w.size); e.n >= 32 {
		e.n -= 32
		e.Out = binary.BigEndian.AppendUint32(e.Out, uint32(e.pending>>(e.n&63)))
	}
}
