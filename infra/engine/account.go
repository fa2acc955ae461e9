package engine

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/disk"
)

// account says what the stores hold and, where the namespace is in the data
// folder, what the rest of that does.
func (n *Node) account(ctx context.Context) (api.Disk, error) {
	d, err := disk.Account(ctx, n.Access.Namespace)
	if err != nil || !n.local {
		return d, err
	}
	s := n.Settings
	entries, err := os.ReadDir(s.DataDir)
	size := map[string]int64{}
	for _, e := range entries {
		if !strings.Contains(s.Stores, "file://"+s.Path(e.Name())) { // or it has been counted as a store
			size[e.Name()] = occupied(s.Path(e.Name()))
		}
	}
	take := func(names ...string) (bytes int64) {
		for _, name := range names {
			bytes += size[name]
			delete(size, name)
		}
		return bytes
	}
	if s.Stores == "" {
		size["store"] = max(size["store"]-d.Bytes, 0)
	}
	d.Add(
		disk.Part("journals", take("runs", keptFolder, "serve"), "the records of jobs", disk.JobRemoval),
		disk.Part("spills", take("scratch"), "the files of running and killed tasks", disk.JobRemoval),
		disk.Part("deliveries", take("deliveries"), "results yet to be printed", disk.JobRemoval),
		disk.Part("builds", take("functions"), "Go functions", "deleting "+s.Path("functions")),
	)
	other := blocksOf(os.Lstat(s.DataDir))
	for _, bytes := range size {
		other += bytes
	}
	d.Add(disk.Part("other", other, "the index, partial writes and rounding", ""))
	return d, err
}

// occupied measures a folder as du does, but for what vanishes meanwhile.
func occupied(dir string) (bytes int64) {
	_ = filepath.WalkDir(dir, func(_ string, e fs.DirEntry, err error) error {
		if err == nil {
			bytes += blocksOf(e.Info())
		}
		return nil
	})
	return bytes
}

func blocksOf(info fs.FileInfo, err error) (bytes int64) {
	if err != nil {
		return 0
	}
	return info.Sys().(*syscall.Stat_t).Blocks * 512
}
