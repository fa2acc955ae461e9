package hadoopcmd

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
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
	output address
	generic
	overrides hadoop.Properties // from the flags that stand for properties
	pathFlags [][2]string       // with their values, which wait for the default file system
	paths     *resolver
	shipped   []shippedFile
}

// parseJar turns the arguments of "hadoop jar" into a job. Site is the
// installation's default file system.
func parseJar(site string, args []string) (*streamJob, error) {
	if len(args) == 0 {
		return nil, errors.New("usage: hadoop jar hadoop-streaming.jar -input PATH -output PATH -mapper COMMAND [-reducer COMMAND]")
	}
	if !regexp.MustCompile(`(?i)streaming.*\.jar$`).MatchString(path.Base(args[0])) {
		return nil, fmt.Errorf("%s is not a streaming jar: Drover runs Hadoop Streaming jobs, and no Java", args[0])
	}
	j := &streamJob{generic: newGeneric(), overrides: hadoop.Properties{}}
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
			err = j.set("D", flag[1:])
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
	p := j.properties()
	maps.Copy(p, j.overrides)
	if err := j.resolve(site, p); err != nil {
		return nil, err
	}
	if j.Input == nil || j.Output == "" {
		return nil, errors.New("-input and -output are required")
	}
	for _, role := range []string{"mapper", "combiner", "reducer"} {
		if command, ok := j.Options[role].(string); ok {
			j.Options[role] = j.byShippedNames(command)
		}
	}
	return j, j.applyProperties(p)
}

const valueFlags = " D jobconf input output mapper combiner reducer numReduceTasks partitioner inputformat outputformat" +
	" io cmdenv file files archives cacheFile cacheArchive conf fs jt "

func (*streamJob) known(flag string) error {
	if !strings.Contains(valueFlags, " "+flag+" ") {
		return fmt.Errorf("the option -%s is not supported", flag)
	}
	return nil
}

func (j *streamJob) set(flag, value string) error {
	if known, err := j.generic.set(flag, value); known {
		return err
	}
	switch flag {
	case "jobconf":
		return j.overrides.Set(value)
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
	default:
		j.pathFlags = append(j.pathFlags, [2]string{flag, value})
	}
	return nil
}

// resolve reads the paths that the flags and properties name.
func (j *streamJob) resolve(site string, p hadoop.Properties) (err error) {
	if j.paths, err = newResolver(site, p[hadoop.DefaultFS]); err != nil {
		return err
	}
	if j.paths.defaultFS != "" {
		p[hadoop.DefaultFS] = j.paths.defaultFS // for hadoop fs in the tasks
	}
	for _, given := range j.pathFlags {
		if err := j.setPath(given[0], given[1]); err != nil {
			return err
		}
	}
	return cmp.Or(
		j.ship(&j.Files, j.paths.remote, splitList(p[hadoop.CacheFiles])...),
		j.ship(&j.Archives, j.paths.remote, splitList(p[hadoop.CacheArchives])...))
}

func (j *streamJob) setPath(flag, value string) (err error) {
	switch flag {
	case "input":
		for _, item := range splitList(value) {
			p, err := j.paths.remote(oneLevel(item))
			if err != nil {
				return err
			}
			j.Input = append(j.Input, p.String())
		}
	case "output":
		j.output, err = j.paths.remote(value)
		j.Output = j.output.String()
	case "file":
		return j.ship(&j.Files, j.paths.local, value)
	case "files":
		return j.ship(&j.Files, j.paths.local, splitList(value)...)
	case "archives":
		return j.ship(&j.Archives, j.paths.local, splitList(value)...)
	case "cacheFile":
		return j.ship(&j.Files, j.paths.remote, value)
	case "cacheArchive":
		return j.ship(&j.Archives, j.paths.remote, value)
	}
	return err
}

// applyProperties moves to the spec what concerns the job as a whole. The
// function checks the rest.
func (j *streamJob) applyProperties(p hadoop.Properties) error {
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
	return failure
}
