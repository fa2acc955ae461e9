package remote

import (
	"context"
	"net"
	"sync"
	"time"
)

const (
	spareConnections = 24
	// spareLife is shorter than any server waits for a first request.
	spareLife = 2 * time.Second
)

// A Dial opens a connection.
type Dial func(ctx context.Context, network, address string) (net.Conn, error)

// WithSpares follows the first connection to an address with others, for later dials to
// take. A new process asks one question and then many, each wave of which would otherwise
// first wait a round trip to connect.
func WithSpares(dial Dial) Dial {
	var spares sync.Map // by address, a chan net.Conn
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if ready, ok := spares.Load(address); ok {
			select {
			case conn := <-ready.(chan net.Conn):
				return conn, nil
			default:
			}
		}
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		ready := make(chan net.Conn)
		if _, known := spares.LoadOrStore(address, ready); !known {
			for range spareConnections {
				go offer(dial, network, address, ready)
			}
		}
		return conn, nil
	}
}

func offer(dial Dial, network, address string, ready chan<- net.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), spareLife)
	defer cancel()
	conn, err := dial(ctx, network, address)
	if err != nil {
		return
	}
	select {
	case ready <- conn:
	case <-ctx.Done():
		_ = conn.Close()
	}
}
