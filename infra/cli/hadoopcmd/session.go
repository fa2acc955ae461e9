// Package hadoopcmd is "drover hadoop": Hadoop's command line, for Streaming
// jobs and file scripts.
package hadoopcmd

import (
	"context"
	"fmt"
	"io"

	"example.com/drover/blocks/dfs"
	"example.com/drover/coordinator/api"
)

// version is the first line of "hadoop version". Tools read its first number.
const version = "Hadoop 3.4.2 command line, provided by Drover"

// wrongUsage is the exit code of Hadoop's shell for a command that it cannot read.
const wrongUsage = 255

const jarHelp = `  hadoop jar ANY-streaming.jar -input PATH... -output PATH
      [-mapper CMD] [-combiner CMD] [-reducer CMD|NONE|aggregate] [-numReduceTasks N]
      [-D NAME=VALUE] [-jobconf NAME=VALUE] [-cmdenv NAME=VALUE]
      [-file PATH] [-files PATH[#NAME],...] [-archives PATH[#DIR],...]
      [-inputformat CLASS] [-partitioner CLASS] [-io keyonlytext] [-lazyOutput]
`

func help() string {
	return "Usage:\n" + fsHelp() + jarHelp + "  hadoop version\n\n" +
		"/x and hdfs:///x mean dfs:///x. A relative path is under /user/$USER.\n" +
		"A symbolic link to drover that is named hadoop takes the same commands.\n" +
		"DROVER_URL, DROVER_TOKEN and DROVER_DATA_DIR apply as they do to drover.\n"
}

// A session is one run of the command.
type session struct {
	in        io.Reader
	out, errs io.Writer

	dfs func(context.Context) (*dfs.Client, error)
	run func(ctx context.Context, spec api.Spec, update func(api.Job)) (api.Job, error)
}

// main returns the exit code.
func (h *session) main(ctx context.Context, args []string) int {
	for len(args) > 1 && (args[0] == "--config" || args[0] == "--loglevel") {
		args = args[2:]
	}
	if len(args) == 0 {
		return h.misuse("%s", help())
	}
	switch args[0] {
	case "fs", "dfs":
		return h.fs(ctx, args[1:])
	case "jar":
		return h.jar(ctx, args[1:])
	case "version":
		_, _ = fmt.Fprintln(h.out, version)
	case "help", "-h", "-help", "--help":
		_, _ = fmt.Fprint(h.out, help())
	default:
		return h.misuse("hadoop: %s is not supported; Drover has fs, jar and version", args[0])
	}
	return 0
}

func (h *session) misuse(format string, args ...any) int {
	_, _ = fmt.Fprintf(h.errs, format+"\n", args...)
	return wrongUsage
}
