package database

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"strings"

	"example.com/drover/functions/table/column"
)

// Begin has connections take their snapshots while this one keeps the table's writers out, which
// takes a moment. This one cannot join them, since that would end its lock.
func (c *mysql) Begin(ctx context.Context, t *Table, connections int, dial func() (Conn, error)) (readers []Conn, fewer string, err error) {
	begin := func(c Conn) error {
		return execAll(ctx, c, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
	}
	shares := false
	if t != nil && connections > 2 {
		if shares, err = c.transactional(ctx, t); err != nil {
			return nil, "", err
		}
	}
	if !shares {
		return []Conn{c}, "MySQL shares a snapshot only of one InnoDB table, among three connections or more", begin(c)
	}
	readers, failure := joinAll(connections-1, dial, func(Conn) error { return nil })
	if len(readers) > 0 {
		// Writers queue behind a lock that waits, so it must not wait for long.
		err = execAll(ctx, c, "SET lock_wait_timeout = 1, innodb_lock_wait_timeout = 1, wait_timeout = 5, autocommit = 0", "LOCK TABLES "+t.Quoted+" READ")
		for i := 0; err == nil && i < len(readers); i++ {
			err = begin(readers[i])
		}
		if err = cmp.Or(err, execAll(ctx, c, "UNLOCK TABLES", "COMMIT")); err != nil { // which also proves that the lock has held
			for _, other := range readers[1:] {
				other.Close()
			}
			return readers[:1], "the table could not be locked for a moment: " + err.Error(), begin(readers[0])
		}
	}
	if failure != nil {
		fewer = failure.Error()
	}
	if len(readers) == 0 {
		return []Conn{c}, fewer, begin(c)
	}
	return readers, fewer, nil
}

var mysqlKinds = map[string]column.Kind{
	"YEAR": column.Int, "DECIMAL": column.Decimal, "FLOAT": column.Float, "DOUBLE": column.Double, "JSON": column.JSON,
	"DATE": column.Date, "TIME": column.Time, "DATETIME": column.Timestamp, "TIMESTAMP": column.TimestampTZ,
	"GEOMETRY": column.Bytes, "VECTOR": column.Bytes, "BINARY": column.Bytes, "VARBINARY": column.Bytes,
}

func (c *mysql) Describe(ctx context.Context, query string) (columns []Column, err error) {
	rows, err := c.conn.QueryContext(ctx, "SELECT * FROM "+Subquery(query)+" LIMIT 0")
	if err != nil {
		return nil, explainMySQL(err)
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	for _, t := range types {
		col := Column{Field: column.Field{Name: t.Name()}, source: t.DatabaseTypeName()}
		col.Type = cmp.Or(mysqlKinds[col.source], column.Text).Type()
		switch precision, scale, _ := t.DecimalSize(); {
		case col.source == "BIT", col.source == "UNSIGNED BIGINT":
			col.Type = column.DecimalOf(20, 0)
		case strings.HasSuffix(col.source, "INT"):
			col.Type = column.Int.Type()
		case strings.HasSuffix(col.source, "BLOB"):
			col.Type = column.Bytes.Type()
		case col.source == "TIME":
			col.survey = []string{"MAX({} < '00:00:00' OR {} > '24:00:00')"}
		case col.source == "DECIMAL":
			if col.Type, col.scale = column.DecimalOf(int(precision), int(scale)), int(scale); precision > column.MaxDigits {
				col.survey = []string{"MAX(LENGTH(TRUNCATE(ABS({}), 0)))", fmt.Sprint(scale)}
			}
		}
		columns = append(columns, col)
	}
	return columns, explainMySQL(err)
}

func (c *mysql) Key(ctx context.Context, t *Table) ([]string, error) {
	return firsts(c.Ask(ctx, `SELECT column_name FROM information_schema.statistics
		WHERE table_schema = ? AND table_name = ? AND index_name = 'PRIMARY' ORDER BY seq_in_index`, t.Schema, t.Name))
}

func (c *mysql) Extents(context.Context, *Table, int) ([]string, error) { return nil, nil }

// Read prepares its query, since only then do floating numbers come with all their digits.
func (c *mysql) Read(ctx context.Context, query string, args []string, columns []Column, fn func(*column.Batch) error) (zeros int64, err error) {
	named := make([]driver.NamedValue, len(args))
	for i, arg := range args {
		named[i] = driver.NamedValue{Ordinal: i + 1, Value: arg}
	}
	g := newGatherer(columns, fn)
	err = c.conn.Raw(func(raw any) error {
		statement, err := raw.(driver.ConnPrepareContext).PrepareContext(ctx, query)
		if err != nil {
			return err
		}
		defer statement.Close()
		rows, err := statement.(driver.StmtQueryContext).QueryContext(ctx, named)
		if err != nil {
			return err
		}
		for cells := make([]driver.Value, len(columns)); err == nil; {
			if err = rows.Next(cells); errors.Is(err, io.EOF) {
				return cmp.Or(rows.Close(), g.flush())
			}
			for i := 0; err == nil && i < len(cells); i++ {
				v, fits := decodeMySQL(&columns[i], cells[i])
				if !fits {
					err = g.misfit(i, fmt.Errorf("%.40q", cells[i]))
				}
				zeros += column.Bit(v.Null && cells[i] != nil)
				g.add(i, v)
			}
			if err == nil {
				err = g.endRow()
			}
		}
		_ = raw.(io.Closer).Close() // closing the rows would read all the rest
		return err
	})
	return zeros, explainMySQL(cmp.Or(context.Cause(ctx), err))
}

// decodeMySQL borrows a cell. A date of zeros is NULL.
func decodeMySQL(c *Column, cell driver.Value) (v column.Value, fits bool) {
	var text string
	switch cell := cell.(type) {
	case nil:
		return column.NullValue, true
	case int64:
		return column.DecimalValue(c.Type, column.Widen(cell)), c.Type.Kind == column.Int || c.Type.Kind == column.Decimal && c.Type.Scale == 0
	case float32:
		return column.Value{Float: float64(cell)}, c.Type.Storage() == column.Floats
	case float64:
		return column.Value{Float: cell}, c.Type.Kind == column.Double
	case []byte:
		text = column.Borrow(cell)
	default:
		return v, false
	}
	switch kind := c.Type.Kind; {
	case c.Type.Storage() == column.Texts:
		return column.Value{Text: text}, true
	case c.source == "BIT":
		for _, b := range []byte(text) {
			v.Wide.Lo = v.Wide.Lo<<8 | uint64(b)
		}
		return v, len(text) <= 8
	case kind == column.Decimal, kind == column.Int:
		digits, fits := parseDecimal(text, int(c.Type.Scale))
		return column.DecimalValue(c.Type, digits), fits
	case kind == column.Time:
		nanos, fits := column.ParseClock(text)
		return column.Value{Int: nanos / 1000}, fits
	case strings.Trim(text, "0-:. ") == "":
		return column.NullValue, true
	}
	m, fits := column.ParseMoment(text)
	if v.Int = m.Micros(); c.Type.Kind == column.Date {
		v.Int = m.Days
	}
	return v, fits
}

// parseDecimal returns the digits of a number that has just so many after its point.
func parseDecimal(text string, scale int) (w column.Wide, fits bool) {
	digits, negative := strings.CutPrefix(text, "-")
	whole, fraction, _ := strings.Cut(digits, ".")
	if whole = strings.TrimLeft(whole, "0"); len(fraction) != scale || len(whole)+scale > column.MaxDigits {
		return w, false
	}
	for _, part := range [...]string{whole, fraction} {
		for _, b := range []byte(part) {
			if b-'0' > 9 {
				return w, false
			} else if w.Hi == 0 && w.Lo < 1e18 {
				w.Lo = w.Lo*10 + uint64(b-'0')
			} else {
				w, _ = w.Mul(column.Widen(10))
				w, _ = w.Add(column.Widen(int64(b - '0')))
			}
		}
	}
	if negative {
		w = w.Neg()
	}
	return w, true
}
