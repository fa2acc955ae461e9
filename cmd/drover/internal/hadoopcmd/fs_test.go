package hadoopcmd

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"example.com/drover/blocks"
	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/namespace"
	"example.com/drover/infra/engine"
	"example.com/drover/infra/kv"
	"example.com/drover/infra/settings"
	"example.com/drover/infra/store"
	"example.com/drover/infra/testenv"
)

// replay runs the commands of a transcript, in a folder with a few files. Each
// is followed by what it prints: errors after "! ", and a non-zero exit code.
// "show FILE" prints a local file, and "save FILE TEXT" writes one.
func replay(t *testing.T, transcript string) {
	t.Helper()
	t.Setenv("HADOOP_USER_NAME", "me")
	t.Setenv("HADOOP_CONF_DIR", "conf")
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
	for name, text := range map[string]string{"a": "one\n", "d/b": "two!\n", "d/sub/c": "three\n", "z.gz": packed.String(), "bad.gz": "\x00ot gzip at all"} {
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
		} else if words := strings.SplitN(command, " ", 3); words[0] == "save" {
			if err := errors.Join(os.MkdirAll(filepath.Dir(words[1]), 0o700), os.WriteFile(words[1], []byte(words[2]), 0o600)); err != nil {
				t.Fatal(err)
			}
		} else {
			h := session{in: strings.NewReader("piped\n"), out: &out, errs: &errs, dfs: func(context.Context) (*dfs.Client, error) { return client, nil }}
			h.tellWaits = func(context.Context) func() { return func() {} }
			h.bucket = engine.Buckets(new(settings.Settings))
			code = h.main(t.Context(), "hadoop", strings.Fields("fs "+command))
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
! -ls: Illegal option -Z; usage: hadoop fs -ls [-R] [-d] [-h] [-C] [-t] [-S] [-r] [PATH...]
exit 255
$ -setfacl
! -setfacl: Unknown command; hadoop fs -help lists those of Drover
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
! text: '/bad.gz': bad.gz is damaged, or is not a gzip file: gzip: invalid header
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

func TestDescribing(t *testing.T) {
	replay(t, `
$ -put d a /
$ -touch -t 20180809:230000 /d/b /d/new
$ -touch -m -t 20190101:000000 /d/sub
$ -touch -a /d/sub
$ -touch -c /d/absent
$ -touch /d/n*
$ -ls -C -t /d
/d/new
/d/sub
/d/b
$ -ls -C -t -r -d /d/*
/d/b
/d/sub
/d/new
$ -ls -C -S /d
/d/b
/d/new
/d/sub
$ -ls -C -r -R /d
/d/sub
/d/sub/c
/d/new
/d/b
$ -touch -t yesterday /a
! -touch: "yesterday" is not a time of the form yyyyMMdd:HHmmss; usage: hadoop fs -touch [-a] [-m] [-c] [-t yyyyMMdd:HHmmss] PATH...
exit 255
$ -count -v /d /a /absent
   DIR_COUNT   FILE_COUNT       CONTENT_SIZE PATHNAME
           2            3                 11 /d
           0            1                  4 /a
! count: '/absent': No such file or directory
exit 1
$ -count -q /a
        none             inf            none             inf            0            1                  4 /a
$ -stat %n,%F,%b,%r,%a,%A,%u:%g,%%,%o% /d /d/b
d,directory,0,0,755,rwxr-xr-x,me:supergroup,%,0
b,regular file,5,1,644,rw-r--r--,me:supergroup,%,67108864
$ -stat %b
! -stat: Not enough arguments; usage: hadoop fs -stat [FORMAT] PATH...
exit 255
$ -chmod -R u+x,go-w /d
! chmod: warning: Drover keeps no owners or permissions, so nothing has changed
$ -chmod -w /absent
! chmod: '/absent': No such file or directory
exit 1
$ -chmod 999 /a
! -chmod: '999' does not match the expected pattern for a mode; usage: hadoop fs -chmod [-R] MODE PATH...
exit 255
$ -chown me:staff /a
! chown: warning: Drover keeps no owners or permissions, so nothing has changed
$ -chgrp staff /a
! chgrp: warning: Drover keeps no owners or permissions, so nothing has changed`)
}

func TestAppending(t *testing.T) {
	long := strings.Repeat("x", glimpse-5)
	replay(t, `
$ -appendToFile a - /log
$ -appendToFile d/b absent /log
! appendToFile: 'absent': No such file or directory
exit 1
$ -appendToFile d/b d /log
! appendToFile: 'd': Is a directory
exit 1
$ -appendToFile a /
! appendToFile: '/': Is a directory
exit 1
$ -tail /log
one
piped
$ save long `+long+`
$ -appendToFile long a long a /long
$ -appendToFile long d/b /log
$ -tail /log
`+long+`two!
$ -appendToFile long d/b a /first
$ -head /first
`+long+`two!
$ -touchz /empty
$ -head /empty
$ -tail /empty
$ -tail /
! tail: '/': Is a directory
exit 1`)
}

func TestRemoving(t *testing.T) {
	replay(t, `
$ save d/.hidden secret
$ -moveFromLocal a /a
$ show a
exit 1
$ -moveFromLocal d/b /a
! moveFromLocal: '/a': File exists
exit 1
$ -moveFromLocal d /a/below
! moveFromLocal: dfs:///a: is a file, not a folder
exit 1
$ show d/b
two!
$ -moveFromLocal d/ /
$ -put d /again
! put: 'd': No such file or directory
exit 1
$ -mkdir /copy /empty
$ -cp /d/* /copy
$ -rm -f /copy/**/b
$ -ls -C /copy
/copy/.hidden
/copy/b
/copy/sub
$ -rmdir /a /copy /empty
! rmdir: '/a': Is not a directory
! rmdir: '/copy': Directory is not empty
exit 1
$ -rmdir --ignore-fail-on-non-empty /copy
$ -rm -r /copy/*
Deleted /copy/.hidden
Deleted /copy/b
Deleted /copy/sub
$ -rmdir /copy
$ -rm -r /*
Deleted /a
Deleted /d`)
}

func TestAMovedFileThatChangedIsKept(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) {
		if err := os.WriteFile(dir+name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("/grows", "a")
	files, err := survey(nil, dir)
	write("/grows", "ab")
	if err != nil || len(files) != 2 || files[1].remove() == nil || files[0].remove() == nil {
		t.Errorf("got %v, %v", files, err)
	}
}

func TestOtherFileSystems(t *testing.T) {
	const (
		local   = "! rm: '/keep': is in the default file system file:///, and hadoop fs works only in HDFS\nexit 1"
		unknown = "! rm: the default file system hdfs://other may be another cluster, and Drover has only its own; leave the option out or, " +
			"if that is this cluster's name, make it fs.defaultFS in $HADOOP_CONF_DIR/core-site.xml\nexit 1"
	)
	conf := func(fs string) string {
		return "<configuration><property><name>fs.defaultFS</name><value>" + fs + "</value></property></configuration>"
	}
	replay(t, `
$ -put a /keep
$ save local.xml `+conf("file:///")+`
$ save outer.xml <configuration xmlns:xi="x"><xi:include href="local.xml"/></configuration>
$ -D fs.defaultFS=file:/// -rm -f /keep
`+local+`
$ -Dfs.default.name=local -rm /keep
`+local+`
$ -conf outer.xml -rm /keep
`+local+`
$ -fs other -rm /keep
`+unknown+`
$ -D fs.defaultFS=hdfs://other -rm hdfs:///keep
`+unknown+`
$ -fs viewfs://x -rm /keep
! rm: '/keep': the default file system viewfs://x is not supported; there are hdfs, file and s3a
exit 1
$ -conf absent.xml -rm /keep
! open absent.xml: no such file or directory
exit 255
$ -rm hdfs://one/keep hdfs://two/keep
! rm: 'hdfs://two/keep': is not in hdfs://one, and Drover has only one HDFS
exit 1
$ -fs file:/// -cp hdfs:///keep copy
$ show copy
one
$ save conf/core-site.xml `+conf("file:///")+`
$ -rm /keep
`+local+`
$ save conf/core-site.xml `+conf("hdfs://nn:8020")+`
$ -rm hdfs://other/keep
! rm: 'hdfs://other/keep': is not in hdfs://nn:8020, and Drover has only one HDFS
exit 1
$ -fs hdfs://nn -cat /keep hdfs://NN:8020/keep
one
one`)
}

func TestBuckets(t *testing.T) {
	testenv.S3(t).Setenv(t)
	replay(t, `
$ -put d a /
$ -cp /d /a s3a://test/x/
$ -cp /a s3a://test/x
! cp: 's3a://test/x/a': File exists
exit 1
$ -ls -R s3a://test/x
-rw-r--r--   1 me supergroup          4 TIME s3a://test/x/a
drwxr-xr-x   - me supergroup          0 TIME s3a://test/x/d
-rw-r--r--   1 me supergroup          5 TIME s3a://test/x/d/b
drwxr-xr-x   - me supergroup          0 TIME s3a://test/x/d/sub
-rw-r--r--   1 me supergroup          6 TIME s3a://test/x/d/sub/c
$ -du -s s3a://test/x
15  15  s3a://test/x
$ -cat s3a://test/x/* s3a://test/x/d/b
one
two!
! cat: 's3a://test/x/d': Is a directory
exit 1
$ -get s3a://test/x/d copy
$ show copy/sub/c
three
$ -cp s3a://test/x/d /back
$ -getmerge /back s3a://test/x merged
$ show merged
two!
one
$ -rm s3a://test/x/a
! rm: 's3a://test/x/a': is not in HDFS; use -put, -get or drover fs
exit 1`)
}
