package e2e

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/drover/blocks/ingest"
	"example.com/drover/infra/testenv"
)

// catchUp ingests what a source holds into dfs:///in.
func (u *user) catchUp(source string, flags ...string) (ingest.Summary, string) {
	u.t.Helper()
	r := u.ok(append([]string{"ingest", source, "dfs:///in", "--until-end", "--json"}, flags...)...)
	return decodeJSON[ingest.Summary](u.t, r.stdout), r.stderr
}

// ingested returns the text of a folder's files, in the order of their names.
func (u *user) ingested(folder string) string {
	u.t.Helper()
	return u.shell(`"$1" fs cat "$2" | gzip -d`, binary, folder)
}

// holdsOnce demands that a folder has the numbered records below n, once each, and no others.
func (u *user) holdsOnce(folder string, n int) {
	u.t.Helper()
	got := u.ok("sql", "SELECT count(*) a, count(DISTINCT n) b, min(n) c, max(n) d FROM '"+folder+"'").stdout
	same(u.t, got, fmt.Sprintf("a,b,c,d\n%d,%[1]d,0,%d\n", n, n-1))
}

// awaitRows waits until SQL counts so many rows in a folder.
func (u *user) awaitRows(folder string, n int) {
	u.t.Helper()
	eventually(u.t, fmt.Sprint(n, " rows are there"), func() bool {
		time.Sleep(100 * time.Millisecond)
		return u.run("sql", "SELECT count(*) n FROM '"+folder+"'").stdout == fmt.Sprintf("n\n%d\n", n)
	})
}

// awaitWords waits until a running command has said something so many times.
func (c *command) awaitWords(words string, times int) {
	c.t.Helper()
	for deadline := time.Now().Add(patience / 2); strings.Count(c.stderr.String(), words) < times; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatalf("waited in vain for %q in\n%s", words, c.stderr.String())
		}
	}
}

// end sends a signal, after which the command must exit with a code.
func (c *command) end(signal syscall.Signal, code int) result {
	c.t.Helper()
	must(c.t, c.Process.Signal(signal))
	r := c.wait()
	if r.code != code {
		c.t.Fatalf("exit %d after %v, want %d\n%s", r.code, signal, code, r.stderr)
	}
	return r
}

func TestIngestKilledTwentyTimes(t *testing.T) {
	eachBroker(t, func(t *testing.T, b broker) {
		const n = 1_000_000
		u, random := newUser(t), rand.New(rand.NewPCG(1, 1))
		b.send(numbered(0, n)...)
		for range 20 { // with small files, most kills come within a commit
			c := u.start("ingest", b.url(), "dfs:///in", "--roll-size", "16KiB")
			c.awaitWords(".txt.gz: ", 1+random.IntN(8))
			time.Sleep(time.Duration(random.Int64N(int64(10 * time.Millisecond))))
			c.end(syscall.SIGKILL, -1)
		}
		if sum, _ := u.catchUp(b.url()); sum.Records == 0 || sum.Records == n || sum.Dropped > 0 {
			t.Errorf("the kills should have left some of the work: %+v", sum)
		}
		u.holdsOnce("dfs:///in", n)
	})
}

func TestIngestBesideASecondCopy(t *testing.T) {
	eachBroker(t, func(t *testing.T, b broker) {
		s, _ := serve(t)
		team := s.team("ann")
		const folder = "dfs:///teams/ann/in"
		b.send(numbered(0, 10)...)
		slow := team.start("ingest", b.url(), folder, "--roll", "1h", "--roll-size", "20KiB")
		quick := s.start("ingest", b.url(), folder, "--roll", "10ms", "--roll-size", "30KiB")
		quick.awaitWords(".txt.gz: ", 1)
		sent := 10
		for ; !strings.Contains(slow.stderr.String()+quick.stderr.String(), "another copy") || sent < 40_000; sent += 10_000 {
			b.send(numbered(sent, sent+10_000)...)
			if sent > 1_000_000 {
				t.Fatal("neither copy has noticed the other")
			}
		}
		team.ok("ingest", b.url(), folder, "--until-end")
		slow.end(syscall.SIGTERM, 0)
		quick.end(syscall.SIGTERM, 0)
		team.holdsOnce(folder, sent)
		team.refused("may not write", "ingest", b.url(), "dfs:///teams", "--until-end")
	})
}

func TestIngestTellsOfDroppedRecords(t *testing.T) {
	eachBroker(t, func(t *testing.T, b broker) {
		u := newUser(t)
		if sum, _ := u.catchUp(b.url()); sum != (ingest.Summary{}) {
			t.Errorf("from an empty source: %+v", sum)
		}
		b.send(numbered(0, 100)...)
		u.catchUp(b.url())
		b.dropAll() // all of which had been read
		b.send(numbered(100, 130)...)
		b.dropAll()
		b.send(numbered(100, 150)...)
		if sum, said := u.catchUp(b.url()); sum.Dropped != 30 || sum.Records != 50 || !strings.Contains(said, "that had not been read") {
			t.Errorf("%+v\n%s", sum, said)
		}
		b.send("gone")
		b.dropAll()
		for _, want := range []int64{1, 0} { // it is told once
			if sum, _ := u.catchUp(b.url()); sum != (ingest.Summary{Dropped: want}) {
				t.Errorf("%+v, want %d dropped", sum, want)
			}
		}
		u.holdsOnce("dfs:///in", 150)

		// Old files may be removed; the position stays.
		u.ok("fs", "rm", "dfs:///in/*")
		b.send(numbered(0, 20)...)
		u.catchUp(b.url())
		u.holdsOnce("dfs:///in", 20)
	})
}

func TestIngestRefusesASourceMadeAnew(t *testing.T) {
	eachBroker(t, func(t *testing.T, b broker) {
		u := newUser(t)
		b.send(numbered(0, 10)...)
		c := u.start("ingest", b.url(), "dfs:///in", "--roll", "10ms")
		u.awaitRows("dfs:///in", 10)
		b.remake()
		b.send(numbered(10, 15)...)
		if r := c.wait(); r.code != 1 || !strings.Contains(r.stderr, "made anew") {
			t.Errorf("%+v", r)
		}
		b.send(numbered(15, 100)...) // so it is no longer short of the position
		words := strings.Fields(u.exits(1, "made anew", "ingest", b.url(), "dfs:///in", "--until-end").stderr)
		u.ok("fs", "rm", words[len(words)-1])
		u.catchUp(b.url())
		u.holdsOnce("dfs:///in", 100)
	})
}

func TestIngestWaitsForItsBroker(t *testing.T) {
	eachBroker(t, func(t *testing.T, b broker) {
		u := newUser(t)
		b.send(numbered(0, 10)...)
		c := u.start("ingest", b.url(), "dfs:///in", "--roll", "10ms")
		c.awaitWords(".txt.gz: ", 1)
		b.stop()
		c.awaitWords("waiting for the source", 1)
		u.exits(1, b.url(), "ingest", b.url(), "dfs:///in") // one that has never answered is not waited for
		b.start()
		b.send(numbered(10, 20)...)
		c.awaitWords("the source is back", 1)
		u.awaitRows("dfs:///in", 20)
		c.end(syscall.SIGINT, 130)
		u.holdsOnce("dfs:///in", 20)
	})
}

func TestIngestOutlastsAStreamsLeader(t *testing.T) {
	t.Parallel()
	servers, urls := testenv.NATSCluster(t)
	u, b := newUser(t), &jetStreamBroker{t: t, server: servers[0]}
	b.dial()
	eventually(t, "the stream is made", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		b.stream, _ = b.js.CreateStream(ctx, jetstream.StreamConfig{Name: "events", Subjects: []string{"events.>"}, Replicas: 3, Storage: jetstream.MemoryStorage})
		return b.stream != nil
	})
	const n = 1000
	b.send(append(numbered(0, n), fmt.Sprintf(`{"n":%d,"large":"%s"}`, n, strings.Repeat("x", 1_000_000)))...)
	c := u.start("ingest", "nats://"+strings.ReplaceAll(urls, "nats://", "")+"/events", "dfs:///in", "--roll", "10ms")
	c.awaitWords(".txt.gz: ", 1)
	leader := int(b.stream.CachedInfo().Cluster.Leader[1] - '0')
	servers[leader].Kill()
	b.server = servers[(leader+1)%3]
	b.dial()
	eventually(t, "the stream takes a message", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := b.js.Publish(ctx, "events.a", []byte(numbered(n+1, n+2)[0]), jetstream.WithMsgID("last"))
		return err == nil
	})
	u.awaitRows("dfs:///in", n+2)
	c.end(syscall.SIGTERM, 0)
	u.holdsOnce("dfs:///in", n+2)
}

func TestIngestOfMessagesThatAreNotLines(t *testing.T) {
	t.Parallel()
	u, b := newUser(t), newJetStream(t)
	b.send("a\n", "{\n  \"x\": \"1 2\"\n}", "", "two\nlines", "\x00\xff", "z")
	u.exits(1, "offset 4 holds a line break", "ingest", b.url(), "dfs:///in", "--until-end")
	same(t, u.ingested("dfs:///in"), "a\n{\"x\":\"1 2\"}\n\n")
	if sum, _ := u.catchUp(b.url(), "--set-aside"); sum.Records != 1 || sum.SetAside != 2 {
		t.Errorf("%+v", sum)
	}
	same(t, u.ingested("dfs:///in"), "a\n{\"x\":\"1 2\"}\n\nz\n")
	const columns = `SELECT "offset" o, subject s, value v, value_base64 b FROM `
	const odd = "4,events.a,\"two\nlines\",\n5,events.a,,AP8=\n"
	same(t, u.ok("sql", columns+"'dfs:///in/.aside' ORDER BY 1").stdout, "o,s,v,b\n"+odd)

	// A message deleted within the stream is a dropped one too.
	must(t, b.stream.DeleteMsg(t.Context(), 2))
	_, err := b.js.PublishMsg(t.Context(), &nats.Msg{Subject: "events.b", Header: nats.Header{"H": {"1"}}})
	must(t, err)
	u.exits(0, "dropped 1 record that had not been read, at offsets 2 to 2", "ingest", b.url(), "dfs:///all", "--until-end", "--envelope")
	same(t, u.ok("sql", columns+"'dfs:///all/*.jsonl.gz' ORDER BY 1").stdout, "o,s,v,b\n1,events.a,\"a\n\",\n3,events.a,\"\",\n"+odd+"6,events.a,z,\n7,events.b,\"\",\n")
	if text := u.ingested("dfs:///all"); !strings.Contains(text, `"headers":[{"name":"H","value":"1"}]`) {
		t.Error(text)
	}

	// Reading these would consume them.
	for _, retention := range []jetstream.RetentionPolicy{jetstream.WorkQueuePolicy, jetstream.InterestPolicy} {
		_, err := b.js.CreateStream(t.Context(), jetstream.StreamConfig{Name: retention.String(), Retention: retention})
		must(t, err)
		u.exits(1, "would remove its messages", "ingest", b.server.URL+"/"+retention.String(), "dfs:///in")
	}
}

func TestIngestOfKafkasOwnWays(t *testing.T) {
	t.Parallel()
	u, b, ctx := newUser(t), newKafka(t, 1), t.Context()
	produce := func(client *kgo.Client, partition int32, key, value string) {
		must(t, client.ProduceSync(ctx, &kgo.Record{Partition: partition, Key: []byte(key), Value: []byte(value)}).FirstErr())
	}
	first, second := b.producer(kgo.TransactionalID("first")), b.producer(kgo.TransactionalID("second"))
	must(t, first.BeginTransaction())
	produce(first, 0, "a", "1,committed")
	must(t, first.EndTransaction(ctx, kgo.TryCommit))
	// The last stable offset follows an aborted record, whose marker lies beyond it.
	must(t, first.BeginTransaction())
	produce(first, 0, "b", "0,aborted")
	must(t, second.BeginTransaction())
	produce(second, 0, "c", "2,\"open\nstill\"")
	must(t, first.EndTransaction(ctx, kgo.TryAbort))
	u.catchUp(b.url(), "--columns", "n,word")
	same(t, u.ingested("dfs:///in"), "n,word\n1,committed\n")

	c := u.start("ingest", b.url(), "dfs:///in", "--columns", "n,word", "--roll", "10ms")
	must(t, second.EndTransaction(ctx, kgo.TryCommit))
	c.awaitWords(".csv.gz: ", 1)
	grow := kmsg.NewPtrCreatePartitionsRequest()
	grow.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: "events", Count: 2}}
	_, err := grow.RequestWith(ctx, first)
	must(t, err)
	produce(b.producer(), 1, "d", "3,added")
	c.awaitWords(".csv.gz: ", 2)
	if r := c.end(syscall.SIGTERM, 0); strings.Contains(r.stderr, "dropped") {
		t.Error(r.stderr)
	}
	same(t, u.ok("sql", "SELECT * FROM 'dfs:///in' ORDER BY n").stdout, "n,word\n1,committed\n2,\"open\nstill\"\n3,added\n")

	// Compaction's gaps are no loss, and a second source keeps a position of its own.
	must(t, b.CreateTopic("state", 1, map[string]string{"cleanup.policy": "compact"}))
	plain := b.producer()
	for _, r := range []*kgo.Record{kgo.KeyStringRecord("j", "4,kept"), kgo.KeyStringRecord("k", "0,old"), kgo.KeyStringRecord("k", "5,new"), {Key: []byte("\xff")}} {
		r.Topic = "state"
		must(t, plain.ProduceSync(ctx, r).FirstErr())
	}
	b.Compact()
	state := "kafka://" + b.addr + "/state"
	if sum, said := u.catchUp(state, "--columns", "n,word"); sum.Dropped > 0 || !strings.Contains(said, "offset 3 of partition 0 has no value") {
		t.Errorf("%+v\n%s", sum, said)
	}
	u.catchUp(b.url(), "--columns", "n,word")
	same(t, u.ok("sql", "SELECT count(*) c, sum(n) s FROM 'dfs:///in'").stdout, "c,s\n5,15\n")
	u.ok("ingest", state, "dfs:///all", "--until-end", "--envelope")
	same(t, u.ok("sql", `SELECT "partition" p, "offset" o, key k, key_base64 b, value v FROM 'dfs:///all' ORDER BY 2`).stdout,
		"p,o,k,b,v\n0,0,j,,\"4,kept\"\n0,2,k,,\"5,new\"\n0,3,,/w==,\n")
}

func TestIngestSignsInAndShowsNoPassword(t *testing.T) {
	t.Parallel()
	const password = "QZJ7/p@ss#word"
	u := newUser(t)
	run := func(u *user, code int, says string, args ...string) {
		t.Helper()
		if r := u.exits(code, says, append([]string{"ingest", "--until-end", "--log-level", "debug"}, args...)...); strings.Contains(r.stdout+r.stderr, "QZJ7") {
			t.Errorf("%q shows the password: %+v", args, r)
		}
	}
	stream := &jetStreamBroker{t: t, server: testenv.NewNATS(t, testenv.NATSConfig{Token: password})}
	stream.server.Start()
	stream.dial(nats.Token(password))
	stream.create()
	stream.send("a")
	at := strings.TrimPrefix(stream.url(), "nats://")
	run(u, 0, "1 record", "nats://"+password+"@"+at, "dfs:///in")
	run(u.with("DROVER_INGEST_PASSWORD="+password), 0, "0 records", stream.url(), "dfs:///in")
	run(u, 1, "Authorization Violation", "nats://ann:"+password+"@"+at, "dfs:///in")
	run(u, 1, "stream not found", "nats://"+password+"@"+at+"2", "dfs:///in")
	run(u, 2, "the source is not", "nats://ann:"+password+"%@"+at, "dfs:///in")
	run(u, 2, "the last argument", "dfs:///in", "nats://"+password+"@"+at)

	certified := httptest.NewTLSServer(nil) // for its certificate
	certified.Close()
	u.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certified.Certificate().Raw})))
	topic := newKafka(t, 1, kfake.TLS(&tls.Config{Certificates: certified.TLS.Certificates}), kfake.EnableSASL(),
		kfake.Superuser("PLAIN", "ann", password), kfake.Superuser("SCRAM-SHA-512", "bob", password))
	at = password + "@" + topic.addr + "/events"
	run(u, 0, "0 records", "kafka://ann:"+at, "dfs:///in", "--ca", "ca.pem")
	run(u, 0, "0 records", "kafka://bob:"+at, "dfs:///in", "--ca", "ca.pem", "--sasl", "scram-sha-512")
	run(u, 1, topic.url(), "kafka://ann:not"+at, "dfs:///in", "--ca", "ca.pem")
	run(u, 1, "certificate", "kafka://ann:"+at, "dfs:///in", "--tls")
	if position := u.ok("fs", "cat", "dfs:///in/.ingest-nats-events").stdout; strings.Contains(position, "QZJ7") {
		t.Error(position)
	}
}
