package hadoop

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// The properties that have a meaning here, by their new names.
const (
	Reduces        = "mapreduce.job.reduces"
	JobName        = "mapreduce.job.name"
	InputFormat    = "mapred.input.format.class"
	OutputFormat   = "mapred.output.format.class"
	Partitioner    = "mapred.partitioner.class"
	LazyOutput     = "mapreduce.output.lazyoutputformat"
	Compress       = "mapreduce.output.fileoutputformat.compress"
	Codec          = "mapreduce.output.fileoutputformat.compress.codec"
	SplitSize      = "mapreduce.input.fileinputformat.split.maxsize"
	MinSplitSize   = "mapreduce.input.fileinputformat.split.minsize"
	Timeout        = "mapreduce.task.timeout"
	MapAttempts    = "mapreduce.map.maxattempts"
	ReduceAttempts = "mapreduce.reduce.maxattempts"
	MapBackups     = "mapreduce.map.speculative"
	ReduceBackups  = "mapreduce.reduce.speculative"
	CacheFiles     = "mapreduce.job.cache.files"
	CacheArchives  = "mapreduce.job.cache.archives"
	DefaultFS      = "fs.defaultFS"

	wantedMaps        = "mapreduce.job.maps"
	comparator        = "mapreduce.job.output.key.comparator.class"
	comparatorOptions = "mapreduce.partition.keycomparator.options"
	partitionOptions  = "mapreduce.partition.keypartitioner.options"
	keySeparator      = "mapreduce.map.output.key.field.separator"
	outputSeparator   = "mapreduce.output.textoutputformat.separator"
	keyValueSeparator = "mapreduce.input.keyvaluelinerecordreader.key.value.separator"
	linesPerMap       = "mapreduce.input.lineinputformat.linespermap"
)

// renamed lists old names with their new ones.
var renamed = [][2]string{
	{"fs.default.name", DefaultFS},
	{"mapred.reduce.tasks", Reduces},
	{"mapred.map.tasks", wantedMaps},
	{"mapred.job.name", JobName},
	{"mapred.output.compress", Compress},
	{"mapred.output.compression.codec", Codec},
	{"mapred.max.split.size", SplitSize},
	{"mapred.min.split.size", MinSplitSize},
	{"mapred.task.timeout", Timeout},
	{"mapred.map.max.attempts", MapAttempts},
	{"mapred.reduce.max.attempts", ReduceAttempts},
	{"mapred.map.tasks.speculative.execution", MapBackups},
	{"mapred.reduce.tasks.speculative.execution", ReduceBackups},
	{"mapred.cache.files", CacheFiles},
	{"mapred.cache.archives", CacheArchives},
	{"mapred.output.key.comparator.class", comparator},
	{"mapred.text.key.comparator.options", comparatorOptions},
	{"mapred.text.key.partitioner.options", partitionOptions},
	{"map.output.key.field.separator", keySeparator},
	{"mapred.textoutputformat.separator", outputSeparator},
	{"key.value.separator.in.input.line", keyValueSeparator},
	{"mapred.line.input.format.linespermap", linesPerMap},
	{"mapred.output.value.groupfn.class", "mapreduce.job.output.group.comparator.class"},
	{"mapred.max.map.failures.percent", "mapreduce.map.failures.maxpercent"},
	{"mapred.max.reduce.failures.percent", "mapreduce.reduce.failures.maxpercent"},
	{"mapred.skip.map.max.skip.records", "mapreduce.map.skip.maxrecords"},
	{"mapred.skip.reduce.max.skip.groups", "mapreduce.reduce.skip.maxgroups"},
	{"mapred.linerecordreader.maxlength", "mapreduce.input.linerecordreader.line.maxlength"},
	{"mapred.input.pathFilter.class", "mapreduce.input.pathFilter.class"},
	{"mapred.input.dir", "mapreduce.input.fileinputformat.inputdir"},
	{"mapred.output.dir", "mapreduce.output.fileoutputformat.outputdir"},
	{"mapred.job.id", "mapreduce.job.id"},
	{"mapred.tip.id", "mapreduce.task.id"},
	{"mapred.task.id", "mapreduce.task.attempt.id"},
	{"mapred.task.partition", "mapreduce.task.partition"},
	{"mapred.task.is.map", "mapreduce.task.ismap"},
	{"job.local.dir", "mapreduce.job.local.dir"},
	{"map.input.file", "mapreduce.map.input.file"},
	{"map.input.start", "mapreduce.map.input.start"},
	{"map.input.length", "mapreduce.map.input.length"},
}

// unsupported lists the properties that would change a job's result, each with
// the one value, if any, that changes nothing.
var unsupported = [][2]string{
	{"textinputformat.record.delimiter", "\n"},
	{"mapreduce.job.output.group.comparator.class", ""},
	{"mapreduce.job.combiner.group.comparator.class", ""},
	{"mapreduce.map.failures.maxpercent", "0"},
	{"mapreduce.reduce.failures.maxpercent", "0"},
	{"mapreduce.map.skip.maxrecords", "0"},
	{"mapreduce.reduce.skip.maxgroups", "0"},
	{"mapreduce.input.linerecordreader.line.maxlength", ""},
	{"mapreduce.input.pathFilter.class", ""},
	{"mapreduce.job.inputformat.class", ""},
	{"mapreduce.job.outputformat.class", ""},
	{"mapreduce.job.partitioner.class", ""},
	{"mapreduce.output.basename", "part"},
	{"mapred.mapper.class", ""},
	{"mapred.combiner.class", ""},
	{"mapred.reducer.class", ""},
	{"stream.recordreader.class", ""},
	{"stream.io.identifier.resolver.class", ""},
	{"stream.stderr.reporter.prefix", "reporter:"},
	{"stream.addenvironment", ""},
}

// Properties holds a job's Hadoop configuration, by new names.
type Properties map[string]string

// Set takes NAME=VALUE, by an old name or a new one.
func (p Properties) Set(setting string) error {
	name, value, ok := strings.Cut(setting, "=")
	if !ok || name == "" {
		return fmt.Errorf("the property %q is not NAME=VALUE", setting)
	}
	for _, names := range renamed {
		if name == names[0] {
			name = names[1]
		}
	}
	p[name] = value
	return nil
}

// List returns NAME=VALUE for each property, in order.
func (p Properties) List() []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(p)) {
		list = append(list, name+"="+p[name])
	}
	return list
}

// Int returns a property that is a whole number of at least least.
func (p Properties) Int(name string, fallback, least int) (int, error) {
	text, ok := p[name]
	if !ok {
		return fallback, nil
	}
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n < least {
		return fallback, fmt.Errorf("%s is %q; it must be a whole number from %d", name, text, least)
	}
	return n, nil
}

// Bool returns a property that is true or false. As in Hadoop, any other value
// counts as absent.
func (p Properties) Bool(name string, fallback bool) bool {
	switch strings.ToLower(strings.TrimSpace(p[name])) {
	case "true":
		return true
	case "false":
		return false
	}
	return fallback
}

// Class returns a property's Java class, without its package if that is Hadoop's.
func (p Properties) Class(name string) string { return className(strings.TrimSpace(p[name])) }

func className(class string) string {
	if !strings.HasPrefix(class, "org.apache.hadoop.") {
		return class
	}
	return class[strings.LastIndexByte(class, '.')+1:]
}

func (p Properties) separator(name string) []byte {
	if text, ok := p[name]; ok {
		return []byte(text)
	}
	return []byte("\t")
}

func (p Properties) refuseUnsupported() error {
	for _, rule := range unsupported {
		if value := p[rule[0]]; value != "" && value != rule[1] {
			return fmt.Errorf("the property %s=%s is not supported, and would change the result", rule[0], value)
		}
	}
	return nil
}

// environ exports the properties under their new names and their old ones.
func (p Properties) environ() []string {
	var env []string
	export := func(name, value string) {
		env = append(env, strings.Map(func(r rune) rune {
			if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
				return r
			}
			return '_'
		}, name)+"="+value)
	}
	for _, name := range slices.Sorted(maps.Keys(p)) {
		export(name, p[name])
	}
	for _, names := range renamed {
		if value, ok := p[names[1]]; ok {
			export(names[0], value)
		}
	}
	return env
}
