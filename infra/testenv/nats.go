package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// A NATSServer is a running nats-server with JetStream, which syncs every write.
type NATSServer struct {
	*Process
	URL string // nats://127.0.0.1:PORT
	Dir string // JetStream's folder
}

// NATS starts a single server.
func NATS(t T) *NATSServer {
	t.Helper()
	s := newNATSServer(t, "")
	s.Start()
	return s
}

// NATSCluster starts three servers and waits until they have a leader. It also
// returns their URLs, joined for DROVER_NATS_URL.
func NATSCluster(t T) (servers []*NATSServer, url string) {
	t.Helper()
	routes := []string{Addr(t), Addr(t), Addr(t)}
	var urls []string
	for i, route := range routes {
		s := newNATSServer(t, fmt.Sprintf("server_name: n%d\ncluster {name: test, listen: %q, routes: [\"nats://%s\"]}\n",
			i, route, strings.Join(routes, `", "nats://`)))
		s.launch()
		servers, urls = append(servers, s), append(urls, s.URL)
	}
	for _, s := range servers {
		s.await()
	}
	return servers, strings.Join(urls, ",")
}

func newNATSServer(t T, cluster string) *NATSServer {
	t.Helper()
	program := Need(t, "nats-server")
	addr, monitor := Addr(t), Addr(t)
	s := &NATSServer{URL: "nats://" + addr, Dir: t.TempDir()}
	file := filepath.Join(t.TempDir(), "nats.conf")
	config := fmt.Sprintf("listen: %q\nhttp: %q\njetstream {store_dir: %q, sync_interval: always}\n%s", addr, monitor, s.Dir, cluster)
	must(t, os.WriteFile(file, []byte(config), 0o600))
	s.Process = newProcess(t, Answers("http://"+monitor+"/healthz"), nil, program, "--config", file)
	return s
}
