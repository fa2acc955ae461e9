package disk

import (
	"context"
	"time"

	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/files"
	"example.com/drover/blocks/namespace"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/spec"
)

// The commands that free space.
const (
	JobRemoval = "drover job rm --all"
	collection = "drover fs gc --now"
)

// Account says what the stores hold.
func Account(ctx context.Context, ns *namespace.Namespace) (api.Disk, error) {
	d := api.Disk{Counted: time.Now().UTC()}
	use, skipped, err := ns.Usage(ctx, files.UploadsFolder, files.ResultsFolder, spec.KeptFolder, namespace.Trash, spec.PositionsFolder, dfs.System)
	if d.Skipped = skipped; err != nil {
		return d, err
	}
	d.Add(
		Part("files", use[namespace.ForFiles], "dfs://, with its replicas", "drover fs rm, which fills the trash"),
		Part("trash", use[namespace.Trash], "removed files, for a day", "drover fs rm -r /.trash; "+collection),
		Part("jobs", use[namespace.ForJobs], "scratch, logs and unpublished output", JobRemoval),
		Part("cache", use[namespace.ForCache], "map results", "drover cache clear"),
		Part("uploads", use[files.UploadsFolder]+use[files.ResultsFolder], "clients' input, and undelivered results", JobRemoval),
		Part("functions", use[spec.KeptFolder]+use[spec.PositionsFolder], "deployed files, and what triggers have seen", "drover function rm; "+collection),
		Part("shipped", use[dfs.System], "the last files that clients shipped", "drover fs rm -r --skip-trash /.drover/shipped; "+collection),
		Part("unfinished", use[namespace.ForUploads], "puts under way or cut off", "time: a day"),
		Part("garbage", use[namespace.Unused], "not yet collected", collection),
		Part("records", use[namespace.ForRecords], "folders, commits and a reserve", ""),
	)
	return d, nil
}

// Part returns a line of an account.
func Part(name string, bytes int64, holds, freedBy string) api.DiskPart {
	return api.DiskPart{Name: name, Bytes: bytes, Holds: holds, FreedBy: freedBy}
}
