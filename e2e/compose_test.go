package e2e

import (
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/drover/infra/testenv"
)

// A composeService is an entry of docker-compose.yml, as docker-compose prints it.
type composeService struct {
	Image       string
	Command     []string
	Environment map[string]string
	DependsOn   map[string]any `json:"depends_on"`
	Healthcheck struct{ Test []string }
	Volumes     []struct{ Type, Source, Target string }
	Ports       []struct {
		HostIP    string `json:"host_ip"`
		Target    int
		Published string
	}
}

// A stack runs the services of docker-compose.yml as processes, for want of a Docker engine.
type stack struct {
	*user
	services map[string]composeService
	addrs    map[string]string // a loopback address for each SERVICE:PORT
	started  map[string]bool
}

// containerPorts are the ports that the services listen on.
var containerPorts = []string{"4222", "8222", "9000", "7070"}

func (s *stack) addr(name, port string) string {
	if s.addrs[name+":"+port] == "" {
		s.addrs[name+":"+port] = testenv.Addr(s.t)
	}
	return s.addrs[name+":"+port]
}

// translator maps the addresses and paths that a container would see to this machine's.
func (s *stack) translator(name string) *strings.Replacer {
	var pairs []string
	for _, port := range containerPorts {
		addr := s.addr(name, port)
		_, number, _ := net.SplitHostPort(addr)
		pairs = append(pairs, "0.0.0.0:"+port, addr, "127.0.0.1:"+port, addr, "port: "+port, "port: "+number)
		for other := range s.services {
			pairs = append(pairs, "@"+other+":"+port, "@"+s.addr(other, port))
		}
	}
	for other, service := range s.services {
		for _, p := range service.Ports {
			pairs = append(pairs, "=http://"+p.HostIP+":"+p.Published, "=http://"+s.addr(other, strconv.Itoa(p.Target)))
		}
	}
	pairs = append(pairs, "0.0.0.0", "127.0.0.1")
	for _, v := range s.services[name].Volumes {
		pairs = append(pairs, v.Target, s.path(name+v.Target))
	}
	return strings.NewReplacer(pairs...)
}

// up starts a service after those that it depends on, and waits for its health check.
func (s *stack) up(name string) {
	service := s.services[name]
	if s.started[name] {
		return
	}
	s.started[name] = true
	for other := range service.DependsOn {
		s.up(other)
	}
	translate := s.translator(name).Replace
	for _, v := range service.Volumes {
		if v.Type != "bind" {
			must(s.t, os.MkdirAll(s.path(name+v.Target), 0o700))
			continue
		}
		text, err := os.ReadFile(v.Source)
		must(s.t, err)
		s.write(name+v.Target, translate(string(text)))
	}
	// The image sets the data folder, and the engine the host name.
	env := slices.Concat(s.env, []string{"DROVER_DATA_DIR=" + s.t.TempDir(), "DROVER_HOST=" + name, "HOME=" + s.t.TempDir()})
	for key, value := range service.Environment {
		env = append(env, key+"="+translate(value))
	}
	translated := func(program string, args []string) []string {
		argv := []string{program}
		for _, arg := range args {
			argv = append(argv, translate(arg))
		}
		return argv
	}
	var healthy func() bool
	if test := service.Healthcheck.Test; test != nil {
		check := translated(testenv.Need(s.t, test[1]), test[2:])
		healthy = func() bool { return s.command(check...).begin().wait().code == 0 }
	}
	program := binary
	if image, _, _ := strings.Cut(service.Image, ":"); image != "" {
		program = testenv.Need(s.t, map[string]string{"nats": "nats-server", "pgsty/silo": "minio"}[image])
	}
	testenv.Run(s.t, healthy, env, translated(program, service.Command)...)
}

func TestComposeFile(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	file, err := filepath.Abs("../docker-compose.yml")
	must(t, err)
	config := func(secrets ...string) result {
		u.write("secrets", strings.Join(secrets, "\n"))
		return u.command(testenv.Need(t, "docker-compose"), "--env-file", "secrets", "-f", file, "config", "--format", "json").begin().wait()
	}
	secrets := []string{"DROVER_TOKEN=" + token, "NATS_TOKEN=12e45678", "STORE_PASSWORD=0a1b2c3d4e5f"}
	for i, secret := range secrets {
		name, _, _ := strings.Cut(secret, "=")
		if r := config(slices.Delete(slices.Clone(secrets), i, i+1)...); r.code == 0 || !strings.Contains(r.stderr, name) {
			t.Errorf("without %s: exit %d, %s", name, r.code, r.stderr)
		}
	}
	s := &stack{user: u, addrs: map[string]string{}, started: map[string]bool{}}
	s.services = decodeJSON[struct{ Services map[string]composeService }](t, config(secrets...).stdout).Services
	for _, name := range slices.Sorted(maps.Keys(s.services)) {
		for _, p := range s.services[name].Ports {
			if p.HostIP != "127.0.0.1" {
				t.Fatalf("%s publishes a port on %q", name, p.HostIP)
			}
		}
		s.up(name)
	}
	u.exits(1, "Authorization Violation", "worker", "--nats-url", "nats://"+s.addr("nats", "4222"), "--stores", "file://"+t.TempDir())

	c := &cluster{service: connect(t, "http://"+s.addr("coordinator", "7070"))}
	c.awaitWorkers(4)
	text := prose(7, 1<<20)
	c.write("book.txt", text)
	c.ok("fs", "put", "book.txt", "dfs:///book.txt")
	if stat := c.request("GET", "/v1/stat/book.txt", ""); strings.Count(stat, `"host":"host`) != 3 {
		t.Errorf("the file is not on three hosts: %s", stat)
	}
	c.ok("run", "wordcount", "--split-size", "128KiB", "dfs:///book.txt", "-o", "dfs:///counts")
	same(t, sortedLines(c.parts("dfs:///counts")), wordCounts(text))
}
