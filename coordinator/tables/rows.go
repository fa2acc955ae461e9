package tables

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"golang.org/x/sync/semaphore"

	"example.com/drover/blocks/keyed"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/access"
	"example.com/drover/coordinator/server"
	"example.com/drover/functions/table/cells"
)

const (
	jsonType, linesType = "application/json", "application/x-ndjson"
	// Rows are sent in blocks of about this size.
	blockBytes = 256 << 10
	// Bodies of more than a block are taken so many at once.
	bigBodies = 4
)

// rows serves the routes of rows, which come too often to be read by reflection.
type rows struct {
	Service
	big *semaphore.Weighted
}

func (s Service) rowRoutes(routes huma.API) {
	h := rows{s, semaphore.NewWeighted(bigBodies)}
	schemas := routes.OpenAPI().Components.Schemas
	content := func(of any, types ...string) map[string]*huma.MediaType {
		all := map[string]*huma.MediaType{}
		for _, name := range types {
			if all[name] = new(huma.MediaType); name != api.RowsType {
				all[name].Schema = schemas.Schema(reflect.TypeOf(of), true, "")
			}
		}
		return all
	}
	add := func(op huma.Operation, handle func(http.ResponseWriter, *http.Request) error, body map[string]*huma.MediaType, query ...string) {
		op.Parameters = parameters(op.Path, query)
		op.Responses = map[string]*huma.Response{"default": {Description: "Error", Content: content(huma.ErrorModel{}, "application/problem+json")}}
		if op.Method == http.MethodGet && body == nil {
			op.Responses["101"] = &huma.Response{Description: "Switching Protocols"}
		} else if op.Method == http.MethodGet {
			op.Responses["200"] = &huma.Response{Description: "OK", Content: body}
		} else if op.Responses["204"] = (&huma.Response{Description: "Written"}); body != nil {
			op.RequestBody = &huma.RequestBody{Required: true, Content: body}
		}
		routes.OpenAPI().AddOperation(&op)
		routes.Adapter().Handle(&op, routes.Middlewares().Handler(func(c huma.Context) {
			r, w := humago.Unwrap(c)
			access.Routine(r.Context())
			if err := handle(w, r); err != nil {
				refuse(w, err)
			}
		}))
	}
	const all, one = "/{name}/rows", "/{name}/rows/{row...}"
	add(operation("get-row", http.MethodGet, one, "Get a row"), h.get, content(RowJSON{}, jsonType), "columns", "column", "versions")
	add(operation("put-row", http.MethodPut, one, "Write cells of a row"), h.put, content(ChangeJSON{}, jsonType), "time")
	add(operation("delete-row", http.MethodDelete, one, "Delete a row, some columns, or one version of them"), h.remove, nil, "columns", "column", "time")
	add(operation("scan-rows", http.MethodGet, all, "Stream rows in the order of their keys, a line each"), h.scanAll,
		content(RowJSON{}, linesType, api.RowsType), "from", "to", "prefix", "row", "limit", "columns", "column", "versions")
	add(operation("open-channel", http.MethodGet, "/{name}/channel", "Upgrade the connection, for the Go client's gets and small writes"), h.channel, nil)
	add(operation("write-rows", http.MethodPost, all, "Make changes, given as lines or as an array, in order"), h.batch,
		content(ChangeJSON{}, linesType, jsonType, api.RowsType))
}

func parameters(path string, query []string) (all []*huma.Param) {
	text := &huma.Schema{Type: huma.TypeString}
	if all = append(all, &huma.Param{Name: "name", In: "path", Required: true, Schema: text}); strings.Contains(path, "{row") {
		all = append(all, &huma.Param{Name: "row", In: "path", Required: true, Schema: text, Description: "The key, percent-encoded."})
	}
	for _, name := range query {
		p := &huma.Param{Name: name, In: "query", Schema: text, Description: map[string]string{
			"from": "The first key.", "to": "The key after the last.", "prefix": "What the keys begin with.", "row": "Only these keys.", "limit": "The most rows.",
			"columns": "Columns, or families written FAMILY:, separated by commas.", "column": "The same, one at a time, for names with commas.",
			"versions": "Also list, as cells, so many versions of each column.", "time": "Of the version: microseconds since 1970, or RFC 3339.",
		}[name]}
		switch name {
		case "row", "column":
			p.Schema = &huma.Schema{Type: huma.TypeArray, Items: text}
		case "limit", "versions":
			p.Schema = &huma.Schema{Type: huma.TypeInteger}
		}
		all = append(all, p)
	}
	return all
}

func problem(err error) *huma.ErrorModel {
	p := server.Problem(err)
	if errors.Is(err, keyed.ErrUnsure) {
		p.Status, p.Title = http.StatusGatewayTimeout, http.StatusText(http.StatusGatewayTimeout)
	}
	return p
}

func refuse(w http.ResponseWriter, err error) {
	p := problem(err)
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // only a lost client fails this
}

func invalid(format string, args ...any) error { return api.Errorf(api.Invalid, "", format, args...) }

// A query is a request's parameters. One that is misspelt must not widen a delete, so any but those named is refused.
type query struct {
	api.Scan
	time int64
}

func parseQuery(r *http.Request, known string) (q query, err error) {
	if r.URL.RawQuery == "" {
		return q, nil
	}
	all, err := url.ParseQuery(r.URL.RawQuery)
	for name, values := range all {
		var fault error
		switch value := values[0]; {
		case name == "" || !strings.Contains(known, " "+name+" "):
			return q, invalid("there is no parameter %.40q; this takes%s", name, strings.TrimRight(known, " "))
		case name == "row":
			q.Keys = values
		case name == "column":
			q.Columns = append(q.Columns, values...)
		case name == "columns":
			q.Columns = append(q.Columns, strings.Split(strings.Join(values, ","), ",")...)
		case name == "from":
			q.From = value
		case name == "to":
			q.To = value
		case name == "prefix":
			q.Prefix = value
		case name == "limit":
			q.Limit, fault = strconv.Atoi(value)
		case name == "versions":
			q.Versions, fault = strconv.Atoi(value)
		case name == "time":
			q.time, fault = cells.ParseTime(value)
		}
		if fault != nil {
			return q, invalid("%s: %v", name, fault)
		}
	}
	if err = cmp.Or(err, checkNames(q.Columns)); err != nil {
		return q, invalid("%v", err)
	}
	return q, nil
}

func (h rows) get(w http.ResponseWriter, r *http.Request) error {
	q, err := parseQuery(r, " columns column versions ")
	if err != nil {
		return err
	}
	var line []byte
	q.Keys = []string{r.PathValue("row")}
	err = h.scan(r.Context(), r.PathValue("name"), q.Scan, func(row api.Row) bool {
		line = append(cells.AppendJSON(nil, row, q.Versions > 0), '\n')
		return false
	})
	if err != nil {
		return err
	} else if line == nil {
		return api.Errorf(api.NotFound, "", "the table %s has no row %.100q", r.PathValue("name"), q.Keys[0])
	}
	w.Header().Set("Content-Type", jsonType)
	_, _ = w.Write(line) // only a lost client fails this
	return nil
}

var blockBuffers = sync.Pool{New: func() any { return new([2 * blockBytes]byte) }}

// scanAll breaks the connection at an error after the first block, so that no client takes a part for the whole.
func (h rows) scanAll(w http.ResponseWriter, r *http.Request) error {
	q, err := parseQuery(r, " from to prefix row limit columns column versions ")
	if err != nil {
		return err
	}
	buffer := blockBuffers.Get().(*[2 * blockBytes]byte)
	defer blockBuffers.Put(buffer)
	var out encoder = &lines{buffer[:0], q.Versions > 0}
	if w.Header().Set("Content-Type", linesType); r.Header.Get("Accept") == api.RowsType {
		w.Header().Set("Content-Type", api.RowsType)
		out = cells.NewBlock(buffer[:])
	}
	begun := false
	err = h.scan(r.Context(), r.PathValue("name"), q.Scan, func(row api.Row) bool {
		if out.Add(row); out.Len() < blockBytes {
			return true
		}
		_, err := w.Write(out.Take())
		begun = true
		return err == nil && r.Context().Err() == nil
	})
	if err = cmp.Or(err, r.Context().Err()); err != nil && begun {
		panic(http.ErrAbortHandler)
	} else if err == nil {
		_, _ = w.Write(out.Take()) // only a lost client fails this
	}
	return err
}

// An encoder gathers rows, as a [cells.Block] does.
type encoder interface {
	Add(api.Row)
	Len() int
	Take() []byte
}

type lines struct {
	data     []byte
	versions bool
}

func (l *lines) Add(row api.Row) { l.data = append(cells.AppendJSON(l.data, row, l.versions), '\n') }
func (l *lines) Len() int        { return len(l.data) }

func (l *lines) Take() (data []byte) {
	data, l.data = l.data, l.data[:0]
	return data
}

// withBody makes the changes that parse finds in a request's body.
func (h rows) withBody(w http.ResponseWriter, r *http.Request, parse func([]byte) ([]api.Row, error)) error {
	tooLarge := invalid("a request may write %s; send several", api.Size(api.MaxBatch))
	if r.ContentLength > api.MaxBatch {
		return tooLarge
	} else if r.ContentLength < 0 || r.ContentLength > blockBytes {
		if err := change(r.Context(), r.PathValue("name"), h.acquire); err != nil {
			return err
		}
		defer h.big.Release(1)
	}
	var body []byte
	var err error
	if r.ContentLength >= 0 {
		body = make([]byte, r.ContentLength)
		_, err = io.ReadFull(r.Body, body)
	} else if body, err = io.ReadAll(io.LimitReader(r.Body, api.MaxBatch+1)); len(body) > api.MaxBatch {
		return tooLarge
	}
	var changes []api.Row
	if err == nil {
		changes, err = parse(body)
	}
	if err != nil {
		return invalid("%v", err)
	}
	return h.write(w, r, changes...)
}

func (h rows) acquire(ctx context.Context, _ string) error { return h.big.Acquire(ctx, 1) }

func (h rows) write(w http.ResponseWriter, r *http.Request, changes ...api.Row) error {
	err := h.WriteRows(r.Context(), r.PathValue("name"), changes...)
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func (h rows) put(w http.ResponseWriter, r *http.Request) error {
	q, err := parseQuery(r, " time ")
	if err != nil {
		return err
	}
	return h.withBody(w, r, func(body []byte) ([]api.Row, error) {
		row, err := parseChange(body, r.PathValue("row"), q.time)
		return []api.Row{row}, err
	})
}

func (h rows) remove(w http.ResponseWriter, r *http.Request) error {
	q, err := parseQuery(r, " columns column time ")
	if err != nil {
		return err
	}
	return h.write(w, r, At(api.Delete(r.PathValue("row"), q.Columns...), q.time))
}

func (h rows) batch(w http.ResponseWriter, r *http.Request) error {
	if _, err := parseQuery(r, " "); err != nil {
		return invalid("this takes no parameters")
	}
	return h.withBody(w, r, func(body []byte) (changes []api.Row, err error) {
		if r.Header.Get("Content-Type") != api.RowsType {
			return ParseChanges(body)
		}
		for in := bytes.NewReader(body); in.Len() > 0 && err == nil; {
			changes, err = cells.ReadBlock(changes, in, in.Len())
		}
		return changes, err
	})
}
