package database

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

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
		if s.oid = uint32(atoi(row[2])); row[4] == "E" {
			s.oid = textOID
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
	s.oid = plainOIDs[f.Type.Kind]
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
