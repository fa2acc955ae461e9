package e2e

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"example.com/drover/infra/testenv"
)

// A database is a real server, which tests read and write through its maker's own client.
type database struct {
	t        *testing.T
	url      string
	postgres bool
	process  *testenv.Process
}

// eachDatabase runs a test against PostgreSQL and MariaDB, each in a zone other than UTC.
func eachDatabase(t *testing.T, test func(*testing.T, *database)) {
	t.Parallel()
	t.Run("PostgreSQL", func(t *testing.T) {
		t.Parallel()
		test(t, newPostgreSQL(t))
	})
	t.Run("MariaDB", func(t *testing.T) {
		t.Parallel()
		server := testenv.MariaDB(t, "--default-time-zone=+05:30", "--sql-mode=")
		test(t, &database{t, server.URL, false, server.Process})
	})
}

func newPostgreSQL(t *testing.T) *database {
	server := testenv.PostgreSQL(t, "fsync=off", "timezone=Asia/Kolkata", "datestyle=German")
	return &database{t, server.URL, true, server.Process}
}

func (d *database) in(t *testing.T) *database { return &database{t, d.url, d.postgres, d.process} }

// either returns what suits the server.
func (d *database) either(postgres, mariadb string) string {
	if d.postgres {
		return postgres
	}
	return mariadb
}

// client takes names in double quotes, and prints cells with | between them.
func (d *database) client() *exec.Cmd {
	if d.postgres {
		return exec.CommandContext(d.t.Context(), testenv.FindPostgreSQL("psql"), "-XqAt", "-v", "ON_ERROR_STOP=1", d.url)
	}
	u, _ := url.Parse(d.url)
	return exec.CommandContext(d.t.Context(), testenv.Need(d.t, "mariadb"), "--no-defaults", "-BNn", "--default-character-set=utf8mb4",
		"--init-command=SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES,NO_AUTO_VALUE_ON_ZERO'", "-uroot", "-h", u.Hostname(), "-P", u.Port(), "test")
}

// sql runs statements, and returns what they print.
func (d *database) sql(statements string) string {
	d.t.Helper()
	cmd := d.client()
	cmd.Stdin = strings.NewReader(statements + ";")
	out, err := cmd.CombinedOutput()
	if err != nil {
		d.t.Fatalf("%s: %v\n%s", statements, err, out)
	}
	return strings.TrimSpace(strings.ReplaceAll(string(out), "\t", "|"))
}

// session returns what runs statements in one connection, and waits for them.
func (d *database) session() func(string) {
	cmd, out := d.client(), new(syncBuffer)
	in, err := cmd.StdinPipe()
	must(d.t, err)
	cmd.Stdout, cmd.Stderr = out, out
	must(d.t, cmd.Start())
	d.t.Cleanup(func() { _ = cmd.Wait() })
	sent := 0
	return func(statements string) {
		d.t.Helper()
		_, err := io.WriteString(in, statements+"; SELECT 'ended';\n")
		must(d.t, err)
		sent++
		eventually(d.t, statements, func() bool { return strings.Count(out.String(), "ended") == sent })
	}
}

// series returns a table of the numbers from one to another, in a column seq.
func (d *database) series(from, to string) string {
	return d.either("generate_series("+from+", "+to+") AS s (seq)", "seq_"+from+"_to_"+to)
}

// leftovers lists the tables that exports have made for themselves.
func (d *database) leftovers() string {
	return d.sql("SELECT table_name FROM information_schema.tables WHERE table_name LIKE 'drover%'")
}

// A tap passes connections on to a database, and shows a test what clients send.
type tap struct {
	url string

	mu         sync.Mutex
	open, most int
	// sent may block. If it returns false the bytes still arrive, but no answer comes back.
	sent func([]byte) bool
	// received is told how many bytes the server has sent so far, and may block.
	received func(total int)
	total    int
}

func (d *database) tapped() *tap {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(d.t, err)
	d.t.Cleanup(func() { _ = listener.Close() })
	u, _ := url.Parse(d.url)
	server := u.Host
	u.Host = listener.Addr().String()
	p := &tap{url: u.String()}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.join(client, server)
		}
	}()
	return p
}

func (p *tap) set(sent func([]byte) bool, received func(int)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sent, p.received, p.total, p.most = sent, received, 0, p.open
}

// peak returns the most connections that were open at once.
func (p *tap) peak() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.most
}

func (p *tap) join(client net.Conn, addr string) {
	defer client.Close()
	server, err := net.Dial("tcp", addr)
	if err != nil {
		return
	}
	defer server.Close()
	note := func(connections, bytes int) (func([]byte) bool, func(int), int) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.open, p.total = p.open+connections, p.total+bytes
		p.most = max(p.most, p.open)
		return p.sent, p.received, p.total
	}
	note(1, 0)
	defer note(-1, 0)
	mute, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		defer client.Close()
		_, _ = io.Copy(writerFunc(func(data []byte) (int, error) {
			if _, received, total := note(0, len(data)); received != nil {
				received(total)
			}
			select {
			case <-mute:
				return 0, io.EOF
			default:
				return client.Write(data)
			}
		}), server)
	}()
	_, _ = io.Copy(writerFunc(func(data []byte) (int, error) {
		if sent, _, _ := note(0, 0); sent != nil && !sent(data) {
			close(mute)
			_, _ = server.Write(data)
			<-ended
			return 0, io.EOF
		}
		return server.Write(data)
	}), client)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// at returns a tap's sent, which calls fn for the first bytes to hold a text that follow some which held another.
func at(after, text string, fn func() bool) func([]byte) bool {
	var mu sync.Mutex
	seen, done := after == "", false
	return func(data []byte) bool {
		mu.Lock()
		due := seen && !done && bytes.Contains(data, []byte(text))
		seen, done = seen || bytes.Contains(data, []byte(after)), done || due
		mu.Unlock()
		return !due || fn()
	}
}
