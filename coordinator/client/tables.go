package client

import (
	"context"
	"errors"
	"io"
	"iter"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"example.com/drover/coordinator/api"
	"example.com/drover/functions/table/cells"
)

var _ api.Tables = (*Client)(nil)

// tableRequest keeps a name that no table can have from naming another route.
func tableRequest(method, name, rest string) Request {
	if strings.Trim(name, ".") == "" || strings.Contains(name, "/") {
		name = strconv.Quote(strings.ReplaceAll(name, "/", `\`))
	}
	return Request{Method: method, Path: "/v1/tables/" + name + rest}
}

// CreateTable makes an empty keyed table.
func (c *Client) CreateTable(ctx context.Context, name string, o api.TableOptions) (api.Table, error) {
	req := tableRequest(http.MethodPut, name, "")
	req.Body = o
	return call[api.Table](ctx, c, req)
}

// Table describes a keyed table as it was last flushed.
func (c *Client) Table(ctx context.Context, name string) (api.Table, error) {
	return call[api.Table](ctx, c, tableRequest(http.MethodGet, name, ""))
}

// Tables describes the keyed tables that the token may read.
func (c *Client) Tables(ctx context.Context) ([]api.Table, error) {
	list, err := call[api.List[api.Table]](ctx, c, Request{Path: "/v1/tables"})
	return list.Items, err
}

// DropTable moves a keyed table to the trash.
func (c *Client) DropTable(ctx context.Context, name string) error {
	return c.Call(ctx, tableRequest(http.MethodDelete, name, ""), nil)
}

// RestoreTable brings a keyed table back from the trash, as another name or, with "", its own.
func (c *Client) RestoreTable(ctx context.Context, name, as string) error {
	r := tableRequest(http.MethodPost, name, "/restore")
	r.Query = url.Values{"as": {as}}
	return c.Call(ctx, r, nil)
}

// FlushTable returns once every acknowledged write is in a table's files.
func (c *Client) FlushTable(ctx context.Context, name string) error {
	req := tableRequest(http.MethodPost, name, "/flush")
	req.Repeatable = true
	return c.Call(ctx, req, nil)
}

// PutRow gives some columns of a row new values, as [Client.WriteRows] does.
func (c *Client) PutRow(ctx context.Context, table, key string, columns map[string]string) error {
	return c.WriteRows(ctx, table, api.Put(key, columns))
}

// DeleteRow deletes some columns or, with none, the row, as [Client.WriteRows] does.
func (c *Client) DeleteRow(ctx context.Context, table, key string, columns ...string) error {
	return c.WriteRows(ctx, table, api.Delete(key, columns...))
}

// WriteRows makes changes in order, each atomically. Small writes that goroutines make
// at the same time share a request. A write is never sent twice, so after an error that
// is no refusal, such as a server's death, it may or may not have been made.
func (c *Client) WriteRows(ctx context.Context, table string, changes ...api.Row) error {
	const batchBytes = 4 << 20
	for _, change := range changes {
		if err := change.Check(); err != nil {
			return api.Errorf(api.Invalid, "", "%v", err)
		}
	}
	for {
		var rows []byte
		for ; len(changes) > 0 && len(rows) < batchBytes; changes = changes[1:] {
			rows = cells.AppendRow(rows, changes[0])
		}
		_, err := c.writes.do(ctx, table, rows, len(rows), func(ctx context.Context, all [][]byte) ([]struct{}, error) {
			return make([]struct{}, len(all)), c.write(ctx, table, all)
		})
		if err != nil || len(changes) == 0 {
			return err
		}
	}
}

func (c *Client) write(ctx context.Context, table string, all [][]byte) error {
	if len(all[0]) < sharedBytes {
		if _, err := c.callChannel(ctx, table, api.WriteCall, all...); !errors.Is(err, errNoChannel) {
			return err
		}
	}
	req, block := tableRequest(http.MethodPost, table, "/rows"), cells.NewBlock(nil)
	for _, rows := range all {
		block.AddChanges(rows)
	}
	req.Body, req.Header = block.Take(), sendsRows
	return c.Call(ctx, req, nil)
}

var (
	sendsRows = http.Header{"Content-Type": {api.RowsType}}
	wantsRows = http.Header{"Accept": {api.RowsType}, "Accept-Encoding": {"identity"}}
)

// GetRow returns the newest value of each column of a row, which has no cells if it is
// absent. Gets that goroutines make at the same time share a request.
func (c *Client) GetRow(ctx context.Context, table, key string) (api.Row, error) {
	if err := cells.CheckKey(key); err != nil {
		return api.Row{}, api.Errorf(api.Invalid, "", "%v", err)
	}
	return c.gets.do(ctx, table, key, querySize(key), func(ctx context.Context, keys []string) ([]api.Row, error) {
		found, err := c.get(ctx, table, keys)
		rows := make([]api.Row, len(keys))
		for i, key := range keys {
			at, ok := slices.BinarySearchFunc(found, key, func(r api.Row, key string) int { return strings.Compare(r.Key, key) })
			if rows[i].Key = key; ok {
				rows[i].Cells = slices.Clone(found[at].Cells) // several may have asked for it
			}
		}
		return rows, err
	})
}

func (c *Client) get(ctx context.Context, table string, keys []string) ([]api.Row, error) {
	var asked []byte
	for _, key := range keys {
		asked = cells.AppendRow(asked, api.Row{Key: key})
	}
	found, err := c.callChannel(ctx, table, api.GetCall, asked)
	if !errors.Is(err, errNoChannel) {
		return found, err
	}
	for row, err := range c.ScanRows(ctx, table, api.Scan{Keys: keys}) {
		if err != nil {
			return nil, err
		}
		found = append(found, row)
	}
	return found, nil
}

// querySize is the most bytes that a key takes in a query.
func querySize(key string) int { return 3*len(key) + 32 }

// ScanRows yields the rows that have any of the wanted cells, in the order of their keys.
// If its server is lost, it goes on from the same key at a later snapshot. Neighbouring
// rows share their memory, so copy what is kept of a few among many.
func (c *Client) ScanRows(ctx context.Context, table string, s api.Scan) iter.Seq2[api.Row, error] {
	return func(yield func(api.Row, error) bool) {
		scan := &scanner{Client: c, table: table, Scan: s, yield: yield}
		for keys := slices.Compact(slices.Sorted(slices.Values(s.Keys))); ; {
			n := 0
			for size := 0; n < len(keys) && size < sharedBytes; n++ {
				size += querySize(keys[n])
			}
			scan.Keys, keys = keys[:n], keys[n:]
			if err := scan.run(ctx); err != nil {
				yield(api.Row{}, err)
				return
			} else if scan.ended || len(keys) == 0 {
				return
			}
		}
	}
}

// A scanner's Scan is what remains to be asked for.
type scanner struct {
	*Client
	api.Scan
	table string
	yield func(api.Row, error) bool
	ended bool
	rows  []api.Row
}

func (s *scanner) request() Request {
	req := tableRequest(http.MethodGet, s.table, "/rows")
	req.Header, req.Query = wantsRows, url.Values{"row": s.Keys, "column": s.Columns}
	for name, value := range map[string]string{"from": s.From, "to": s.To, "prefix": s.Prefix} {
		if value != "" {
			req.Query.Set(name, value)
		}
	}
	if s.Versions != 0 {
		req.Query.Set("versions", strconv.Itoa(s.Versions))
	}
	if s.Limit != 0 {
		req.Query.Set("limit", strconv.Itoa(s.Limit))
	}
	return req
}

// run asks again whenever an answer is cut off, unless that happens several times with no progress.
func (s *scanner) run(ctx context.Context) error {
	for fruitless := 0; ; fruitless++ {
		from := s.From
		resp, err := s.Do(ctx, s.request())
		if err != nil {
			return err
		}
		err = s.read(resp.Body)
		if _ = resp.Body.Close(); s.From != from {
			fruitless = 0
		}
		switch {
		case err == nil || errors.Is(err, cells.ErrDamaged):
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case fruitless == 3:
			return &connError{server: resp.Request.URL.Host, cause: err}
		}
	}
}

func (s *scanner) read(body io.Reader) (err error) {
	for {
		if s.rows, err = cells.ReadBlock(s.rows[:0], body, math.MaxInt32); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, row := range s.rows {
			if s.ended = !s.yield(row, nil) || s.Limit == 1; s.ended {
				return nil
			}
			s.Limit = max(s.Limit-1, 0)
		}
		if n := len(s.rows); n > 0 {
			s.From = cells.Only(s.rows[n-1].Key).To
		}
	}
}
