package cell

import (
	"slices"
	"strings"

	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/internal/slack"
)

// A coder gives codes to the cells of a column that has few distinct ones, all short.
// Filters, groups and joins then work on each only once.
type coder struct {
	slots   []slot // by open addressing; at most a quarter are used
	shift   uint
	texts   []string
	dict    *column.Dict
	rows    int // of earlier batches
	retired bool
}

// A slot holds a raw cell as two words, with its length in the last byte.
type slot struct {
	low, high uint64
	code      int32 // from 1
}

const (
	maxCodedBytes = 15
	// A column gets more than fewCodes only if there is room for maxCoder, and its cells repeat as those of maxCodes would.
	fewCodes, maxCodes, maxCoder = 1 << 12, 1 << 15, 4 << 20
	// fewestCoded is the fewest rows of a first batch for which codes are worth it.
	fewestCoded = 256
)

var keepBytes = func() (masks [maxCodedBytes + 1][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*min(n, 8)) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

func (c *coder) find(low, high uint64) *slot {
	for i := int((low*0x9E3779B97F4A7C15 ^ high*0xC2B2AE3D27D4EB4F) >> (c.shift & 63)); ; i = (i + 1) & (len(c.slots) - 1) {
		if s := &c.slots[i]; s.low == low && s.high == high || s.code == 0 {
			return s
		}
	}
}

func (c *coder) resize(bits uint) {
	old := c.slots
	c.slots, c.shift = make([]slot, 1<<bits), 64-bits
	for _, s := range old {
		if s.code != 0 {
			*c.find(s.low, s.high) = s
		}
	}
}

// code fills the field's vector, unless the column turns out not to suit.
func (c *coder) code(f *Field, rows []int32) bool {
	if c.retired || c.slots == nil && len(rows) < fewestCoded {
		return false
	}
	if c.slots == nil {
		c.resize(8)
	}
	v, cells := &f.vector, f.Cells
	v.Reset(f.Type, column.Codes, len(rows))
	codes := v.Codes[:len(rows)]
	for i, row := range rows {
		raw, code := cells[row], int32(-1)
		if n := len(raw); n > maxCodedBytes {
			*c = coder{retired: true}
			return false
		} else if n > 0 {
			low, high := slack.Word(raw, 0)&keepBytes[n][0], slack.Word(raw, 8)&keepBytes[n][1]|uint64(n)<<56
			if code = c.find(low, high).code; code == 0 {
				if code = c.add(f, raw, low, high, c.rows+i); code == 0 {
					*c = coder{retired: true}
					return false
				}
			}
		}
		if codes[i] = code - 1; code < 0 {
			codes[i] = 0
			v.SetNull(i)
		}
	}
	if c.rows += len(rows); c.dict == nil || len(c.dict.Texts) < len(c.texts) {
		c.dict = &column.Dict{Texts: slices.Clip(c.texts)}
	}
	v.Dict = c.dict
	return len(c.texts) > 0
}

// add returns 0 for a cell that cannot have a code, and -1 for NULL. So many rows have come before it.
func (c *coder) add(f *Field, raw string, low, high uint64, rows int) int32 {
	value, err := f.Convert(raw)
	if err != nil || len(c.texts) == maxCodes || len(c.texts) == fewCodes && (!f.roomy || rows-fewCodes < fewCodes*fewCodes/(2*maxCodes)) {
		return 0
	}
	if value.Null {
		return -1
	}
	if c.texts = append(c.texts, strings.Clone(value.Text)); 4*len(c.texts) > len(c.slots) {
		c.resize(64 - c.shift + 1)
	}
	*c.find(low, high) = slot{low, high, int32(len(c.texts))}
	return int32(len(c.texts))
}
