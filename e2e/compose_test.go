package e2e

import (
	"maps"
	"net"
	"os"
	"path/filepath"
	"regexp"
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
	Entrypoint  []string
	Environment map[string]*string // nil is unset
	DependsOn   map[string]any     `json:"depends_on"`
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
		switch {
		case value == nil:
		case strings.HasPrefix(key, "AWS_"): // about a service outside the stack
			env = append(env, key+"="+*value)
		default:
			env = append(env, key+"="+translate(*value))
		}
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

var composeSecrets = []string{"DROVER_TOKEN=" + token, "NATS_TOKEN=12e45678", "STORE_PASSWORD=0a1b2c3d4e5f"}

// composeConfig has docker-compose read its file with the given lines as .env.
func (u *user) composeConfig(env ...string) result {
	file, err := filepath.Abs("../docker-compose.yml")
	must(u.t, err)
	u.write("secrets", strings.Join(env, "\n"))
	return u.command(testenv.Need(u.t, "docker-compose"), "--env-file", "secrets", "-f", file, "config", "--format", "json").begin().wait()
}

func (u *user) composeServices(env ...string) map[string]composeService {
	text := u.composeConfig(slices.Concat(composeSecrets, env)...).stdout
	return decodeJSON[struct{ Services map[string]composeService }](u.t, text).Services
}

func TestComposePassesS3SettingsOnlyWhenSet(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	documented := regexp.MustCompile(`\b(AWS|DROVER_S3)_[A-Z0-9_]+`).FindAllString(sourceFile(t, "docs/stores.md"), -1)
	names, env := append(documented, "AWS_SESSION_TOKEN"), []string{"AWS_FILES=" + u.dir}
	for _, name := range names {
		env = append(env, name+"=some "+name)
	}
	unset, drovers := u.composeServices(), 0
	for service, with := range u.composeServices(env...) {
		if with.Image != "" {
			continue
		}
		drovers++
		for _, name := range names {
			if value := with.Environment[name]; value == nil || *value != "some "+name {
				t.Errorf("%s does not get %s", service, name)
			}
		}
		for name, value := range unset[service].Environment {
			if value != nil && (slices.Contains(names, name) || strings.HasPrefix(name, "AWS_") && *value == "") {
				t.Errorf("%s gets %s=%q, which was not set", service, name, *value)
			}
		}
		if v := with.Volumes; len(v) != 1 || v[0].Source != u.dir || unset[service].Volumes[0].Type != "volume" {
			t.Errorf("%s mounts %v with AWS_FILES, and %v without", service, v, unset[service].Volumes)
		}
		if with.Entrypoint != nil {
			t.Errorf("%s replaces the image's entry point", service)
		}
	}
	if drovers != 5 || len(documented) < 10 {
		t.Errorf("checked %d services for %q", drovers, documented)
	}
}

func TestComposeFile(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for i, secret := range composeSecrets {
		name, _, _ := strings.Cut(secret, "=")
		if r := u.composeConfig(slices.Delete(slices.Clone(composeSecrets), i, i+1)...); r.code == 0 || !strings.Contains(r.stderr, name) {
			t.Errorf("without %s: exit %d, %s", name, r.code, r.stderr)
		}
	}
	s := &stack{user: u, addrs: map[string]string{}, started: map[string]bool{}}
	s.services = u.composeServices(testenv.S3(t).Env()...)
	for _, name := range slices.Sorted(maps.Keys(s.services)) {
		for _, p := range s.services[name].Ports {
			if p.HostIP != "127.0.0.1" {
				t.Fatalf("%s publishes a port on %q", name, p.HostIP)
			}
		}
		s.up(name)
	}
	u.says("NATS refuses the credentials", "worker", "--nats-url", "nats://"+s.addr("nats", "4222"), "--stores", "file://"+t.TempDir())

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
	c.ok("run", "sort", "dfs:///counts", "-o", "s3://"+testenv.Bucket+"/sorted")
	c.ok("run", "sort", "s3://"+testenv.Bucket+"/sorted", "-o", "dfs:///back")
	same(t, sortedLines(c.parts("dfs:///back")), wordCounts(text))
}
