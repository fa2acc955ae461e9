package testenv

import (
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// StorePort is where a Host's MinIO listens.
const StorePort = "9000"

// A Network is hosts around a router, each in a network namespace of its own. It has
// no link to the machine's network. A namespace has no name, and lasts only as long as
// the processes in it, so nothing is left behind, and networks cannot collide.
type Network struct {
	t      T
	router *Host
	hosts  int
	rules  []string
}

// A Host is one namespace of a Network.
type Host struct {
	IP    string
	t     T
	pid   string
	enter []string
}

// NewNetwork returns a network with no hosts.
func NewNetwork(t T) *Network {
	t.Helper()
	unshare, trial := Need(t, "unshare"), `"$0" link add one type veth peer name two && "$0" rule add ipproto tcp dport 1 blackhole`
	if exec.Command(unshare, "-rn", "sh", "-c", trial, Need(t, "ip")).Run() != nil {
		Unsupported(t, "veth and routing rules in a network namespace")
	}
	n := &Network{t: t, router: newHost(t, unshare, "-rn")}
	n.router.script("echo 1 >/proc/sys/net/ipv4/ip_forward")
	return n
}

// newHost holds open the namespace that a command makes.
func newHost(t T, argv ...string) *Host {
	t.Helper()
	p := newProcess(t, nil, nil, append(argv, "sh", "-c", "echo made && exec sleep 3600")...)
	p.ready = func() bool { return strings.Contains(p.Log(), "made") }
	p.Start()
	pid := strconv.Itoa(p.Pid())
	return &Host{t: t, pid: pid, enter: []string{Need(t, "nsenter"), "--target", pid, "--user", "--net", "--preserve-credentials"}}
}

// Host adds a host.
func (n *Network) Host() *Host {
	n.t.Helper()
	h := newHost(n.t, n.router.Command(Need(n.t, "unshare"), "-n")...)
	n.hosts++
	h.IP = fmt.Sprintf("10.0.%d.2", n.hosts)
	n.router.script(`"$0" link add to%d type veth peer name eth0 netns %s; "$0" address add 10.0.%[1]d.1/24 dev to%[1]d; "$0" link set to%[1]d up`, n.hosts, h.pid)
	h.script(`"$0" link set lo up; "$0" address add %s/24 dev eth0; "$0" link set eth0 up; "$0" route add default via 10.0.%d.1`, h.IP, n.hosts)
	return h
}

// Drop has the router drop in silence the packets that any of some selectors of
// ip-rule(8) match, such as "from 10.0.1.2". It replaces the last call's.
func (n *Network) Drop(selectors ...string) {
	n.t.Helper()
	for _, s := range n.rules {
		n.router.script(`"$0" rule delete %s blackhole`, s)
	}
	for _, s := range selectors {
		n.router.script(`"$0" rule add %s blackhole`, s)
	}
	n.rules = selectors
}

// Command returns a command that runs another on the host, as the same process.
func (h *Host) Command(argv ...string) []string { return slices.Concat(h.enter, argv) }

// script runs shell commands, in which $0 is ip.
func (h *Host) script(format string, args ...any) {
	h.t.Helper()
	argv := h.Command("sh", "-ec", fmt.Sprintf(format, args...), Need(h.t, "ip"))
	if out, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
		h.t.Fatalf("%q: %v\n%s", argv, err, out)
	}
}

// MinIO starts a server on the host. The test cannot reach it, and so does not wait for it.
func (h *Host) MinIO() *S3Server {
	h.t.Helper()
	s := &S3Server{Addr: h.IP + ":" + StorePort, Drives: []string{h.t.TempDir()}}
	env, argv := s.minIO(h.t)
	s.Process = Run(h.t, nil, env, h.Command(argv...)...)
	return s
}

// NATS starts a server on the host, likewise, and returns its URL.
func (h *Host) NATS() string {
	h.t.Helper()
	Run(h.t, nil, nil, h.Command(Need(h.t, "nats-server"), "--addr", h.IP, "--jetstream", "--store_dir", h.t.TempDir())...)
	return "nats://" + h.IP + ":4222"
}
