package tablecmd

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"example.com/drover/cmd/drover/internal/app"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/tables"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/cells"
)

const timeHelp = "of the version: RFC 3339, or microseconds since 1970"

func (c *commands) put() *cobra.Command {
	cmd := &cobra.Command{
		Use: "put NAME ROW COLUMN=VALUE... | put NAME -", Short: "Write cells of a row, all or none", Args: cobra.MinimumNArgs(2),
		Long: `Write cells of a row, all or none. A column may be FAMILY:NAME.
With -, standard input has a line of JSON for each row, as scan --json prints them.`,
	}
	at := cmd.Flags().String("time", "", timeHelp+" (default: now)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 2 && args[1] == "-" && *at == "" {
			return c.putLines(cmd.Context(), args[0], cmd.InOrStdin())
		} else if len(args) == 2 {
			return app.Usage("give at least one COLUMN=VALUE")
		}
		change := api.Row{Key: args[1]}
		for _, pair := range args[2:] {
			name, value, ok := strings.Cut(pair, "=")
			if !ok {
				return app.Usage("%q is not COLUMN=VALUE", pair)
			}
			change.Cells = append(change.Cells, api.Cell{Column: name, Value: value})
		}
		return c.writeAt(cmd.Context(), args[0], change, *at)
	}
	return cmd
}

func (c *commands) remove() *cobra.Command {
	cmd := &cobra.Command{
		Use: "delete NAME ROW [COLUMN...]", Short: "Delete a row, some columns, or one version of them", Args: cobra.MinimumNArgs(2),
		Long: "Delete a row or some columns or, with --time, one version of those. FAMILY: stands for a family's columns.",
	}
	at := cmd.Flags().String("time", "", timeHelp)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if slices.Contains(args[2:], "") {
			return app.Usage("a column's name is empty")
		}
		return c.writeAt(cmd.Context(), args[0], api.Delete(args[1], args[2:]...), *at)
	}
	return cmd
}

func (c *commands) writeAt(ctx context.Context, table string, change api.Row, at string) error {
	if at != "" {
		micros, err := cells.ParseTime(at)
		if err != nil {
			return app.Usage("--time: %v", err)
		}
		change = tables.At(change, micros)
	}
	return c.write(ctx, table, change)
}

func (c *commands) write(ctx context.Context, table string, changes ...api.Row) error {
	err := c.change(ctx, func(t api.Tables) error { return t.WriteRows(ctx, table, changes...) })
	if err == nil {
		c.CompactIfDue(ctx, mr.TableScheme+table)
	}
	return err
}

// putLines writes a batch when it is large, and at least every second.
func (c *commands) putLines(ctx context.Context, table string, in io.Reader) error {
	const batchBytes = 8 << 20
	var changes []api.Row
	size := 0
	send := func() error {
		batch := changes
		changes, size = nil, 0
		return c.write(ctx, table, batch...)
	}
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	lines := bufio.NewReaderSize(watchedReader{ctx, in, ticker.C, func() error {
		if len(changes) == 0 {
			return nil
		}
		return send()
	}}, batchBytes)
	for number := 1; ; number++ {
		line, end := lines.ReadSlice('\n')
		some, err := tables.ParseChanges(line)
		for i := 0; i < len(some) && err == nil; i++ {
			err = some[i].Check()
		}
		if errors.Is(end, bufio.ErrBufferFull) {
			err = errors.New("it is too long")
		} else if end != nil && end != io.EOF {
			return end
		}
		if err != nil {
			return cmp.Or(send(), fmt.Errorf("line %d: %s; the lines before it are written", number, strings.TrimPrefix(err.Error(), "change 1: ")))
		}
		if changes, size = append(changes, some...), size+len(line); size >= batchBytes || end != nil {
			if err := send(); err != nil || end != nil {
				return err
			}
		}
	}
}

// A watchedReader calls onTick at the ticks that come while it reads. After an error, the last buffer may yet be written to.
type watchedReader struct {
	ctx    context.Context
	in     io.Reader
	ticks  <-chan time.Time
	onTick func() error
}

func (r watchedReader) Read(p []byte) (int, error) {
	var n int
	done := make(chan error, 1)
	go func() {
		var err error
		n, err = r.in.Read(p)
		done <- err
	}()
	for {
		select {
		case err := <-done:
			return n, err
		case <-r.ctx.Done():
			return 0, r.ctx.Err()
		case <-r.ticks:
			if err := r.onTick(); err != nil {
				return 0, err
			}
		}
	}
}

// selection declares the flags that choose cells.
func selection(cmd *cobra.Command) *api.Scan {
	s := new(api.Scan)
	cmd.Flags().StringSliceVar(&s.Columns, "columns", nil, "only these; FAMILY: stands for a family's")
	cmd.Flags().IntVar(&s.Versions, "versions", 0, "show up to so many versions of each cell, with their times")
	return s
}

func (c *commands) get() *cobra.Command {
	cmd := &cobra.Command{Use: "get NAME ROW", Short: "Print a row; exit 1 if it is absent", Args: cobra.ExactArgs(2)}
	s := selection(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s.Keys = args[1:]
		n, err := c.print(cmd.Context(), args[0], *s)
		if err == nil && n == 0 {
			return fmt.Errorf("the table %s has no row %q", args[0], args[1])
		}
		return err
	}
	return cmd
}

func (c *commands) scan() *cobra.Command {
	cmd := &cobra.Command{Use: "scan NAME", Short: "Print rows in the order of their keys", Args: cobra.ExactArgs(1)}
	s := selection(cmd)
	cmd.Flags().StringVar(&s.From, "from", "", "the first key")
	cmd.Flags().StringVar(&s.To, "to", "", "the key after the last")
	cmd.Flags().StringVar(&s.Prefix, "prefix", "", "what the keys begin with")
	cmd.Flags().IntVar(&s.Limit, "limit", 0, "the most rows (default: all)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		_, err := c.print(cmd.Context(), args[0], *s)
		return err
	}
	return cmd
}

// print writes a line of JSON for each row, or a line for each cell, and returns the number of rows.
func (c *commands) print(ctx context.Context, table string, s api.Scan) (n int, err error) {
	from, err := c.reader(ctx)
	if err != nil {
		return 0, err
	}
	out := bufio.NewWriterSize(c.Stdout, 64<<10)
	for row, err := range from.ScanRows(ctx, table, s) {
		line := out.AvailableBuffer()
		if c.json {
			line = append(cells.AppendJSON(line, row, s.Versions > 0), '\n')
		} else {
			line = appendCells(line, row, s.Versions > 0)
		}
		if err = cmp.Or(err, ctx.Err()); err == nil {
			_, err = out.Write(line)
		}
		if n++; err != nil {
			return n, cmp.Or(err, out.Flush())
		}
	}
	return n, out.Flush()
}

func appendCells(dst []byte, row api.Row, times bool) []byte {
	for _, cell := range row.Cells {
		dst = append(appendField(append(appendField(dst, row.Key), '\t'), cell.Column), '\t')
		if times {
			dst = append(time.UnixMicro(cell.Time).UTC().AppendFormat(dst, "2006-01-02T15:04:05.000000Z"), '\t')
		}
		dst = append(appendField(dst, cell.Value), '\n')
	}
	return dst
}

// appendField quotes what a terminal would obey, or what would be taken for the end of the field.
func appendField(dst []byte, text string) []byte {
	if !utf8.ValidString(text) || app.Printable(text) != text {
		return strconv.AppendQuote(dst, text)
	}
	return append(dst, text...)
}
