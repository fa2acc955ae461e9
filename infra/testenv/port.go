package testenv

import (
	"math/rand/v2"
	"net"
	"strconv"
)

// These ports lie below those that Linux and macOS give to outgoing connections
// and to listeners on port 0.
const firstPort, ports = 20000, 12000

// Addr reserves a loopback TCP address until the test ends, for a server that
// may stop and start on it. Until then nothing listens there.
//
// The reservation is the UDP port of the same number: it excludes the tests of
// other processes too, and cannot outlive this one.
func Addr(t T) string {
	t.Helper()
	for range ports {
		addr := "127.0.0.1:" + strconv.Itoa(firstPort+rand.IntN(ports))
		lock, err := net.ListenPacket("udp", addr)
		if err != nil {
			continue
		}
		if !listening(addr) {
			t.Cleanup(func() { _ = lock.Close() })
			return addr
		}
		_ = lock.Close()
	}
	t.Fatal("no free port on loopback")
	return ""
}

// listening reports whether addr is taken, by binding it.
func listening(addr string) bool {
	l, err := net.Listen("tcp", addr)
	if err != nil {
		return true
	}
	_ = l.Close()
	return false
}
