package server

import (
	"bufio"
	"context"
	"net"
	"net/http"
	"sync"
)

// upgrades are the connections that routes have taken over, which net/http neither ends nor waits for.
type upgrades struct {
	serving context.Context
	stop    context.CancelFunc
	open    sync.RWMutex // shared by the connections
}

func newUpgrades() *upgrades {
	u := new(upgrades)
	u.serving, u.stop = context.WithCancel(context.Background())
	return u
}

type upgradesKey struct{}

// Upgrade lends a request's connection to talk, and then closes it. The context of talk
// ends with the request's, or when the server stops, which gives it a moment to return.
func Upgrade(w http.ResponseWriter, r *http.Request, talk func(context.Context, net.Conn, *bufio.Reader)) error {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	if all, ok := ctx.Value(upgradesKey{}).(*upgrades); ok {
		all.open.RLock()
		defer all.open.RUnlock()
		defer context.AfterFunc(all.serving, cancel)()
	}
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	talk(ctx, conn, buffered.Reader)
	return nil
}

func (u *upgrades) end() {
	u.stop()
	ctx, closed := context.WithTimeout(context.Background(), grace)
	go func() { u.open.Lock(); defer u.open.Unlock(); closed() }()
	<-ctx.Done()
}
