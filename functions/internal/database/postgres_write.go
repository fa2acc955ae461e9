package database

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/column"
)

func (c *postgres) Slots(ctx context.Context, t *Table) (slots []Slot, err error) {
	if t.kind != "r" && t.kind != "p" {
		return nil, mr.Fatal(fmt.Errorf("%v is a view or a foreign table; name a table", t))
	}
	// A domain is judged by the type beneath it, and an array by its elements.
	rows, err := c.Ask(ctx, `WITH RECURSIVE base AS (
			SELECT attnum, atttypid AS id, atttypmod AS modifier FROM pg_attribute WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped
			UNION ALL SELECT attnum, typbasetype, greatest(modifier, typtypmod) FROM base JOIN pg_type t ON t.oid = id AND typtype = 'd')
		SELECT attname, format_type(atttypid, atttypmod), CASE typcategory WHEN 'A' THEN typelem ELSE id END, modifier, typcategory, attgenerated, attidentity
		FROM base JOIN pg_type t ON t.oid = id AND typtype <> 'd' JOIN pg_attribute a ON attrelid = $1::regclass AND a.attnum = base.attnum ORDER BY a.attnum`, t.Quoted)
	for _, row := range rows {
		s := postgresSlot(uint32(atoi(row[2])), int32(atoi(row[3])))
		if s.array = row[4] == "A"; row[4] == "S" || row[4] == "E" {
			s.class = textual
		}
		s.Name, s.Quoted, s.declared, s.Generated, s.fixed = row[0], c.Quote(row[0]), row[1], row[5] != "", row[6] == "a"
		slots = append(slots, s)
	}
	return slots, err
}

func postgresSlot(oid uint32, modifier int32) Slot {
	switch postgresKinds[oid] {
	case column.Int:
		return Slot{class: number}
	case column.Decimal:
		if _, scale := numericModifier(modifier); modifier >= 0 {
			return Slot{class: number, places: max(scale, 0)}
		}
		return Slot{class: number, places: anyPlaces}
	case column.Bytes:
		return Slot{class: binary}
	case column.JSON:
		return Slot{class: jsonDoc}
	case column.Date:
		return Slot{class: day}
	case column.Time, column.Timestamp, column.TimestampTZ:
		return Slot{class: clock, places: int(min(uint32(modifier), 6))}
	}
	return Slot{}
}

func (c *postgres) newSlot(f column.Field, _ bool) Slot {
	if f.Type.Kind == column.List && !f.Type.Element().IsNested() {
		s := c.newSlot(column.Field{Name: f.Name, Type: f.Type.Element()}, false)
		s.array, s.declared = true, s.declared+"[]"
		return s
	}
	s := slotOf(c, f)
	s.declared = cmp.Or(map[column.Kind]string{
		column.Null: "text", column.Bool: "boolean", column.Int: "bigint", column.Decimal: f.Type.String(), column.Float: "real", column.Double: "double precision",
		column.Text: "text", column.Bytes: "bytea", column.Date: "date", column.Time: "time", column.Timestamp: "timestamp", column.TimestampNS: "timestamp",
		column.TimestampTZ: "timestamptz", column.Interval: "interval",
	}[f.Type.Kind], "jsonb")
	return s
}

func (c *postgres) Cascades(ctx context.Context, t *Table) (string, error) {
	return first(c.Ask(ctx, `SELECT conrelid::regclass FROM pg_constraint WHERE confrelid = $1::regclass AND conrelid <> confrelid AND confdeltype IN ('c', 'n', 'd')`, t.Quoted))
}

func (c *postgres) Create(t *Table, definitions string) string {
	return "CREATE TABLE IF NOT EXISTS " + t.Quoted + " (" + definitions + ")"
}

// Stage makes a table that a crash of the server empties, which a commit must notice.
func (c *postgres) Stage(staging, target *Table, slots []Slot) string {
	const create, with = "CREATE UNLOGGED TABLE ", " WITH (autovacuum_enabled = false)"
	if !target.Exists {
		return create + staging.Quoted + " (" + Definitions(slots) + ")" + with
	}
	return create + staging.Quoted + with + " AS SELECT " + List(slots) + " FROM " + target.Quoted + " WITH NO DATA"
}

func (c *postgres) Lock(ctx context.Context, name string) error {
	// A client that stops between two statements must not keep the lock.
	return execAll(ctx, c, "BEGIN ISOLATION LEVEL READ COMMITTED", "SET LOCAL idle_in_transaction_session_timeout = "+strconv.Itoa(1000*idleSeconds),
		fmt.Sprintf("SELECT pg_advisory_xact_lock(%d)", xxh3.HashString(name)>>1))
}

// Index only takes statistics, since the server can join by hashing.
func (c *postgres) Index(staging *Table, keys []Slot) string {
	return "ANALYZE " + staging.Quoted + " (" + List(keys) + ")"
}

func (c *postgres) Merge(staging, target *Table, slots, keys []Slot) []string {
	insert := fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %[2]s FROM %s s", target.Quoted, List(slots), staging.Quoted)
	if len(keys) == 0 {
		return []string{insert}
	}
	same := join(keys, "t.{} = s.{}", " AND ")
	var statements []string
	if set := updated(slots, keys); len(set) > 0 {
		statements = append(statements, fmt.Sprintf("UPDATE %s t SET %s FROM %s s WHERE %s", target.Quoted, join(set, "{} = s.{}", ", "), staging.Quoted, same))
	}
	return append(statements, fmt.Sprintf("%s WHERE NOT EXISTS (SELECT FROM %s t WHERE %s)", insert, target.Quoted, same))
}

// A copier sends rows as the text of a COPY.
type copier struct {
	slots []Slot
	pipe  *io.PipeWriter
	ended chan error
	rows  int64

	lines, cell []byte
}

func (c *postgres) Load(ctx context.Context, t *Table, slots []Slot) Loader {
	r, w := io.Pipe()
	l := &copier{slots: slots, pipe: w, ended: make(chan error, 1)}
	go func() {
		_, err := c.conn.CopyFrom(ctx, r, "COPY "+t.Quoted+" ("+List(slots)+") FROM STDIN")
		err = explainPostgreSQL(err)
		_ = r.CloseWithError(err)
		l.ended <- err
	}()
	return l
}

func (l *copier) Write(b *column.Batch) (err error) {
	for row := range b.Len {
		l.rows++
		for i, v := range b.Columns {
			if v.IsNull(row) {
				l.lines = append(l.lines, `\N`...)
			} else if l.cell, err = l.slots[i].appendPostgreSQL(l.cell[:0], &v.Type, v.Value(row)); err != nil {
				return mr.Fatal(l.slots[i].blame(l.rows, err))
			} else if v.Type.Storage() == column.Texts || l.slots[i].class == binary {
				l.lines = appendEscaped(l.lines, l.cell, &copyEscapes)
			} else {
				l.lines = append(l.lines, l.cell...)
			}
			l.lines = append(l.lines, '\t')
		}
		if l.lines[len(l.lines)-1] = '\n'; len(l.lines) >= 60<<10 || row == b.Len-1 {
			if _, err := l.pipe.Write(l.lines); err != nil {
				return err
			}
			l.lines = l.lines[:0]
		}
	}
	return nil
}

func (l *copier) Close() error {
	_ = l.pipe.Close() // it never fails
	return <-l.ended
}

func (l *copier) Abort() {
	_ = l.pipe.CloseWithError(context.Canceled)
	_ = l.Close() // the caller has an error of its own
}

// These have what follows a backslash in place of a byte.
var (
	copyEscapes  = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}
	arrayEscapes = [256]byte{'\\': '\\', '"': '"'}
)

func appendEscaped(dst, text []byte, escapes *[256]byte) []byte {
	from := 0
	for i, b := range text {
		if escapes[b] != 0 {
			dst, from = append(append(dst, text[from:i]...), '\\', escapes[b]), i+1
		}
	}
	return append(dst, text[from:]...)
}

// appendPostgreSQL appends, to nothing, a value as the input of the slot's type.
func (s *Slot) appendPostgreSQL(dst []byte, t *column.Type, v column.Value) (_ []byte, err error) {
	if s.array && t.Kind == column.List {
		return s.appendArray(dst, t.Element(), v)
	} else if items, ok := s.jsonItems(v.Text); ok {
		list := column.ListOf(column.Text.Type())
		return s.appendArray(dst, list.Element(), column.Nest(list, items...))
	} else if s.array { // text, which may spell an array
		return column.AppendText(dst, *t, v), nil
	}
	switch dst, err = s.appendValue(dst, t, v); {
	case err != nil:
	case s.class == binary:
		dst = hex.AppendEncode([]byte(`\x`), dst)
	case s.class == textual || s.class == jsonDoc:
	case t.Kind >= column.Date && t.Kind <= column.TimestampTZ && (dst[0] == '-' && dst[1] != 'i' || bytes.HasPrefix(dst, []byte("0000"))):
		end := 1 + bytes.IndexByte(dst[1:], '-') // of the year, of which 0 is 1 BC
		dst = fmt.Appendf(nil, "%04d%s BC", 1-atoi(string(dst[:end])), dst[end:])
	}
	return dst, err
}

// jsonItems reads text that is a flat array of JSON, for a slot of arrays. That is how MySQL holds a list, and CSV one of numbers.
func (s *Slot) jsonItems(text string) (items []column.Value, ok bool) {
	if !s.array || !strings.HasPrefix(text, "[") || !gjson.Valid(text) {
		return nil, false
	}
	for _, item := range gjson.Parse(text).Array() {
		if item.IsArray() && s.class != jsonDoc {
			return nil, false
		} else if item.Type != gjson.String || s.class == jsonDoc {
			item.Str = item.Raw
		}
		items = append(items, column.Value{Text: item.Str, Null: item.Type == gjson.Null})
	}
	return items, true
}

func (s *Slot) appendArray(dst []byte, element column.Type, v column.Value) (_ []byte, err error) {
	single := *s
	single.array = false
	dst = append(dst, '{')
	var item []byte
	for i, part := range column.Parts(nil, column.ListOf(element), v) {
		if i > 0 {
			dst = append(dst, ',')
		}
		switch {
		case part.Null:
			dst = append(dst, "NULL"...)
		case element.Kind == column.List && s.class != jsonDoc:
			dst, err = s.appendArray(dst, element.Element(), part)
		default:
			item, err = single.appendPostgreSQL(item[:0], &element, part)
			dst = append(appendEscaped(append(dst, '"'), item, &arrayEscapes), '"')
		}
		if err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), nil
}
