// Package tables offers keyed tables as the API has them, in this process and over HTTP, and starts their compactions.
package tables

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"iter"
	"slices"
	"strings"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/keyed"
	"example.com/drover/blocks/object"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/access"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/cells"
)

// A Service lets each caller at the tables that it may read or write.
type Service struct{ tables *keyed.Tables }

var _ api.Tables = Service{}

// New returns the service of some tables.
func New(tables *keyed.Tables) Service { return Service{tables} }

// explain gives a refusal its kind.
func explain(err error) error {
	var kind api.Kind
	switch {
	case err == nil, errors.Is(err, keyed.ErrUnsure), api.KindOf(err) != "":
		return err
	case keyed.IsRefusal(err, fs.ErrNotExist):
		kind = api.NotFound
	case keyed.IsRefusal(err, fs.ErrExist):
		kind = api.Conflict
	case keyed.IsRefusal(err, fs.ErrInvalid):
		kind = api.Invalid
	case errors.Is(err, keyed.ErrBusy):
		kind = api.Unavailable
	default:
		return err
	}
	return api.Errorf(kind, "", "%v", err)
}

// explainRead is explain for a call that can have changed nothing, and so may wait out an outage.
func explainRead(err error) error {
	if errors.Is(err, blocks.ErrKVOutage) || errors.Is(err, object.ErrUnavailable) {
		return api.Errorf(api.Unavailable, "", "%v", err)
	}
	return explain(err)
}

func mayRead(ctx context.Context, name string) error {
	return access.From(ctx).MayRead(mr.TableScheme + name)
}

func mayWrite(ctx context.Context, name string) error {
	return access.From(ctx).MayWrite(mr.TableScheme + name)
}

// change does something to a table that the caller may write.
func change(ctx context.Context, name string, do func(context.Context, string) error) error {
	if err := mayWrite(ctx, name); err != nil {
		return err
	}
	return explain(do(ctx, name))
}

func describe(info keyed.Info) api.Table {
	t := api.Table{Name: info.Name, Created: time.UnixMicro(info.Created).UTC(), Runs: len(info.Runs)}
	if t.Versions = info.Versions; info.TTL > 0 {
		t.TTL = info.TTL.String()
	}
	t.Bytes, t.Rows = info.Totals()
	return t
}

// CreateTable implements [api.Tables].
func (s Service) CreateTable(ctx context.Context, name string, o api.TableOptions) (api.Table, error) {
	ttl, err := time.ParseDuration(cmp.Or(o.TTL, "0"))
	if err != nil {
		return api.Table{}, api.Errorf(api.Invalid, "ttl", "%q is not a time such as 90m or 720h", o.TTL)
	}
	err = change(ctx, name, func(ctx context.Context, name string) error {
		return s.tables.Create(ctx, name, cmp.Or(o.Versions, 1), ttl)
	})
	if err != nil {
		return api.Table{}, err
	}
	return s.Table(ctx, name)
}

// Table implements [api.Tables].
func (s Service) Table(ctx context.Context, name string) (api.Table, error) {
	if err := mayRead(ctx, name); err != nil {
		return api.Table{}, err
	}
	info, err := s.tables.Describe(ctx, name)
	if err != nil {
		return api.Table{}, explainRead(err)
	}
	return describe(info), nil
}

// Tables implements [api.Tables].
func (s Service) Tables(ctx context.Context) ([]api.Table, error) {
	all, err := s.tables.List(ctx)
	list := []api.Table{}
	for _, info := range all {
		if mayRead(ctx, info.Name) == nil {
			list = append(list, describe(info))
		}
	}
	return list, explainRead(err)
}

// DropTable implements [api.Tables].
func (s Service) DropTable(ctx context.Context, name string) error {
	return change(ctx, name, s.tables.Drop)
}

// RestoreTable implements [api.Tables].
func (s Service) RestoreTable(ctx context.Context, name, as string) error {
	as = cmp.Or(as, name)
	if err := cmp.Or(mayWrite(ctx, name), mayWrite(ctx, as)); err != nil {
		return err
	}
	return explain(s.tables.Restore(ctx, name, as))
}

// FlushTable implements [api.Tables].
func (s Service) FlushTable(ctx context.Context, name string) error {
	return change(ctx, name, s.tables.Flush)
}

// WriteRows implements [api.Tables].
func (s Service) WriteRows(ctx context.Context, table string, changes ...api.Row) error {
	return change(ctx, table, func(ctx context.Context, name string) error { return s.tables.Write(ctx, name, changes) })
}

// ScanRows implements [api.Tables].
func (s Service) ScanRows(ctx context.Context, table string, scan api.Scan) iter.Seq2[api.Row, error] {
	return func(yield func(api.Row, error) bool) {
		wanted := true
		err := s.scan(ctx, table, scan, func(row api.Row) bool {
			row.Key, row.Cells = strings.Clone(row.Key), slices.Clone(row.Cells)
			for i, c := range row.Cells {
				row.Cells[i].Column, row.Cells[i].Value = strings.Clone(c.Column), strings.Clone(c.Value)
			}
			wanted = yield(row, nil)
			return wanted
		})
		if err != nil && wanted {
			yield(api.Row{}, err)
		}
	}
}

// scan lends fn each row, until it returns false.
func (s Service) scan(ctx context.Context, table string, scan api.Scan, fn func(api.Row) bool) error {
	if err := mayRead(ctx, table); err != nil {
		return err
	} else if scan.Versions < 0 || scan.Limit < 0 {
		return api.Errorf(api.Invalid, "", "the versions and the limit cannot be negative")
	}
	keys := cells.Range{From: scan.From, To: scan.To}.Within(cells.Prefixed(scan.Prefix))
	left := scan.Limit
	take := func(key string, row []cells.Cell) bool {
		if row = cells.Select(row, scan.Columns, max(scan.Versions, 1)); len(row) == 0 {
			return true
		}
		left--
		return fn(api.Row{Key: key, Cells: row}) && left != 0
	}
	if len(scan.Keys) == 0 {
		return explainRead(s.tables.Scan(ctx, table, keys, take))
	}
	const atOnce = 64 // rows in memory
	for some := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(scan.Keys))), atOnce) {
		rows, err := s.tables.Get(ctx, table, some...)
		if err != nil {
			return explainRead(err)
		}
		for _, row := range rows {
			if row.Key >= keys.From && !keys.Past(row.Key) && !take(row.Key, row.Cells) {
				return nil
			}
		}
	}
	return nil
}
