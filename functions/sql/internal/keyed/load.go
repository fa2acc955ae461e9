package keyed

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/sql/internal/flow"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/scalar"
	"example.com/drover/functions/suggest"
	"example.com/drover/functions/table/cells"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
	"example.com/drover/functions/table/sorted"
)

// keyOf returns the position of the key among the columns of a result that can be loaded.
func keyOf(names []string, key string) (int, error) {
	at := format.Find(names, key)
	if at < 0 {
		return 0, fmt.Errorf("--key: the result has no column %q%s", key, suggest.Nearest(key, names))
	} else if len(names) == 1 {
		return 0, errors.New("the result has only its key, and a row of a keyed table needs a column")
	}
	for i, name := range names {
		switch err := cells.CheckColumn(name); {
		case slices.Contains(names[:i], name):
			return 0, fmt.Errorf("the result has two columns named %q", name)
		case i == at:
		case err != nil:
			return 0, err
		case format.Fold(name) == Key:
			return 0, fmt.Errorf("the column %q would be taken for the table's key: leave it out, or give it another name with AS", name)
		}
	}
	return at, nil
}

// Order makes a query give its key as text, and its rows in the order of that.
func Order(q *logical.Query, key string) error {
	at, err := keyOf(q.Names, key)
	if err != nil {
		return mr.Fatal(err)
	}
	if c := q.Root.Columns[at]; !verbatim(c.Type) {
		project := &logical.Node{Op: logical.Project, Inputs: []*logical.Node{q.Root}, Estimate: q.Root.Estimate}
		for i, c := range q.Root.Columns {
			e := c.Expr()
			if i == at {
				e, _ = scalar.Cast(e, column.Text.Type(), false) // every type has its text
			}
			project.Exprs, project.Columns = append(project.Exprs, e), append(project.Columns, q.NewColumn(c.Name, e.Type))
		}
		q.Root = project
	}
	q.Root = &logical.Node{
		Op: logical.Sort, Inputs: []*logical.Node{q.Root}, Columns: q.Root.Columns, Estimate: q.Root.Estimate,
		Order: []logical.SortKey{{Column: q.Root.Columns[at].ID}},
	}
	return nil
}

// A loader writes a task's rows as a part of a run.
type loader struct {
	task    *mr.Task
	writer  *sorted.Writer
	fields  []column.Field
	key     int
	columns []int // the others, in the order of their names

	row     []cells.Cell
	scratch [][]byte // for each field
	touched byte
}

// NewLoader returns the sink of a query that has been through [Order].
// A column that the table has already, perhaps in another letter case, keeps the table's spelling.
func NewLoader(t *mr.Task, fields []column.Field, key string, known []string) (flow.Sink, error) {
	names := format.Names(fields)
	at, err := keyOf(names, key)
	fields = slices.Clone(fields)
	for i, name := range names {
		if k := format.FindAmong(known, name, names); k >= 0 && i != at {
			names[i], fields[i].Name = known[k], known[k] // no later column can take it too
		}
	}
	l := &loader{task: t, fields: fields, key: at, scratch: make([][]byte, len(fields))}
	var declared []sorted.Column
	for i, f := range fields {
		c := sorted.Column{Name: f.Name, Type: f.Type}
		if f.Type.Kind == column.Bytes {
			c.Type, c.Binary = column.Text.Type(), true
		}
		if i != at {
			l.columns, declared = append(l.columns, i), append(declared, c)
		}
	}
	slices.SortFunc(l.columns, func(a, b int) int { return strings.Compare(fields[a].Name, fields[b].Name) })
	l.writer = sorted.NewWriter(t, declared...)
	return l, mr.Fatal(err)
}

func (l *loader) Push(b *column.Batch) error {
	const note = mr.Note + "rows have only NULL beside their key; they delete those cells, and a row without cells is absent"
	l.touch(b)
	for row := range b.Len {
		if b.Columns[l.key].IsNull(row) {
			return l.fail(fmt.Errorf("--key: a row's %s is NULL", l.fields[l.key].Name))
		}
		key, filled := b.Columns[l.key].Text(row), false
		l.row = l.row[:0]
		for _, i := range l.columns {
			c, v := cells.Cell{Column: l.fields[i].Name}, b.Columns[i]
			switch {
			case v.IsNull(row):
				c.Deleted = true
			case verbatim(v.Type):
				c.Value = v.Text(row)
			default:
				l.scratch[i] = column.AppendText(l.scratch[i][:0], v.Type, v.Value(row))
				c.Value = column.Borrow(l.scratch[i])
			}
			l.row, filled = append(l.row, c), filled || !c.Deleted
		}
		if err := cells.CheckKey(key); err != nil {
			return l.fail(fmt.Errorf("--key: %w", err))
		}
		if !filled {
			l.task.Count(note, 1)
		}
		if err := l.writer.Add(key, l.row); errors.Is(err, sorted.ErrRepeated) {
			return l.fail(fmt.Errorf("--key: several rows have %.60q as their %s; keep one of each, as with GROUP BY or QUALIFY", key, l.fields[l.key].Name))
		} else if err != nil {
			return cmp.Or(err, l.Finish())
		}
	}
	return nil
}

// touch reads a little of each text. Sorted rows lie all over memory, and this loop waits for many of them at once.
func (l *loader) touch(b *column.Batch) {
	var sum byte
	for _, v := range b.Columns {
		for i := 0; v.Held == column.Texts && i < len(v.Texts); i++ {
			if text := v.Texts[i]; text != "" {
				sum += text[0] + text[len(text)/2] + text[len(text)-1]
			}
		}
	}
	l.touched = sum
}

func (l *loader) fail(err error) error {
	_, _ = l.writer.Close() // the part is not wanted
	return mr.Fatal(err)
}

func (l *loader) Finish() error { return l.writer.End(nil) }
