package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/drover/blocks"
	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/tree"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/files/remote"
	"example.com/drover/infra/testenv"
)

func TestReadOnlyTokenCannotReadWhatJobsCarry(t *testing.T) {
	t.Parallel()
	t.Run("folder", func(t *testing.T) {
		t.Parallel()
		dir := t.TempDir()
		s, reader := withSecrets(t, "file://"+dir)
		// Damage is reported, but not the names of the hidden files that have it.
		must(t, os.RemoveAll(filepath.Join(dir, "blocks")))
		if r := reader.run("fs", "fsck"); r.code != 1 || !strings.Contains(r.stdout, "/open/big") || strings.Contains(r.stdout, "credentials") {
			t.Errorf("fsck: %+v", r)
		}
		if r := s.run("fs", "fsck"); !strings.Contains(r.stdout, "credentials") {
			t.Errorf("fsck with the full token: %+v", r)
		}
	})
	t.Run("S3", func(t *testing.T) {
		t.Parallel()
		withSecrets(t, testenv.S3(t).Store("h1", "r1"))
	})
}

// withSecrets leaves secrets on a new server, and checks what the read-only token gets there.
func withSecrets(t *testing.T, store string) (s service, reader *user) {
	const readToken, secret = "only-reads", "made-up-secret"
	s, _ = serve(t, "DROVER_READ_TOKEN="+readToken, "DROVER_STORES="+store, "DROVER_BLOCK_SIZE=128KiB")
	reader = s.with("DROVER_TOKEN=" + readToken)
	big := prose(1, 300_000)
	s.write("credentials", secret)
	s.write("credentials.big", secret+big) // has blocks of its own, and stays in the server's cache
	s.write("in.txt", "an input\n")
	s.write("open/big", big)
	s.write("open/d/small", "small\n")
	s.write("open/empty", "")
	s.ok("fs", "put", "open", "dfs:///open")
	// A failed job's uploads stay, for its resumption.
	r := s.exits(1, "", "run", "stream", "in.txt", "-o", "out", "--mapper", "echo logged >&2; false", "--max-attempts", "1",
		"--file", "credentials", "--file", "credentials.big", "--env", "PASSWORD="+secret, "--json")
	job := decodeJSON[api.Job](t, r.stdout)
	find := func(pattern string) dfs.FileInfo {
		name := decodeJSON[[]dfs.FileInfo](t, s.ok("fs", "ls", "--json", pattern).stdout)[0].Path
		return decodeJSON[dfs.FileInfo](t, s.request("GET", "/v1/stat"+strings.TrimPrefix(name, "dfs://"), ""))
	}
	small := find("/.drover/uploads/**/credentials")
	s.ok("fs", "cp", find("/.drover/uploads/**/in.txt").Path, "/open/neighbour")
	if find("/open/neighbour").Blocks[0].ID != small.Blocks[0].ID {
		t.Fatal("the ordinary file does not share the secret's block")
	}
	s.ok("fs", "cp", small.Path, "/.drover/removed")
	s.ok("fs", "rm", "/.drover/removed")
	hidden := []dfs.FileInfo{small, find("/.drover/shipped/*"), find("/.trash/*/.drover/removed")}

	get := func(token, path string, query url.Values) (int, string) {
		status, answer, err := fetch("GET", s.url+path+"?"+query.Encode(), token, "")
		must(t, err)
		return status, answer
	}
	refused := func(token, path string, query url.Values) {
		t.Helper()
		if status, answer := get(token, path, query); status != http.StatusForbidden {
			t.Errorf("%s?%s: %d %.100s", path, query.Encode(), status, answer)
		}
	}
	link := func(token, path string) (string, url.Values) {
		_, answer := get(token, "/v1/link", url.Values{"path": {path}})
		u, err := url.Parse(decodeJSON[struct{ URL string }](t, answer).URL)
		must(t, err)
		return u.EscapedPath(), u.Query()
	}
	_, answer := get(readToken, "/v1/dfs/root", nil)
	var root tree.Entry
	must(t, blocks.Unmarshal(decodeJSON[remote.Root](t, answer).Entry, &root))
	keys := []string{root.Folder.Manifest.Key()}
	for _, file := range hidden {
		p := strings.TrimPrefix(file.Path, "dfs://")
		keys = append(keys, blocks.DataPrefix+file.Blocks[0].ID)
		for _, spelling := range []string{p, p[1:], "//" + p, "/open/.." + p, "/." + p + "/", "/.trash/x/../.." + p, filepath.Dir(p)} {
			for _, route := range []string{"/v1/files/", "/v1/list/", "/v1/stat/"} {
				refused(readToken, route+strings.ReplaceAll(url.PathEscape(spelling), ".", "%2e"), nil)
			}
			for _, route := range []string{"entry", "entries", "content", "health"} {
				refused(readToken, "/v1/dfs/"+route, url.Values{"path": {spelling}})
			}
		}
		path, signature := link(readToken, p)
		refused("", path, signature)
		path, signature = link(token, p)
		if _, answer := get("", path, signature); !strings.HasPrefix(answer, secret) {
			t.Errorf("the full token's link to %s gives %.100s", p, answer)
		}
		reader.exits(1, "the read-only token cannot read", "fs", "cat", p)
		reader.exits(1, "the read-only token cannot read", "hadoop", "fs", "-cat", p)
	}
	for _, key := range keys {
		for _, p := range []string{"", "/open/neighbour", "/open/big", strings.TrimPrefix(hidden[1].Path, "dfs://")} {
			for _, route := range []string{"/v1/dfs/url", "/v1/dfs/object"} {
				refused(readToken, route, url.Values{"store": {small.Blocks[0].Replicas[0].Store}, "key": {key}, "path": {p}})
			}
		}
	}

	shown := reader.ok("fs", "ls", "-R", "-a", "/").stdout + reader.ok("fs", "ls", "-R", "-a", "/.*").stdout + reader.ok("fs", "trash").stdout
	for _, path := range []string{"/v1/list/", "/v1/jobs", "/v1/cluster", "/v1/history", "/metrics", "/v1/dfs/layout",
		"", "/events", "/attempts", "/logs", "/rejects"} {
		if strings.Count(path, "/") < 2 && path != "/metrics" {
			path = "/v1/jobs/" + job.ID + path
		}
		status, answer := get(readToken, path, url.Values{"all": {"true"}})
		if shown += answer; status != http.StatusOK {
			t.Errorf("%s: %d %s", path, status, answer)
		}
	}
	if !strings.Contains(shown, "logged") || strings.Contains(shown, secret) || strings.Contains(shown, "credentials") || strings.Contains(shown, testenv.SecretKey) {
		t.Errorf("the read-only token is shown:\n%s", shown)
	}

	for _, command := range []string{"ls -R /open", "stat /open/big /open/d/small", "du /open", "cat /open/**/s* /open/big /open/empty /open/neighbour"} {
		args := strings.Fields("fs " + command)
		same(t, reader.ok(args...).stdout, s.ok(args...).stdout)
	}
	reader.ok("fs", "get", "dfs:///", "copy")
	same(t, fmt.Sprint(s.read("copy/open/big"), s.read("copy/open/d/small"), s.read("copy/open/neighbour")), big+"small\nan input\n")
	reader.ok("fs", "fsck")
	reader.exits(1, "this token may only read", "fs", "put", "in.txt", "dfs:///new")
	return s, reader
}
