package database

import (
	"context"
	"fmt"
	"regexp"

	"golang.org/x/sync/errgroup"

	"example.com/drover/functions/table/column"
)

const beginReading = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"

// Begin exports its snapshot to the other connections.
func (c *postgres) Begin(ctx context.Context, t *Table, connections int, dial func() (Conn, error)) (readers []Conn, fewer string, err error) {
	// A writer of the output may keep a connection waiting, which the task's own time limit bounds.
	begin, lock := []string{beginReading, "SET LOCAL idle_in_transaction_session_timeout = 0"}, []string(nil)
	if t != nil && (t.kind == "r" || t.kind == "p") { // or a TRUNCATE just after the snapshot would make it look empty
		lock = []string{"LOCK TABLE " + t.Quoted + " IN ACCESS SHARE MODE"}
	}
	if err = execAll(ctx, c, append(begin, lock...)...); err != nil || connections == 1 {
		return []Conn{c}, "", err
	}
	snapshot, err := first(c.Ask(ctx, "SELECT pg_export_snapshot()"))
	if err != nil || !regexp.MustCompile(`^[-0-9A-Fa-f]+$`).MatchString(snapshot) {
		return []Conn{c}, "the server shares no snapshot", err
	}
	// An ALTER TABLE that waits for this connection would hold up the others for good.
	join := append(append(begin, "SET LOCAL lock_timeout = '2s'", "SET TRANSACTION SNAPSHOT '"+snapshot+"'"), lock...)
	others, failure := joinAll(connections-1, dial, func(other Conn) error { return execAll(ctx, other, join...) })
	if failure != nil {
		fewer = failure.Error()
	}
	return append(others, c), fewer, nil
}

// joinAll dials n connections at once and prepares them. It returns those that are ready, and the first failure.
func joinAll(n int, dial func() (Conn, error), prepare func(Conn) error) (ready []Conn, failure error) {
	joined := make(chan Conn, n)
	var joining errgroup.Group
	for range n {
		joining.Go(func() error {
			c, err := dial()
			if err != nil {
				return err
			} else if err = prepare(c); err != nil {
				c.Close()
				return err
			}
			joined <- c
			return nil
		})
	}
	for failure = joining.Wait(); len(joined) > 0; {
		ready = append(ready, <-joined)
	}
	return ready, failure
}

func (c *postgres) Describe(ctx context.Context, query string) (columns []Column, err error) {
	statement, err := c.conn.Prepare(ctx, "", query, nil)
	if err != nil {
		return nil, explainPostgreSQL(err)
	}
	for _, f := range statement.Fields {
		col := postgresColumn(f.DataTypeOID, f.TypeModifier)
		col.Name = f.Name
		columns = append(columns, col)
	}
	return columns, nil
}

func (c *postgres) Key(ctx context.Context, t *Table) ([]string, error) {
	return firsts(c.Ask(ctx, `SELECT attname FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey)
		WHERE indrelid = $1::regclass AND indisprimary ORDER BY array_position(indkey::int2[], attnum)`, t.Quoted))
}

// minExtent is the fewest pages that are worth a query.
const minExtent = 128

// Extents are ranges of pages. Those of a partitioned table hold for each partition.
func (c *postgres) Extents(ctx context.Context, t *Table, n int) (conditions []string, err error) {
	size, err := first(c.Ask(ctx, `WITH RECURSIVE tree (id) AS (SELECT $1::regclass::oid UNION SELECT inhrelid FROM pg_inherits JOIN tree ON inhparent = id)
		SELECT max(pg_relation_size(id)) / current_setting('block_size')::int FROM tree JOIN pg_class c ON c.oid = id LEFT JOIN pg_am a ON a.oid = relam
		HAVING bool_and(relkind = 'p' OR coalesce(amname = 'heap', false)) AND current_setting('server_version_num')::int >= 140000`, t.Quoted))
	if err != nil || size == "" {
		return nil, err
	}
	pages := atoi(size)
	n = max(min(n, pages/minExtent), 1)
	for i := range n {
		condition := fmt.Sprintf("ctid >= '(%d,0)'", i*pages/n)
		if i < n-1 {
			condition += fmt.Sprintf(" AND ctid < '(%d,0)'", (i+1)*pages/n)
		}
		conditions = append(conditions, condition)
	}
	return conditions, nil
}

// Read has the server spell what has no type here as text, and send the rest in binary.
func (c *postgres) Read(ctx context.Context, query string, args []string, columns []Column, fn func(*column.Batch) error) (_ int64, err error) {
	formats := make([]int16, len(columns))
	for i, col := range columns {
		formats[i] = int16(column.Bit(col.Type.Kind != column.Text && col.Type.Kind != column.JSON))
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	g, result := newGatherer(columns, fn), c.query(ctx, query, args, formats)
	for err == nil && result.NextRow() {
		for i, cell := range result.Values() {
			v, err := decodePostgreSQL(&columns[i].Type, columns[i].oid, cell)
			if err != nil {
				cancel()
				_, _ = result.Close()
				return 0, g.misfit(i, err)
			}
			g.add(i, v)
		}
		err = g.endRow()
	}
	if err != nil {
		cancel() // or closing would read all the rest
	}
	if _, failure := result.Close(); err != nil {
		return 0, err
	} else if failure != nil {
		return 0, explainPostgreSQL(failure)
	}
	return 0, g.flush()
}
