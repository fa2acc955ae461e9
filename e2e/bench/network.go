package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"example.com/drover/coordinator/api"
	"example.com/drover/infra/testenv"
)

var networkGroup = group{name: "network", title: "Across a network", cases: []benchCase{
	{"sort", sortAfar},
	{"each", eachAfar},
	{"two-lines", twoLinesAfar},
	{"wide", wideSort},
	{"tpch", queriesAfar},
	{"scans", scansAfar},
	{"upkeep", upkeepAfar},
}}

// A network is the relays between some servers and their clients. It begins with no delay.
type network struct {
	b      *bench
	stores []*testenv.Relay // and buckets
	nats   *testenv.Relay
}

// far returns an S3 server as seen across the network. A nil network leaves it as it is.
func (n *network) far(s *testenv.S3Server) *testenv.S3Server {
	if n == nil {
		return s
	}
	s, relay := s.Behind(n.b)
	n.stores = append(n.stores, relay)
	return s
}

func (n *network) farNATS(s *testenv.NATSServer) (url string) {
	if n == nil {
		return s.URL
	}
	url, n.nats = s.Behind(n.b)
	return url
}

func (n *network) setDelay(roundTrip time.Duration) {
	for _, relay := range n.stores {
		relay.Delay(roundTrip)
	}
	if n.nats != nil {
		n.nats.Delay(roundTrip)
	}
}

// take returns the stores' traffic since the last call.
func (n *network) take() (all testenv.Traffic) {
	for _, relay := range n.stores {
		t := relay.Take()
		all = testenv.Traffic{Requests: append(all.Requests, t.Requests...), Up: all.Up + t.Up, Down: all.Down + t.Down}
	}
	return all
}

// compare times something with no delay, and then with that of the -delay flag.
func (n *network) compare(run func() cost) (near, far time.Duration) {
	defer n.setDelay(0)
	run() // opens connections, as earlier jobs do on a cluster in use
	near = n.b.measure(func(int) cost { return run() }).Wall
	n.setDelay(n.b.delay)
	far = n.b.measure(func(int) cost { n.forget(); return run() }).Wall
	n.show(n.take())
	return near, far
}

// forget drops what has passed so far.
func (n *network) forget() {
	if n.take(); n.nats != nil {
		n.nats.Take()
	}
}

// show logs the stores' requests, and the messages to NATS, if the -requests flag asks.
func (n *network) show(t testenv.Traffic) {
	if !n.b.requests {
		return
	}
	all := slices.Clone(t.Requests)
	if n.nats != nil {
		all = append(all, n.nats.Take().Requests...)
	}
	slices.SortFunc(all, func(a, b testenv.Request) int { return a.Sent.Compare(b.Sent) })
	for _, r := range all {
		n.b.Logf("%6.1f %s %.120s %s", r.Sent.Sub(all[0].Sent).Seconds()/n.b.delay.Seconds(), r.Method, r.URL, r.Range)
	}
}

// farCluster returns the group's three hosts of two slots, whose stores and NATS lie across a network.
func (b *bench) farCluster() *cluster {
	return shared(b.current, "far cluster", func(b *bench) *cluster { return b.cluster(shape{slots: 2, far: true}) })
}

// roundTrips reports how many of them a posted job waits for, and returns its last status and output.
func (b *bench) roundTrips(label string, spec api.Spec, atMost int) (status api.Job, output string) {
	c := b.farCluster()
	near, far := c.network.compare(func() (took cost) {
		spec.Output = newOutput()
		took, status = c.post(spec)
		return took
	})
	trips := int(math.Round((far - near).Seconds() / b.delay.Seconds()))
	b.row(label+": round trips waited for", count(trips), fmt.Sprintf("%s, and %s with no delay", seconds(far), seconds(near)), "",
		fmt.Sprint("≤ ", atMost), b.verdict(trips <= atMost))
	return status, spec.Output
}

// cutSort returns a sort of 40 MB in a given number of maps and reducers, its input and that's size.
func (b *bench) cutSort(maps, reducers int) (spec api.Spec, input string, bytes int64) {
	input = b.input(records, 40_000_000)
	bytes = try(os.Stat(input)).Size()
	spec = sorting.spec(newOutput(), b.farCluster().put(input))
	spec.SplitSize, spec.Reducers = api.Size((bytes+int64(maps)-1)/int64(maps)), reducers
	return spec, input, bytes
}

func sortAfar(b *bench) {
	spec, input, _ := b.cutSort(150, 8)
	_, output := b.roundTrips("sort, 150 maps and 8 reducers", spec, 100)
	b.agree(sorting, result{digest: b.farCluster().digest(output, false)}, "one process", b.embeddedResult(sorting, input))
}

func wideSort(b *bench) {
	spec, input, bytes := b.cutSort(400, 100)
	c := b.farCluster()
	c.network.setDelay(b.delay)
	defer c.network.setDelay(0)
	c.network.forget()
	took, _ := c.post(spec)
	traffic := c.network.take()
	c.network.show(traffic)
	b.agree(sorting, result{digest: c.digest(spec.Output, false)}, "one process", b.embeddedResult(sorting, input))
	requests, inputs := len(traffic.Requests), float64(traffic.Down)/float64(bytes)
	b.figure("sort of 40 MB, 400 maps and 100 reducers: store requests", count(requests)+" in "+seconds(took.Wall), "≤ 3,000", requests <= 3000)
	b.figure("the same: bytes read, in inputs", fmt.Sprintf("%.1f", inputs), "≤ 4", inputs <= 4)
}

func eachAfar(b *bench) {
	const n = 400
	dir := b.path("notes")
	b.must(os.Mkdir(dir, 0o777))
	for i := range n {
		b.must(os.WriteFile(filepath.Join(dir, fmt.Sprintf("%03d.txt", i)), fmt.Appendln(nil, "note", i), 0o666))
	}
	c, copying := b.farCluster(), job{function: "each", options: map[string]any{"command": "cat", "ext": "txt"}}
	_, output := b.roundTrips("`each` on 400 small files", copying.spec("", c.put(dir)), 60)
	b.agree(copying, result{digest: c.digest(output, false)}, "its input", result{digest: b.digest(dir, false)})
}

func twoLinesAfar(b *bench) {
	input, c := b.path("two-lines"), b.farCluster()
	b.must(os.WriteFile(input, []byte("to be or\nnot to be\n"), 0o666))
	_, output := b.roundTrips("a word count of two lines", wordcount.spec("", c.put(input)), 18)
	b.agree(wordcount, result{digest: c.digest(output, false)}, "one process", b.embeddedResult(wordcount, input))
}

// farBucket returns a bucket, and the settings that reach it across a network.
func (b *bench) farBucket() (bucket, *network, []string) {
	server, n := testenv.MinIO(b, 1), &network{b: b}
	return b.bucket(server), n, n.far(server).Env()
}

// queriesAfar times whole processes, which connect anew for each query, and a server, which does not.
func queriesAfar(b *bench) {
	w := b.tpc("h", 1)
	s3, n, env := b.farBucket()
	tables := s3.put(w.tables)
	through := func(way string, u user) {
		var answers []answer
		near, far := n.compare(func() cost {
			answers = b.askAll(w, u.asker(tables))
			return cost{Wall: total(answers)}
		})
		b.sameAnswers(w, answers, b.duckDBAnswers(w))
		b.within(w.label+" from `s3://`, "+way, far, "no delay", near, 2)
	}
	through("embedded", b.embedded(env...))
	through("through `serve`", b.serve(env...))
}
