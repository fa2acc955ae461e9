package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/google/uuid"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/client"
	"example.com/drover/infra/testenv"
)

// A user runs drover commands, embedded or against a server.
type user struct {
	b   *bench
	env []string
	api *client.Client // nil if embedded
}

// embedded returns a user with no server and a new data folder.
func (b *bench) embedded(env ...string) user {
	return user{b: b, env: append([]string{"DROVER_DATA_DIR=" + b.TempDir()}, env...)}
}

// run runs drover, which must succeed.
func (u user) run(args ...string) cost {
	c, _ := u.b.exec(u.env, append([]string{u.b.binary}, args...)...)
	return c
}

// put copies a local file or folder to dfs://, once, and returns its location there.
func (u user) put(path string) string {
	location := "dfs:///in/" + filepath.Base(path)
	return shared(u.b, fmt.Sprint(u.env, location), func(*bench) string {
		u.run("fs", "put", path, location)
		return location
	})
}

// digest downloads and digests a result in dfs://.
func (u user) digest(location string, header bool) digest {
	path := u.b.path("out")
	defer func() { _ = os.RemoveAll(path) }()
	u.run("fs", "get", location, path)
	return u.b.digest(path, header)
}

// newOutput returns an unused location in dfs://.
func newOutput() string { return "dfs:///out/" + uuid.NewString() }

// local times a job from the command line with a local output.
func (u user) local(j job, inputs ...string) result {
	return u.b.local(j.header, func(output string) cost { return u.run(j.args(output, inputs...)...) })
}

// dfs times a job from the command line with its output in dfs://.
func (u user) dfs(j job, inputs ...string) result {
	return u.intoDFS(j, func(output string) cost { return u.run(j.args(output, inputs...)...) })
}

// intoDFS times runs that each write a new output in dfs://, and digests the last one.
func (u user) intoDFS(j job, run func(output string) cost) result {
	var output string
	c := u.b.measure(func(int) cost {
		output = newOutput()
		return run(output)
	})
	return result{c, u.digest(output, j.header)}
}

// post submits a spec over HTTP and waits until its job has succeeded.
func (u user) post(spec api.Spec) (c cost, status api.Job) {
	c = timed(func() {
		status = try(api.Wait(u.b.ctx, u.api, try(u.api.Submit(u.b.ctx, spec, "")).ID))
	})
	if status.State != api.Succeeded {
		u.b.Fatalf("%s is %s: %s", spec.Function, status.State, status.Error)
	}
	return c, status
}

// listen starts "drover serve" or "drover coordinator", and returns a user of it.
func (b *bench) listen(command string, env []string) (user, *testenv.Process) {
	return b.listenFor("/readyz", command, env)
}

// listenFor is listen for a server that is up once a route answers.
func (b *bench) listenFor(route, command string, env []string) (user, *testenv.Process) {
	addr, token := testenv.Addr(b), uuid.NewString()
	url := "http://" + addr
	env = slices.Concat(b.embedded(env...).env, []string{"DROVER_LISTEN=" + addr, "DROVER_TOKEN=" + token})
	process := testenv.Run(b, testenv.Answers(url+route), env, b.binary, command)
	u := b.embedded("DROVER_URL="+url, "DROVER_TOKEN="+token)
	u.api = try(client.New(client.Config{URL: url, Token: token}))
	b.Cleanup(u.api.Close)
	return u, process
}

// serve starts "drover serve".
func (b *bench) serve(env ...string) user {
	u, _ := b.listen("serve", env)
	u.awaitWorkers(1)
	return u
}

// A shape says what a cluster is made of. The hosts are h1, h2... in three racks.
type shape struct {
	hosts     int  // 3 by default
	slots     int  // of each worker; by default the hosts share out the cores
	folders   bool // as stores, in place of one-drive MinIO servers
	far       bool // the stores and NATS lie behind relays
	noWorkers bool
	env       []string // of the coordinator and the workers
	minIO     []string // the stores' settings
}

// A cluster is separate processes, and a user of them.
type cluster struct {
	user
	stores      []*testenv.S3Server
	nats        *testenv.NATSServer
	coordinator *testenv.Process
	workers     []*testenv.Process
	network     *network // nil unless the shape is far
	settings    []string // the workers' environment
}

func (b *bench) cluster(s shape) *cluster {
	c, hosts := &cluster{nats: testenv.NATS(b)}, cmp.Or(s.hosts, 3)
	if s.far {
		c.network = &network{b: b}
	}
	var stores []string
	for i := range hosts {
		rack := fmt.Sprint("r", i%3+1)
		if s.folders {
			stores = append(stores, fmt.Sprintf("file://%s?host=%s&rack=%s", b.TempDir(), host(i), rack))
		} else {
			c.stores = append(c.stores, testenv.MinIO(b, 1, s.minIO...))
			stores = append(stores, c.network.far(c.stores[i]).Store(host(i), rack))
		}
	}
	c.settings = append([]string{
		"DROVER_NATS_URL=" + c.network.farNATS(c.nats),
		"DROVER_STORES=" + strings.Join(stores, ","),
		fmt.Sprint("DROVER_SLOTS=", cmp.Or(s.slots, (runtime.NumCPU()+hosts-1)/hosts)),
	}, s.env...)
	c.user, c.coordinator = b.listen("coordinator", c.settings)
	if !s.noWorkers {
		for i := range hosts {
			c.startWorker(host(i))
		}
		c.awaitWorkers(hosts)
	}
	return c
}

func host(i int) string { return fmt.Sprint("h", i+1) }

func (c *cluster) startWorker(host string, env ...string) {
	env = slices.Concat(c.b.embedded(c.settings...).env, []string{"DROVER_HOST=" + host}, env)
	c.workers = append(c.workers, testenv.Run(c.b, nil, env, c.b.binary, "worker"))
}

func (u user) awaitWorkers(n int) {
	u.b.eventually(fmt.Sprint(n, " workers are known"), func() bool {
		state, err := u.api.Cluster(u.b.ctx)
		return err == nil && len(state.Workers) == n
	})
}
