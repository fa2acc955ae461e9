package taskfs

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"example.com/drover/functions/mr"
)

// Programs are the names by which Drover stands for Hadoop's commands.
var Programs = []string{"hadoop", "hdfs", "mapred"}

// maxSocketDir keeps a socket's path within what Linux and macOS allow.
const maxSocketDir = 80

// Offer returns a function like fn, whose commands find Programs on their PATH
// and can read files with them.
func Offer(fn *mr.Function, files Files) *mr.Function {
	offered := *fn
	offered.Plan = func(s mr.Setup) (*mr.Plan, error) {
		plan, err := fn.Plan(s) // each attempt has its own
		if err != nil {
			return nil, err
		}
		for i := range plan.Stages {
			(&offer{files: files}).wrap(&plan.Stages[i])
		}
		return plan, nil
	}
	return &offered
}

type offer struct {
	files Files
	dir   string
	env   []string

	stop    context.CancelFunc
	serving sync.WaitGroup
}

func (o *offer) wrap(stage *mr.Stage) {
	stage.Run, stage.Combine = o.around(stage.Run), o.around(stage.Combine)
}

// around opens the socket while code runs. A combiner runs both during the
// stage's Run, whose socket it then shares, and after it.
func (o *offer) around(code func(*mr.Task) error) func(*mr.Task) error {
	if code == nil {
		return nil
	}
	return func(t *mr.Task) error {
		if o.stop == nil {
			defer o.close()
			if err := o.open(t); err != nil {
				return fmt.Errorf("preparing the task's hadoop command: %w", err)
			}
		}
		t.Env = slices.Concat(t.Env, o.env)
		return code(t)
	}
}

func (o *offer) open(t *mr.Task) error {
	var ctx context.Context
	ctx, o.stop = context.WithCancel(t.Context())
	parent, err := t.TempDir()
	if err != nil {
		return err
	}
	if len(parent) > maxSocketDir {
		parent = os.TempDir()
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if o.dir, err = os.MkdirTemp(parent, "fs"); err != nil { // for its owner alone
		return err
	}
	bin, path := filepath.Join(o.dir, "bin"), filepath.Join(o.dir, "socket")
	if err := os.Mkdir(bin, 0o700); err != nil {
		return err
	}
	for _, name := range Programs {
		if err := os.Symlink(self, filepath.Join(bin, name)); err != nil {
			return err
		}
	}
	listener, err := net.Listen("unix", path)
	if err != nil {
		return err
	}
	o.serving.Go(func() { serve(ctx, listener, o.files, t.Log()) })
	o.env = []string{socketVariable + "=" + path, "HADOOP_HOME=" + o.dir, "PATH=" + bin + ":" + t.Getenv("PATH")}
	return nil
}

func (o *offer) close() {
	o.stop()
	o.serving.Wait()
	_ = os.RemoveAll(o.dir) // at worst a link is left
	o.stop, o.dir = nil, ""
}
