package e2e

import (
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"

	"example.com/drover/coordinator/api"
)

func TestDatabaseFaults(t *testing.T) {
	eachDatabase(t, func(t *testing.T, d *database) {
		samples, tap := d.fillSamples(6000), d.tapped()
		c := startCluster(t, shape{stores: 1, folders: true, env: []string{"DROVER_HEARTBEAT=200ms"}})
		// strike runs a job, and kills the one worker while a tap holds it up.
		strike := func(set func(hold func()), args ...string) {
			t.Helper()
			held, killed := make(chan struct{}), make(chan struct{})
			set(sync.OnceFunc(func() {
				close(held)
				<-killed
			}))
			job := c.start(append(args, "--json")...)
			<-held
			c.workers[0].Kill()
			close(killed)
			c.workers[0].Start()
			r := job.wait()
			if tasks := decodeJSON[api.Job](t, r.stdout).Tasks; r.code != 0 || tasks.Attempts == tasks.Total {
				t.Fatalf("%q: %s%s", args, r.stdout, r.stderr)
			}
		}
		midway := func(hold func()) {
			tap.set(nil, func(total int) {
				if total > 1<<20 {
					hold()
				}
			})
		}
		strike(midway, "run", "import", "--from", tap.url, "--table", "samples", "-o", "dfs:///in")

		for i, moment := range []struct {
			after, text string
			answered    bool
		}{
			{d.either("FROM STDIN", "VALUES (?"), "a0eebc99", true}, // as the rows are staged
			{"added BIGINT", "INSERT INTO", true},                   // as they are moved
			{"added BIGINT", "COMMIT", false},                       // once they are in, and before it knows
		} {
			table := fmt.Sprint("back", i)
			d.sql("CREATE TABLE " + table + " AS SELECT * FROM samples WHERE id < 0") // with no key that could refuse a second copy
			strike(func(hold func()) {
				tap.set(at(moment.after, moment.text, func() bool {
					hold()
					return moment.answered
				}), nil)
			}, "run", "export", "--to", tap.url, "--table", table, "dfs:///in")
			if differing := d.differences(table, samples); differing != nil || d.leftovers() != "" {
				t.Errorf("killed at %q: these differ: %q; left: %q", moment.text, differing, d.leftovers())
			}
		}

		// Money moves among accounts, and accounts are opened, while they are read.
		d.sql("CREATE TABLE accounts (id integer PRIMARY KEY, balance integer, pad text); INSERT INTO accounts SELECT seq, 0, repeat('x', 300) FROM " + d.series("1", "30000"))
		writer := d.session()
		var mu sync.Mutex
		moves := 0
		move := func() {
			mu.Lock()
			defer mu.Unlock()
			moves++
			writer(fmt.Sprintf(`BEGIN; UPDATE accounts SET balance = balance - 1 WHERE id %% 1000 = %d AND id <= 30000; INSERT INTO accounts VALUES (%d, 30, ''); COMMIT`, moves%1000, 30000+moves))
		}
		strike(func(hold func()) {
			tap.set(func(data []byte) bool {
				// MySQL's writers wait while its snapshots are taken.
				if text := string(data); strings.Contains(text, "SELECT * FROM") || strings.Contains(text, "TRANSACTION SNAPSHOT") {
					move()
				}
				return true
			}, func(total int) {
				if total > 3<<20 {
					hold()
				}
			})
		}, "run", "import", "--from", tap.url, "--table", "accounts", "-o", "dfs:///accounts")
		same(t, c.answer("SELECT sum(balance), count(*) = max(id), count(DISTINCT id) = max(id), max(id) > 30000 FROM 'dfs:///accounts'"), "0,true,true,true")
		if last := c.answer("SELECT max(id) - 30000 FROM 'dfs:///accounts'"); last == fmt.Sprint(moves) {
			t.Errorf("no write came after the snapshot")
		}

		// Ctrl-C leaves nothing in the database, and a resume stages the rows again.
		u := newUser(t)
		u.write("rows.csv", "id\n1\n2\n")
		d.sql("CREATE TABLE resumed (id integer)")
		held := make(chan struct{})
		tap.set(at("", "SELECT count(*)", func() bool {
			close(held)
			return true
		}), nil)
		writer(d.either("BEGIN; LOCK TABLE resumed IN SHARE MODE", "BEGIN; SELECT * FROM resumed LOCK IN SHARE MODE"))
		job := u.start("run", "export", "--to", tap.url, "--table", "resumed", "rows.csv")
		<-held
		must(t, job.Process.Signal(syscall.SIGINT))
		job.wait()
		writer("COMMIT")
		same(t, d.sql("SELECT count(*) FROM resumed")+d.leftovers(), "0")
		u.exits(0, "exported 2 rows", "job", "resume")
		same(t, d.sql("SELECT count(*) FROM resumed")+d.leftovers(), "2")
	})
}
