package e2e

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/client"
	"example.com/drover/infra/testenv"
)

const token = "a-token-for-tests"

// A service is a server and a user whose commands go to it.
type service struct {
	*user
	url string
	api *client.Client
}

func connect(t *testing.T, urls ...string) service {
	url := strings.Join(urls, ",")
	c, err := client.New(client.Config{URL: url, Token: token})
	must(t, err)
	t.Cleanup(c.Close)
	return service{newUser(t).with("DROVER_URL="+url, "DROVER_TOKEN="+token), urls[0], c}
}

// status returns a job's status.
func (s service) status(id string) api.Job {
	s.t.Helper()
	job, err := s.api.Job(s.t.Context(), id)
	must(s.t, err)
	return job
}

// submit starts a job and returns its id.
func (s service) submit(args ...string) string {
	s.t.Helper()
	return strings.TrimSpace(s.ok(append([]string{"submit"}, args...)...).stdout)
}

// serve starts "drover serve" with a data folder of its own and more settings.
func serve(t *testing.T, env ...string) (service, *testenv.Process) {
	addr := testenv.Addr(t)
	env = slices.Concat(newUser(t).env, []string{"DROVER_LISTEN=" + addr, "DROVER_TOKEN=" + token}, env)
	p := testenv.Run(t, testenv.Answers("http://"+addr+"/readyz"), env, binary, "serve")
	return connect(t, "http://"+addr), p
}

// A shape says what a cluster is made of. Zero values give three one-drive
// stores on hosts h1, h2 and h3, each in a rack of its own and with a worker.
type shape struct {
	stores    int
	drives    int      // more than one needs MinIO
	racks     []string // of each store
	folders   bool     // folders as stores: quicker, where they are not under test
	relayed   bool     // all requests to the stores pass through relays
	noWorkers bool
	nats3     bool // three NATS servers
	standby   bool // two coordinators
	env       []string
}

// A cluster is separate processes.
type cluster struct {
	service
	nats         []*testenv.NATSServer
	stores       []*testenv.S3Server
	relays       []*testenv.Relay
	folders      []string           // or these
	coordinators []*testenv.Process // the first leads
	urls         []string
	workers      []*testenv.Process
	// settings is the environment of the coordinators and workers.
	settings []string
}

func startCluster(t *testing.T, s shape) *cluster {
	c := &cluster{}
	var natsURL string
	if s.nats3 {
		c.nats, natsURL = testenv.NATSCluster(t)
	} else {
		c.nats = []*testenv.NATSServer{testenv.NATS(t)}
		natsURL = c.nats[0].URL
	}
	var stores []string
	for i := range cmp.Or(s.stores, 3) {
		host, rack := fmt.Sprint("h", i+1), fmt.Sprint("r", i+1)
		if s.racks != nil {
			rack = s.racks[i]
		}
		switch {
		case s.folders:
			c.folders = append(c.folders, t.TempDir())
			stores = append(stores, fmt.Sprintf("file://%s?host=%s&rack=%s", c.folders[i], host, rack))
			continue
		case s.drives > 1:
			c.stores = append(c.stores, testenv.MinIO(t, s.drives))
		default:
			c.stores = append(c.stores, testenv.S3(t))
		}
		server := c.stores[i]
		if s.relayed {
			c.relays = append(c.relays, nil)
			server, c.relays[i] = server.Behind(t)
		}
		stores = append(stores, server.Store(host, rack))
	}
	c.settings = slices.Concat(newUser(t).env, []string{
		"DROVER_NATS_URL=" + natsURL, "DROVER_STORES=" + strings.Join(stores, ","), "DROVER_SLOTS=1",
	}, s.env)

	for len(c.urls) == 0 || s.standby && len(c.urls) == 1 {
		addr, ready := testenv.Addr(t), "/readyz"
		if s.standby { // either may come back as the standby
			ready = "/healthz"
		}
		env := slices.Concat(c.settings, []string{"DROVER_DATA_DIR=" + t.TempDir(), "DROVER_LISTEN=" + addr, "DROVER_TOKEN=" + token})
		c.coordinators = append(c.coordinators, testenv.Run(t, testenv.Answers("http://"+addr+ready), env, binary, "coordinator"))
		c.urls = append(c.urls, "http://"+addr)
		eventually(t, "the first coordinator leads", testenv.Answers(c.urls[0]+"/readyz"))
	}
	c.service = connect(t, c.urls...)
	for i := range stores {
		if !s.noWorkers {
			c.workers = append(c.workers, c.startWorker(fmt.Sprint("h", i+1)))
		}
	}
	c.awaitWorkers(len(c.workers))
	return c
}

// startWorker starts a worker on a host, which need not have a store.
func (c *cluster) startWorker(host string, env ...string) *testenv.Process {
	env = slices.Concat(c.settings, []string{"DROVER_DATA_DIR=" + c.t.TempDir(), "DROVER_HOST=" + host}, env)
	return testenv.Run(c.t, func() bool { return true }, env, binary, "worker")
}

// awaitWorkers waits until the coordinator knows exactly n workers.
func (c *cluster) awaitWorkers(n int) {
	c.t.Helper()
	eventually(c.t, fmt.Sprint(n, " workers are known"), func() bool {
		state, err := c.api.Cluster(c.t.Context())
		return err == nil && len(state.Workers) == n
	})
}
