package e2e

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/drover/infra/testenv"
)

// withHadoop returns the user with links named as Hadoop's programs on the PATH.
func withHadoop(u *user) *user {
	bin := u.t.TempDir()
	for _, name := range []string{"hadoop", "hdfs", "mapred"} {
		must(u.t, os.Symlink(binary, bin+"/"+name))
	}
	return u.with("PATH="+bin+":"+os.Getenv("PATH"), "USER=me", "HADOOP_USER_NAME=", "HADOOP_CONF_DIR=", "HADOOP_HOME=")
}

// hadoop runs the link, which must exit with a code.
func (u *user) hadoop(code int, args ...string) result {
	u.t.Helper()
	r := u.command(append([]string{"sh", "-c", `exec hadoop "$@"`, "sh"}, args...)...).begin().wait()
	if r.code != code {
		u.t.Fatalf("hadoop %q: exit %d, want %d\n%s", args, r.code, code, r.stderr)
	}
	return r
}

func matches(t *testing.T, text, pattern string) []string {
	t.Helper()
	m := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if m == nil {
		t.Fatalf("no match for %s in:\n%s", pattern, text)
	}
	return m
}

func TestHadoopScript(t *testing.T) {
	t.Parallel()
	streamPlaces(t, func(t *testing.T, u *user) {
		u = withHadoop(u)
		u.write("in/keys", "a\nhello\né\n")
		u.write("in/_notes", "skipped\n")
		u.write("map.sh", "cat - words.tgz/word\n")
		must(t, os.Chmod(u.path("map.sh"), 0o644))
		got := u.shell(`echo x >word; tar -czf words.tgz word
			hadoop fs -put in in
			hadoop jar /usr/lib/hadoop-streaming-3.4.2.jar -archives words.tgz -D mapred.reduce.tasks=7 \
				-input in -output out -mapper map.sh -file map.sh -reducer cat -lazyOutput
			hadoop fs -test -e out/_SUCCESS
			hadoop fs -ls -C out
			hadoop fs -getmerge out merged; cat merged
			hadoop jar streaming.jar -D mapred.output.compress=true -D mapred.output.compression.codec=org.apache.hadoop.io.compress.GzipCodec \
				-input 'hdfs://namenode:8020/user/me/out/part-0000{0,2}' -output /packed -mapper 'tr a b'
			hadoop fs -text /packed/part-00000.gz`)
		same(t, got, "out/_SUCCESS\nout/part-00000\nout/part-00002\nout/part-00004\nout/part-00005\n"+"é\t\na\t\nx\t\nhello\t\n"+"b\t\né\t\n")

		job := []string{"jar", "streaming.jar", "-D", "mapred.map.max.attempts=1", "-mapper", "sh -c 'echo broken >&2; exit 9'"}
		u.hadoop(0, "fs", "-mkdir", "empty")
		for _, output := range []string{"out", "empty"} {
			matches(t, u.hadoop(4, append(job, "-input", "in", "-output", output)...).stderr, "already exists")
		}
		for _, input := range []string{"absent", "absent*"} {
			matches(t, u.hadoop(1, append(job, "-input", input, "-output", "failed")...).stderr, "ERROR .*absent")
		}
		matches(t, u.hadoop(1, append(job, "-input", "in", "-output", "failed")...).stderr, "exit status 9: broken.*\nStreaming Command Failed!\n$")
		u.hadoop(1, "fs", "-test", "-e", "failed")
		u.hadoop(0, append(job, "-input", "empty", "-output", "nothing")...)
		matches(t, u.hadoop(1, "jar", "examples.jar", "pi").stderr, "not a streaming jar")
	})
}

func TestHadoopMappersKnowTheirPlace(t *testing.T) {
	t.Parallel()
	u := withHadoop(newUser(t))
	u.write("in/a", "\uFEFFab\r\nc\nd\r\n\r\ne\rf\r\n")
	u.write("in/b", "")
	u.write("in/c", "x\n")
	const job = "hadoop jar streaming.jar -numReduceTasks 0 "
	const offsets = "0\tab\n7\tc\n9\td\n12\t\n14\te\n16\tf\n"
	same(t, u.shell(`hadoop fs -put in /in
		`+job+`-input /in/a -output /nline -inputformat NLineInputFormat -D mapred.line.input.format.linespermap=4
		`+job+`-input /in/a -output /cut -D stream.map.input.ignoreKey=false -D mapred.max.split.size=5
		`+job+`-input /in -output /ids -mapper 'printenv mapreduce_task_partition'
		hadoop fs -cat '/nline/p*' '/cut/p*' '/ids/p*'`), offsets+offsets+"0\t\n1\t\n2\t\n")
}

func TestHadoopByItsOtherNames(t *testing.T) {
	t.Parallel()
	streamPlaces(t, func(t *testing.T, u *user) {
		u = withHadoop(u)
		u.write("in", "a\n")
		u.write("code/m.sh", "#!/bin/sh\r\nhdfs dfs -tail /in\r\nhdfs dfs -stat %b /in\r\n")
		u.write("code/r.sh", "cut -f 1\r\n")
		same(t, u.shell(`hdfs dfs -put in /in
			mapred streaming -file code/m.sh code/r.sh -mapper code/m.sh -reducer 'sh code/r.sh' -input /in -output /out
			mapred streaming -fs file:/// -input in -output local
			hdfs dfs -cat /out/part-00000; cat local/part-00000`), "2\t\na\t\n"+"a\t\n")
		same(t, u.ok("hdfs", "dfs", "-head", "/in").stdout, "a\n")
		matches(t, u.ok("hdfs", "dfs", "-df", "-h").stdout, `^Filesystem +Size +Used +Available +Use%\nhdfs:/// +[\d.]+ [MGTP] +[\d.]+( K)? +[\d.]+ [MGTP] +\d+%\n$`)
		u.exits(1, "default file system file:///", "mapred", "streaming", "-fs", "local", "-D", "mapred.map.max.attempts=1",
			"-input", "in", "-output", "failed", "-mapper", "hdfs dfs -cat /in")
	})
}

func TestHadoopAppendsAtTheSameTimeAllCount(t *testing.T) {
	t.Parallel()
	streamPlaces(t, func(t *testing.T, u *user) {
		u = withHadoop(u)
		u.hadoop(0, "fs", "-touch", "/log")
		follower := u.start("hdfs", "dfs", "-tail", "-f", "-s", "20", "/log")
		got := u.shell(`for i in 1 2 3 4 5 6; do echo $i | hdfs dfs -appendToFile - /log & done; wait; hdfs dfs -cat /log`)
		same(t, strings.Join(slices.Sorted(strings.Lines(got)), ""), "1\n2\n3\n4\n5\n6\n")
		eventually(t, "tail has followed", func() bool { return follower.stdout.String() == got })
	})
}

// jobScript behaves as a two-step job of mrjob does: JSON keys and values, one
// program for every role, and sorted values in the second step.
const jobScript = `import itertools, json, os, sys
from shipped import SEPARATOR
step, role = sys.argv[1:3]
pairs = ([json.loads(part) for part in line.split("\t", 1)] for line in sys.stdin)
emit = lambda k, v: print(json.dumps(k), json.dumps(v), sep=SEPARATOR)
if role == "--mapper":
    print("reporter:counter:job.stats,mapped files,1", file=sys.stderr)
    for word in sys.stdin.read().split():
        emit(word, 1)
else:
    for key, group in itertools.groupby(pairs, lambda p: p[0]):
        values = [v for _, v in group]
        if step == "--step-num=1":
            emit(key, [values, os.environ["mapreduce_job_id"]])
        elif role == "--combiner":
            emit(key, sum(values))
        else:
            emit(sum(values), key)
`

// TestHadoopAsMrjobCallsIt issues the commands of mrjob's Hadoop runner, in its
// order, and reads the answers by its rules.
func TestHadoopAsMrjobCallsIt(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "python3")
	streamPlaces(t, func(t *testing.T, u *user) {
		u = withHadoop(u)
		u.write("one.txt", "c b a b\n")
		u.write("two.txt", "a d\n")
		u.write("job.py", jobScript)
		u.write("shipped.py", `SEPARATOR = "\t"`)
		u.write("setup-wrapper.sh", "{ export PYTHONPATH=$PWD/lib.zip; } 0</dev/null 1>&2\n\"$@\"\n")
		u.shell("python3 -m zipfile -c lib.zip shipped.py")

		const tmp = "hdfs:///user/me/tmp/mrjob/job.me.20270102.080000.000000"
		matches(t, u.hadoop(0, "version").stdout, `^[^\d.]*3\.\d.*Drover`)
		matches(t, u.hadoop(1, "fs", "-ls", tmp+"/output").stderr, `^lsr?: .*No such file.*\n$`)
		u.hadoop(0, "fs", "-mkdir", "-p", tmp+"/files/wd")
		var files []string
		for _, name := range []string{"job.py", "lib.zip", "setup-wrapper.sh"} {
			u.hadoop(0, "fs", "-put", u.path(name), tmp+"/files/wd/"+name)
			files = append(files, tmp+"/files/wd/"+name+"#"+name)
		}
		u.hadoop(0, "fs", "-mkdir", "-p", tmp+"/files/")
		u.hadoop(0, "fs", "-put", u.path("one.txt"), tmp+"/files/one.txt")
		u.hadoop(0, "fs", "-put", u.path("two.txt"), tmp+"/files/two.txt")

		const python = "/bin/sh -ex setup-wrapper.sh python3 job.py "
		jar := []string{"jar", "hadoop-streaming.jar", "-files", strings.Join(files, ","),
			"-D", "mapreduce.partition.keypartitioner.options=-k1,1", "-D", "stream.num.map.output.key.fields=2",
			"-partitioner", "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner"}
		log := u.hadoop(0, append(jar, "-input", tmp+"/files/one.txt", "-input", tmp+"/files/two.txt", "-output", tmp+"/step-output/0000",
			"-mapper", python+"--step-num=0 --mapper", "-combiner", python+"--step-num=0 --combiner", "-reducer", python+"--step-num=0 --reducer")...).stderr
		const record = `(?m)^\S+ \S+ INFO mapreduce\.Job: `
		matches(t, log, record+`Counters: \d+\n(\t.*\n)*\tjob\.stats\n\t\tmapped files=2\n`)
		matches(t, log, record+` map 100% reduce 100%$`)
		log = u.hadoop(0, append(jar, "-input", tmp+"/step-output/0000", "-output", tmp+"/output",
			"-mapper", "cat", "-reducer", python+"--step-num=1 --reducer")...).stderr
		id := matches(t, log, record+`Running job: (job_\d+_\d{4})$`)[1]
		same(t, matches(t, log, record+`Output directory: (\S+://\S+)$`)[1], tmp+"/output")

		part := matches(t, u.hadoop(0, "fs", "-ls", "-R", tmp+"/output").stdout, `(?m)^-.* \d\d:\d\d (.*/part-00000)$`)[1]
		same(t, u.hadoop(0, "fs", "-cat", part).stdout, strings.ReplaceAll("1\t[['c', 'd'], '"+id+"']\n2\t[['a', 'b'], '"+id+"']\n", "'", `"`))
		matches(t, u.hadoop(0, "fs", "-du", tmp+"/files/one.txt").stdout, `^8 `)
		u.hadoop(0, "fs", "-rm", "-R", "-f", "-skipTrash", tmp)
		u.hadoop(1, "fs", "-ls", tmp)
	})
}

// A manifest job names one file to each mapper, which downloads it.
func TestHadoopTaskReadsFiles(t *testing.T) {
	t.Parallel()
	test := func(t *testing.T, u *user) {
		u = withHadoop(u)
		u.write("data/a", "first\n")
		u.write("data/b", "second\n")
		u.write("manifest", "hdfs:///user/me/data/a\ndata/b\n")
		u.write("fetch.sh", `hadoop fs -copyToLocal "$(cut -f 2)" ./input; cat input
			if hadoop fs -rm -r data || hadoop jar streaming.jar -input data -output other; then exit 1; fi
			env >&2`)
		log := u.shell(`hadoop fs -put data manifest .
			hadoop jar streaming.jar -inputformat org.apache.hadoop.mapred.lib.NLineInputFormat -input manifest -output out \
				-file fetch.sh -mapper 'sh -e fetch.sh' -numReduceTasks 0 2>&1`)
		same(t, u.shell("hadoop fs -cat out/part-00000 out/part-00001 data/a"), "first\t\nsecond\t\nfirst\n")
		logs := u.ok("job", "logs", matches(t, log, `drover job logs (\S+)`)[1]).stdout
		matches(t, logs, "a task may only read files")
		matches(t, logs, "mapreduce_task_id=")
		if secret := regexp.MustCompile(token + `|DROVER_(TOKEN|STORES|NATS)|nats://`).FindString(logs); secret != "" {
			t.Errorf("a task's environment holds %s", secret)
		}
	}
	streamPlaces(t, test)
	t.Run("cluster", func(t *testing.T) { test(t, startCluster(t, shape{stores: 1}).user) })
}
