package testenv

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestServersRestartOnTheirAddress(t *testing.T) {
	for name, start := range map[string]func(testing.TB) *Process{
		"minio":     func(t testing.TB) *Process { return MinIO(t, 4).Process },
		"versitygw": func(t testing.TB) *Process { return Versity(t).Process },
		"nats":      func(t testing.TB) *Process { return NATS(t).Process },
		"cluster":   func(t testing.TB) *Process { s, _ := NATSCluster(t); return s[1].Process },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := start(t)
			p.Signal(syscall.SIGSTOP)
			p.Kill()
			if p.ready() {
				t.Fatal("a killed server answers")
			}
			p.Start()
		})
	}
}

func TestServerDiesWithTheTestProcess(t *testing.T) {
	if os.Getenv("TESTENV_CHILD") != "" {
		fmt.Println(strings.TrimPrefix(NATS(t).URL, "nats://"))
		time.Sleep(startTimeout)
		return
	}
	Need(t, "nats-server")
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "TESTENV_CHILD=1", "TMPDIR="+t.TempDir())
	out, err := child.StdoutPipe()
	must(t, err)
	must(t, child.Start())
	addr, _ := bufio.NewReader(out).ReadString('\n')
	addr = strings.TrimSpace(addr)
	wasUp := strings.HasPrefix(addr, "127.0.0.1:") && listening(addr)
	must(t, child.Process.Kill())
	_ = child.Wait()
	if !wasUp {
		t.Fatalf("no server at %q", addr)
	}
	for deadline := time.Now().Add(startTimeout); listening(addr); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the server outlived the test's process")
		}
	}
}
