package fscmd

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/files"
	"example.com/drover/cmd/drover/internal/app"
	"example.com/drover/infra/store/awss3"
	"example.com/drover/infra/testenv"
)

type shell struct {
	*testing.T
	dir string
}

// newShell has three folder stores, and a working folder with a few files.
func newShell(t *testing.T) shell {
	t.Chdir(t.TempDir())
	for _, name := range []string{"src/a.txt", "src/.dot", "src/sub/b.txt", "src/sub/_SUCCESS", "other/a.txt"} {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(name+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return shell{t, t.TempDir()}
}

func (s shell) try(line string) (string, error) {
	var out strings.Builder
	a := app.New()
	a.Stdout, a.Stderr = &out, new(strings.Builder)
	stores := strings.ReplaceAll("file://D/1?host=h1&rack=r1,file://D/2?host=h2&rack=r1,file://D/3?host=h3&rack=r2", "D", s.dir)
	if err := a.Flags.Parse([]string{"--url=", "--data-dir", s.dir, "--stores", stores}); err != nil {
		s.Fatal(err)
	}
	cmd := Command(a)
	cmd.SilenceUsage, cmd.SilenceErrors = true, true
	cmd.SetArgs(strings.Fields(line))
	cmd.SetIn(strings.NewReader("piped\n"))
	err := cmd.ExecuteContext(s.Context())
	return out.String(), err
}

func (s shell) run(script string) (out string) {
	s.Helper()
	for line := range strings.SplitSeq(script, ";") {
		var err error
		if out, err = s.try(line); err != nil {
			s.Fatalf("%s: %v", line, err)
		}
	}
	return out
}

func (s shell) files() string {
	var list []dfs.FileInfo
	if err := json.Unmarshal([]byte(s.run("ls -R --json")), &list); err != nil {
		s.Fatal(err)
	}
	var names []string
	for _, info := range list {
		if info.Type == "file" && info.Name != "_SUCCESS" {
			names = append(names, strings.TrimPrefix(info.Path, "dfs:///"))
		}
	}
	return strings.Join(names, " ")
}

func TestWhereFilesGo(t *testing.T) {
	const start = "put src dfs:///d;"
	for script, want := range map[string]string{
		"put src dfs:///d":                                    "d/a.txt d/sub/b.txt",
		"put src dfs:///d/":                                   "d/src/a.txt d/src/sub/b.txt",
		"mkdir -p /d; put src dfs:///d":                       "d/src/a.txt d/src/sub/b.txt",
		"put src/ dfs:///d; put src/ dfs:///d":                "d/a.txt d/sub/b.txt",
		"put src/sub/. dfs:///":                               "b.txt",
		"put src/a.txt src/sub dfs:///p/q":                    "p/q/a.txt p/q/sub/b.txt",
		"put src/a.txt dfs:///p/q":                            "p/q",
		"put **/*.txt dfs:///g":                               "g/other/a.txt g/src/a.txt g/src/sub/b.txt",
		"put src/s* dfs:///g":                                 "g/sub/b.txt",
		"cp src dfs:///d":                                     "d/a.txt d/sub/b.txt",
		start + "cp dfs:///d/ out; cp out/sub dfs:///e":       "d/a.txt d/sub/b.txt e/b.txt",
		"put - dfs:///in":                                     "in",
		start + "mv /d /e":                                    "e/a.txt e/sub/b.txt",
		start + "mv /d/a.txt /d/sub":                          "d/sub/a.txt d/sub/b.txt",
		start + "mkdir /e; mv /d/ /e":                         "e/a.txt e/sub/b.txt",
		start + "cp -r /d/**/b.* /e":                          "d/a.txt d/sub/b.txt e/sub/b.txt",
		start + "rm /d/*.txt; rm -f /none":                    "d/sub/b.txt",
		start + "rm -r /*; restore /d/sub":                    "d/sub/b.txt",
		start + "get dfs:///d/a.txt/x/.. o/p/; put o dfs:///": "d/a.txt d/sub/b.txt o/p/a.txt",
		"put - dfs:///a[1]; put - dfs:///a1; rm /a[1]; rm /a1; restore /a[1]": "a[1]",
		"put - dfs:///a[; put - dfs:///b; rm /a[; rm /b; restore /a[":         "a[",
		start + "get dfs:///d out; put out/ dfs:///e":                         "d/a.txt d/sub/b.txt e/a.txt e/sub/b.txt",
		start + "get dfs:///d/sub; put sub dfs:///e":                          "d/a.txt d/sub/b.txt e/b.txt",
		start + "get dfs:///d/*.txt out; put out dfs:///":                     "d/a.txt d/sub/b.txt out/a.txt",
	} {
		t.Run(script, func(t *testing.T) {
			s := newShell(t)
			if s.run(script); s.files() != want {
				t.Errorf("got %s, want %s", s.files(), want)
			}
		})
	}
}

func TestRefusalsChangeNothing(t *testing.T) {
	s := newShell(t)
	s.run("put src dfs:///d; put other dfs:///o")
	before := s.files()
	for line, want := range map[string]string{
		"put other/ dfs:///d":                "dfs:///d/a.txt: a different file exists; --overwrite",
		"put - dfs:///d/a.txt":               "a different file exists",
		"put src none dfs:///x":              "none: no such file",
		"put src/a.txt other/a.txt dfs:///x": "two sources",
		"put src /x":                         "write dfs:///PATH",
		"put src dfs://x":                    "three slashes",
		"put - dfs:///d":                     "needs a file's name",
		"put dfs:///d dfs:///x":              "drover fs cp",
		"put src dfs:///d/a.txt/x":           "is a file",
		"get dfs:///d/a.txt other":           "other/a.txt: a different file exists; --overwrite",
		"get dfs:///d dfs:///x":              "not a local path",
		"cp /d s3://test/x":                  "write file:///d or dfs:///d",
		"cp src /x":                          "write file:///x or dfs:///x",
		"cp src src/sub":                     "inside itself",
		"cp - dfs:///x":                      "fs put -",
		"get src out":                        "not in the block store or a bucket",
		"cat /d/*.gz":                        "no such file",
		"rm /d/a.txt /d/sub":                 "-r removes it",
		"rm /d/a.txt /none":                  "dfs:///none: no such file",
		"rm -r /":                            "the root cannot",
		"rm d":                               "write dfs:///PATH",
		"mv /d/a.txt /o/a.txt /x":            "two sources",
		"mv /d /d/sub":                       "inside",
		"mv /d/a.txt /o":                     "already exists",
		"restore /d":                         "not in the trash",
		"setrep 4 /d":                        "the cluster has 3",
		"setrep x y z":                       "number of replicas",
		"drain h9":                           "h1, h2, h3",
		"drain h1":                           "could hold only 2",
		"fsck /none":                         "no such file",
	} {
		if _, err := s.try(line); !files.IsRefusal(err) || !strings.Contains(err.Error(), want) || s.files() != before {
			t.Errorf("%s: %v, want %q", line, err, want)
		}
	}
}

func TestOutput(t *testing.T) {
	s := newShell(t)
	s.run("put src dfs:///d; put - dfs:///x/\x1b[2J; rm -r /x")
	for _, test := range [][2]string{
		{"ls", `^ +50  -  \d{4}-\S+ \S+  dfs:///d/\n$`},
		{"ls -lah /d", `(?s) 9 B  3 .*/\.dot\n.*a\.txt\n.*sub/\n$`},
		{"ls -R /.trash", `"dfs:///.trash/.*/x/\\x1b\[2J"\n$`},
		{"ls --json /d/.*", `^\[\n{"path":"dfs:///d/.dot",.*}\n\]\n$`},
		{"cat /d /d/.dot", `^src/a.txt\nsrc/sub/b.txt\nsrc/.dot\n$`},
		{"du /d", `(?s)31 +2 files  dfs:///d/sub\n +50 +4 files  dfs:///d\n$`},
		{"stat /d/a.txt", `(?s)Size: +10 .*packed.*store h3  host h3  rack r2`},
		{"trash", `6 +1 file  "dfs:///x/`},
		{"setrep 2 /d/a.txt /d/.dot", `healthy`},
		{"fsck --json", `"healthy": true`},
		{"rebalance", `(?s)h1 +h1 +r1 +up .*5 files.*healthy`},
		{"gc --now", `^Reclaimed .* in \d+ objects`},
	} {
		if got := s.run(test[0]); !regexp.MustCompile(test[1]).MatchString(got) {
			t.Errorf("%s prints\n%s", test[0], got)
		}
	}
	if err := os.RemoveAll(s.dir + "/2/blocks"); err != nil {
		t.Fatal(err)
	}
	if out, err := s.try("fsck /d/sub"); err == nil || files.IsRefusal(err) || !strings.Contains(out, "under-replicated  2 of 3 replicas  dfs:///d/sub/b.txt") {
		t.Errorf("fsck prints %s and %v", out, err)
	}
	s.run("fsck --repair; fsck")
}

func TestPutFromS3(t *testing.T) {
	testenv.S3(t).Setenv(t)
	for _, key := range []string{"in/a", "in/sub/b.gz", "in2/c.gz"} {
		if err := awss3.New(awss3.Options{}).Bucket(testenv.Bucket).Put(t.Context(), key, []byte(key)); err != nil {
			t.Fatal(err)
		}
	}
	s := newShell(t)
	s.run("put s3://test/in dfs:///1; put s3://test/in/a dfs:///2/; put s3://test/**/*.gz dfs:///3; put s3://test/ dfs:///4/")
	if got := s.files(); got != "1/a 1/sub/b.gz 2/a 3/in/sub/b.gz 3/in2/c.gz 4/in/a 4/in/sub/b.gz 4/in2/c.gz" || s.run("cat /1") != "in/ain/sub/b.gz" {
		t.Errorf("got %s", got)
	}
	if _, err := s.try("put s3://test/i dfs:///5"); !files.IsRefusal(err) {
		t.Errorf("a prefix that is no folder: %v", err)
	}
}

func TestS3(t *testing.T) {
	testenv.S3(t).Setenv(t)
	s := newShell(t)
	s.run("cp src s3://test/d; cp s3://test/d/sub s3://test/e/; cp s3://test/d/**/*.txt dfs:///g; cp dfs:///g/ s3://test/g")
	for _, test := range [][2]string{
		{"ls s3://test", `^ +-  - +-  s3://test/d/\n.*/e/\n.*/g/\n$`},
		{"ls -a s3://test/d", `^ +9  -  \d{4}-\S+ \S+  s3://test/d/.dot\n +10 .*/d/a.txt\n.*/d/sub/\n$`},
		{"ls -R s3://test/g s3://test/e/sub/b.txt", `^.*/g/a.txt\n.*/g/sub/\n.*/g/sub/b.txt\n.*/e/sub/b.txt\n$`},
		{"ls --json s3://test/g", `^\[\n{"path":"s3://test/g/a.txt","name":"a.txt","type":"file","size":10,"modified":"[^"]+"},\n{"path":"s3://test/g/sub","name":"sub","type":"folder"}\n\]\n$`},
		{"du s3://test/d", `^ +9 +1 file .*\n +10 +1 file .*\n +31 +2 files  s3://test/d/sub\n +50 +4 files  s3://test/d\n$`},
		{"du -s --json s3://test/[de]", `"name":"d","type":"folder","size":50,"files":4},\n.*"size":31,"files":2}`},
		{"du -s s3://test/d/a.txt /g/a.txt src", `^ +10 +1 file .*\n +10 +1 file .*\n +50 +4 files .*\n$`},
		{"cat s3://test/d s3://test/*/.dot", `^src/a.txt\nsrc/sub/b.txt\nsrc/.dot\n$`},
		{"get --merge s3://test/d -", `^src/a.txt\nsrc/sub/b.txt\n$`},
		{"get s3://test/d out; cp --json out/ s3://test/d", `"files": 0,\s+"bytes": 0,\s+"unchanged": 4`},
		{"cp --overwrite other/a.txt s3://test/d; cat s3://test/d/a.txt", `^other/a.txt\n$`},
	} {
		if got := s.run(test[0]); !regexp.MustCompile(test[1]).MatchString(got) {
			t.Errorf("%s prints\n%s", test[0], got)
		}
	}
	for line, want := range map[string]string{
		"cp src/ s3://test/d":   "s3://test/d/a.txt: a different file exists; --overwrite",
		"get s3://test/d/ src":  "src/a.txt: a different file exists; --overwrite",
		"ls s3://test/none":     "s3://test/none: no such file",
		"cp src s3://absent/d":  "no such bucket",
		"rm s3://test/d":        "not in the block store",
		"mv s3://test/d /moved": "not in the block store",
	} {
		if _, err := s.try(line); !files.IsRefusal(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", line, err, want)
		}
	}
}
