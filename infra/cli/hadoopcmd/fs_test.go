package hadoopcmd

import (
	"bytes"
	"compress/gzip"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"example.com/drover/blocks"
	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/namespace"
	"example.com/drover/infra/kv"
	"example.com/drover/infra/store"
)

// replay runs the commands of a transcript, in a folder with a few files. Each
// is followed by what it prints: errors after "! ", and a non-zero exit code.
func replay(t *testing.T, transcript string) {
	t.Helper()
	t.Setenv("HADOOP_USER_NAME", "me")
	data := t.TempDir()
	sites, err := store.Parse("file://" + data + "/store?host=h")
	if err != nil {
		t.Fatal(err)
	}
	stores := blocks.NewStores(sites, blocks.Config{Host: "h"})
	client := dfs.New(namespace.New(kv.NewFolder(data+"/kv"), stores), "")

	t.Chdir(t.TempDir())
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte("zipped\n"))
	_ = w.Close()
	for name, text := range map[string]string{"a": "one\n", "d/b": "two!\n", "d/sub/c": "three\n", "z.gz": packed.String(), "bad.gz": "not gzip at all"} {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}

	for _, step := range strings.Split(transcript, "\n$ ")[1:] {
		command, want, _ := strings.Cut(strings.TrimRight(step, "\n")+"\n", "\n")
		var out, errs bytes.Buffer
		code := 0
		if name, ok := strings.CutPrefix(command, "show "); ok {
			text, err := os.ReadFile(name)
			if out.Write(text); err != nil {
				code = 1
			}
		} else {
			h := session{in: strings.NewReader("piped\n"), out: &out, errs: &errs, dfs: func(context.Context) (*dfs.Client, error) { return client, nil }}
			code = h.main(t.Context(), strings.Fields("fs "+command))
		}
		got := regexp.MustCompile(`\d{4}-\d\d-\d\d \d\d:\d\d`).ReplaceAllString(out.String(), "TIME")
		for line := range strings.Lines(errs.String()) {
			got += "! " + strings.ReplaceAll(line, "`", "'")
		}
		if code != 0 {
			got += "exit " + strconv.Itoa(code) + "\n"
		}
		if got != want {
			t.Errorf("$ %s\ngot:\n%swant:\n%s", command, got, want)
		}
	}
}

func TestListing(t *testing.T) {
	replay(t, `
$ -mkdir -p /x/empty
$ -put a d /x
$ -ls /x
Found 3 items
-rw-r--r--   1 me supergroup          4 TIME /x/a
drwxr-xr-x   - me supergroup          0 TIME /x/d
drwxr-xr-x   - me supergroup          0 TIME /x/empty
$ -ls -R hdfs://host:9000/x/d/
-rw-r--r--   1 me supergroup          5 TIME hdfs://host:9000/x/d/b
drwxr-xr-x   - me supergroup          0 TIME hdfs://host:9000/x/d/sub
-rw-r--r--   1 me supergroup          6 TIME hdfs://host:9000/x/d/sub/c
$ -ls -C -d hdfs:///x/{a,e*}
hdfs:///x/a
hdfs:///x/empty
$ -ls /x/empty
$ -ls /missing /x/a
-rw-r--r--   1 me supergroup          4 TIME /x/a
! ls: '/missing': No such file or directory
exit 1
$ -lsr /x/a/below
! lsr: '/x/a/below': No such file or directory
exit 1
$ -du /x
4  4  /x/a
11  11  /x/d
0  0  /x/empty
$ -du -s /x
15  15  /x
$ -test -d /x/empty
$ -test -e /missing
exit 1
$ -test -z /x/a
exit 1
$ -test -s /x/a
$ -ls -Z
! -ls: Illegal option -Z; usage: hadoop fs -ls [-R] [-d] [-h] [-C] [PATH...]
exit 255
$ -chown
! -chown: Unknown command; hadoop fs -help lists those of Drover
exit 255`)
}

func TestRelativePaths(t *testing.T) {
	replay(t, `
$ -put a
$ -mkdir in
$ -D dfs.replication=1 -copyFromLocal d/* in
$ -ls -R -C
a
in
in/b
in/sub
in/sub/c
$ -cat /user/me/a in/../in/b
one
two!
$ -ls ftp://host/x
! ls: 'ftp://host/x': the scheme ftp is not supported; there are hdfs, file and s3a
exit 1`)
}

func TestWriting(t *testing.T) {
	replay(t, `
$ -mkdir /p/q
! mkdir: '/p': No such file or directory
exit 1
$ -mkdir /p
$ -mkdir /p
! mkdir: '/p': File exists
exit 1
$ -put a /p/f
$ -put a /p/f
! put: '/p/f': File exists
exit 1
$ -put -f - /p/f
$ -put a d/b /p/f
! put: '/p/f': Is not a directory
exit 1
$ -put absent /p
! put: 'absent': No such file or directory
exit 1
$ -touchz /p/_SUCCESS /p/_SUCCESS /p/f
! touchz: '/p/f': Not a zero-length file
exit 1
$ -cp /p /copy
$ -cp /p/f /copy
! cp: '/copy/f': File exists
exit 1
$ -mv /copy /p
$ -mv /p/f /p/copy/f
! mv: '/p/copy/f': File exists
exit 1
$ -mv /p/f /p/g
$ -cat /p/g /p/*/f
piped
piped
$ -setrep -w 10 /p/g
Replication 1 set: /p/g
$ -rm /p/*
Deleted /p/_SUCCESS
Deleted /p/g
! rm: '/p/copy': Is a directory
exit 1
$ -rm /p/g
! rm: '/p/g': No such file or directory
exit 1
$ -rm -R -f -skipTrash /p/g /p/copy
Deleted /p/copy
$ -rmr /p
Deleted /p
$ -ls /`)
}

func TestReading(t *testing.T) {
	replay(t, `
$ -put a d z.gz bad.gz /
$ -text /z.gz /a /bad.gz
zipped
one
! text: '/bad.gz': gzip: invalid header
exit 1
$ -cat /d
! cat: '/d': Is a directory
exit 1
$ -get /a
! get: 'a': File exists
exit 1
$ -get -f /d/b a
$ show a
two!
$ -copyToLocal /d copy
$ show copy/sub/c
three
$ -get /a /d/b absent
! get: 'absent': No such file or directory
exit 1
$ -getmerge -nl /d /a merged
$ -getmerge /absent merged
! getmerge: '/absent': No such file or directory
exit 1
$ -put merged /
$ -du /merged
11  11  /merged`)
}
