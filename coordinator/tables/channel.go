package tables

import (
	"bufio"
	"context"
	"encoding/json"
	"net"
	"net/http"
	"time"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/server"
	"example.com/drover/functions/table/cells"
)

// channelIdle is how long a channel waits for its client, which gives it up sooner.
const channelIdle = 10 * time.Second

// channel takes over a connection, for calls that cost a fraction of a request. [api.RowsProtocol] describes them.
// Each call is checked as a request is, and the channel ends with its token.
func (h rows) channel(w http.ResponseWriter, r *http.Request) error {
	ctx, name := r.Context(), r.PathValue("name")
	if err := mayRead(ctx, name); err != nil {
		return err
	} else if r.Header.Get("Upgrade") != api.RowsProtocol || r.ProtoMajor != 1 {
		return invalid("this needs HTTP/1.1 and Upgrade: %s", api.RowsProtocol)
	}
	return server.Upgrade(w, r, func(open context.Context, conn net.Conn, in *bufio.Reader) {
		// A deadline fails to be set only on a closed connection, which the next read or write reports.
		defer context.AfterFunc(open, func() { _ = conn.SetReadDeadline(time.Now()) })()
		c := calls{rows: h, table: name, in: in}
		reply := []byte("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: " + api.RowsProtocol + "\r\n\r\n")
		for reply != nil {
			_ = conn.SetDeadline(time.Now().Add(channelIdle))
			if _, err := conn.Write(reply); err != nil {
				return
			} else if open.Err() != nil {
				break
			}
			reply = c.next(ctx, reply[:0])
		}
		// The client reads this as the answer to its next call, and so knows that it may send that elsewhere.
		_ = conn.SetWriteDeadline(time.Now().Add(time.Second))
		_, _ = conn.Write(failure(api.Errorf(api.Unavailable, "", "the channel has ended")))
	})
}

func failure(err error) []byte {
	text, _ := json.Marshal(problem(err)) // it is plain data
	block := cells.NewBlock(nil)
	block.Add(api.Row{Key: string(text)})
	return append(block.Take(), api.CallFailed)
}

type calls struct {
	rows
	table string
	in    *bufio.Reader
	asked []api.Row
	keys  []string
}

// next reads a call and returns its answer, in a buffer; or nil at the end of the channel.
func (c *calls) next(ctx context.Context, buffer []byte) []byte {
	kind, err := c.in.ReadByte()
	if err == nil {
		c.asked, err = cells.ReadBlock(c.asked[:0], c.in, api.MaxCall)
	}
	if err != nil {
		return nil
	}
	if cap(buffer) > blockBytes {
		buffer = nil
	}
	found := cells.NewBlock(buffer)
	switch {
	case kind == api.WriteCall:
		err = c.WriteRows(ctx, c.table, c.asked...)
	case kind == api.GetCall && len(c.asked) > 0:
		c.keys = c.keys[:0]
		for _, row := range c.asked {
			c.keys = append(c.keys, row.Key)
		}
		err = c.scan(ctx, c.table, api.Scan{Keys: c.keys}, func(row api.Row) bool {
			found.Add(row)
			return found.Len() <= api.MaxCall
		})
		if found.Len() > api.MaxCall {
			err = api.Errorf(api.Unavailable, "", "rows this large must be streamed")
		}
	default:
		err = invalid("there is no such call")
	}
	if err != nil {
		return failure(err)
	}
	return append(found.Take(), api.CallDone)
}
