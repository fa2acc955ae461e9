package main

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/client"
	"example.com/drover/infra/testenv"
)

// Drover's serve and PostgreSQL both sync every commit, have room to cache the table, and are reached over TCP from this process.
var keyedGroup = group{name: "keyed", title: "Keyed tables", cases: []benchCase{
	{"load", keyedLoadCase},
	{"scan", keyedScanCase},
	{"gets", keyedGetsCase},
	{"puts", keyedPutsCase},
	{"growth", keyedGrowthCase},
	{"cold", keyedColdCase},
}}

const (
	keyedRows    = 10_000_000
	keyedClients = 16
	valueBytes   = 88 // and a key has 12
)

func rowKey(i int) string { return fmt.Sprintf("user%08d", i) }

// rowValue is text that does not compress.
func rowValue(i int) string {
	r, raw := rand.New(rand.NewPCG(uint64(i), 1)), make([]byte, valueBytes/4*3)
	for at := range raw {
		raw[at] = byte(r.Uint32())
	}
	return base64.URLEncoding.EncodeToString(raw)
}

// keyedInput returns a CSV file of so many rows, in no order.
func (b *bench) keyedInput(rows int) string {
	return b.kept(fmt.Sprintf("keyed-%d.csv", rows), func(path string) {
		b.create(path, func(w io.Writer) error {
			out := bufio.NewWriterSize(w, 1<<20)
			_, _ = out.WriteString("k,v\n")
			for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(rows) {
				_, _ = out.WriteString(rowKey(i) + "," + rowValue(i) + "\n")
			}
			return out.Flush()
		})
	})
}

func (u user) loadTable(input string) cost {
	return u.run("sql", "FROM '"+input+"'", "-o", "table://t", "--key", "k")
}

// keyedRivals is one table in both systems.
type keyedRivals struct {
	user
	postgres     *testenv.PostgreSQLServer
	rows         int
	ours, theirs cost // of the load
}

func (b *bench) connect(server *testenv.PostgreSQLServer) *pgconn.PgConn {
	conn := try(pgconn.Connect(b.ctx, server.URL))
	b.Cleanup(func() { _ = conn.Close(b.ctx) })
	return conn
}

// loaded has each system load the file from its own disk.
func (b *bench) loaded() *keyedRivals {
	return shared(b.current, "keyed", func(b *bench) *keyedRivals {
		r := &keyedRivals{rows: b.number(keyedRows)}
		input := b.keyedInput(r.rows)
		r.postgres = testenv.PostgreSQL(b, "shared_buffers=3GB", "work_mem=2GB", "maintenance_work_mem=1GB", "max_wal_size=8GB", "wal_level=minimal", "max_wal_senders=0")
		conn := b.connect(r.postgres)
		run := func(sql string) { try(conn.Exec(b.ctx, sql).ReadAll()) }
		r.theirs = b.measure(func(int) cost {
			run("DROP TABLE IF EXISTS t")
			return timed(func() {
				run("BEGIN; CREATE TABLE t (k text, v text)") // so that the rows need no log
				b.read(input, func(file io.Reader) error {
					_, err := conn.CopyFrom(b.ctx, file, "COPY t FROM STDIN (FORMAT csv, HEADER, FREEZE)")
					return err
				})
				run("ALTER TABLE t ADD PRIMARY KEY (k); COMMIT")
			})
		})
		run("VACUUM ANALYZE t")

		data := "DROVER_DATA_DIR=" + b.TempDir()
		alone := b.embedded(data)
		r.ours = b.measure(func(i int) cost {
			if i > 0 {
				alone.run("table", "drop", "t")
			}
			return alone.loadTable(input)
		})
		r.user, _ = b.listen("serve", []string{data, "DROVER_TABLE_MEMORY=3GiB"})
		return r
	})
}

func keyedLoadCase(b *bench) {
	r := b.loaded()
	b.faster(fmt.Sprintf("Load %s rows of 100 bytes from CSV", count(r.rows)), r.ours.Wall, "`COPY` and its index", r.theirs.Wall, 4)
}

func keyedScanCase(b *bench) {
	r := b.loaded()
	counted := func(scan func() (bytes int)) time.Duration {
		return b.measure(func(int) cost {
			return timed(func() {
				if bytes := scan(); bytes != 100*r.rows {
					b.Fatalf("a scan gave %d bytes of %d rows", bytes, r.rows)
				}
			})
		}).Wall
	}
	ours := counted(func() (bytes int) {
		for row, err := range r.api.ScanRows(b.ctx, "t", api.Scan{}) {
			b.must(err)
			bytes += len(row.Key) + len(row.Cells[0].Value)
		}
		return bytes
	})
	conn := b.connect(r.postgres)
	for _, query := range []string{"SELECT k, v FROM t ORDER BY k", "SELECT k, v FROM t"} {
		theirs := counted(func() (bytes int) {
			rows := conn.ExecParams(b.ctx, query, nil, nil, nil, nil)
			for rows.NextRow() {
				bytes += len(rows.Values()[0]) + len(rows.Values()[1])
			}
			try(rows.Close())
			return bytes
		})
		b.faster("Scan them all, in the order of keys", ours, "`"+query+"`", theirs, 2)
	}
}

// A rate is what some clients got done, each making one call after another.
type rate struct {
	perSecond float64
	p99       time.Duration
}

func (r rate) String() string {
	return fmt.Sprintf("%s a second, 99%% within %.2f ms", count(int(r.perSecond)), r.p99.Seconds()*1000)
}

// A rowCall gets or puts the ith row.
type rowCall func(i int) error

// rateOf times calls for random rows, after as long again to warm the caches.
func (b *bench) rateOf(rows int, connect func() rowCall) rate {
	period := 10 * time.Second / time.Duration(min(b.shrink, 10))
	calls, times := make([]rowCall, keyedClients), make([][]time.Duration, keyedClients)
	for i := range calls {
		calls[i] = connect()
	}
	begin := time.Now().Add(period)
	b.inParallel(keyedClients, keyedClients, func(i int) (err error) {
		for now := time.Now(); now.Sub(begin) < period && err == nil; {
			sent := now
			err = calls[i](rand.IntN(rows))
			if now = time.Now(); sent.After(begin) {
				times[i] = append(times[i], now.Sub(sent))
			}
		}
		return err
	})
	all := slices.Sorted(slices.Values(slices.Concat(times...)))
	if len(all) == 0 {
		b.Fatal("no call ended in time")
	}
	return rate{float64(len(all)) / period.Seconds(), all[len(all)*99/100]}
}

// race compares the clients as the goroutines of one program, whose calls may share requests, and as programs apart.
func (r *keyedRivals) race(b *bench, what string, ours func(*client.Client) rowCall, sql string, theirs func(i int, exec func(...[]byte) [][][]byte) error) {
	peer := b.rateOf(r.rows, func() rowCall {
		conn := b.connect(r.postgres)
		try(conn.Prepare(b.ctx, "call", sql, nil))
		return func(i int) (failure error) {
			err := theirs(i, func(params ...[]byte) [][][]byte {
				result := conn.ExecPrepared(b.ctx, "call", params, nil, nil).Read()
				failure = result.Err
				return result.Rows
			})
			if failure != nil {
				return failure
			}
			return err
		}
	})
	report := func(how string, connect func() *client.Client) {
		got := b.rateOf(r.rows, func() rowCall { return ours(connect()) })
		ratio := got.perSecond / peer.perSecond
		b.row(fmt.Sprintf("%s, %d %s", what, keyedClients, how), got.String(), "PostgreSQL "+peer.String(), fmt.Sprintf("%.2f× as many", ratio), "≥ 1×", b.verdict(ratio >= 1))
	}
	report("goroutines of one Go client", func() *client.Client { return r.api })
	report("Go clients", r.anotherClient)
}

// anotherClient returns a client that shares nothing with the user's own.
func (u user) anotherClient() *client.Client {
	var config client.Config
	for _, setting := range u.env {
		if name, value, _ := strings.Cut(setting, "="); name == "DROVER_URL" {
			config.URL = value
		} else if name == "DROVER_TOKEN" {
			config.Token = value
		}
	}
	c := try(client.New(config))
	u.b.Cleanup(c.Close)
	return c
}

func (b *bench) getter(c *client.Client) rowCall {
	return func(i int) error {
		row, err := c.GetRow(b.ctx, "t", rowKey(i))
		if value, _ := row.Value("v"); err == nil && len(value) != valueBytes {
			return fmt.Errorf("row %d is %v", i, row)
		}
		return err
	}
}

func keyedGetsCase(b *bench) {
	b.loaded().race(b, "Gets", b.getter, "SELECT v FROM t WHERE k = $1", func(i int, exec func(...[]byte) [][][]byte) error {
		if rows := exec([]byte(rowKey(i))); len(rows) != 1 || len(rows[0][0]) != valueBytes {
			return fmt.Errorf("row %d is %q", i, rows)
		}
		return nil
	})
}

func keyedPutsCase(b *bench) {
	ours := func(c *client.Client) rowCall {
		return func(i int) error { return c.PutRow(b.ctx, "t", rowKey(i), map[string]string{"v": rowValue(i + 1)}) }
	}
	b.loaded().race(b, "Puts", ours, "INSERT INTO t VALUES ($1, $2) ON CONFLICT (k) DO UPDATE SET v = excluded.v", func(i int, exec func(...[]byte) [][][]byte) error {
		exec([]byte(rowKey(i)), []byte(rowValue(i+1)))
		return nil
	})
}

// keyedGrowthCase gives the server memory for both tables, and then for only a small part of the larger.
func keyedGrowthCase(b *bench) {
	rows, bound := b.number(keyedRows), max(b.bytes(256*mib), 16*mib)
	data := map[int]string{}
	for _, n := range []int{rows / 10, rows} {
		data[n] = "DROVER_DATA_DIR=" + b.TempDir()
		b.embedded(data[n]).loadTable(b.keyedInput(n))
	}
	serve := func(rows int, memory int64) (each time.Duration, grown int64) {
		syscall.Sync()
		u, server := b.listen("serve", []string{data[rows], fmt.Sprint("DROVER_TABLE_MEMORY=", memory)})
		defer server.Kill()
		idle := b.peakOf(server)
		got := b.rateOf(rows, func() rowCall { return b.getter(u.anotherClient()) })
		return time.Duration(keyedClients * float64(time.Second) / got.perSecond), b.peakOf(server) - idle
	}
	var grown int64
	for _, memory := range []int64{3 * gib, bound} {
		var few, many time.Duration
		few, _ = serve(rows/10, memory)
		many, grown = serve(rows, memory)
		b.multiple(fmt.Sprintf("A get among %s rows, with `--table-memory %s`", count(rows), size(memory)), many.Round(time.Microsecond).String(),
			count(rows/10)+" rows "+few.Round(time.Microsecond).String(), many.Seconds()/few.Seconds(), "as long", 1.5)
	}
	b.figure("The server's peak memory in the last, above that at its start", size(grown), "≤ "+size(bound), grown <= bound)
}

// keyedColdCase counts the requests to MinIO for rows that have not been read, under a run of later changes.
func keyedColdCase(b *bench) {
	const gets, apart = 200, 2500 // several segments' rows lie between the first and the last
	c := b.cluster(shape{hosts: 1, far: true})
	load := func(value string, step int) {
		c.run("sql", fmt.Sprintf("SELECT 'user' || lpad(range::text, 8, '0') AS k, %s AS v FROM range(0, %d, %d)", value, gets*apart, step), "-o", "table://t", "--key", "k")
	}
	value := fmt.Sprintf("left(md5(range::text) || md5((-range)::text) || md5((range / 3)::text), %d)", valueBytes)
	load(value, 1)
	load(value, 11)
	get, most, total := b.getter(c.api), 0, 0
	for i := range gets { // brings in the indexes
		b.must(get(i * apart))
	}
	for i := range gets {
		c.network.forget()
		b.must(get(i*apart + apart/2))
		n := len(slices.DeleteFunc(c.network.take().Requests, func(r testenv.Request) bool { return r.Method != http.MethodGet || r.Range == "" }))
		most, total = max(most, n), total+n
	}
	b.figure("Store requests for a cold get, in a table of two runs", fmt.Sprintf("%.2f on average, and at most %d", float64(total)/gets, most), "≤ 2", most <= 2)
}
