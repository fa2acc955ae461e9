package database

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/column"
)

var mysqlClasses = map[string]class{
	"char": textual, "varchar": textual, "text": textual, "enum": textual, "set": textual, "binary": binary, "varbinary": binary, "blob": binary,
	"int": number, "smallint": number, "bigint": number, "decimal": number, "bit": bits, "year": bits,
	"date": day, "time": clock, "datetime": clock, "timestamp": clock, "json": jsonDoc,
}

func (c *mysql) Slots(ctx context.Context, t *Table) (slots []Slot, err error) {
	if safe, err := c.transactional(ctx, t); err != nil {
		return nil, err
	} else if !safe {
		return nil, mr.Fatal(fmt.Errorf("%v (%s) cannot take all rows or none; name an InnoDB table", t, cmp.Or(t.kind, "a view")))
	}
	rows, err := c.Ask(ctx, `SELECT column_name, column_type, data_type, COALESCE(numeric_scale, datetime_precision), generation_expression, character_maximum_length > 190
		FROM information_schema.columns WHERE table_schema = ? AND table_name = ? ORDER BY ordinal_position`, t.Schema, t.Name)
	sizes := strings.NewReplacer("tiny", "", "medium", "", "long", "")
	for _, row := range rows {
		s := Slot{Name: row[0], Quoted: c.Quote(row[0]), declared: row[1], class: mysqlClasses[sizes.Replace(row[2])], places: atoi(row[3]), Generated: row[4] != ""}
		s.long = row[5] == "1" && row[2] != "enum" && row[2] != "set"
		slots = append(slots, s)
	}
	return slots, err
}

func (c *mysql) newSlot(f column.Field, key bool) Slot {
	const exactly = " CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"
	text, blob := "LONGTEXT"+exactly, "LONGBLOB"
	if key { // an index holds only so much
		text, blob = "VARCHAR(255)"+exactly, "VARBINARY(255)"
	}
	s := slotOf(c, f)
	s.long = key && f.Type.Storage() == column.Texts
	s.declared = cmp.Or(map[column.Kind]string{
		column.Null: text, column.Bool: "BOOLEAN", column.Int: "BIGINT", column.Decimal: f.Type.String(), column.Float: "FLOAT", column.Double: "DOUBLE",
		column.Text: text, column.Bytes: blob, column.Date: "DATE", column.Time: "TIME(6)", column.Timestamp: "DATETIME(6)", column.TimestampNS: "DATETIME(6)",
		column.TimestampTZ: "DATETIME(6)", column.Interval: text,
	}[f.Type.Kind], "JSON")
	return s
}

func (c *mysql) Cascades(ctx context.Context, t *Table) (string, error) {
	return first(c.Ask(ctx, `SELECT table_name FROM information_schema.referential_constraints WHERE unique_constraint_schema = ? AND referenced_table_name = ?
		AND (table_name <> referenced_table_name OR constraint_schema <> unique_constraint_schema) AND delete_rule IN ('CASCADE', 'SET NULL', 'SET DEFAULT')`, t.Schema, t.Name))
}

func (c *mysql) Create(t *Table, definitions string) string {
	return "CREATE TABLE IF NOT EXISTS " + t.Quoted + " (" + definitions + ") ENGINE = InnoDB"
}

// Stage gives the table a primary key, which some servers demand.
func (c *mysql) Stage(staging, target *Table, slots []Slot) string {
	key := staging.Name + "_row BIGINT AUTO_INCREMENT PRIMARY KEY"
	if !target.Exists {
		return c.Create(staging, key+", "+Definitions(slots))
	}
	// The outer join lets the columns be NULL, and so leaves that for the target to judge.
	return c.Create(staging, key) + " SELECT " + join(slots, "t.{}", ", ") + " FROM (SELECT 1) one LEFT JOIN " + target.Quoted + " t ON FALSE LIMIT 0"
}

// strictly makes errors of values that do not fit, and keeps a key of 0.
const strictly = "SET sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION'"

func (c *mysql) Lock(ctx context.Context, name string) error {
	// A client that stops between two statements must not keep the lock.
	if _, err := c.Exec(ctx, fmt.Sprint(strictly, ", autocommit = 0, wait_timeout = ", idleSeconds)); err != nil {
		return err
	}
	got, err := first(c.Ask(ctx, fmt.Sprintf("SELECT GET_LOCK('drover %x', @@lock_wait_timeout)", xxh3.HashString(name))))
	if err == nil && got != "1" {
		return errors.New("another export to the table has not ended")
	}
	return err
}

func (c *mysql) Index(staging *Table, keys []Slot) string {
	var parts []string
	for _, key := range keys[:min(len(keys), 4)] {
		if key.long { // four such prefixes fit in an index
			key.Quoted += "(190)"
		}
		parts = append(parts, key.Quoted)
	}
	return "ALTER TABLE " + staging.Quoted + " ADD INDEX (" + strings.Join(parts, ", ") + ")"
}

// Merge needs no index on the target: it can use that of the staged rows.
func (c *mysql) Merge(staging, target *Table, slots, keys []Slot) (statements []string) {
	if len(keys) > 0 {
		same := "t.{} = " + staging.Name + ".{}" // a DELETE cannot name an alias without a current database
		both := fmt.Sprintf("%s JOIN %s t ON %s", staging.Quoted, target.Quoted, join(keys, same, " AND "))
		if set := updated(slots, keys); len(set) > 0 {
			statements = append(statements, "UPDATE "+both+" SET "+join(set, same, ", "))
		}
		statements = append(statements, "DELETE "+staging.Quoted+" FROM "+both)
	}
	return append(statements, fmt.Sprintf("INSERT INTO %s (%s) SELECT %[2]s FROM %s", target.Quoted, List(slots), staging.Quoted))
}

// An inserter sends rows as the parameters of statements.
type inserter struct {
	*mysql
	ctx   context.Context
	table *Table
	slots []Slot

	rows     int64
	args     []any
	bytes    int
	prepared *sql.Stmt
	size     int // of its arguments
}

// A statement ends at either limit.
const statementArgs, statementBytes = 8192, 1 << 20

func (c *mysql) Load(ctx context.Context, t *Table, slots []Slot, _ []column.Type) Loader {
	return &inserter{mysql: c, ctx: ctx, table: t, slots: slots}
}

func (l *inserter) Write(b *column.Batch) error {
	for row := range b.Len {
		l.rows++
		for i, v := range b.Columns {
			arg, err := l.argument(&l.slots[i], &v.Type, v.Value(row))
			if err != nil {
				return mr.Fatal(l.slots[i].blame(l.rows, err))
			}
			l.args = append(l.args, arg)
		}
		if len(l.args) >= statementArgs || l.bytes >= statementBytes {
			if err := l.send(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *inserter) argument(s *Slot, t *column.Type, v column.Value) (any, error) {
	floating := t.Storage() == column.Floats
	switch {
	case v.Null:
		return nil, nil
	case floating && s.class != textual && (math.IsNaN(v.Float) || math.IsInf(v.Float, 0)):
		return nil, fmt.Errorf("MySQL has no %v", v.Float)
	case floating && s.class == other:
		return v.Float, nil
	case t.Kind == column.Int && s.class == number:
		return v.Int, nil
	}
	text, err := s.appendValue(make([]byte, 0, len(v.Text)), t, v)
	if l.bytes += len(text); t.Kind == column.TimestampTZ && s.class != textual {
		text = bytes.TrimSuffix(text, []byte("+00"))
	} else if n, no := strconv.ParseUint(string(text), 10, 64); s.class == bits && t.Kind != column.Bytes && no == nil {
		return n, err
	}
	return text, err
}

func (l *inserter) send() (err error) {
	if len(l.args) == 0 {
		return nil
	}
	rows := len(l.args) / len(l.slots)
	if l.prepared == nil {
		_, err = l.Exec(l.ctx, strictly)
	} else if l.size != len(l.args) {
		err = l.prepared.Close()
	}
	if err == nil && l.size != len(l.args) {
		values := strings.Repeat(",("+join(l.slots, "?", ",")+")", rows)
		l.prepared, err = l.conn.PrepareContext(l.ctx, "INSERT INTO "+l.table.Quoted+" ("+List(l.slots)+") VALUES "+values[1:])
	}
	if l.size = len(l.args); err == nil {
		_, err = l.prepared.ExecContext(l.ctx, l.args...)
	}
	if l.args, l.bytes = l.args[:0], 0; !mr.IsFatal(explainMySQL(err)) {
		return explainMySQL(err)
	}
	// The server counts the rows of one statement, and names the staging table.
	text := strings.ReplaceAll(explainMySQL(err).Error(), l.table.Quoted+".", "")
	if place := regexp.MustCompile(`(?s)^(.*) at row (\d+)$`).FindStringSubmatch(text); place != nil {
		text = fmt.Sprintf("row %d: %s", l.rows-int64(rows-atoi(place[2])), place[1])
	}
	return mr.Fatal(errors.New(text))
}

func (l *inserter) Close() error { return l.send() }

func (l *inserter) Abort() {}
