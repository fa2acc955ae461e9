package testenv

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A Relay stands between a server and its clients as a long network would. It
// delays bytes without limiting their rate, and counts what passes.
type Relay struct {
	Addr string // 127.0.0.1:PORT

	read      protocol
	roundTrip atomic.Int64 // a time.Duration
	up, down  atomic.Int64

	mu       sync.Mutex
	requests []Request
}

// A Request is an HTTP request that has passed a relay, or a message published to NATS.
type Request struct {
	Sent        time.Time
	Method, URL string // for NATS, PUB and the subject
	Range       string
}

// Traffic is what has passed a relay. The bytes include headers.
type Traffic struct {
	Requests []Request
	Up, Down int64 // bytes to the server, and from it
}

// Behind returns the server as seen through a new relay.
func (s *S3Server) Behind(t T) (*S3Server, *Relay) {
	t.Helper()
	r, far := newRelay(t, s.Addr, readRequest), *s
	far.Addr, far.URL = r.Addr, "http://"+r.Addr
	return &far, r
}

// Behind returns the server's URL through a new relay.
func (s *NATSServer) Behind(t T) (url string, r *Relay) {
	t.Helper()
	r = newRelay(t, strings.TrimPrefix(s.URL, "nats://"), readPublication)
	return "nats://" + r.Addr, r
}

// Delay sets the time of a round trip. A new connection costs one too.
func (r *Relay) Delay(roundTrip time.Duration) { r.roundTrip.Store(int64(roundTrip)) }

// Take returns what has passed since the last call.
func (r *Relay) Take() Traffic {
	r.mu.Lock()
	defer r.mu.Unlock()
	traffic := Traffic{r.requests, r.up.Swap(0), r.down.Swap(0)}
	r.requests = nil
	return traffic
}

func newRelay(t T, server string, read protocol) *Relay {
	r := &Relay{Addr: Addr(t), read: read}
	listener, err := net.Listen("tcp", r.Addr)
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go r.join(client, server)
		}
	}()
	return r
}

func (r *Relay) join(client net.Conn, addr string) {
	defer func() { _ = client.Close() }()
	time.Sleep(time.Duration(r.roundTrip.Load()))
	server, err := net.Dial("tcp", addr)
	if err != nil {
		return
	}
	seen, tap := io.Pipe()
	defer func() { _ = tap.Close() }()
	go r.note(seen)
	go func() { r.pass(server, io.TeeReader(client, tap), &r.up); _ = server.Close() }()
	r.pass(client, server, &r.down)
}

// note records the requests in a connection's bytes.
func (r *Relay) note(sent io.Reader) {
	for stream := bufio.NewReader(sent); ; {
		req, body, err := r.read(stream)
		if err != nil {
			_, _ = io.Copy(io.Discard, stream)
			return
		}
		req.Sent = time.Now()
		r.mu.Lock()
		r.requests = append(r.requests, req)
		r.mu.Unlock()
		_, _ = io.Copy(io.Discard, body)
	}
}

// A protocol reads up to the body of a client's next request.
type protocol func(*bufio.Reader) (req Request, body io.Reader, err error)

func readRequest(stream *bufio.Reader) (Request, io.Reader, error) {
	req, err := http.ReadRequest(stream)
	if err != nil {
		return Request{}, nil, err
	}
	return Request{Method: req.Method, URL: req.RequestURI, Range: req.Header.Get("Range")}, req.Body, nil
}

func readPublication(stream *bufio.Reader) (Request, io.Reader, error) {
	for {
		line, err := stream.ReadString('\n')
		if err != nil {
			return Request{}, nil, err
		}
		if f := strings.Fields(line); len(f) > 2 && (f[0] == "PUB" || f[0] == "HPUB") {
			size, err := strconv.ParseInt(f[len(f)-1], 10, 64)
			return Request{Method: "PUB", URL: f[1]}, io.LimitReader(stream, size), err
		}
	}
}

const (
	// flightBytes is the most that one read puts on its way.
	flightBytes = 256 << 10
	// flights is how many reads may be on their way: a window far above TCP's.
	flights = 1024
)

var flightBuffers = sync.Pool{New: func() any { return new([flightBytes]byte) }}

// pass copies one direction of a connection, half a round trip late.
func (r *Relay) pass(to io.Writer, from io.Reader, count *atomic.Int64) {
	type flight struct {
		due    time.Time
		bytes  []byte
		buffer *[flightBytes]byte // to give back, if bytes lies in it
	}
	underWay := make(chan flight, flights)
	go func() {
		defer close(underWay)
		for buffer := flightBuffers.Get().(*[flightBytes]byte); ; {
			n, err := from.Read(buffer[:])
			if err != nil {
				flightBuffers.Put(buffer)
				return
			}
			count.Add(int64(n))
			f := flight{due: time.Now().Add(time.Duration(r.roundTrip.Load()) / 2), bytes: buffer[:n]}
			if n < flightBytes/16 {
				f.bytes = slices.Clone(f.bytes)
			} else {
				f.buffer, buffer = buffer, flightBuffers.Get().(*[flightBytes]byte)
			}
			underWay <- f
		}
	}()
	for f := range underWay {
		time.Sleep(time.Until(f.due))
		if _, err := to.Write(f.bytes); err != nil {
			go func() {
				for range underWay { // until the caller has closed both ends
				}
			}()
			return
		}
		if f.buffer != nil {
			flightBuffers.Put(f.buffer)
		}
	}
}
