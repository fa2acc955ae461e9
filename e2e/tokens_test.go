package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/tree"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/files/remote"
	"example.com/drover/infra/testenv"
)

// private is in the files that the token under test may not read.
const private = "QZJ7-private"

// token makes a scoped token.
func (u *user) token(name string, grants ...string) string {
	u.t.Helper()
	return strings.TrimSpace(u.ok(append([]string{"token", "create", name}, grants...)...).stdout)
}

// A team is a user with a scoped token, and a data folder of its own.
type team struct {
	*user
	url, key string
}

// team makes a token that may write dfs:///teams/NAME.
func (s service) team(name string, grants ...string) team {
	s.t.Helper()
	key := s.token(name, append(grants, "--write", "dfs:///teams/"+name)...)
	return team{s.with("DROVER_TOKEN="+key, "DROVER_DATA_DIR="+s.t.TempDir()), s.url, key}
}

// refused runs a command that must fail for a reason, and show nothing private.
func (m team) refused(why string, args ...string) {
	m.t.Helper()
	if r := m.run(args...); r.code == 0 || !strings.Contains(r.stderr, why) || strings.Contains(r.stdout+r.stderr, private) {
		m.t.Errorf("drover %q should fail with %q: %+v", args, why, r)
	}
}

// gets sends a request that must get a status.
func (m team) gets(want int, method, path, body string) string {
	m.t.Helper()
	status, answer, err := fetch(method, m.url+path, m.key, body)
	if err != nil || status != want {
		m.t.Errorf("%s %s %.100q: %d, want %d: %.200s %v", method, path, body, status, want, answer, err)
	}
	return answer
}

func TestATokenHasOnlyItsOwnFiles(t *testing.T) {
	t.Parallel()
	s, server := serve(t, "DROVER_STORES="+testenv.S3(t).Store("h1", "r1"), "DROVER_BLOCK_SIZE=128KiB")
	ann, big := s.team("ann", "--read", "dfs:///public"), prose(1, 300_000)
	s.write("all/public/p", "public\n")
	s.write("all/teams/ann/small", "ann's\n")
	s.write("all/teams/anna/small", private)
	s.request("PUT", "/v1/files/teams/anna/big", private+big)
	s.write("all/teams/anna/gone", private)
	s.ok("fs", "put", "all/public", "all/teams", "dfs:///")
	s.ok("fs", "rm", "/teams/anna/gone")
	s.write("d/big", big)
	s.write("d/e/small", "small\n")

	for _, command := range []string{
		"fs put d dfs:///teams/ann/d", "fs cp /public/p /teams/ann/p", "fs mv /teams/ann/p /teams/ann/new/p", "fs rm /teams/ann/new/p",
		"fs restore /teams/ann/new/p", "hadoop fs -appendToFile d/e/small /teams/ann/new/p", "fs rm /teams/ann/d/e/small", "fs get dfs:///teams/ann got",
	} {
		ann.ok(strings.Fields(command)...)
	}
	same(t, s.read("got/d/big")+s.read("got/new/p")+s.read("got/small"), big+"public\nsmall\nann's\n")
	shown := ann.ok("fs", "ls", "-R", "-a", "/").stdout + ann.ok("fs", "du", "/teams").stdout + ann.ok("fs", "trash").stdout + ann.gets(200, "GET", "/v1/list/teams", "")
	if strings.Contains(shown, "anna") || !strings.Contains(shown, "/teams/ann/d/e/small") || !strings.Contains(shown, "/public/p") {
		t.Errorf("ann is shown:\n%s", shown)
	}
	for _, want := range []string{"by=ann changes=\"[move dfs:///teams/ann/p to dfs:///teams/ann/new/p]", "by=admin changes=\"[remove dfs:///teams/anna/gone]"} {
		if !strings.Contains(server.Log(), want) {
			t.Errorf("the log lacks %s", want)
		}
	}

	binned := decodeJSON[[]dfs.FileInfo](t, s.ok("fs", "ls", "--json", "/.trash/*/teams/anna/gone").stdout)[0].Path
	for _, p := range []string{"/teams/anna/small", "/teams/anna/absent", "/teams/ann/../anna/small", "/teams/*/big", binned} {
		ann.refused("may not read", "fs", "cat", p)
		ann.refused("may not read", "fs", "cp", p, "/teams/ann/copy")
	}
	ann.refused("may not read", "fs", "restore", "/teams/anna/gone")
	for _, command := range []string{"put d dfs:///public/d", "rm /public/p", "mv /public/p /teams/ann/q", "mv /teams/ann/small /public/q", "rm -r /teams", "mkdir /teams/ann2", "setrep 1 /public"} {
		ann.refused("may not write", strings.Fields("fs "+command)...)
	}

	// Neither a packed block nor another's is to be had, by URL or by a commit that names it.
	entry := func(p string) tree.Entry {
		var list []tree.Entry
		must(t, blocks.Unmarshal(decodeJSON[remote.Entries](t, s.request("GET", "/v1/dfs/entry?path="+p, "")).Entries, &list))
		return list[0]
	}
	if entry("/teams/ann/small").File.Extents[0].Block.ID != entry("/teams/anna/small").File.Extents[0].Block.ID {
		t.Fatal("the two teams' files do not share a block")
	}
	lease := decodeJSON[remote.Issued](t, ann.gets(200, "POST", "/v1/dfs/leases", "")).ID
	for _, p := range []string{"/teams/anna/small", "/teams/anna/big"} {
		file := entry(p).File
		block := file.Extents[0].Block
		for _, claimed := range []string{p, "/teams/ann/small", "/teams/ann/d/big", ""} {
			query := url.Values{"store": block.Stores[:1], "key": {block.ID.Key()}, "path": {claimed}, "lease": {lease}}.Encode()
			for _, route := range []string{"GET url", "POST url", "GET object", "PUT object"} {
				method, name, _ := strings.Cut(route, " ")
				ann.gets(403, method, "/v1/dfs/"+name+"?"+query, "")
			}
		}
		ann.gets(409, "POST", "/v1/dfs/commit", string(blocks.Marshal(namespace.Change{Lease: lease, Ops: []namespace.Op{namespace.Put("/teams/ann/small", file, true)}})))
	}
	ann.gets(403, "POST", "/v1/dfs/commit", string(blocks.Marshal(namespace.Change{Ops: []namespace.Op{namespace.Merge("/teams/ann/x", entry("/teams/anna"), true)}})))
	ann.gets(400, "POST", "/v1/dfs/commit", string(blocks.Marshal(namespace.Change{Ops: []namespace.Op{namespace.Mkdir("/.trash/made-up/teams/ann/x")}})))

	link := decodeJSON[struct{ URL string }](t, ann.gets(200, "GET", "/v1/link?path=/teams/ann/small", "")).URL
	nobody := team{ann.user, s.url, ""}
	same(t, nobody.gets(200, "GET", link, ""), "ann's\n")
	s.ok("token", "revoke", "ann")
	nobody.gets(401, "GET", link, "")
	ann.refused("the token ann was revoked", "fs", "ls", "/")
}

func TestAJobHasOnlyItsTokensLocations(t *testing.T) {
	t.Parallel()
	env := testenv.S3(t).Env()
	s, _ := serve(t, env...)
	bucket := "s3://" + testenv.Bucket
	ann, bob := s.team("ann", "--write", bucket+"/ann", "--write", "table://ann"), s.team("bob", "--code", "--write", "table://bob")
	s.write("t.csv", "k,v\na,1\n")
	s.write("private.csv", "k,v\n"+private+",1\n")
	ann.ok("fs", "put", "t.csv", "dfs:///teams/ann/in/t.csv")
	bob.ok("fs", "put", "private.csv", "dfs:///teams/bob/t.csv")
	bob.ok("fs", "cp", "/teams/bob/t.csv", "/teams/bob/gone.csv")
	bob.ok("fs", "rm", "/teams/bob/gone.csv")
	s.with(env...).ok("fs", "cp", "file://"+s.path("private.csv"), bucket+"/anna/t.csv")

	for _, own := range []string{"own.csv", "dfs:///teams/ann/own.csv", bucket + "/ann/own.csv"} {
		ann.ok("sql", "SELECT * FROM 't.csv'", "-o", own)
		same(t, ann.ok("sql", "SELECT k FROM '"+own+"'").stdout, "k\na\n")
		same(t, ann.ok("job", "rerun").stdout, "k\na\n")
	}
	ann.ok("table", "create", "ann")
	ann.ok("sql", "SELECT * FROM 't.csv'", "--key", "k", "-o", "table://ann")
	same(t, ann.ok("sql", "SELECT v FROM 'table://ann'").stdout, "v\n1\n")
	bob.ok("table", "create", "bob")
	if list := ann.ok("table", "ls").stdout; !strings.Contains(list, "ann") || strings.Contains(list, "bob") {
		t.Errorf("ann's tables are:\n%s", list)
	}

	// A failed job's uploads stay.
	failed := decodeJSON[api.Job](t, bob.exits(1, "", "run", "stream", "--mapper", "cat >&2; false", "--max-attempts", "1", "--env", "A=b", "private.csv", "-o", "out", "--json").stdout)
	upload := decodeJSON[[]dfs.FileInfo](t, s.ok("fs", "ls", "--json", "/.drover/uploads/**/private.csv").stdout)[0].Path
	for _, other := range []string{
		"dfs:///teams/bob/t.csv", "dfs:///teams/ann/../bob/t.csv", "dfs:///teams/*/t.csv", "dfs:///teams/{ann,bob}/t.csv", "dfs:///teams/an?/t.csv", "dfs:///**/t.csv",
		"dfs:///.trash/*/teams/bob/gone.csv", upload, bucket + "/anna/t.csv", bucket + "/ann*/t.csv", bucket + "/ann/../anna/t.csv", "table://bob",
	} {
		ann.refused("may not read", "run", "copy", other, "-o", "-")
		ann.refused("may not read", "sql", "SELECT * FROM 't.csv' WHERE k IN (SELECT k FROM '"+other+"')")
		ann.refused("may not read", "sql", "SELECT * FROM t", "--table", "t="+other)
	}
	ann.refused("may not read", "sql", "SELECT * FROM t", "--tables", "dfs:///teams/bob")
	ann.refused("may not read", "verify", "dfs:///teams/bob")
	ann.refused("may not read", "verify", "dfs:///teams/ann/in", "--input", "dfs:///teams/bob")
	ann.refused("may not read", "run", "tiff2pdf", "--manifest", "dfs:///teams/bob/t.csv", "dfs:///teams/ann/in", "-o", "pdf")
	ann.refused("may not", "table", "compact", "bob")
	ann.refused("may not write", "sql", "SELECT * FROM 't.csv'", "--key", "k", "-o", "table://bob")
	for _, other := range []string{"dfs:///teams/bob/out", "dfs:///teams/ann/../out", "dfs:///teams", bucket + "/anna/out"} {
		ann.refused("may not write", "run", "copy", "t.csv", "-o", other, "--overwrite")
	}
	ann.ok("sql", "SELECT '../../../bob' AS k, 1 AS v", "--partition-by", "k", "-o", "dfs:///teams/ann/parts")

	// What the command line fills in is judged too.
	key := strings.Split(upload, "/")[5]
	path, _ := json.Marshal(s.path("private.csv"))
	ann.gets(403, "POST", "/v1/jobs", fmt.Sprintf(`{"function":"copy","input":[%s],"output":"dfs:///teams/ann/o","transfer":{"key":%q}}`, path, key))
	ann.gets(400, "POST", "/v1/jobs", fmt.Sprintf(`{"function":"copy","input":[%s],"output":"dfs:///teams/ann/o"}`, path))
	ann.gets(403, "POST", "/v1/jobs", `{"function":"sql","options":{"query":"FROM 'dfs:///teams/ann/in/t.csv' SELECT k"},"named_input":["dfs:///teams/bob/t.csv"],"output":"dfs:///teams/ann/o"}`)
	ann.gets(400, "POST", "/v1/jobs", `{"function":"stream","deployed":"f","options":{"mapper":"cat"},"input":["dfs:///teams/ann/in"],"output":"dfs:///teams/ann/o"}`)
	ann.gets(404, "POST", "/v1/jobs", fmt.Sprintf(`{"function":"stream","rerun_of":%q,"env":{"A":%q},"options":{"mapper":"cat"},"input":["dfs:///teams/ann/in"],"output":"dfs:///teams/ann/o"}`, failed.ID, api.Masked))

	for _, command := range []string{"status", "logs", "spec", "rerun", "resume", "cancel", "rm"} {
		ann.refused("no job", "job", command, failed.ID)
	}
	if list := ann.ok("job", "ls").stdout; strings.Contains(list, "bob") || !strings.Contains(list, "ann") {
		t.Errorf("ann's jobs are:\n%s", list)
	}
	ann.ok("job", "rm", "--all")
	if job := s.status(failed.ID); job.Owner != "bob" || !strings.Contains(s.ok("job", "ls", "--owner", "bob").stdout, failed.ID) {
		t.Errorf("bob's job is %+v", job)
	}
	same(t, s.ok("fs", "cat", "/teams/bob/**").stdout, s.read("private.csv"))

	// Owners share no cached results.
	for i, m := range []team{ann, bob, ann} {
		if said := m.ok("run", "wordcount", "t.csv", "-o", "-").stderr; strings.Contains(said, "cached") != (i == 2) {
			t.Errorf("run %d: %s", i, said)
		}
	}
}

func TestATokenWithoutCodeRunsOnlyWhatOthersWrote(t *testing.T) {
	t.Parallel()
	s, _ := serve(t)
	ann, bob, auditor := s.team("ann"), s.team("bob", "--code"), s.team("auditor", "--read", "dfs:///")
	s.write("in/a.txt", "a\n")
	s.request("PUT", "/v1/files/teams/bob/a.txt", private)
	s.request("PUT", "/v1/files/teams/ann%23old/a.txt", private)
	s.request("PUT", "/v1/files/.drover/uploads/x/a.txt", private)
	ann.ok("fs", "put", "in", "dfs:///teams/ann/in")

	ann.refused("--code", "run", "stream", "--mapper", "cat", "in", "-o", "-")
	ann.refused("--code", "run", "each", "--command", "cp {in} {out}", "--ext", "txt", "in", "-o", "out")
	s.write("job.yaml", "steps: [{name: a, function: copy, input: in}, {name: b, function: stream, input: a, options: {mapper: cat}, output: out}]")
	ann.refused("--code", "run", "-f", "job.yaml")
	ann.refused("--code", "deploy", "job.yaml", "--name", "f")
	ann.ok("run", "copy", "in", "-o", "-")
	ann.gets(403, "POST", "/v1/jobs", `{"input":["dfs:///teams/ann/in"],"output":"dfs:///teams/ann/o","code":{"function":{"name":"copy"},
		"executables":{"linux-amd64":"dfs:///teams/ann/in/a.txt"},"plan":{"stages":[{"name":"map","read":{}}]}}}`)

	// A deployed function has its deployer's code and secrets, and its caller's locations.
	bob.setSecret("KEY", password)
	bob.deploy("tag", `{function: each, secrets: [KEY], params: {list: {type: location}},
options: {command: 'cp {in} {out}; echo ${#KEY} >> {out}; echo "$KEY" >&2', ext: txt, manifest: "${list}"}}`)
	s.write("list.csv", "document,file\nfine,a.txt\n../../bob/planted,a.txt\nup,../../bob/a.txt\nwhole,dfs:///teams/bob/a.txt\n")
	for range 2 {
		ann.exits(3, "rejected 3", "run", "tag", "--list", "list.csv", "dfs:///teams/ann/in", "-o", "dfs:///teams/ann/out", "--update")
	}
	same(t, ann.ok("fs", "cat", "/teams/ann/out/*.txt").stdout, "a\n31\n")
	same(t, s.ok("fs", "cat", "/teams/bob/*").stdout, private)
	hides(t, "the function", ann.ok("function", "show", "tag", "--json").stdout+ann.ok("secret", "ls").stdout)
	ann.refused("may not read", "run", "tag", "--list", "dfs:///teams/bob/a.txt", "in", "-o", "out")
	ann.refused("may not read", "run", "tag", "--list", "list.csv", "dfs:///teams/bob", "-o", "out")
	s.team("eve", "--code").refused("no secret KEY", "run", "stream", "--mapper", "cat", "--secret", "KEY", "in", "-o", "-")

	bob.deploy("show", `{function: stream, files: ["${what}"], params: {what: {type: location}}, options: {mapper: "find -L x -type f -exec cat {} +"}}`)
	same(t, ann.ok("run", "show", "--what", "dfs:///teams/ann/in#x", "in", "-o", "-").stdout, "a\n")
	ann.ok("run", "show", "--what", "dfs:///teams/ann/#x", "in", "-o", "-")
	ann.refused("may not read", "run", "show", "--what", "dfs:///teams/bob#x", "in", "-o", "-")
	ann.refused("could be one path", "run", "show", "--what", "dfs:///teams/ann#old", "in", "-o", "-")

	// Even the root does not grant Drover's own folder.
	auditor.refused("name a folder", "run", "show", "--what", "dfs:///#x", "in", "-o", "-")
	auditor.refused("may not read", "run", "copy", "dfs:///.drover/uploads", "-o", "-")
	for _, glob := range []string{"dfs:///.d*/**", "dfs:///{.drover,x}/uploads"} {
		auditor.refused("has no files", "run", "copy", glob, "-o", "-")
		auditor.refused("no such file", "fs", "cat", glob)
	}
}

func TestJobsAndTriggersEndWithTheirToken(t *testing.T) {
	t.Parallel()
	s, _ := serve(t, "DROVER_HEARTBEAT=200ms")
	ann := s.team("ann", "--code")
	s.write("shut", "")
	definition := func(inbox, output string) string {
		return fmt.Sprintf(`{function: stream, trigger: {upload: "%s"}, output: "%s/${run}", options: {mapper: "while [ -e '%s' ]; do sleep 0.05; done; cat"}}`, inbox, output, s.path("shut"))
	}
	const inbox, out = "dfs:///teams/ann/inbox", "dfs:///teams/ann/out"
	for why, text := range map[string]string{"may not read": definition("dfs:///other", out), "may not write": definition(inbox, "dfs:///other")} {
		s.write("f.yaml", text)
		ann.refused(why, "deploy", "f.yaml", "--name", "f")
	}
	ann.deploy("f", definition(inbox, out))
	ann.gets(201, "PUT", "/v1/files/teams/ann/inbox/a", "a\n")
	eventually(t, "a run begins", func() bool { runs := s.function("f").Runs; return len(runs) > 0 && runs[0].State == api.Running })
	id := s.function("f").Runs[0].Job
	same(t, s.status(id).Owner, "ann")

	// A token with the same rights takes over, and the old one's stream ends.
	request, err := http.NewRequestWithContext(t.Context(), "GET", s.url+"/v1/jobs/"+id+"/events", nil)
	must(t, err)
	request.Header.Set("Authorization", "Bearer "+ann.key)
	stream, err := (&http.Client{Timeout: patience}).Do(request)
	must(t, err)
	defer func() { _ = stream.Body.Close() }()
	old, ann := ann, s.team("ann", "--code", "--replace")
	if events, err := io.ReadAll(stream.Body); err != nil || !strings.HasPrefix(string(events), "event: status") {
		t.Fatalf("the stream gave %.100q, %v", events, err)
	}
	old.refused("wrong token", "job", "ls")
	s.exits(2, "--replace", "token", "create", "ann")
	same(t, string(ann.job("job", "status", id).State), "running")

	s.ok("token", "revoke", "ann")
	eventually(t, "the run is cancelled", func() bool { return s.status(id).State == api.Cancelled })
	if why := s.status(id).Error; !strings.Contains(why, "the token ann was revoked") {
		t.Errorf("the run's error is %q", why)
	}
	s.exits(1, "was revoked", "job", "resume", id)
	must(t, os.Remove(s.path("shut")))
	s.request("PUT", "/v1/files/teams/ann/inbox/b", "b\n")
	eventually(t, "the next run is refused", func() bool { return strings.Contains(s.function("f").Problem, "was revoked") })

	// With fewer rights nothing goes on, and with the same no file is lost.
	s.token("ann", "--code", "--read", "dfs:///teams/ann")
	s.exits(1, "may not write", "job", "resume", id)
	eventually(t, "the run is refused again", func() bool { return strings.Contains(s.function("f").Problem, "may not write") })
	ann = s.team("ann", "--code", "--replace")
	ann.ok("job", "resume", id)
	s.awaitRuns("f", 2)
	same(t, sortedLines(ann.ok("fs", "cat", out+"/*/part-*").stdout), "a\nb\n")

	s.write("shut", "")
	ann = s.team("ann", "--code", "--replace", "--expires", "1h")
	job := decodeJSON[api.Job](t, ann.gets(201, "POST", "/v1/jobs", `{"function":"f","input":["`+inbox+`"]}`))
	s.team("ann", "--code", "--replace", "--expires", "1s")
	eventually(t, "the job ends with its token", func() bool { return strings.Contains(s.status(job.ID).Error, "the token ann expired") })
}

func TestTokensOutlastCoordinatorsAndJetStream(t *testing.T) {
	t.Parallel()
	c := startCluster(t, shape{stores: 1, folders: true, standby: true, env: []string{"DROVER_HEARTBEAT=300ms"}})
	ann, gone := c.team("ann", "--code"), c.team("gone")
	standby := team{gone.user, c.urls[1], gone.key}
	standby.gets(http.StatusOK, "GET", "/v1/session", "")
	c.ok("token", "revoke", "gone")
	standby.gets(http.StatusUnauthorized, "GET", "/v1/session", "")

	// The next leader judges the job anew, with its uploads and its function's files.
	ann.setSecret("KEY", password)
	c.write("in.txt", "a\n")
	c.write("wait.sh", fmt.Sprintf("touch '%s'; while [ -e '%s' ]; do sleep 0.05; done; echo ${#KEY}", c.path("begun"), c.path("shut")))
	c.write("shut", "")
	ann.deploy("f", "{function: stream, files: wait.sh, secrets: KEY, options: {mapper: sh wait.sh}}")
	running := ann.start("run", "f", "in.txt", "-o", "-")
	eventually(t, "the task runs", func() bool { return c.exists("begun") })
	c.coordinators[0].Kill()
	eventually(t, "the standby leads", testenv.Answers(c.urls[1]+"/readyz"))
	time.Sleep(time.Second) // three heartbeats
	must(t, os.Remove(c.path("shut")))
	if r := running.wait(); r.stdout != "31\n" {
		t.Fatalf("%+v", r)
	}

	before := c.ok("token", "ls", "--json").stdout
	c.coordinators[1].Kill()
	c.nats[0].Kill()
	must(t, os.RemoveAll(c.nats[0].Dir))
	c.nats[0].Start()
	c.coordinators[0].Start()
	eventually(t, "a coordinator leads", testenv.Answers(c.urls[0]+"/readyz"))
	c.ok("fs", "fsck", "--rebuild")
	same(t, c.ok("token", "ls", "--json").stdout, before)
	same(t, ann.ok("run", "f", "in.txt", "-o", "-").stdout, "31\n")
	gone.refused("was revoked", "job", "ls")
}
