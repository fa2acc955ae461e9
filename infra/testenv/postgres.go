package testenv

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
)

// A PostgreSQLServer has one empty database, and trusts its one user. Any other needs a password.
type PostgreSQLServer struct {
	*Process
	URL string // postgres://postgres@127.0.0.1:PORT/postgres
}

// FindPostgreSQL is [Find] for a program of PostgreSQL's, which Debian keeps off the PATH.
func FindPostgreSQL(program string) string {
	if all, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + program); len(all) > 0 {
		return all[len(all)-1]
	}
	return Find(program)
}

// PostgreSQL starts a server with some settings, such as "shared_buffers=1GB". Its text sorts by bytes.
func PostgreSQL(t T, settings ...string) *PostgreSQLServer {
	t.Helper()
	server := FindPostgreSQL("postgres")
	if server == "" {
		Missing(t, "postgres")
	}
	dir, err := os.MkdirTemp("", "drover-postgres-") // the test's own folder may be closed to its user
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	var as []string
	if os.Geteuid() == 0 { // which it refuses to be
		const nobody = 65534
		must(t, os.Chown(dir, nobody, nobody))
		as = []string{Need(t, "setpriv"), "--reuid", strconv.Itoa(nobody), "--regid", strconv.Itoa(nobody), "--clear-groups"}
	}
	initdb := append(as, FindPostgreSQL("initdb"), "--pgdata", dir, "--username", "postgres", "--auth", "trust", "--locale", "C", "--encoding", "UTF8", "--no-sync")
	if out, err := exec.Command(initdb[0], initdb[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	must(t, os.WriteFile(filepath.Join(dir, "pg_hba.conf"), []byte("host all postgres all trust\nhost all all all scram-sha-256\n"), 0o600))
	addr := Addr(t)
	host, port, _ := net.SplitHostPort(addr)
	argv := append(as, server, "-D", dir, "-h", host, "-p", port, "-k", "")
	for _, setting := range settings {
		argv = append(argv, "-c", setting)
	}
	ready := func() bool {
		return exec.Command(FindPostgreSQL("pg_isready"), "--host", host, "--port", port, "--username", "postgres").Run() == nil
	}
	s := &PostgreSQLServer{Run(t, ready, nil, argv...), "postgres://postgres@" + addr + "/postgres?sslmode=disable"}
	t.Cleanup(func() { // a kill would leave its shared memory behind
		if s.cmd.Process.Signal(syscall.SIGQUIT) == nil {
			s.Wait()
		}
	})
	return s
}
