package hadoopcmd

import (
	"reflect"
	"strings"
	"testing"

	"example.com/drover/coordinator/api"
)

func TestArgumentsBecomeASpec(t *testing.T) {
	t.Setenv("HADOOP_USER_NAME", "me")
	j, err := parseJar(strings.Fields(`/opt/hadoop-streaming-3.4.2.jar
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
		job + "-fs file:///":                   "default file system",
		job + "-D mapred.output.compress=true": "DefaultCodec is not supported",
		job + "-D mapred.task.timeout=soon":    "must be a whole number",
	} {
		if _, err := parseJar(strings.Fields(args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", args, err)
		}
	}
}

func FuzzParseJar(f *testing.F) {
	f.Add("-input a,{b,c} -output hdfs://h/x -D a=b -files x#y -io keyonlytext")
	f.Fuzz(func(t *testing.T, args string) {
		if j, err := parseJar(strings.Split("streaming.jar "+args, " ")); err == nil && (j.Output == "" || len(j.Input) == 0) {
			t.Errorf("got %+v", j.Spec)
		}
	})
}
