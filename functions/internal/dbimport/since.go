package dbimport

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sort"

	"github.com/fxamacker/cbor/v2"
	"github.com/zeebo/xxh3"

	"example.com/drover/functions/internal/database"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

const (
	markVersion = 1
	// overlap is how many rows below the greatest value the next import looks at again. A
	// transaction may commit long after it has taken its values, which are then not the greatest.
	overlap = 100_000
	// maxRemembered bounds those, with the rows that have the greatest value or NULL.
	maxRemembered = 2_000_000
)

// A mark says which rows the imports so far have taken: all up to a floor, and of the rest those that it lists.
type mark struct {
	Version int    `cbor:"version"`
	Number  int    `cbor:"number"`
	Of      string `cbor:"of"` // what they have read, and how
	// Key has the columns that tell rows apart, or none if it takes them all.
	Key   []string `cbor:"key"`
	Floor []byte   `cbor:"floor"` // as the database spells it, or nil
	Rows  []byte   `cbor:"rows"`  // sorted traces
}

// A trace stands for a row: the hashes of its value in the column, and of what tells it apart.
type trace struct{ value, row uint64 }

func (p trace) compare(q trace) int {
	if p.value != q.value {
		return cmp.Compare(p.value, q.value)
	}
	return cmp.Compare(p.row, q.row)
}

// An increment finds the rows that the last mark does not cover, and makes the next.
type increment struct {
	*source
	by         int   // the column
	key        []int // the columns of a trace's row
	last, next mark

	taken  []trace // of the last mark
	met    []bool  // which of them have come again
	steady map[uint64]bool
	traces []trace // of the next

	text  []byte
	rows  []int32
	batch column.Batch
}

func newIncrement(s *source, kind format.Kind) (_ *increment, err error) {
	n := &increment{source: s}
	if n.by, err = s.column("since"); err != nil {
		return nil, err
	}
	what := fmt.Sprintf("the query %016x", xxh3.Hash(bytes.Join(bytes.Fields([]byte(s.statement)), []byte(" "))))
	if s.table != nil {
		what = s.table.String()
	}
	n.next = mark{Version: markVersion, Of: fmt.Sprintf("%s of the database %s, since %s, as %s", what, s.conn.Name(), n.since().Name, kind)}
	data, err := os.ReadFile(filepath.Join(s.task.Dir, mr.MarkFile))
	switch {
	case errors.Is(err, fs.ErrNotExist) || s.task.Dir == "":
		if err = nil; s.table != nil {
			n.next.Key, err = s.conn.Key(s.task.Context(), s.table)
		}
		n.next.Key = slices.DeleteFunc(n.next.Key, func(name string) bool { return !slices.Contains(s.names(), name) })
	case err != nil:
	case cbor.Unmarshal(data, &n.last) != nil || n.last.Version != markVersion || len(n.last.Rows)%16 != 0:
		return nil, mr.Fatal(errors.New("the output's _since file is damaged, or of a later release; --overwrite imports everything anew"))
	case n.last.Of != n.next.Of:
		return nil, mr.Fatal(fmt.Errorf("the output holds %s, and this is %s; choose another, or pass --overwrite to start anew", n.last.Of, n.next.Of))
	default:
		n.next.Number, n.next.Key, n.next.Floor = n.last.Number+1, n.last.Key, n.last.Floor
	}
	for rest := range slices.Chunk(n.last.Rows, 16) {
		n.taken = append(n.taken, trace{binary.BigEndian.Uint64(rest), binary.BigEndian.Uint64(rest[8:])})
	}
	n.met, n.last.Rows = make([]bool, len(n.taken)), nil
	for _, name := range n.next.Key {
		if n.key = append(n.key, slices.Index(s.names(), name)); slices.Contains(n.key, -1) {
			return nil, mr.Fatal(fmt.Errorf("the column %q, which told the output's rows apart, is gone; pass --overwrite to start anew", name))
		}
	}
	for i := 0; len(n.next.Key) == 0 && i < len(s.columns); i++ {
		n.key = append(n.key, i)
	}
	return n, err
}

func (n *increment) since() database.Column { return n.columns[n.by] }

// above selects the rows that are above a floor, or NULL.
func (n *increment) above(floor []byte) selection {
	if floor == nil {
		return n.all()
	}
	return n.all().compare(n.since(), "(%[1]s > %[2]s OR "+n.conn.IsNull("%[1]s")+")", string(floor))
}

// unread selects the rows that may be new.
func (n *increment) unread() selection { return n.above(n.last.Floor) }

// ranges settles the next floor, and divides the unread rows.
func (n *increment) ranges() (ranges []selection, err error) {
	ctx, name, known := n.task.Context(), n.conn.Quote(n.since().Name), n.all()
	if n.last.Floor != nil {
		known = known.compare(n.since(), "%s > %s", string(n.last.Floor))
	}
	nth := func(s selection, offset int) ([][]string, error) {
		return n.conn.Ask(ctx, fmt.Sprintf("%s ORDER BY 1 DESC LIMIT 1 OFFSET %d", s.notNull(n.since()).of(name), offset), s.args...)
	}
	found, err := nth(known, 0)
	if err == nil && len(found) > 0 {
		found, err = nth(known.compare(n.since(), "%s < %s", found[0][0]), overlap)
	} else if err == nil && n.last.Floor != nil {
		err = n.checkBegunAnew()
	}
	if err == nil && len(found) > 0 {
		n.next.Floor = append([]byte{}, found[0][0]...)
		ranges, err = n.divide(known.compare(n.since(), "%s <= %s", found[0][0]))
	} else if err == nil && n.task.Options.Has("split-by") {
		_, err = n.column("split-by")
	}
	if err == nil && len(n.next.Key) == 0 && len(n.taken) > 0 {
		err = n.findSteady()
	}
	newest := n.above(n.next.Floor)
	newest.remembered = true
	return append([]selection{newest}, ranges...), err
}

// checkBegunAnew refuses a source that has rows, but has lost all those above the floor: its new ones would never be taken.
func (n *increment) checkBegunAnew() error {
	rows, err := n.conn.Ask(n.task.Context(), n.all().notNull(n.since()).of("1")+" LIMIT 1")
	if err != nil || len(rows) == 0 {
		return err
	}
	return mr.Fatal(fmt.Errorf("the column %s had passed %q, and now no row does, as if the table had begun anew; choose another output, or pass --overwrite", n.since().Name, n.last.Floor))
}

// findSteady finds the values that have as many rows as they had. Without a key, that is what tells a changed row from a new one.
func (n *increment) findSteady() error {
	gained := map[uint64]int32{}
	for _, p := range n.taken {
		gained[p.value]--
	}
	unread := n.unread()
	_, err := n.conn.Read(n.task.Context(), unread.of(n.conn.Quote(n.since().Name)), unread.args, n.columns[n.by:n.by+1], func(b *column.Batch) error {
		for row := range b.Len {
			value := n.hash(b, row, 0)
			if _, had := gained[value]; had {
				gained[value]++
			}
		}
		n.task.Progress()
		return nil
	})
	n.steady = map[uint64]bool{}
	for value, more := range gained {
		n.steady[value] = more == 0
	}
	return err
}

// hash goes by the text of some cells, so that it outlasts a column's getting more digits.
func (n *increment) hash(b *column.Batch, row int, columns ...int) uint64 {
	n.text = n.text[:0]
	for _, i := range columns {
		v, start := b.Columns[i], len(n.text)
		if v.IsNull(row) {
			n.text = append(n.text, 0)
			continue
		}
		if n.text = column.AppendText(n.text, v.Type, v.Value(row)); v.Type.Scale > 0 {
			n.text = bytes.TrimSuffix(bytes.TrimRight(n.text, "0"), []byte("."))
		}
		n.text = append(binary.BigEndian.AppendUint32(n.text, uint32(len(n.text)-start)), 1)
	}
	return xxh3.Hash(n.text)
}

// fresh returns the rows of a batch that no earlier import has taken.
func (n *increment) fresh(b *column.Batch, remember bool) (*column.Batch, error) {
	if !remember && len(n.taken) == 0 {
		return b, nil
	}
	n.rows = n.rows[:0]
	for row := range b.Len {
		p := trace{n.hash(b, row, n.by), n.hash(b, row, n.key...)}
		if remember {
			n.traces = append(n.traces, p)
		}
		if !n.steady[p.value] && !n.meet(p) {
			n.rows = append(n.rows, int32(row))
		}
	}
	if len(n.traces) > maxRemembered {
		return nil, mr.Fatal(fmt.Errorf("about %d rows or more have the greatest value of %s, or NULL; --since needs a column that tells them apart", maxRemembered, n.since().Name))
	}
	n.batch.Gather(b, n.rows)
	return &n.batch, nil
}

// meet reports whether the last mark has a trace that has not come again yet. Equal rows come in their number.
func (n *increment) meet(p trace) bool {
	// Those that have come are the first of their equals.
	first := sort.Search(len(n.taken), func(i int) bool { return n.taken[i].compare(p) > 0 || n.taken[i] == p && !n.met[i] })
	if first == len(n.taken) || n.taken[first] != p {
		return false
	}
	n.met[first] = true
	return true
}

func (n *increment) writeMark() error {
	slices.SortFunc(n.traces, trace.compare)
	for _, p := range n.traces {
		n.next.Rows = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(n.next.Rows, p.value), p.row)
	}
	if err := n.task.BeginMark(n.next.Number); err != nil {
		return err
	}
	return cbor.NewEncoder(n.task).Encode(n.next)
}
