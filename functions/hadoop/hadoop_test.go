package hadoop

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
)

const lib = "org.apache.hadoop.mapred.lib."

func options(mapper, reducer string, properties ...string) mr.Options {
	return mr.Options{"mapper": {mapper}, "reducer": {reducer}, "property": properties}
}

func TestJobs(t *testing.T) {
	const show = "tr '\t' '|'"
	for name, c := range map[string]struct {
		input   string
		options mr.Options
		parts   []string
	}{
		"a separator before an empty value": {"b\na\t1\n", options("cat", "cat"), []string{"a\t1\nb\t\n"}},
		"no reducer passes lines through":   {"b\na\t1\n", options("cat", ""), []string{"a\t1\nb\t\n"}},
		"identity classes":                  {"b\na\n", options(lib+"IdentityMapper", lib+"IdentityReducer"), []string{"a\t\nb\t\n"}},
		"NONE":                              {"b\na\n", options("cat", "NONE"), []string{"b\t\na\t\n"}},
		"no reduces":                        {"b\na\n", options("cat", "false", "mapred.reduce.tasks=0"), []string{"b\t\na\t\n"}},
		"no shell":                          {"a\n", options(`echo  $HOME "a  b" '|' it"'"s`, "NONE"), []string{"$HOME a  b | it's\t\n"}},
		"CR ends a printed line":            {"a\n", options(`printf 'b\r\na\rc'`, ""), []string{"a\t\nb\t\nc\t\n"}},
		"an empty file is mapped":           {"", options("echo ran", "NONE"), []string{"ran\t\n"}},
		"an idle reducer is silent":         {"a\n", options("cat", "echo x", Reduces+"=2"), []string{"x\t\n", ""}},
		"unread input":                      {strings.Repeat("a\n", 2<<20), options("head -1", "head -1"), []string{"a\t\n"}},
		"ignored status":                    {"a\n", options("grep b", "", "stream.non.zero.exit.is.failure=false"), []string{""}},
		"key fields": {"a.2.y\na.10.x\nb\n",
			options("cat", show, "stream.map.output.field.separator=.", "stream.num.map.output.key.fields=2"),
			[]string{"a.10|x\t\na.2|y\t\nb|\t\n"}},
		"output separators": {"a,b,c\n",
			options("cat", "cut -f1", "stream.reduce.output.field.separator=,", "stream.num.reduce.output.key.fields=2", "mapred.textoutputformat.separator=;"),
			[]string{"a,b;c\n"}},
		"keyonlytext": {"b\na\t2\na\t1\n",
			options("cat", "cat", "stream.map.output=keyonlytext", "stream.reduce.input=keyonlytext", "stream.reduce.output=keyonlytext"),
			[]string{"a\t1\na\t2\nb\n"}},
		"NLine": {"ab\nc\nde\n", options("cat", "NONE", InputFormat+"="+lib+"NLineInputFormat", linesPerMap+"=2"),
			[]string{"0\tab\n3\tc\n", "5\tde\n"}},
		"KeyValueText": {"a=b=c\nd\n", options(show, "NONE", InputFormat+"=KeyValueTextInputFormat", keyValueSeparator+"=="),
			[]string{"a|b=c\t\nd|\t\n"}},
		"secondary sort": {"a\t9\nx\t1\na\t10\nx\t5\n",
			options("cat", "cat", Reduces+"=2", "stream.num.map.output.key.fields=2",
				Partitioner+"="+lib+"KeyFieldBasedPartitioner", "mapred.text.key.partitioner.options=-k1,1",
				"mapred.output.key.comparator.class="+lib+"KeyFieldBasedComparator", comparatorOptions+"=-k1,1 -k2,2nr"),
			[]string{"x\t5\t\nx\t1\t\n", "a\t10\t\na\t9\t\n"}},
		"combiner": {"a\na\nb\n", mr.Options{"mapper": {"cat"}, "combiner": {"uniq"}}, []string{"a\t\nb\t\n"}},
		"aggregate": {"LongValueSum:s\t2\nLongValueSum:s\t-5\nLongValueMax:x\t9\nLongValueMax:x\t10\nLongValueMin:n\t9\nLongValueMin:n\t10\n" +
			"DoubleValueSum:d\t1.5\nDoubleValueSum:d\t1.5\nStringValueMax:w\t9\nStringValueMax:w\t10\nStringValueMin:v\t9\nStringValueMin:v\t10\n" +
			"UniqValueCount:u\ta\nUniqValueCount:u\tb\nUniqValueCount:u\ta\nValueHistogram:h\ta\nValueHistogram:h\tb\t3\n",
			options("cat", "aggregate"),
			[]string{"d\t3.0\nx\t10\nn\t9\ns\t-3\nw\t9\nv\t10\nu\t2\nh\t2\t1\t3\t3\t2.0\t1.0\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			result, err := mrtest.Run(Function, mrtest.Job{Inputs: mrtest.Text(c.input), Options: c.options})
			if err != nil || !slices.Equal(result.Parts, c.parts) {
				t.Errorf("got %+v, %v; want %q", result, err, c.parts)
			}
		})
	}
}

func TestEnvironment(t *testing.T) {
	// The shipped script hides the program of the same name.
	const script = `echo $mapreduce_map_input_file $map_input_file $mapreduce_map_input_start $map_input_length $mapreduce_task_ismap \
		$mapreduce_task_partition $my_own_setting $mapred_job_name $mapreduce_job_id $mapreduce_task_id $mapreduce_task_attempt_id
		echo reporter:counter:a.b,c,1 >&2`
	result, err := mrtest.Run(Function, mrtest.Job{
		Inputs: slices.Repeat([]mrtest.File{{Name: "dfs:///in/a", Data: "abc\n"}}, 20), OneSplit: true,
		Files: map[string]string{"cat": script}, Options: options("cat", "NONE", "my.own-setting=1", JobName+"=named"),
	})
	if err != nil {
		t.Fatal(err)
	}
	for i, line := range strings.SplitAfterN(result.Output(), "\n", 20) {
		want := fmt.Sprintf(`^hdfs:///in/a hdfs:///in/a 0 4 true %d 1 named job_\d+_0001 task_\d+_0001_m_%06[1]d attempt_\d+_0001_m_%06[1]d_\d+\t\n$`, i)
		if !regexp.MustCompile(want).MatchString(line) || result.Counters["a.b,c"] != 20 {
			t.Errorf("got %q, %v", line, result.Counters)
		}
	}
}

func TestFilesThatHadoopWouldNotCutStayWhole(t *testing.T) {
	for _, c := range []struct {
		sizes    []int64
		property string
		want     int64
	}{
		{[]int64{1000, 1000}, "a=b", 1100},
		{[]int64{1000, 1000}, "mapred.map.tasks=20", 110},
		{[]int64{1000}, SplitSize + "=10", 11},
		{[]int64{1000}, "mapred.min.split.size=5000000000", 5_500_000_000},
		{[]int64{1 << 40}, "a=b", BlockSize + BlockSize/10},
		{[]int64{1000, -1}, "a=b", BlockSize + BlockSize/10},
	} {
		p, err := plan(mr.Setup{InputBytes: c.sizes, Options: options("cat", "", c.property)})
		if err != nil || p.Stages[0].Read.WholeUpTo != c.want {
			t.Errorf("%+v: got %+v, %v", c, p.Stages[0].Read, err)
		}
	}
}

func TestErrors(t *testing.T) {
	for want, o := range map[string]mr.Options{
		"1.txt: mapper: exit status 1":             options("false", ""),
		"reducer: exit status 127":                 options("cat", "no-such-program", "stream.non.zero.exit.is.failure=false"),
		"unclosed '":                               options("echo 'a", ""),
		"is a Java class":                          options("com.example.Mapper", ""),
		"a key must be TYPE:ID":                    options("cat", "aggregate"),
		`"x" is not a number`:                      options(`printf 'LongValueSum:a\tx'`, "aggregate"),
		"textinputformat.record.delimiter=; is no": options("cat", "", "textinputformat.record.delimiter=;"),
		"group.comparator.class=x is not":          options("cat", "", "mapred.output.value.groupfn.class=x"),
		"SequenceFileInputFormat is not":           options("cat", "", InputFormat+"=SequenceFileInputFormat"),
		"SequenceFileOutputFormat is not":          options("cat", "", OutputFormat+"=SequenceFileOutputFormat"),
		"TotalOrderPartitioner is not":             options("cat", "", Partitioner+"="+lib+"TotalOrderPartitioner"),
		"typedbytes is not":                        options("cat", "", "stream.map.output=typedbytes"),
		`"-k0" is not`:                             options("cat", "", comparator+"=KeyFieldBasedComparator", comparatorOptions+"=-k0"),
		`reduces is "many"`:                        options("cat", "", Reduces+"=many"),
	} {
		if _, err := mrtest.Run(Function, mrtest.Job{Inputs: mrtest.Text("a\n"), Options: o}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
