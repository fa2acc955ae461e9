package testenv

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// A MariaDBServer has the empty database test, and trusts the user root.
type MariaDBServer struct {
	*Process
	URL string // mysql://root@127.0.0.1:PORT/test
}

// MariaDB starts a server with some options, such as "--max-connections=10".
func MariaDB(t T, options ...string) *MariaDBServer {
	t.Helper()
	server := "/usr/sbin/mariadbd" // which is not on every user's PATH
	if _, err := os.Stat(server); err != nil {
		server = Need(t, "mariadbd")
	}
	dir, addr := t.TempDir(), Addr(t)
	common := []string{"--no-defaults", "--datadir=" + filepath.Join(dir, "data"), "--tmpdir=" + dir, "--innodb-log-file-size=16M", "--innodb-flush-method=nosync", "--innodb-use-native-aio=0"}
	if os.Geteuid() == 0 {
		common = append(common, "--user=root")
	}
	install := exec.Command(Need(t, "mariadb-install-db"), append(common, "--auth-root-authentication-method=normal", "--skip-name-resolve")...)
	if out, err := install.CombinedOutput(); err != nil {
		t.Fatalf("mariadb-install-db: %v\n%s", err, out)
	}
	host, port, _ := net.SplitHostPort(addr)
	own := []string{"--bind-address=" + host, "--port=" + port, "--socket=", "--skip-name-resolve", "--character-set-server=utf8mb4", "--pid-file=" + filepath.Join(dir, "pid")}
	return &MariaDBServer{Run(t, func() bool { return listening(addr) }, nil, slices.Concat([]string{server}, common, own, options)...), "mysql://root@" + addr + "/test"}
}
