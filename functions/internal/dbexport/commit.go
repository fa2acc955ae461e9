package dbexport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fxamacker/cbor/v2"

	"example.com/drover/functions/internal/database"
	"example.com/drover/functions/mr"
)

// Gone is the counter by which a commit says that the rows must be loaded again.
const Gone = mr.Internal + "gone"

var errGone = errors.New("the staged rows are gone")

// Commit is the body of a task that has the stage of a [Load] as a side.
func Commit(t *mr.Task, step, load string) error {
	var s staged
	batches := t.Batches(load)
	data, _ := batches.Next()
	if err := cmp.Or(batches.Err(), cbor.Unmarshal(data, &s)); err != nil {
		return err
	}
	defer showProgress(t)()
	to, err := dial(t.Context(), t, step)
	if err != nil {
		return err
	}
	added, err := to.commit(t.Context(), s)
	switch to.Close(); {
	case errors.Is(err, errGone):
		t.Count(Gone, 1)
	case mr.IsFatal(err) || err != nil && t.Context().Err() != nil:
		cleanUp(t, step, abandon)
		return fmt.Errorf("nothing was written to %v: %w", to.table, err)
	case err != nil:
		return err
	default:
		if t.Count(mr.RowsExported, s.Rows); len(t.Options.List("key")) > 0 {
			t.Count(mr.RowsUpdated, s.Rows-added)
		}
	}
	return nil
}

// lock keeps out other exports to the table, and other attempts at this one. It returns the
// export's own tables and, if it has been committed, its receipt: how many rows it has added.
func (to *target) lock(ctx context.Context) (own []string, receipt [][]string, err error) {
	if err = to.Lock(ctx, to.table.Quoted); err == nil {
		own, err = to.own(ctx)
	}
	if slices.Contains(own, to.prefix) {
		receipt, err = to.Ask(ctx, "SELECT added FROM "+to.table.Beside(to, to.prefix).Quoted)
	}
	return own, receipt, err
}

func (to *target) commit(ctx context.Context, s staged) (added int64, err error) {
	own, receipt, err := to.lock(ctx)
	switch {
	case err != nil:
		return 0, err
	case len(receipt) > 0:
		return strconv.ParseInt(receipt[0][0], 10, 64)
	case !slices.Contains(own, s.Table):
		return 0, errGone
	}
	staging := to.table.Beside(to, s.Table)
	if count, err := to.Ask(ctx, "SELECT count(*) FROM "+staging.Quoted); err != nil {
		return 0, err
	} else if count[0][0] != fmt.Sprint(s.Rows) {
		return 0, errGone
	}
	if to.table, err = database.Find(ctx, to.Conn, to.task.Options.String("table")); err != nil { // another export may have made it meanwhile
		return 0, err
	}
	if err = to.match(ctx, s.Fields); err == nil && len(to.keys) > 0 {
		err = to.checkKeys(ctx, staging)
	}
	for _, statement := range to.statements(staging) {
		if err == nil {
			added, err = to.Exec(ctx, statement)
		}
	}
	if err == nil {
		_, err = to.Exec(ctx, fmt.Sprintf("INSERT INTO %s VALUES (%d)", to.table.Beside(to, to.prefix).Quoted, added))
	}
	if err == nil {
		_, err = to.Exec(ctx, "COMMIT")
	}
	return added, err
}

// statements begins with all that make tables, since in MySQL those end a transaction.
func (to *target) statements(staging *database.Table) []string {
	all, keys := []string{to.Create(to.table.Beside(to, to.prefix), "added BIGINT PRIMARY KEY")}, to.keys
	if definitions := database.Definitions(to.slots); !to.table.Exists && len(keys) > 0 {
		all, keys = append(all, to.Create(to.table, definitions+", PRIMARY KEY ("+database.List(keys)+")")), nil
	} else if !to.table.Exists {
		all = append(all, to.Create(to.table, definitions))
	} else if to.task.Options.Bool("replace") { // TRUNCATE would show an empty table to readers who began before it
		all, keys = append(all, "DELETE FROM "+to.table.Quoted), nil
	}
	return append(all, to.Merge(staging, to.table, to.slots, keys)...)
}

// checkKeys refuses rows of which it is not clear what they are to update.
func (to *target) checkKeys(ctx context.Context, staging *database.Table) error {
	if _, err := to.Exec(ctx, to.Index(staging, to.keys)); err != nil {
		return err
	}
	var names, nulls []string
	for _, key := range to.keys {
		names, nulls = append(names, key.Name), append(nulls, to.IsNull(key.Quoted))
	}
	rows, err := to.Ask(ctx, fmt.Sprintf("SELECT count(*), CASE WHEN %s THEN 1 END, %s FROM %s GROUP BY %[2]s HAVING count(*) > 1 OR %[1]s LIMIT 1",
		strings.Join(nulls, " OR "), database.List(to.keys), staging.Quoted))
	switch {
	case err != nil || len(rows) == 0:
		return err
	case rows[0][1] != "":
		return mr.Fatal(fmt.Errorf("the input has a row whose key (%s) is NULL", strings.Join(names, ", ")))
	}
	return mr.Fatal(fmt.Errorf("%s rows of the input have the key (%s) = (%.200s); keep one of them in a query first", rows[0][0], strings.Join(names, ", "), strings.Join(rows[0][2:], ", ")))
}

// abandon drops the export's own tables, unless it has been committed.
func abandon(ctx context.Context, to *target) error {
	own, receipt, err := to.lock(ctx)
	if err != nil || len(receipt) > 0 {
		return err
	}
	if err = to.drop(ctx, own...); err == nil {
		_, err = to.Exec(ctx, "COMMIT")
	}
	return err
}

// Tidy is the body of the last task. The rows are in by then, so nothing fails it.
func Tidy(t *mr.Task, step string) error {
	defer showProgress(t)()
	tidied := false
	cleanUp(t, step, func(ctx context.Context, to *target) error {
		own, err := to.own(ctx)
		if err == nil {
			err = to.drop(ctx, own...)
		}
		tidied = err == nil
		return err
	})
	if !tidied {
		t.Count(mr.NoteIfNone+"the rows are written, but tables named drover_export_... are left to be dropped; the job's log says why", 0)
	}
	return nil
}
