package engine

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// The names of homes begin so. Stores keep them.
const (
	folderHomePrefix    = "the data folder "
	jetStreamHomePrefix = "the cluster on NATS at "
)

// A folderHome is a namespace in a data folder.
type folderHome struct {
	dir      string
	ownStore bool // the only store is inside it, and has moved with it
}

func (h folderHome) Name() string {
	host, _ := os.Hostname()
	dir, _ := filepath.Abs(h.dir)
	return folderHomePrefix + host + ":" + dir
}

func (h folderHome) Inherits(_ context.Context, other string) bool {
	return h.ownStore && !strings.HasPrefix(other, jetStreamHomePrefix)
}

// A jetStreamHome is a namespace on NATS servers, given as HOST:PORT.
type jetStreamHome func() []string

func (h jetStreamHome) Name() string {
	return jetStreamHomePrefix + strings.Join(slices.Sorted(slices.Values(h())), ", ")
}

// Inherits allows for a JetStream that has been replaced by one at other addresses.
func (h jetStreamHome) Inherits(ctx context.Context, other string) bool {
	list, ok := strings.CutPrefix(other, jetStreamHomePrefix)
	if !ok {
		return other == ""
	}
	servers := strings.Split(list, ", ")
	return slices.ContainsFunc(servers, func(s string) bool { return slices.Contains(h(), s) }) ||
		!slices.ContainsFunc(servers, func(s string) bool { return listens(ctx, s) })
}

func listens(ctx context.Context, address string) bool {
	conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp", address)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil || ctx.Err() != nil
}
