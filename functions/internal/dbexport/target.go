// Package dbexport writes rows into a database, all or none, in three tasks.
//
// Each attempt to [Load] fills a staging table of its own. [Commit] moves the rows of
// the accepted one into the target, in a transaction that also leaves a receipt, so that
// it can be repeated. [Tidy] then drops those tables.
//
// Until there is a receipt, whoever fails may drop the staged rows: a later commit
// finds them gone, and they are loaded again.
package dbexport

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"example.com/drover/functions/internal/database"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// Options returns those of an export.
func Options() []mr.Option {
	return append(database.Options("to"),
		mr.Option{Name: "table", Type: mr.String, Required: true, Help: "the table to write, as NAME or SCHEMA.NAME; it is created if it is missing"},
		mr.Option{Name: "key", Type: mr.List, Help: "columns that identify a row: rows that the table has are updated, and the rest added"},
		mr.Option{Name: "replace", Type: mr.Bool, Help: "delete the table's rows, in the same transaction"})
}

// A target is a connection, and the table that an export writes.
type target struct {
	database.Conn
	task  *mr.Task
	table *database.Table
	// prefix begins the names of the export's own tables, and is that of its receipt.
	prefix string

	slots, keys []database.Slot
	taken       []int // the field of each slot
}

// dial takes the step's name among all jobs'.
func dial(ctx context.Context, t *mr.Task, step string) (*target, error) {
	c, err := database.Dial(ctx, t, "to")
	if err != nil {
		return nil, err
	}
	to := &target{Conn: c, task: t, prefix: fmt.Sprintf("drover_export_%016x", xxh3.HashString(step))}
	if to.table, err = database.Find(ctx, c, t.Options.String("table")); err != nil {
		c.Close()
		return nil, err
	}
	return to, nil
}

// Check refuses at once what a load or a commit of such rows would.
func Check(t *mr.Task, fields []column.Field) error {
	to, err := dial(t.Context(), t, "")
	if err != nil {
		return err
	}
	defer to.Close()
	return to.match(t.Context(), fields)
}

// match finds the slot of each field.
func (to *target) match(ctx context.Context, fields []column.Field) (err error) {
	given, keys := format.Names(fields), []int(nil)
	for _, name := range to.task.Options.List("key") {
		if keys = append(keys, format.Find(given, name)); slices.Contains(keys, -1) {
			return mr.Fatal(fmt.Errorf("--key: the input has %w", format.NoColumn(name, given)))
		}
	}
	var all []database.Slot
	if to.table.Exists {
		all, err = to.Slots(ctx, to.table)
	} else {
		all, err = database.NewSlots(to.Conn, to.table, fields, keys)
	}
	if err != nil {
		return err
	}
	var names []string
	for _, s := range all {
		names = append(names, s.Name)
	}
	for i, name := range given {
		at := format.FindAmong(names, name, given)
		switch {
		case at < 0:
			return mr.Fatal(fmt.Errorf("%v has %w; select the input's columns in a query first", to.table, format.NoColumn(name, names)))
		case slices.Contains(to.slots, all[at]):
			return mr.Fatal(fmt.Errorf("two columns of the input would both be %q of %v", names[at], to.table))
		case all[at].Generated && slices.Contains(keys, i):
			return mr.Fatal(fmt.Errorf("--key: the database computes the column %q", names[at]))
		case all[at].Generated:
			continue
		case slices.Contains(keys, i):
			to.keys = append(to.keys, all[at])
		}
		to.slots, to.taken = append(to.slots, all[at]), append(to.taken, i)
	}
	if len(to.slots) == 0 {
		return mr.Fatal(fmt.Errorf("the input has no column that %v can take", to.table))
	} else if !to.table.Exists || !to.task.Options.Bool("replace") {
		return nil
	}
	other, err := to.Cascades(ctx, to.table)
	if other != "" {
		return mr.Fatal(fmt.Errorf("--replace would also delete or change the rows of %s that refer to %v; use --key", other, to.table))
	}
	return err
}

// own lists the export's own tables.
func (to *target) own(ctx context.Context) (names []string, err error) {
	rows, err := to.Ask(ctx, "SELECT table_name FROM information_schema.tables WHERE table_schema = "+to.Param(1, database.Column{})+
		" AND table_name LIKE '"+to.prefix+"%'", to.table.Schema)
	return slices.Concat(rows...), err
}

func (to *target) drop(ctx context.Context, names ...string) error {
	var quoted []string
	for _, name := range names {
		quoted = append(quoted, to.table.Beside(to, name).Quoted)
	}
	if len(quoted) == 0 {
		return nil
	}
	_, err := to.Exec(ctx, "DROP TABLE IF EXISTS "+strings.Join(quoted, ", "))
	return err
}

// cleanupTime bounds the tidying after a failure.
const cleanupTime = 10 * time.Second

// cleanUp runs fn on a new connection, even if the task has been cancelled.
func cleanUp(t *mr.Task, step string, fn func(context.Context, *target) error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), cleanupTime)
	defer cancel()
	to, err := dial(ctx, t, step)
	if err == nil {
		defer to.Close()
		err = fn(ctx, to)
	}
	if err != nil {
		_, _ = fmt.Fprintf(t.Log(), "a table named drover_export_... may be left: %v\n", err)
	}
}

// showProgress keeps a task alive through long statements, until stop is called. The server bounds their waits for locks.
func showProgress(t *mr.Task) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for tick := time.Tick(max(t.Timeout/4, 10*time.Millisecond)); ctx.Err() == nil; {
			select {
			case <-tick:
				t.Progress()
			case <-ctx.Done():
			}
		}
	}()
	return func() {
		cancel()
		<-stopped
	}
}
