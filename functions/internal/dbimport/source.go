package dbimport

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"example.com/drover/functions/internal/database"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// A source is what is imported, and the connections that see one state of it.
type source struct {
	task    *mr.Task
	readers []database.Conn
	conn    database.Conn // the first of them

	table     *database.Table // or else
	statement string
	columns   []database.Column
}

func (s *source) open() (err error) {
	ctx, o := s.task.Context(), s.task.Options
	dial := func() (database.Conn, error) { return database.Dial(ctx, s.task, "from") }
	first, err := dial()
	if err != nil {
		return err
	}
	s.readers = []database.Conn{first}
	connections := cmp.Or(o.Int("connections"), usualConnections)
	if s.statement = strings.TrimRight(o.String("query"), "; \t\r\n"); o.Has("table") {
		if s.table, err = database.Find(ctx, first, o.String("table")); err != nil {
			return err
		} else if !s.table.Exists {
			return database.Absent(ctx, first, s.table)
		}
	} else if !o.Has("split-by") {
		connections = 1
	}
	readers, fewer, err := first.Begin(ctx, s.table, connections, dial)
	if !slices.Contains(readers, first) {
		first.Close()
	}
	if s.readers = readers; err != nil {
		return err
	}
	if fewer != "" && connections > 1 {
		note := "fewer connections were used than allowed: " + fewer
		if _, _ = fmt.Fprintln(s.task.Log(), note); o.Has("split-by") || o.Has("connections") {
			s.task.Count(mr.NoteIfNone+note, 0)
		}
	}
	s.conn = readers[0]
	if s.columns, err = s.conn.Describe(ctx, s.all().query()); err != nil {
		return err
	}
	names := s.names()
	for i, distinct := range format.Distinct(names) {
		if distinct != names[i] {
			return mr.Fatal(fmt.Errorf("the query has two columns named %q; rename one with AS", names[i]))
		}
	}
	if len(names) == 0 {
		return mr.Fatal(errors.New("there are no columns to read; --query takes one SELECT"))
	}
	return nil
}

func (s *source) close() {
	for _, c := range s.readers {
		c.Close()
	}
}

func (s *source) names() (names []string) {
	for _, c := range s.columns {
		names = append(names, c.Name)
	}
	return names
}

// column returns the position of the one that an option names.
func (s *source) column(option string) (int, error) {
	name := s.task.Options.String(option)
	i := format.Find(s.names(), name)
	if i < 0 {
		return i, mr.Fatal(fmt.Errorf("--%s: %w", option, format.NoColumn(name, s.names())))
	}
	return i, nil
}

// read has each connection take the next range until there is none. It calls fn for one batch at a time.
func (s *source) read(ranges []selection, fn func(selection, *column.Batch) error) error {
	_, _ = fmt.Fprintf(s.task.Log(), "ranges: %d, connections: %d\n", len(ranges), min(len(ranges), len(s.readers)))
	next := make(chan selection, len(ranges))
	for _, r := range ranges {
		next <- r
	}
	close(next)
	var mu sync.Mutex
	reading, ctx := errgroup.WithContext(s.task.Context())
	for _, c := range s.readers {
		reading.Go(func() error {
			for r := range next {
				zeros, err := c.Read(ctx, r.query(), r.args, s.columns, func(b *column.Batch) error {
					mu.Lock()
					defer mu.Unlock()
					s.task.Progress()
					return fn(r, b)
				})
				if err != nil {
					return err
				} else if zeros > 0 {
					s.task.Count(mr.Note+"dates of 0000-00-00 were read as NULL", zeros)
				}
			}
			return nil
		})
	}
	return reading.Wait()
}
