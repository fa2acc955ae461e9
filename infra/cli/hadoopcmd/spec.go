package hadoopcmd

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	"example.com/drover/coordinator/api"
	"example.com/drover/functions/hadoop"
)

// A streamJob is the arguments of "hadoop jar", as far as they have been read.
type streamJob struct {
	api.Spec
	output     place
	properties hadoop.Properties // from -D
	overrides  hadoop.Properties // from the flags that stand for properties
}

// parseJar turns the arguments of "hadoop jar" into a job.
func parseJar(args []string) (*streamJob, error) {
	if len(args) == 0 {
		return nil, errors.New("usage: hadoop jar hadoop-streaming.jar -input PATH -output PATH -mapper COMMAND [-reducer COMMAND]")
	}
	if !regexp.MustCompile(`(?i)streaming.*\.jar$`).MatchString(path.Base(args[0])) {
		return nil, fmt.Errorf("%s is not a streaming jar: Drover runs Hadoop Streaming jobs, and no Java", args[0])
	}
	j := &streamJob{properties: hadoop.Properties{}, overrides: hadoop.Properties{}}
	j.Step = api.Step{Function: hadoop.Function.Name, Options: map[string]any{}, Env: map[string]string{"HADOOP_USER_NAME": userName()}}
	for args = args[1:]; len(args) > 0; {
		flag, isFlag := strings.CutPrefix(args[0], "-")
		if !isFlag {
			return nil, fmt.Errorf("unexpected argument %q; a command with spaces needs quotes", args[0])
		}
		flag, args = strings.TrimPrefix(flag, "-"), args[1:]
		var err error
		switch {
		case flag == "lazyOutput":
			j.overrides[hadoop.LazyOutput] = "true"
		case flag == "verbose":
		case len(flag) > 1 && flag[0] == 'D':
			err = j.properties.Set(flag[1:])
		case len(args) == 0:
			err = cmp.Or(j.known(flag), fmt.Errorf("-%s needs a value", flag))
		default:
			err, args = cmp.Or(j.known(flag), j.set(flag, args[0])), args[1:]
			// These take every word up to the next flag, as from a shell's glob.
			for err == nil && (flag == "input" || flag == "file") && len(args) > 0 && !strings.HasPrefix(args[0], "-") {
				err, args = j.set(flag, args[0]), args[1:]
			}
		}
		if err != nil {
			return nil, err
		}
	}
	if j.Input == nil || j.Output == "" {
		return nil, errors.New("-input and -output are required")
	}
	return j, j.applyProperties()
}

const valueFlags = " D jobconf input output mapper combiner reducer numReduceTasks partitioner inputformat outputformat" +
	" io cmdenv file files archives cacheFile cacheArchive fs jt "

func (*streamJob) known(flag string) error {
	if !strings.Contains(valueFlags, " "+flag+" ") {
		return fmt.Errorf("the option -%s is not supported", flag)
	}
	return nil
}

func (j *streamJob) set(flag, value string) (err error) {
	switch flag {
	case "D":
		return j.properties.Set(value)
	case "jobconf":
		return j.overrides.Set(value)
	case "input":
		for _, item := range splitList(value) {
			p, err := remotePlace(item)
			if err != nil {
				return err
			}
			j.Input = append(j.Input, p.String())
		}
	case "output":
		j.output, err = remotePlace(value)
		j.Output = j.output.String()
	case "mapper", "combiner", "reducer":
		j.Options[flag] = value
	case "numReduceTasks":
		j.overrides[hadoop.Reduces] = value
	case "partitioner":
		j.overrides[hadoop.Partitioner] = value
	case "inputformat":
		j.overrides[hadoop.InputFormat] = value
	case "outputformat":
		j.overrides[hadoop.OutputFormat] = value
	case "io":
		for _, side := range []string{"map.input", "map.output", "reduce.input", "reduce.output"} {
			j.overrides["stream."+side] = value
		}
	case "cmdenv":
		name, text, ok := strings.Cut(value, "=")
		if !ok {
			return fmt.Errorf("-cmdenv %q is not NAME=VALUE", value)
		}
		j.Env[name] = text
	case "file":
		return ship(&j.Files, localPlace, value)
	case "files":
		return ship(&j.Files, localPlace, splitList(value)...)
	case "archives":
		return ship(&j.Archives, localPlace, splitList(value)...)
	case "cacheFile":
		return ship(&j.Files, remotePlace, value)
	case "cacheArchive":
		return ship(&j.Archives, remotePlace, value)
	case "fs":
		return j.properties.Set(defaultFS + "=" + value)
	}
	return err
}

// ship adds PATH or PATH#NAME items to a list. As in Hadoop, an archive with no
// name is unpacked in a folder that is named as the archive is.
func ship(list *[]string, parse func(string) (place, error), items ...string) error {
	for _, item := range items {
		file, name, _ := strings.Cut(item, "#")
		p, err := parse(file)
		if err != nil {
			return err
		}
		*list = append(*list, p.String()+"#"+cmp.Or(name, path.Base(p.Path)))
	}
	return nil
}

const defaultFS = "fs.defaultFS"

// applyProperties moves to the spec what concerns the job as a whole. The
// function checks the rest.
func (j *streamJob) applyProperties() error {
	p := j.properties
	for name, value := range j.overrides {
		p[name] = value
	}
	if fs := cmp.Or(p[defaultFS], p["fs.default.name"], "hdfs:"); !strings.HasPrefix(fs, "hdfs:") {
		return fmt.Errorf("the default file system %s is not supported; write file:///PATH or s3a://BUCKET/PATH in full", fs)
	}
	j.Name = p[hadoop.JobName]
	j.NoBackups = !p.Bool(hadoop.MapBackups, true) || !p.Bool(hadoop.ReduceBackups, true)
	j.Options["property"] = p.List()
	if p.Bool(hadoop.Compress, false) {
		codec := cmp.Or(p.Class(hadoop.Codec), "DefaultCodec")
		if j.Compress = map[string]string{"GzipCodec": "gzip", "ZStandardCodec": "zstd"}[codec]; j.Compress == "" {
			return fmt.Errorf("the output codec %s is not supported; set %s to org.apache.hadoop.io.compress.GzipCodec or ZStandardCodec", codec, hadoop.Codec)
		}
	}

	var failure error
	number := func(name string, fallback int) int {
		n, err := p.Int(name, fallback, 0)
		failure = cmp.Or(failure, err)
		return n
	}
	j.MaxAttempts = max(number(hadoop.MapAttempts, 0), number(hadoop.ReduceAttempts, 0))
	const never = 365 * 24 * time.Hour
	j.SplitSize = api.Size(number(hadoop.SplitSize, 0))
	if least := number(hadoop.MinSplitSize, 0); least > cmp.Or(int(j.SplitSize), hadoop.BlockSize) {
		j.SplitSize = api.Size(least)
	}
	if ms := number(hadoop.Timeout, -1); ms >= 0 {
		j.TaskTimeout = cmp.Or(time.Duration(min(int64(ms), never.Milliseconds()))*time.Millisecond, never).String()
	}
	return cmp.Or(failure,
		ship(&j.Files, remotePlace, splitList(p[hadoop.CacheFiles])...),
		ship(&j.Archives, remotePlace, splitList(p[hadoop.CacheArchives])...))
}
