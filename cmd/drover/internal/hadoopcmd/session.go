// Package hadoopcmd is "drover hadoop": Hadoop's command line, for Streaming
// jobs and file scripts.
package hadoopcmd

import (
	"context"
	"fmt"
	"io"
	"slices"

	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/object"
	"example.com/drover/coordinator/api"
)

// version is the first line of "hadoop version". Tools read its first number.
const version = "Hadoop 3.4.2 command line, provided by Drover"

// wrongUsage is the exit code of Hadoop's shell for a command that it cannot read.
const wrongUsage = 255

const jarHelp = `  hadoop jar ANY-streaming.jar -input PATH... -output PATH
      [-mapper CMD] [-combiner CMD] [-reducer CMD|NONE|aggregate] [-numReduceTasks N]
      [-conf FILE] [-fs URI] [-D NAME=VALUE] [-jobconf NAME=VALUE] [-cmdenv NAME=VALUE]
      [-file PATH] [-files PATH[#NAME],...] [-archives PATH[#DIR],...]
      [-inputformat CLASS] [-partitioner CLASS] [-io keyonlytext] [-lazyOutput]
`

func help() string {
	return "Usage:\n" + fsHelp() + jarHelp + "  hadoop version\n\n" +
		"/x and hdfs:///x mean dfs:///x. A relative path is under /user/$USER.\n" +
		"hdfs dfs is hadoop fs, and mapred streaming is hadoop jar with no jar.\n" +
		"Symbolic links to drover that are named hadoop, hdfs and mapred take the same commands.\n" +
		"DROVER_URL, DROVER_TOKEN and DROVER_DATA_DIR apply as they do to drover.\n"
}

// A session is one run of the command.
type session struct {
	in        io.Reader
	out, errs io.Writer
	confDir   string // from --config

	dfs     func(context.Context) (*dfs.Client, error)
	bucket  func(ctx context.Context, name string) (object.Bucket, error)
	cluster func(context.Context) (api.Cluster, error)
	run     func(ctx context.Context, spec api.Spec, update func(api.Job)) (api.Job, error)

	tellWaits func(context.Context) (stop func())
}

// main returns the exit code.
func (h *session) main(ctx context.Context, program string, args []string) int {
	for len(args) > 1 && (args[0] == "--config" || args[0] == "--loglevel") {
		if args[0] == "--config" {
			h.confDir = args[1]
		}
		args = args[2:]
	}
	if len(args) == 0 {
		return h.misuse("%s", help())
	}
	switch command := program + " " + args[0]; {
	case command == "hadoop fs", command == "hadoop dfs", command == "hdfs dfs":
		return h.fs(ctx, args[1:])
	case command == "hadoop jar":
		return h.jar(ctx, args[1:])
	case command == "mapred streaming":
		return h.jar(ctx, append([]string{"hadoop-streaming.jar"}, args[1:]...))
	case args[0] == "version":
		_, _ = fmt.Fprintln(h.out, version)
	case slices.Contains([]string{"help", "-h", "-help", "--help"}, args[0]):
		_, _ = fmt.Fprint(h.out, help())
	default:
		return h.misuse("%s: %s is not supported; Drover has hadoop fs, hadoop jar, hdfs dfs, mapred streaming and version", program, args[0])
	}
	return 0
}

func (h *session) misuse(format string, args ...any) int {
	_, _ = fmt.Fprintf(h.errs, format+"\n", args...)
	return wrongUsage
}
