package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// A NATSServer is a nats-server with JetStream, which syncs every write.
type NATSServer struct {
	*Process
	URL string // nats://127.0.0.1:PORT
	Dir string // JetStream's folder

	file, fixed string // its configuration, and the part that never changes
}

// NATSConfig is what may differ between servers. The zero value is a sound one.
type NATSConfig struct {
	Token       string
	NoJetStream bool
	Limits      string // JetStream's, such as "max_memory_store: 0"
}

// NATS starts a single server.
func NATS(t T) *NATSServer {
	t.Helper()
	s := NewNATS(t, NATSConfig{})
	s.Start()
	return s
}

// NewNATS returns a single server that has not been started. A wrapper is a
// command that runs it, and finds JetStream's folder in $DIR.
func NewNATS(t T, config NATSConfig, wrapper ...string) *NATSServer {
	t.Helper()
	program := Need(t, "nats-server")
	addr, monitor := Addr(t), Addr(t)
	s := &NATSServer{URL: "nats://" + addr, Dir: t.TempDir(), file: filepath.Join(t.TempDir(), "nats.conf")}
	s.fixed = fmt.Sprintf("listen: %q\nhttp: %q\n", addr, monitor)
	s.Process = newProcess(t, Answers("http://"+monitor+"/healthz"), []string{"DIR=" + s.Dir}, append(wrapper, program, "--config", s.file)...)
	s.Configure(config)
	return s
}

// Configure sets what the server's next start, or SIGHUP, reads.
func (s *NATSServer) Configure(config NATSConfig) {
	s.t.Helper()
	text := s.fixed
	if config.Token != "" {
		text += fmt.Sprintf("authorization {token: %q}\n", config.Token)
	}
	if !config.NoJetStream {
		text += fmt.Sprintf("jetstream {store_dir: %q, sync_interval: always\n%s\n}\n", s.Dir, config.Limits)
	}
	must(s.t, os.WriteFile(s.file, []byte(text), 0o600))
}

// NATSCluster starts three servers and waits until they have a leader. It also
// returns their URLs, joined for DROVER_NATS_URL.
func NATSCluster(t T) (servers []*NATSServer, url string) {
	t.Helper()
	return NATSClusterWith(t, NATSConfig{})
}

// NATSClusterWith is NATSCluster with a configuration.
func NATSClusterWith(t T, config NATSConfig) (servers []*NATSServer, url string) {
	t.Helper()
	routes := []string{Addr(t), Addr(t), Addr(t)}
	var urls []string
	for i, route := range routes {
		s := NewNATS(t, config)
		s.fixed += fmt.Sprintf("server_name: n%d\ncluster {name: test, listen: %q, routes: [\"nats://%s\"]}\n", i, route, strings.Join(routes, `", "nats://`))
		s.Configure(config)
		s.launch()
		servers, urls = append(servers, s), append(urls, s.URL)
	}
	for _, s := range servers {
		s.await()
	}
	return servers, strings.Join(urls, ",")
}
