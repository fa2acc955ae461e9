package e2e

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/drover/coordinator/api"
)

// The shops are few, and are broadcast. A full join is always shuffled.
const rankedCustomers = `
	SELECT region, customer, spent, rank() OVER (PARTITION BY region ORDER BY spent DESC) AS place
	FROM (
		SELECT region, customer, sum(amount - coalesce(refund, 0)) AS spent
		FROM sales JOIN shops USING (shop) FULL JOIN refunds USING (sale)
		GROUP BY ALL
	)
	ORDER BY spent DESC, region, customer`

// writeSales writes the tables of rankedCustomers, and returns its result.
// They are large enough for every stage to send its rows through the stores.
func writeSales(u *user) string {
	const sales, shops, regions, customers = 80_000, 50, 7, 10_000
	type buyer struct{ region, customer string }
	var saleRows, shopRows, refundRows strings.Builder
	r, spent := rand.New(rand.NewPCG(1, 2)), map[buyer]int{}
	for shop := range shops {
		fmt.Fprintf(&shopRows, "%d,region-%d\n", shop, shop%regions)
	}
	for sale := range sales {
		shop, customer, amount := r.IntN(shops), fmt.Sprint("a customer with a long name ", r.IntN(customers)), r.IntN(1000)
		fmt.Fprintf(&saleRows, "%d,%d,%s,%d\n", sale, shop, customer, amount)
		if r.IntN(2) == 0 {
			refund := r.IntN(amount + 1)
			fmt.Fprintf(&refundRows, "%d,%d\n", sale, refund)
			amount -= refund
		}
		spent[buyer{fmt.Sprint("region-", shop%regions), customer}] += amount
	}
	u.write("tables/sales.csv", "sale,shop,customer,amount\n"+saleRows.String())
	u.write("tables/shops.csv", "shop,region\n"+shopRows.String())
	u.write("tables/refunds.csv", "sale,refund\n-1,5\n"+refundRows.String()) // the first has no sale

	var want strings.Builder
	seen, place, last := map[string]int{}, map[string]int{}, map[string]int{}
	for _, b := range slices.SortedFunc(maps.Keys(spent), func(a, b buyer) int {
		return cmp.Or(spent[b]-spent[a], strings.Compare(a.region, b.region), strings.Compare(a.customer, b.customer))
	}) {
		if seen[b.region]++; seen[b.region] == 1 || spent[b] != last[b.region] {
			place[b.region], last[b.region] = seen[b.region], spent[b]
		}
		fmt.Fprintf(&want, "%s,%s,%d,%d\n", b.region, b.customer, spent[b], place[b.region])
	}
	return "region,customer,spent,place\n" + want.String() + ",,,1\n"
}

func sqlArgs(tables, query string, more ...string) []string {
	return append([]string{"sql", "--no-cache", "--split-size", "1MiB", "--reducers", "3", "--tables", tables, query}, more...)
}

func TestQueryEmbeddedAndOnServe(t *testing.T) {
	t.Parallel()
	server, _ := serve(t)
	for _, u := range []*user{newUser(t), server.user} {
		want := writeSales(u)
		same(t, u.ok(sqlArgs("tables", rankedCustomers)...).stdout, want)
		same(t, u.ok(sqlArgs("tables", rankedCustomers, "--join-method", "shuffle")...).stdout, want)
		plan := u.ok(sqlArgs("tables", "EXPLAIN ANALYZE "+rankedCustomers)...).stdout
		if strings.Count(plan, ", with a broadcast of ") != 1 || strings.Count(plan, ", with ") != 2 {
			t.Errorf("want one broadcast join and one shuffled:\n%s", plan)
		}
	}
}

// A query's plan grows as it runs. A fault in an early or a late stage changes no row.
func TestQuerySurvivesFaults(t *testing.T) {
	t.Parallel()
	for _, victim := range []string{"worker", "coordinator"} {
		t.Run(victim, func(t *testing.T) {
			t.Parallel()
			c := startProxied(t, []string{"r1"}, shape{drives: 1, env: []string{"DROVER_HEARTBEAT=500ms"}})
			c.workers = append(c.workers, c.startWorker("h1"), c.startWorker("h2"))
			want := writeSales(c.user)
			c.ok("fs", "put", "tables", "dfs:///tables")
			for _, stage := range []string{"partial", "ranges"} { // the shuffled join, and the sort
				c.step(stage, func(t *testing.T) {
					c.awaitWorkers(2)
					release := c.holdWrites(stage)
					client := c.start(sqlArgs("dfs:///tables", rankedCustomers, "--no-backups")...)
					process, busy := c.coordinators[0], c.busyHost(stage)
					if victim == "worker" {
						process = c.workers[slices.Index([]string{"h1", "h2"}, busy)]
					}
					process.Kill()
					release()
					process.Start()
					r := client.wait()
					if r.code != 0 {
						t.Fatalf("exit %d: %s", r.code, r.stderr)
					}
					same(t, r.stdout, want)
				})
			}
		})
	}
}

// holdWrites keeps a job's tasks from storing their rows, once it has planned a stage.
func (c dfsCluster) holdWrites(stage string) (release func()) {
	ctx, release := context.WithCancel(c.t.Context())
	hook := putHook(func(key string, _ bool, forward func()) {
		if strings.Contains(key, "/work/") && c.jobAt(ctx, stage) != "" {
			<-ctx.Done()
		}
		forward()
	})
	c.onPut.Store(&hook)
	return release
}

// jobAt returns the id of the running job if it has planned a stage of some role, and otherwise "".
func (c dfsCluster) jobAt(ctx context.Context, role string) string {
	jobs, _ := c.api.Jobs(ctx, api.Page{Limit: 1})
	for _, listed := range jobs.Items {
		job, _ := c.api.Job(ctx, listed.ID)
		if !job.State.Ended() && slices.ContainsFunc(job.Stages, func(s api.Stage) bool { return strings.HasPrefix(s.Name, role) }) {
			return job.ID
		}
	}
	return ""
}

// busyHost waits until a job has planned a stage, and returns a host that runs one of its tasks.
func (c dfsCluster) busyHost(stage string) (host string) {
	eventually(c.t, "a task runs after the stage "+stage+" is planned", func() bool {
		if id := c.jobAt(c.t.Context(), stage); id != "" {
			attempts, _ := c.api.Attempts(c.t.Context(), id, api.Page{})
			for _, a := range attempts.Items {
				if a.Outcome == "running" {
					host = a.Host
				}
			}
		}
		return host != ""
	})
	return host
}
