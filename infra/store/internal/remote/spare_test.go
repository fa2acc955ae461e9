package remote

import (
	"context"
	"io"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestSpareConnectionsSaveTheWaitAndDoNotLinger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const roundTrip = 40 * time.Millisecond
		var mu sync.Mutex
		open := 0
		count := func(by int) int { mu.Lock(); defer mu.Unlock(); open += by; return open }
		dial := WithSpares(func(context.Context, string, string) (net.Conn, error) {
			time.Sleep(roundTrip)
			near, far := net.Pipe()
			count(1)
			go func() { _, _ = io.Copy(io.Discard, far); count(-1) }()
			return near, nil
		})
		waits := func(address string) time.Duration {
			start := time.Now()
			conn, err := dial(t.Context(), "tcp", address)
			if err != nil {
				t.Fatal(err)
			}
			_ = conn.Close()
			return time.Since(start)
		}
		waits("a")
		time.Sleep(roundTrip)
		synctest.Wait()
		if same, other := waits("a"), waits("b"); same != 0 || other != roundTrip {
			t.Errorf("the same address took %v, and another %v", same, other)
		}
		time.Sleep(spareLife)
		if synctest.Wait(); count(0) != 0 {
			t.Errorf("%d connections are left open", count(0))
		}
		if took := waits("a"); took != roundTrip {
			t.Errorf("a connection was ready after %v, when all spares were gone", took)
		}
	})
}
