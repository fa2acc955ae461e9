package e2e

import (
	"fmt"
	"strings"
	"testing"

	"example.com/drover/infra/testenv"
)

func TestQueriesOnABucketAskOnce(t *testing.T) {
	t.Parallel()
	server := testenv.S3(t)
	far, relay := server.Behind(t)
	u := newUser(t).with(far.Env()...)
	const events = "SELECT i AS id, i % 7 AS kind, i * 48271 % 2147483647 AS noise, md5(i::VARCHAR) AS note FROM range(300000) t(i)"
	u.ok("sql", events, "-o", "s3://test/shop/events.parquet")
	u.ok("sql", "SELECT i AS kind, 'kind ' || i AS name FROM range(7) t(i)", "-o", "s3://test/shop/kinds.parquet")
	u.ok("sql", events, "--format", "parquet", "--partition-by", "kind", "-o", "s3://test/parts")

	// It returns how often a query has listed or looked, and the bytes that it has read.
	ask := func(want string, args ...string) (looks int, bytes int64) {
		t.Helper()
		relay.Take()
		same(t, u.ok(append([]string{"sql"}, args...)...).stdout, want)
		traffic, seen := relay.Take(), map[testenv.Request]bool{}
		for _, r := range traffic.Requests {
			key := testenv.Request{Method: r.Method, URL: r.URL, Range: r.Range}
			if seen[key] {
				t.Errorf("%q asks twice for %v", args, key)
			}
			if seen[key] = true; r.Range == "" {
				looks++
			}
		}
		return looks, traffic.Down
	}
	var sum, third int64
	for i := range int64(300000) {
		if sum += i * 48271 % 2147483647; i%7 == 3 {
			third += i * 48271 % 2147483647
		}
	}
	looks, bytes := ask(fmt.Sprintf("name,total\nkind 3,%d\n", third), "--tables", "s3://test/shop",
		"SELECT name, sum(noise) AS total FROM events JOIN kinds USING (kind) WHERE name = 'kind 3' GROUP BY ALL")
	if looks != 1 || bytes > 4<<20 { // the notes take 9 MB
		t.Errorf("a join of two columns looked %d times, and read %d bytes", looks, bytes)
	}
	if _, bytes := ask(fmt.Sprintf("total\n%d\n", sum), "SELECT sum(noise) AS total FROM 's3://test/parts'"); bytes > 5<<20 {
		t.Errorf("a column of seven files took %d bytes", bytes)
	}

	// With too little memory to fetch ahead, and after the file has changed, the rows are still right.
	all := "SELECT count(*) AS n, max(length(note)) AS longest FROM 's3://test/shop/events.parquet'"
	same(t, u.ok("sql", "--memory", "64MiB", all).stdout, "n,longest\n300000,32\n")
	u.ok("sql", strings.Replace(events, "300000", "1000", 1), "-o", "s3://test/shop/events.parquet", "--overwrite")
	same(t, u.ok("sql", all).stdout, "n,longest\n1000,32\n")
}
