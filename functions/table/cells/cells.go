// Package cells is the model of a keyed table's rows: their cells, their bytes and
// JSON, and how a later change combines with an earlier one.
package cells

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"strings"
)

// A Cell is one version of a column or, in a change, the deletion of some.
type Cell struct {
	Column string
	Value  string
	// Time is in microseconds since 1970. In a change, 0 is the time of the change.
	Time int64
	// Deleted removes the version at Time or, without one, all that Column [Covers].
	Deleted bool
}

// A Row is what a key holds, by column and then newest first; or a change to that, in the order of its effects.
type Row struct {
	Key   string
	Cells []Cell
}

// Value returns the newest value of a column, and whether the row has one.
func (r Row) Value(column string) (string, bool) {
	for _, c := range r.Cells {
		if c.Column == column {
			return c.Value, true
		}
	}
	return "", false
}

// The limits of a change, which must fit in a message of JetStream.
const (
	MaxKey      = 4096
	MaxColumn   = 1024
	MaxChange   = 1_000_000
	MaxVersions = 10_000
	MaxTime     = 253402300799_999_999 // the end of the year 9999
)

// isGroup reports whether a name stands for many columns: "" for a row's, and "FAMILY:" for a family's.
func isGroup(name string) bool {
	return name == "" || name[len(name)-1] == ':' && strings.IndexByte(name, ':') == len(name)-1
}

// Covers reports whether a name is that of a column, of its family with a colon, or empty.
func Covers(name, column string) bool {
	return name == column || isGroup(name) && strings.HasPrefix(column, name)
}

// CheckKey refuses what no row may have as its key.
func CheckKey(key string) error {
	if key == "" || len(key) > MaxKey {
		return fmt.Errorf("a row's key has from 1 to %d bytes, and %.40q has %d", MaxKey, key, len(key))
	}
	return nil
}

// CheckColumn refuses what no cell may have as its column.
func CheckColumn(name string) error {
	switch {
	case name == "" || len(name) > MaxColumn:
		return fmt.Errorf("a column's name has from 1 to %d bytes, and %.40q has %d", MaxColumn, name, len(name))
	case isGroup(name):
		return fmt.Errorf("%q is a family; a column is FAMILY:NAME", name)
	}
	return nil
}

// Check refuses a change that is malformed or past a limit.
func (r Row) Check() error {
	if err := CheckKey(r.Key); err != nil {
		return err
	}
	size := len(r.Key)
	for _, c := range r.Cells {
		var err error
		switch {
		case c.Time < 0 || c.Time > MaxTime:
			err = fmt.Errorf("the time %d is not in microseconds between 1970 and the year 9999", c.Time)
		case !c.Deleted || !isGroup(c.Column) || len(c.Column) > MaxColumn:
			err = CheckColumn(c.Column)
		case c.Time != 0:
			err = errors.New("to delete one version, name its columns")
		}
		if err != nil {
			return fmt.Errorf("row %.60q: %w", r.Key, err)
		}
		size += c.size()
	}
	switch {
	case len(r.Cells) == 0:
		return fmt.Errorf("row %.60q: no columns are given", r.Key)
	case size > MaxChange:
		return fmt.Errorf("row %.60q: one write to a row may have %d bytes, and this has %d", r.Key, MaxChange, size)
	}
	return nil
}

// ErrDamaged means that bytes are not what this package writes.
var ErrDamaged = errors.New("a row is malformed")

const deletedBit, timedBit = 1, 2

func uvarintSize(n int64) int { return (bits.Len64(uint64(n)|1) + 6) / 7 }

func (c *Cell) size() int {
	n := uvarintSize(int64(len(c.Column))<<2) + len(c.Column)
	if c.Time != 0 {
		n += uvarintSize(c.Time)
	}
	if !c.Deleted {
		n += uvarintSize(int64(len(c.Value))) + len(c.Value)
	}
	return n
}

// Append appends the bytes of some cells.
func Append(dst []byte, cells []Cell) []byte {
	for i := range cells {
		c := &cells[i]
		head := uint64(len(c.Column)) << 2
		if c.Deleted {
			head |= deletedBit
		}
		if c.Time != 0 {
			head |= timedBit
		}
		if dst = append(binary.AppendUvarint(dst, head), c.Column...); c.Time != 0 {
			dst = binary.AppendUvarint(dst, uint64(c.Time))
		}
		if !c.Deleted {
			dst = AppendText(dst, c.Value)
		}
	}
	return dst
}

// Parse appends the cells that [Append] wrote, which share their memory with data. Those without a time get at.
func Parse(dst []Cell, data string, at int64) ([]Cell, error) {
	for data != "" {
		head, rest, ok := cutUvarint(data)
		if !ok || head>>2 > uint64(len(rest)) {
			return dst, ErrDamaged
		}
		c := Cell{Column: rest[:head>>2], Deleted: head&deletedBit != 0}
		if data = rest[head>>2:]; head&timedBit != 0 {
			var time uint64
			time, data, ok = cutUvarint(data)
			c.Time = int64(time)
		} else if !c.Deleted {
			c.Time = at
		}
		if ok && !c.Deleted {
			c.Value, data, ok = CutText(data)
		}
		if !ok {
			return dst, ErrDamaged
		}
		dst = append(dst, c)
	}
	return dst, nil
}

// Clears reports whether the bytes of a folded change begin by deleting the row.
func Clears(data string) bool { return data != "" && data[0] == deletedBit }

// AppendRow appends a row's key and its cells, each after its length.
func AppendRow(dst []byte, r Row) []byte {
	size := 0
	for i := range r.Cells {
		size += r.Cells[i].size()
	}
	return Append(binary.AppendUvarint(AppendText(dst, r.Key), uint64(size)), r.Cells)
}

// CutRow takes what [AppendRow] wrote from the start of some bytes, and leaves its cells for [Parse].
func CutRow(data string) (key, cells, rest string, err error) {
	key, rest, ok := CutText(data)
	if ok {
		cells, rest, ok = CutText(rest)
	}
	if !ok {
		return "", "", "", ErrDamaged
	}
	return key, cells, rest, nil
}

// ParseRows appends the rows that [AppendRow] wrote, as [Parse] does their cells.
func ParseRows(rows []Row, data string, at int64) ([]Row, error) {
	var all []Cell
	for data != "" {
		key, cells, rest, err := CutRow(data)
		if len(all) == cap(all) { // one allocation for many rows, going by this one
			all = make([]Cell, 0, min((len(data)+len(cells))/max(len(data)-len(rest), 1), 512))
		}
		start := len(all)
		if err == nil {
			all, err = Parse(all, cells, at)
		}
		if err != nil {
			return nil, err
		}
		rows, data = append(rows, Row{key, all[start:len(all):len(all)]}), rest
	}
	return rows, nil
}

// AppendText appends some bytes after their length.
func AppendText(dst []byte, text string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

// CutText takes what [AppendText] wrote from the start of some bytes.
func CutText(data string) (text, rest string, ok bool) {
	n, rest, ok := cutUvarint(data)
	if !ok || n > uint64(len(rest)) {
		return "", "", false
	}
	return rest[:n], rest[n:], true
}

func cutUvarint(data string) (n uint64, rest string, ok bool) {
	for i := 0; i < len(data) && i < 9; i++ {
		if n |= uint64(data[i]&0x7f) << (7 * i); data[i] < 0x80 {
			return n, data[i+1:], true
		}
	}
	return 0, "", false
}
