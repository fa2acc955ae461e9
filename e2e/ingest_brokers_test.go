package e2e

import (
	"fmt"
	"net/netip"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/drover/infra/testenv"
)

// A broker holds a stream or topic named events, for an ingest to read.
type broker interface {
	url() string
	send(values ...string)
	// dropAll removes every record, as retention would.
	dropAll()
	// remake deletes the stream or topic and makes it again.
	remake()
	stop()
	start()
}

// eachBroker runs a test on a real JetStream, and on kfake, which stands in for Kafka.
func eachBroker(t *testing.T, test func(*testing.T, broker)) {
	t.Parallel()
	t.Run("jetstream", func(t *testing.T) { t.Parallel(); test(t, newJetStream(t)) })
	t.Run("kafka", func(t *testing.T) { t.Parallel(); test(t, newKafka(t, 3)) })
}

// numbered returns records whose field n runs from one number up to another.
func numbered(from, to int) (values []string) {
	for n := from; n < to; n++ {
		values = append(values, fmt.Sprintf(`{"n":%d}`, n))
	}
	return values
}

type jetStreamBroker struct {
	t      *testing.T
	server *testenv.NATSServer
	js     jetstream.JetStream
	stream jetstream.Stream
}

func newJetStream(t *testing.T) *jetStreamBroker {
	b := &jetStreamBroker{t: t, server: testenv.NATS(t)}
	b.dial()
	b.create()
	return b
}

func (b *jetStreamBroker) dial(options ...nats.Option) {
	conn, err := nats.Connect(b.server.URL, append(options, nats.NoReconnect())...)
	must(b.t, err)
	b.t.Cleanup(conn.Close)
	b.js, err = jetstream.New(conn, jetstream.WithDefaultTimeout(patience))
	must(b.t, err)
}

func (b *jetStreamBroker) create() {
	var err error // a sync for each of a million messages would take minutes
	b.stream, err = b.js.CreateStream(b.t.Context(), jetstream.StreamConfig{Name: "events", Subjects: []string{"events.>"}, PersistMode: jetstream.AsyncPersistMode})
	must(b.t, err)
}

func (b *jetStreamBroker) url() string { return b.server.URL + "/events" }

func (b *jetStreamBroker) send(values ...string) {
	for i, value := range values {
		if i%5000 == 4999 || i == len(values)-1 { // which waits for those before it too
			_, err := b.js.Publish(b.t.Context(), "events.a", []byte(value))
			must(b.t, err)
		} else {
			must(b.t, b.js.Conn().Publish("events.a", []byte(value)))
		}
	}
}

func (b *jetStreamBroker) dropAll() { must(b.t, b.stream.Purge(b.t.Context())) }

func (b *jetStreamBroker) remake() {
	must(b.t, b.js.DeleteStream(b.t.Context(), "events"))
	b.create()
}

func (b *jetStreamBroker) stop()  { b.server.Signal(syscall.SIGINT); b.server.Wait() }
func (b *jetStreamBroker) start() { b.server.Start(); b.dial() }

type kafkaBroker struct {
	*kfake.Cluster
	t          *testing.T
	addr       string
	partitions int32
	options    []kfake.Opt
}

func newKafka(t *testing.T, partitions int32, options ...kfake.Opt) *kafkaBroker {
	b := &kafkaBroker{t: t, addr: testenv.Addr(t), partitions: partitions}
	b.options = append(options, kfake.Ports(int(netip.MustParseAddrPort(b.addr).Port())), kfake.DataDir(t.TempDir()))
	b.start()
	t.Cleanup(b.stop)
	must(t, b.CreateTopic("events", partitions, nil))
	return b
}

func (b *kafkaBroker) url() string { return "kafka://" + b.addr + "/events" }

func (b *kafkaBroker) send(values ...string) {
	c := newUser(b.t).command(testenv.Need(b.t, "kcat"), "-P", "-b", b.addr, "-t", "events", "-D", "\x1e", "-X", "sticky.partitioning.linger.ms=0")
	c.Stdin = strings.NewReader(strings.Join(values, "\x1e") + "\x1e")
	if r := c.begin().wait(); r.code != 0 {
		b.t.Fatalf("kcat: %+v", r)
	}
}

// producer returns a client for what kcat cannot send. It writes to the partition that a record names.
func (b *kafkaBroker) producer(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(b.addr), kgo.DefaultProduceTopic("events"), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	must(b.t, err)
	b.t.Cleanup(client.Close)
	return client
}

func (b *kafkaBroker) dropAll() {
	for p := range b.partitions {
		must(b.t, b.DeleteRecords("events", p, b.PartitionInfo("events", p).HighWatermark))
	}
}

func (b *kafkaBroker) remake() {
	must(b.t, b.DeleteTopic("events"))
	must(b.t, b.CreateTopic("events", b.partitions, nil))
}

func (b *kafkaBroker) stop() { b.Close() }

func (b *kafkaBroker) start() {
	var err error
	b.Cluster, err = kfake.NewCluster(b.options...)
	must(b.t, err)
}
