package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/client"
)

func (u *user) table(args ...string) string {
	u.t.Helper()
	return u.ok(append([]string{"table"}, args...)...).stdout
}

func TestKeyedCommands(t *testing.T) {
	t.Parallel()
	inBothModes(t, nil, func(t *testing.T, u *user, _ string) {
		u.exits(1, "no table", "table", "put", "t", "k", "a=1")
		u.table("create", "t", "--versions", "2")
		u.exits(2, "exists", "table", "create", "t")
		u.exits(2, "not a table's name", "table", "create", "a b")
		for time, value := range []string{"old", "mid", "new=er"} {
			u.table("put", "t", "a/../b", "v="+value, "f:x=1", "--time", fmt.Sprint(time+1))
		}
		u.table("put", "t", "c\xff", "v=\xfe", "w=\t")
		u.table("delete", "t", "a/../b", "v", "--time", "3")
		same(t, u.table("get", "t", "a/../b", "--json", "--columns", "v", "--versions", "9"),
			`{"row":"a/../b","columns":{"v":"mid"},"cells":[{"column":"v","time":2,"value":"mid"}]}`+"\n")
		same(t, u.table("scan", "t", "--from", "b", "--json"), `{"row_base64":"Y/8=","columns":{"w":"\u0009"},"columns_base64":{"dg==":"/g=="}}`+"\n")
		same(t, u.table("scan", "t", "--limit", "1", "--columns", "f:"), "a/../b\tf:x\t1\n")
		u.exits(1, "no row", "table", "get", "t", "b")
		u.exits(2, "name its columns", "table", "delete", "t", "c", "--time", "3")

		all := u.table("scan", "t", "--json", "--versions", "2")
		u.table("create", "copy", "--versions", "2")
		put := u.command(binary, "table", "put", "copy", "-")
		put.Stdin = strings.NewReader(all)
		put.begin().wait()
		slow := u.command(binary, "table", "put", "t", "-")
		input, err := slow.StdinPipe()
		must(t, err)
		running := slow.begin()
		_, err = io.WriteString(input, "\ufeff"+`{"row": "early", "columns": {"v": 1}}`+"\r\n\n"+`{"row": "la`)
		must(t, err)
		eventually(t, "a line is written while the input pauses", func() bool { return u.table("scan", "t", "--prefix", "early") != "" })
		_, err = io.WriteString(input, `te", "columns": {"v": 2}}`)
		must(t, errors.Join(err, input.Close()))
		running.wait()
		same(t, u.table("get", "t", "late"), "late\tv\t2\n")
		u.table("compact", "table://copy")
		u.table("drop", "copy")
		u.exits(1, "no table", "table", "scan", "copy")
		u.table("restore", "copy")
		same(t, u.table("scan", "copy", "--json", "--versions", "2"), all)

		u.table("drop", "copy")
		u.table("create", "copy")
		u.exits(2, "under another name", "table", "restore", "copy")
		u.table("restore", "copy", "--as", "old")
		same(t, u.table("scan", "old", "--json", "--versions", "2"), all)
		same(t, u.table("scan", "copy"), "")
	})
}

func TestKeyedTablesInJobs(t *testing.T) {
	t.Parallel()
	inBothModes(t, nil, func(t *testing.T, u *user, _ string) {
		const typed = `SELECT range::text AS id, range - 5 AS n, range / 7 AS x, (range * 0.25)::decimal(9,2) AS d, range % 2 = 0 AS b,
			date '2020-02-27' + range::int AS day, timestamp '2020-01-01 10:00:00.5' + range * interval '1 hour' AS at, range * interval '-25 hours' AS span,
			['', 'NULL', NULL, 'a,''b'] AS l, {'p': range, 'q': ' '} AS s, '\xFF\x00'::blob AS raw, nullif(range % 3, 0)::text AS some FROM range(3000)`
		sql := func(args ...string) string { t.Helper(); return u.ok(append([]string{"sql"}, args...)...).stdout }
		sql(typed, "-o", "table://t", "--key", "id", "--reducers", "3")
		same(t, sql("SELECT row AS id, * EXCLUDE (row) FROM 'table://t' ORDER BY id", "--format", "jsonl", "--split-size", "20KB"), sql(typed+" ORDER BY id", "--format", "jsonl"))

		u.table("put", "t", "42", "n=1000", "note=hi")
		u.table("delete", "t", "43")
		same(t, sql("SELECT row, n + 1 AS n, note FROM 'table://t' WHERE row IN ('42', '43', '44')"), "row,n,note\n42,1001,hi\n44,40,\n")
		sql("SELECT row, n * 2 AS n, NULL AS note FROM 'table://t' WHERE row LIKE '42%'", "-o", "table://t", "--key", "row")
		same(t, u.table("get", "t", "42", "--json", "--columns", "n,note,b"), `{"row":"42","columns":{"b":"true","n":"2000"}}`+"\n")
		u.table("put", "t", "7", "n=007")
		same(t, sql("SELECT n FROM 'table://t' WHERE row = '7'"), "n\n007\n")

		u.exits(1, "several rows", "sql", "SELECT range % 2 AS k, 1 AS v FROM range(3)", "-o", "table://t", "--key", "k")
		u.exits(2, "needs --key", "sql", "SELECT 1", "-o", "table://t")
		u.exits(2, "cannot write a keyed table", "run", "linecount", "table://t", "-o", "table://u")
		u.exits(2, "does not exist", "run", "linecount", "table://u", "-o", "-")
		u.table("compact", "t")
		if list := decodeJSON[[]api.Table](t, u.table("ls", "--json")); len(list) != 1 || list[0].Runs != 1 || list[0].Rows != 2999 {
			t.Errorf("after a compaction: %+v", list)
		}
		same(t, u.ok("run", "copy", "table://t?prefix=1&from=19&to=1995/", "-o", "-", "--split-size", "20KB").stdout, u.table("scan", "t", "--json", "--from", "19", "--to", "1995/"))
		same(t, sql("SELECT count(*) AS n FROM 'table://t?prefix=%312' a JOIN 'table://t' b USING (row) WHERE a.row > '12'"), "n\n110\n")
		u.exits(2, "from, to and prefix", "run", "linecount", "table://t?prefx=1", "-o", "-")
		u.exits(2, "only an input", "sql", "SELECT 1 AS k, 1 AS v", "-o", "table://t?prefix=1", "--key", "k")
		same(t, u.ok("run", "sort", "table://t", "-o", "-", "--reducers", "2").stdout, sortedLines(u.table("scan", "t", "--json")))
	})
}

func TestLoadsKeepATablesSpellings(t *testing.T) {
	t.Parallel()
	inBothModes(t, nil, func(t *testing.T, u *user, _ string) {
		load := func(columns string) []string {
			return []string{"sql", "SELECT " + columns, "-o", "table://t", "--key", "id"}
		}
		u.ok(load("1 AS id, 2 AS unit_price")...)
		u.table("put", "t", "1", "note=a")
		u.ok(load(`1 AS ID, 3 AS "Unit Price", 'b' AS NOTE`)...)
		same(t, u.ok("sql", "FROM 'table://t'").stdout, "row,unit_price,note\n1,3,b\n")

		u.table("put", "t", "1", "Note=c")
		u.exits(1, "spell it as the table does", load("1 AS id, 'd' AS NOTE")...)
		u.ok(load(`1 AS id, 'e' AS "Note"`)...)
		same(t, u.table("get", "t", "1", "--json"), `{"row":"1","columns":{"Note":"e","note":"b","unit_price":"3"}}`+"\n")
	})
}

func TestKeyedRoutes(t *testing.T) {
	t.Parallel()
	s, _ := serve(t)
	const rows = "/v1/tables/t/rows"
	for _, c := range [][4]string{
		{"PUT", "/v1/tables/t", "", "201 "},
		{"PUT", rows + "/a%2F%2Fb", `{"columns": {"n": 1.50, "s": "x", "t": "y"}}`, "204 "},
		{"POST", rows, `{"row": "b", "columns": {"s": "1"}}` + "\n" + `{"row": "a//b", "columns": {"s": null}}`, "204 "},
		{"POST", rows, `[{"row": "c", "columns": {"s": "2"}}, {"row": "b", "delete": true}]`, "204 "},
		{"POST", rows, `{"row": "d", "columns": {"s": "1"}} {"row": "e", "colums": {}}`, "400 change 2"},
		{"POST", rows, `{"row": "d", "columns": {"s": "` + strings.Repeat("x", 1e6) + `"}}`, "400 may have 1000000 bytes"},
		{"DELETE", rows + "/c?colums=s", "", "400 no parameter"},
		{"DELETE", rows + "/c?columns=", "", "400 is empty"},
		{"DELETE", rows + "/..", "", "400 percent-encoded"},
		{"PUT", rows + "/a//b", `{"columns": {"n": 2}}`, "400 percent-encoded"},
		{"DELETE", rows + "/%2E%2E", "", "204 "},
		{"DELETE", rows + "/a%2F%2Fb?columns=t", "", "204 "},
		{"GET", rows + "/a%2F%2Fb", "", `200 {"row":"a//b","columns":{"n":"1.50"}}`},
		{"GET", rows + "/d", "", "404 no row"},
		{"GET", rows + "?from=b", "", `200 {"row":"c","columns":{"s":"2"}}`},
		{"GET", "/v1/tables/u/rows", "", "404 no table"},
	} {
		status, answer, err := fetch(c[0], s.url+c[1], token, c[2])
		if must(t, err); fmt.Sprint(status) != c[3][:3] || !strings.Contains(answer, c[3][4:]) {
			t.Errorf("%s %s: %d %.200s, want %s", c[0], c[1], status, answer, c[3])
		}
	}
}

// A busy client's calls share requests, and soon go by channels.
func TestKeyedClient(t *testing.T) {
	t.Parallel()
	s, server := serve(t)
	ctx := t.Context()
	_, err := s.api.CreateTable(ctx, "t", api.TableOptions{Versions: 2})
	must(t, err)
	var callers errgroup.Group
	for caller := range 8 {
		callers.Go(func() error {
			for i := range 20 {
				key, value := fmt.Sprint("\xff/", caller), strings.Repeat(fmt.Sprint(i), 1+i/19*300_000)
				err := s.api.PutRow(ctx, "t", key, map[string]string{"v": value, fmt.Sprint("c", i): ""})
				row, failure := s.api.GetRow(ctx, "t", key)
				if got, _ := row.Value("v"); err != nil || got != value || len(row.Cells) != i+2 {
					return fmt.Errorf("row %q is %.40q: %w", key, got, errors.Join(err, failure))
				}
			}
			return nil
		})
	}
	must(t, callers.Wait())
	n := 0
	for row, err := range s.api.ScanRows(ctx, "t", api.Scan{Columns: []string{"v"}, Versions: 2}) {
		if must(t, err); row.Key != fmt.Sprint("\xff/", n) || row.Cells[1].Value != "18" || row.Cells[0].Time <= row.Cells[1].Time {
			t.Fatalf("row %d is %q", n, row.Key)
		}
		if n++; n == 1 { // the scan goes on
			server.Kill()
			server.Start()
		}
	}
	if n != 8 {
		t.Errorf("a scan gave %d rows", n)
	}
}

func TestKeyedTablesUnderTokens(t *testing.T) {
	t.Parallel()
	s, _ := serve(t)
	ctx := t.Context()
	for _, name := range []string{"t", "t2", "own"} {
		s.table("create", name)
		s.table("put", name, "k", "v="+name)
	}
	grant := func(name string, flags ...string) (string, *client.Client) {
		secret := strings.TrimSpace(s.ok(append([]string{"token", "create", name, "--read", "table://t", "--write", "table://own"}, flags...)...).stdout)
		c, err := client.New(client.Config{URL: s.url, Token: secret})
		must(t, err)
		return secret, c
	}
	secret, team := grant("team")
	u := s.with("DROVER_TOKEN=" + secret)
	if list := decodeJSON[[]api.Table](t, u.table("ls", "--json")); len(list) != 2 {
		t.Errorf("a token for two tables lists %+v", list)
	}
	u.exits(1, "may not write table://t2", "table", "restore", "t2", "--as", "own")
	u.exits(1, "may not write table://t3", "table", "restore", "own", "--as", "t3")
	for _, c := range []string{
		"GET t2", "GET t2/rows", "GET t2/rows/k", "GET t2/channel", "PUT new",
		"DELETE t", "DELETE t/rows/k", "POST t/rows", "POST t/flush", "POST t/restore",
	} {
		method, path, _ := strings.Cut(c, " ")
		if status, _, _ := fetch(method, s.url+"/v1/tables/"+path, secret, ""); status != http.StatusForbidden {
			t.Errorf("%s with a token that may not: %d", c, status)
		}
	}
	u.ok("sql", "FROM 'table://t?prefix=k'", "-o", "table://own", "--key", "row")
	u.table("compact", "own")
	same(t, u.table("scan", "own"), "k\tv\tt\n")
	u.exits(1, "may not read table://t2", "sql", "FROM 'table://t2?to=table://t'", "-o", "table://own", "--key", "row")
	u.exits(1, "may not write table://t", "sql", "FROM 'table://own'", "-o", "table://t", "--key", "row")
	u.exits(1, "may not write table://t", "table", "compact", "t")

	// So many calls go by channels, which stay busy until their tokens end.
	for range 30 {
		_, err := team.GetRow(ctx, "t", "k")
		if must(t, err); api.KindOf(team.DeleteRow(ctx, "t", "k")) != api.Forbidden {
			t.Fatal("a token that may only read has written")
		}
	}
	_, brief := grant("brief", "--expires", "2s")
	var writers errgroup.Group
	for _, c := range []*client.Client{team, brief} {
		writers.Go(func() (err error) {
			for began := time.Now(); err == nil && time.Since(began) < time.Minute; {
				err = c.PutRow(ctx, "own", "k", map[string]string{"v": ""})
			}
			if text := fmt.Sprint(err); !strings.Contains(text, "revoked") && !strings.Contains(text, "expired") {
				return fmt.Errorf("once its token has ended, a write gives %w", err)
			}
			return nil
		})
	}
	s.ok("token", "revoke", "team")
	must(t, writers.Wait())
}

// No write fails, and none is made twice, whether its channel is in use or idle when the server stops.
func TestKeyedWritesRideThroughARestart(t *testing.T) {
	t.Parallel()
	s, server := serve(t)
	s.table("create", "t", "--versions", "10000")
	var restarted atomic.Bool
	var writers errgroup.Group
	var written [3]atomic.Int64
	for i, pause := range []time.Duration{0, 5 * time.Millisecond, 200 * time.Millisecond} {
		c, err := client.New(client.Config{URL: s.url, Token: token})
		must(t, err)
		writers.Go(func() error {
			for !restarted.Load() && written[i].Load() < 10_000 {
				if err := c.PutRow(t.Context(), "t", fmt.Sprint(i), map[string]string{"v": ""}); err != nil {
					return err
				} else if written[i].Add(1) > 20 {
					time.Sleep(pause)
				}
			}
			return nil
		})
	}
	eventually(t, "the writers have channels", func() bool { return min(written[0].Load(), written[1].Load(), written[2].Load()) > 20 })
	server.Signal(syscall.SIGTERM)
	server.Wait()
	server.Start()
	restarted.Store(true)
	must(t, writers.Wait())
	for i := range written {
		if n := strings.Count(s.table("get", "t", fmt.Sprint(i), "--versions", "10000"), "\n"); int64(n) != written[i].Load() {
			t.Errorf("%d writes left %d versions", written[i].Load(), n)
		}
	}
}

func TestKeyedCompactionRemovesForGood(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	u := newUser(t).with("DROVER_DATA_DIR=" + data)
	u.table("create", "t")
	stored := func(value string) (found bool) {
		must(t, filepath.WalkDir(data, func(path string, _ fs.DirEntry, err error) error {
			content, _ := os.ReadFile(path) // a folder has none
			found = found || bytes.Contains(content, []byte(value))
			return err
		}))
		return found
	}
	const kept, deleted = "qZ7wXk2Lp9Vb", "Hn4Rt8Yc1Mdj"
	u.table("put", "t", "a", "v="+kept)
	u.table("put", "t", "b", "v="+deleted)
	u.table("delete", "t", "b")
	u.table("compact", "t")
	if u.ok("fs", "gc", "--now"); !stored(kept) || stored(deleted) {
		t.Errorf("the kept value is stored: %v; the deleted one: %v", stored(kept), stored(deleted))
	}
	same(t, u.table("scan", "t"), "a\tv\t"+kept+"\n")
}

// A command with no server sees what a serve on its data folder has acknowledged, whatever becomes of that.
func TestKeyedTablesOfASharedDataFolder(t *testing.T) {
	t.Parallel()
	data := "DROVER_DATA_DIR=" + t.TempDir()
	alone := newUser(t).with(data)
	alone.table("create", "t")
	s, server := serve(t, data)
	for i, end := range []func(){func() {}, server.Kill, func() { server.Signal(syscall.SIGTERM); server.Wait() }} {
		must(t, s.api.PutRow(t.Context(), "t", "k", map[string]string{"v": fmt.Sprint(i)}))
		end()
		same(t, alone.ok("sql", "SELECT v FROM 'table://t'").stdout, fmt.Sprintf("v\n%d\n", i))
		if alone.table("put", "t", "k", "v=alone"); i > 0 {
			server.Start()
		}
		same(t, s.table("get", "t", "k"), "k\tv\talone\n")
	}
}

func TestKeyedTablesCompactThemselves(t *testing.T) {
	t.Parallel()
	s, _ := serve(t, "DROVER_HEARTBEAT=300ms")
	for i := range 12 {
		s.ok("sql", fmt.Sprintf("SELECT %d AS k, 1 AS v", i), "-o", "table://t", "--key", "k")
	}
	eventually(t, "the runs are merged", func() bool {
		table, err := s.api.Table(t.Context(), "t")
		return err == nil && table.Runs < 6 && table.Rows == 12
	})
}

func TestKeyedTablesAfterARebuild(t *testing.T) {
	t.Parallel()
	c := startCluster(t, shape{folders: true, noWorkers: true, env: []string{"DROVER_HEARTBEAT=300ms"}})
	c.table("create", "t")
	c.table("put", "t", "k", "v=flushed")
	eventually(t, "the write is flushed by its age", func() bool {
		table, err := c.api.Table(t.Context(), "t")
		return err == nil && table.Rows == 1
	})
	c.coordinators[0].Kill()
	c.nats[0].Kill()
	must(t, os.RemoveAll(c.nats[0].Dir))
	c.nats[0].Start()
	c.coordinators[0].Start()
	c.ok("fs", "fsck", "--rebuild")
	same(t, c.table("scan", "t"), "k\tv\tflushed\n")
	c.table("put", "t", "k", "v=new")
	same(t, c.table("scan", "t"), "k\tv\tnew\n")
}

// Replicas move and old runs are collected under a coordinator that has the table open.
func TestKeyedTablesOutlastRepairAndCollection(t *testing.T) {
	t.Parallel()
	c := startCluster(t, shape{folders: true, stores: 4, env: []string{"DROVER_TABLE_MEMORY=1MiB"}})
	c.ok("sql", "SELECT range AS k, md5(range::text) AS v FROM range(30000)", "-o", "table://t", "--key", "k")
	c.table("delete", "t", "7")
	want := c.table("scan", "t")
	c.table("compact", "t")
	c.ok("fs", "gc", "--now")
	for _, folder := range c.folders[:3] { // as many as there are replicas
		must(t, os.RemoveAll(filepath.Join(folder, blocks.DataPrefix)))
		c.ok("fs", "fsck", "--repair")
		same(t, c.table("scan", "t"), want)
	}
	same(t, c.ok("sql", "SELECT count(v) AS n FROM 'table://t'").stdout, "n\n29999\n")
}
