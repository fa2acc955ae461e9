package client

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/drover/coordinator/api"
	"example.com/drover/functions/table/cells"
)

const (
	// A table gets a channel once it has had so many calls by requests, each soon after the last.
	callsBeforeChannel = 8
	// channelIdle is how long a channel is kept unused. It is short, since a write to a server that has gone cannot be sent again.
	channelIdle = time.Second
)

// errNoChannel means that a call did nothing, and is to be made as a request, which has the client's patience.
var errNoChannel = errors.New("no channel")

// A channel is a connection that a server has switched to [api.RowsProtocol], for one table and one call at a time.
type channel struct {
	server string
	conn   io.ReadWriteCloser
	in     *bufio.Reader
	out    []byte
	timer  *time.Timer // looks at the server during a call, and closes the channel between calls
	busy   atomic.Bool
}

// channels are those that are not in use, by table.
type channels struct {
	mu     sync.Mutex
	idle   map[string][]*channel
	missed int // calls in a row that found none
	last   time.Time
}

// take returns an idle channel or else, if it is time to open one, true.
func (all *channels) take(table string) (_ *channel, open bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if idle := all.idle[table]; len(idle) > 0 {
		all.idle[table] = idle[:len(idle)-1]
		idle[len(idle)-1].busy.Store(true)
		return idle[len(idle)-1], false
	}
	if time.Since(all.last) > channelIdle {
		all.missed = 0
	}
	all.missed, all.last = all.missed+1, time.Now()
	return nil, all.missed > callsBeforeChannel
}

func (all *channels) put(table string, ch *channel) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.idle == nil {
		all.idle = map[string][]*channel{}
	}
	all.idle[table] = append(all.idle[table], ch)
	ch.busy.Store(false)
	ch.timer.Reset(channelIdle)
}

// retire closes a channel if it is idle, and reports whether it was.
func (all *channels) retire(table string, ch *channel) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	i := slices.Index(all.idle[table], ch)
	if i >= 0 {
		if all.idle[table] = slices.Delete(all.idle[table], i, i+1); len(all.idle[table]) == 0 {
			delete(all.idle, table)
		}
		_ = ch.conn.Close() // nothing is on its way
	}
	return i >= 0
}

// shun has many calls go by requests, after a server or a proxy has refused a channel.
func (all *channels) shun() {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.missed = -1000
}

func (c *Client) openChannel(ctx context.Context, table string) *channel {
	server := c.servers[c.current.Load()]
	ctx, cancel := context.WithTimeout(ctx, c.probeLimit)
	defer cancel()
	path := url.URL{Path: tableRequest("", table, "/channel").Path}
	r, _ := http.NewRequestWithContext(ctx, http.MethodGet, server+path.RequestURI(), nil) // New checked the address
	r.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {api.RowsProtocol}, "Authorization": {"Bearer " + c.cfg.Token}}
	resp, err := c.http.Do(r)
	if err != nil {
		return nil
	}
	conn, switched := resp.Body.(io.ReadWriteCloser)
	if !switched {
		_ = resp.Body.Close()
		return nil
	}
	ch := &channel{server: server, conn: conn, in: bufio.NewReader(conn)}
	ch.busy.Store(true)
	ch.timer = time.AfterFunc(time.Hour, func() {
		if c.channels.retire(table, ch) || !ch.busy.Load() {
			return
		}
		if c.frozen(context.Background(), server) {
			_ = conn.Close() // which fails the call
		} else {
			ch.timer.Reset(c.probeEvery)
		}
	})
	return ch
}

// callChannel sends some rows, and returns those of the answer.
func (c *Client) callChannel(ctx context.Context, table string, kind byte, rows ...[]byte) (found []api.Row, err error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	ch, open := c.channels.take(table)
	if open {
		if ch = c.openChannel(ctx, table); ch == nil {
			c.channels.shun()
		}
	}
	if ch == nil {
		return nil, errNoChannel
	}
	ch.timer.Reset(c.probeEvery)
	keep := func() bool { return true }
	if ctx.Done() != nil {
		keep = context.AfterFunc(ctx, func() { _ = ch.conn.Close() })
	}
	found, outcome, err := ch.exchange(kind, rows)
	if keep() && err == nil && outcome == api.CallDone {
		c.channels.put(table, ch)
		return found, nil
	}
	ch.busy.Store(false)
	_ = ch.conn.Close() // its server may be stopping
	switch {
	case err == nil && outcome == api.CallDone:
		return found, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case kind == api.GetCall, errors.Is(err, errNoChannel):
		return nil, errNoChannel
	case err != nil || len(found) != 1:
		at, _ := url.Parse(ch.server)
		return nil, &connError{server: at.Host, cause: fmt.Errorf("%w; the write may or may not have been made", cmp.Or(err, cells.ErrDamaged)), sent: true}
	}
	if err = statusError(0, []byte(found[0].Key)); worthRetrying(err, Request{Method: http.MethodPost}) {
		return nil, errNoChannel
	}
	return nil, err
}

func (ch *channel) exchange(kind byte, rows [][]byte) (found []api.Row, outcome byte, err error) {
	block := cells.NewBlock(nil)
	for _, some := range rows {
		block.AddChanges(some)
	}
	ch.out = append(append(ch.out[:0], kind), block.Take()...)
	if n, _ := ch.conn.Write(ch.out); n < len(ch.out) { // part of a call does nothing
		return nil, 0, errNoChannel
	}
	if found, err = cells.ReadBlock(nil, ch.in, api.MaxCall); err == nil {
		outcome, err = ch.in.ReadByte()
	}
	return found, outcome, err
}
