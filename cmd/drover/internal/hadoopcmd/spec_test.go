package hadoopcmd

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"example.com/drover/coordinator/api"
	"example.com/drover/functions/hadoop"
)

func TestArgumentsBecomeASpec(t *testing.T) {
	t.Setenv("HADOOP_USER_NAME", "me")
	j, err := parseJar("", strings.Fields(`/opt/hadoop-streaming-3.4.2.jar
		-D mapred.job.name=named -Dmapred.reduce.tasks=9 -D mapred.task.timeout=1500 -D mapred.output.compress=true
		-D mapred.output.compression.codec=org.apache.hadoop.io.compress.GzipCodec -D mapreduce.map.speculative=false
		-files /a,hdfs://nn:8020/b#name -archives file:///env.tgz -file /c /d -cmdenv A=b=c
		-input in/{x,y},hdfs:///z s3a://bucket/key -input file:/local -output /out -mapper m.py -numReduceTasks 2`))
	if err != nil {
		t.Fatal(err)
	}
	want := api.Spec{TaskTimeout: "1.5s", NoBackups: true, Step: api.Step{
		Name: "named", Function: "hadoop", Compress: "gzip",
		Input:  []string{"dfs:///user/me/in/{x,y}", "dfs:///z", "s3://bucket/key", "/local"},
		Output: "dfs:///out", Env: map[string]string{"A": "b=c", "HADOOP_USER_NAME": "me"},
		Files: []string{"/a#a", "dfs:///b#name", "/c#c", "/d#d"}, Archives: []string{"/env.tgz#env.tgz"},
		Options: map[string]any{"mapper": "m.py", "property": []string{
			"mapreduce.job.name=named", "mapreduce.job.reduces=2", "mapreduce.map.speculative=false",
			"mapreduce.output.fileoutputformat.compress=true",
			"mapreduce.output.fileoutputformat.compress.codec=org.apache.hadoop.io.compress.GzipCodec",
			"mapreduce.task.timeout=1500",
		}},
	}}
	if !reflect.DeepEqual(j.Spec, want) {
		t.Errorf("got  %+v\nwant %+v", j.Spec, want)
	}
}

func TestRefusedArguments(t *testing.T) {
	const job = "streaming.jar -input a -output b "
	for args, want := range map[string]string{
		"examples.jar wordcount a b":           "examples.jar is not a streaming jar",
		"streaming.jar -input a":               "-input and -output are required",
		job + "-mapper python m.py":            `unexpected argument "m.py"`,
		job + "-mapper":                        "-mapper needs a value",
		job + "-libjars x.jar":                 "-libjars is not supported",
		job + "-D flag":                        "is not NAME=VALUE",
		job + "-fs hdfs://other":               "default file system",
		job + "-D mapred.output.compress=true": "DefaultCodec is not supported",
		job + "-D mapred.task.timeout=soon":    "must be a whole number",
	} {
		if _, err := parseJar("", strings.Fields(args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", args, err)
		}
	}
}

func TestAJobHonoursTheDefaultFileSystem(t *testing.T) {
	t.Setenv("HADOOP_USER_NAME", "me")
	dir := t.TempDir()
	t.Chdir(dir)
	for _, c := range []struct{ site, flags, input, output string }{
		{"", "-fs file:///", dir + "/in", "/out"},
		{"file:///", "-D fs.default.name=hdfs:///", "dfs:///user/me/in", "dfs:///out"},
		{"s3a://bucket", "", "s3://bucket/user/me/in", "s3://bucket/out"},
		{"hdfs://nn", "-jobconf fs.defaultFS=hdfs://nn:8020", "dfs:///user/me/in", "dfs:///out"},
	} {
		j, err := parseJar(c.site, strings.Fields("streaming.jar -input in -output /out "+c.flags))
		if err != nil || j.Input[0] != c.input || j.Output != c.output {
			t.Errorf("%+v: got %+v, %v", c, j, err)
		}
	}
}

func TestCommandsUseShippedNames(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	for _, name := range []string{"code/m.py", "code/other", "code/a b", "lib/x"} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, nil, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	for given, want := range map[string]string{
		"code/m.py code/other":              "./m.py code/other",
		"python " + dir + "/code/m.py -v":   "python ./m.py -v",
		"sh -c 'cat|python ./code/m.py'":    "sh -c 'cat|python ./m.py'",
		`cat "code/a b" m.py lib/x code ''`: `cat "./a b" m.py lib/x code ''`,
	} {
		j, err := parseJar("", []string{"streaming.jar", "-input", "a", "-output", "b", "-combiner", given, "-file", "code/m.py", "code/a b", "-files", "lib,code/m.py"})
		if err != nil || j.Options["combiner"] != want || len(j.Files) != 3 {
			t.Errorf("%s: got %+v, %v", given, j, err)
		}
	}
}

func FuzzReadConf(f *testing.F) {
	f.Add(`<?xml version="1.0" encoding="latin1"?><configuration><property name="a" value="b"/><property><name> c </name><value>d</value></property></configuration>`)
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "href") {
			return // it could name any file
		}
		name, p := t.TempDir()+"/conf.xml", hadoop.Properties{}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := readConf(p, name, 0); err != nil && !strings.Contains(err.Error(), name) || p[""] != "" {
			t.Errorf("got %v, %v", p, err)
		}
	})
}

func FuzzParseJar(f *testing.F) {
	f.Add("-input a,{b,c} -output hdfs://h/x -D a=b -files x#y -io keyonlytext")
	f.Fuzz(func(t *testing.T, args string) {
		if j, err := parseJar("", strings.Split("streaming.jar "+args, " ")); err == nil && (j.Output == "" || len(j.Input) == 0) {
			t.Errorf("got %+v", j.Spec)
		}
	})
}
