// Package jsonl reads JSON Lines and arrays of JSON objects, whose keys are the
// columns, and writes JSON Lines.
package jsonl

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
	"example.com/drover/functions/table/internal/cell"
	"example.com/drover/functions/table/internal/settings"
	"example.com/drover/functions/table/internal/source"
)

// A census finds the columns of the rows that it is shown.
type census struct {
	objects
	settings *settings.Settings
	top      shape
	position func(int64) string

	sampling    bool
	rows, bytes int   // of the sample
	fault       error // the sample's first
}

// takeSample returns a census of a file's first rows.
func takeSample(t *source.Text, s *settings.Settings) (*census, error) {
	c := &census{settings: s, position: t.SamplePosition, sampling: true, bytes: len(t.Sample)}
	c.objects = objects{whole: t.Format != mr.JSONLines && spansLines(t.Sample), row: c.add, flush: func() error { return nil }}
	c.reject = func(line int64, _ string, reason error) error {
		c.fault = cmp.Or(c.fault, fmt.Errorf("line %d: %w", line+1, reason))
		return nil
	}
	var fault, err error
	if c.whole {
		if c.bytes, fault, err = c.stream(t.Sample, t.All); fault != nil && t.All {
			return nil, mr.Fatal(fmt.Errorf("%s: %w", t.SamplePosition(c.line), fault))
		}
	} else {
		err = c.lines(t.Sample)
	}
	for _, m := range c.top.members {
		m.tally.EndSample()
	}
	c.sampling, c.line, c.inArray = false, 0, false
	if err == nil && c.rows == 0 && c.fault != nil {
		err = c.fault
	}
	return c, t.Refuse(err)
}

func (c *census) add(_ string, members []member, line int64) error {
	for _, m := range members {
		s := c.top.member(m.key, members, c.settings)
		if len(c.top.members) > format.MaxColumns {
			return mr.Fatal(format.ErrColumns)
		}
		if !isNull(m.value, c.settings) {
			s.add(m.value, cell.Origin{Line: line, Position: c.position}, 0)
		}
		if c.sampling {
			s.sample = append(s.sample, m.value)
		}
	}
	c.rows++
	return nil
}

func isNull(raw string, s *settings.Settings) bool {
	return raw[0] == 'n' || len(s.Nulls) > 0 && slices.Contains(s.Nulls, textOf(raw))
}

func (c *census) file(t *source.Text) *format.File {
	f := &format.File{Path: t.Path, Kind: format.JSON, Size: t.Size, Whole: c.whole, How: "JSON Lines"}
	if c.whole {
		f.How = "JSON, as one piece"
	}
	for _, m := range c.top.members {
		f.Columns = append(f.Columns, m.column())
	}
	for _, declared := range c.settings.Columns {
		if !slices.ContainsFunc(f.Columns, func(other format.Column) bool { return format.Fold(other.Name) == format.Fold(declared.Name) }) {
			f.Columns = append(f.Columns, format.Column{Name: declared.Name, Type: declared.Type})
		}
	}
	return f
}

// Describe is [format.Reader.Describe].
func Describe(t *source.Text, s *settings.Settings) (*format.File, error) {
	c, err := takeSample(t, s)
	if err == nil && c.rows == 0 && !t.All { // the first row is longer than the sample
		c.position, c.bytes = t.Position, int(t.Size)
		enough := errors.New("a row has been seen")
		c.flush = func() error { return map[bool]error{true: enough}[c.rows > 0] }
		if err = c.read(t); errors.Is(err, enough) {
			err = nil
		}
	}
	if err != nil || c.rows == 0 {
		return nil, err
	}
	f := c.file(t)
	f.Rows = t.Rows(c.rows, c.bytes)
	for i, m := range c.top.members {
		f.Columns[i].Provisional = !t.All
		cell.Estimate(&f.Columns[i], m.sample, f.Rows)
	}
	return f, nil
}

// Survey is [format.Reader.Survey].
func Survey(t *source.Text, s *settings.Settings) (*format.File, error) {
	c, err := takeSample(t, s)
	if err != nil || c.whole && t.Offset > 0 {
		return nil, err
	}
	c.position, c.reject = t.Position, func(int64, string, error) error { return nil }
	if err := c.read(all(t, c.whole)); err != nil {
		return nil, err
	}
	f := c.file(t)
	f.Counted = true // of no rows, which adds nothing to the estimates
	return f, nil
}

// all returns the piece or, for the first piece of a file that is not to be cut, the whole file.
func all(t *source.Text, whole bool) *source.Text {
	if whole && t.Length < t.Size {
		return t.ToEnd()
	}
	return t
}

// A key knows its positions among a request's fields.
type key struct {
	raw    string
	fields []int
	known  bool
	row    int64 // the last that had it
}

// A scanner puts rows into a batch.
type scanner struct {
	objects
	settings *settings.Settings
	request  *format.Request
	batch    *cell.Batch

	names []string        // the keys that are known to be columns of their own
	keys  map[string]*key // as they are written, up to MaxColumns of them
	last  []*key          // those of the last row, which the next is likely to have
	rows  int64
}

// Scan is [format.Reader.Scan]. Its rows are a [*cell.Batch].
func Scan(t *source.Text, s *settings.Settings, request *format.Request, fn func(format.Rows) error) error {
	whole := t.Format != mr.JSONLines && spansLines(t.Sample)
	if whole && t.Offset > 0 {
		return nil
	}
	wanted := slices.Clone(request.Fields)
	for _, declared := range s.Columns { // a value that belies --columns rejects its row in every query
		if declared.Type.Kind != column.Null && !slices.ContainsFunc(wanted, func(f column.Field) bool { return f.Name == declared.Name }) {
			wanted = append(wanted, declared)
		}
	}
	fields := make([]cell.Field, len(wanted))
	var containers packer
	for i, f := range wanted {
		convention := cell.Of(s, f.Name).InJSON()
		if f.Type.Kind == column.Text {
			convention.Role = cell.Inferred
		}
		fields[i] = cell.Field{Field: f, Convention: convention, Bare: true, Slack: true, Convert: func(raw string) (column.Value, error) {
			if holds(&f.Type, raw) {
				return containers.value(&f.Type, raw)
			}
			return valueOf(&convention, f.Type, raw)
		}}
	}
	r := &scanner{settings: s, request: request, batch: cell.NewBatch(fields, request, t, fn), keys: map[string]*key{}}
	r.names = slices.Concat(request.Known, request.Names, format.Names(wanted))
	r.objects = objects{whole: whole, row: r.add, flush: r.batch.Flush, reject: func(line int64, record string, reason error) error {
		if err := r.batch.Flush(); err != nil { // which may reject earlier rows
			return err
		}
		return t.Reject(line, []byte(record), reason)
	}}
	return r.read(all(t, whole))
}

func (r *scanner) lookup(raw string) *key {
	k := r.keys[raw]
	if k != nil {
		return k
	}
	name := textOf(raw)
	k = &key{raw: strings.Clone(raw), known: r.request.Known == nil || settings.Among(r.request.Known, name)}
	for i, f := range r.batch.Fields {
		if f.Name == name || format.Fold(f.Name) == format.Fold(name) && !slices.Contains(r.names, name) {
			k.fields = append(k.fields, i)
		}
	}
	if len(r.keys) < format.MaxColumns {
		r.keys[k.raw] = k
	}
	return k
}

func (r *scanner) add(record string, members []member, line int64) error {
	b := r.batch
	if b.Size == b.Room() {
		if err := b.MakeRoom(); err != nil {
			return err
		}
	}
	for i := range b.Fields {
		b.Fields[i].Cells[b.Size] = ""
	}
	r.rows++
	emptyIsNull := r.settings.AsText
	for i, m := range members {
		if i == len(r.last) {
			r.last = append(r.last, r.lookup(m.key))
		} else if r.last[i].raw != m.key {
			r.last[i] = r.lookup(m.key)
		}
		k := r.last[i]
		twice := k.row == r.rows
		if k.row = r.rows; !k.known {
			return fmt.Errorf("%w: a row has the new key %.60s", format.ErrMisfit, m.key)
		}
		for _, field := range k.fields {
			place := &b.Fields[field].Cells[b.Size]
			if *place != "" && !twice && r.request.Provisional {
				return fmt.Errorf("%w: a row has the key %.60s in two spellings", format.ErrMisfit, m.key)
			}
			if twice = twice || *place != ""; !isNull(m.value, r.settings) && (!emptyIsNull || m.value != `""`) {
				*place = m.value
			}
		}
		if twice {
			return r.reject(line, record, fmt.Errorf("the row has two keys for the column %.60s", m.key))
		}
	}
	b.Records[b.Size], b.Lines[b.Size] = record, line
	b.Size++
	return nil
}
