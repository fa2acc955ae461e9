package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"example.com/drover/infra/testenv"
)

// startOn starts a coordinator with one store and no worker, on a NATS that need not work.
func startOn(t *testing.T, natsURL string, env ...string) *cluster {
	addr := testenv.Addr(t)
	c := &cluster{service: connect(t, "http://"+addr), urls: []string{"http://" + addr}}
	c.settings = slices.Concat(newUser(t).env, []string{
		"DROVER_NATS_URL=" + natsURL, "DROVER_STORES=file://" + t.TempDir() + "?host=h1", "DROVER_SLOTS=1", "DROVER_HEARTBEAT=300ms",
	}, env)
	env = slices.Concat(c.settings, []string{"DROVER_DATA_DIR=" + t.TempDir(), "DROVER_LISTEN=" + addr, "DROVER_TOKEN=" + token})
	c.coordinators = append(c.coordinators, testenv.Run(t, testenv.Answers(c.url+"/healthz"), env, binary, "coordinator"))
	return c
}

// works runs a job from end to end.
func (c *cluster) works() {
	c.t.Helper()
	c.write("words", "b a b\n")
	same(c.t, c.ok("run", "wordcount", "words", "-o", "-", "--no-cache").stdout, "a\t1\nb\t2\n")
}

// names waits until the coordinator gives a cause wherever an operator would look.
func (c *cluster) names(cause string) {
	c.t.Helper()
	for _, path := range []string{"/readyz", "/v1/jobs"} {
		eventually(c.t, path+" says "+cause, func() bool {
			status, answer, _ := fetch("GET", c.url+path, token, "")
			return status == http.StatusServiceUnavailable && strings.Contains(answer, cause)
		})
	}
	logs(c.t, c.coordinators[0], cause)
	c.says(cause, "cluster")
}

// says waits until a command, which is then ended, has given a cause.
func (u *user) says(cause string, args ...string) {
	u.t.Helper()
	cmd := u.start(args...)
	eventually(u.t, fmt.Sprint(args, " says ", cause), func() bool { return strings.Contains(cmd.stdout.String()+cmd.stderr.String(), cause) })
	_ = cmd.Process.Kill()
}

func logs(t *testing.T, p *testenv.Process, text string) {
	t.Helper()
	eventually(t, "the log says "+text, func() bool { return strings.Contains(p.Log(), text) })
}

func dialJetStream(t *testing.T, url string) jetstream.JetStream {
	nc, err := nats.Connect(url)
	must(t, err)
	t.Cleanup(nc.Close)
	js, err := jetstream.New(nc)
	must(t, err)
	return js
}

// A relay stands between Drover and NATS, and can spoil what NATS sends.
type relay struct {
	url string
	// drops, if set, is part of the subjects whose messages are dropped.
	drops atomic.Pointer[string]
	// garbles makes it send an error of which the client library knows nothing.
	garbles atomic.Bool
}

func newRelay(t *testing.T) *relay { return &relay{url: "nats://" + testenv.Addr(t)} }

// open begins to listen, and to pass connections on to a server.
func (r *relay) open(t *testing.T, to *testenv.NATSServer) *relay {
	listener, err := net.Listen("tcp", strings.TrimPrefix(r.url, "nats://"))
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer func() { _ = client.Close() }()
				if server, err := net.Dial("tcp", strings.TrimPrefix(to.URL, "nats://")); err == nil {
					go func() { _, _ = io.Copy(server, client); _ = server.Close() }()
					r.pass(client, bufio.NewReader(server))
				}
			}()
		}
	}()
	return r
}

func (r *relay) pass(client io.Writer, server *bufio.Reader) {
	for {
		line, err := server.ReadString('\n')
		if err != nil {
			return
		}
		var body []byte
		if f := strings.Fields(line); f[0] == "MSG" || f[0] == "HMSG" {
			size, _ := strconv.Atoi(f[len(f)-1])
			body = make([]byte, size+len("\r\n"))
			_, _ = io.ReadFull(server, body)
			if drops := r.drops.Load(); drops != nil && strings.Contains(f[1], *drops) {
				continue
			}
		} else if r.garbles.Load() {
			line = "-ERR 'Parser Error'\r\n"
		}
		_, _ = client.Write(append([]byte(line), body...))
	}
}
