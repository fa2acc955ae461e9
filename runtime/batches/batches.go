// Package batches reads what a stage has sent, for others than its readers' tasks.
package batches

import (
	"context"
	"errors"
	"io"

	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks/files"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/executor"
	"example.com/drover/runtime/internal/shuffle"
	"example.com/drover/runtime/task"
)

const runsAtOnce = 32

// Read returns all the batches in a small stage's runs, by partition and then task.
// If some runs are lost it returns only their tasks.
func Read(ctx context.Context, a *files.Access, runs []task.Holding, tasks, partitions int) (batches [][]byte, lost []int, err error) {
	in := shuffle.NewInput(ctx, a, shuffle.Selection{Runs: runs, Partitions: mr.Range{To: partitions}, Makers: mr.Range{To: tasks}, Hold: mr.MaxRead})
	defer in.Close()
	parts, missing := make([]map[int][]byte, tasks), make([]bool, tasks)
	var group errgroup.Group
	group.SetLimit(runsAtOnce)
	for i := range tasks {
		group.Go(func() (err error) {
			parts[i] = map[int][]byte{}
			for p := 0; p < partitions && err == nil; p++ {
				var data []byte
				r := in.Open(p*tasks + i)
				if data, err = io.ReadAll(r); len(data) > 0 {
					parts[i][p] = data
				}
				_ = r.Close() // it was only read
			}
			if _, missing[i] = errors.AsType[*shuffle.MissingError](err); missing[i] {
				return nil
			}
			return err
		})
	}
	err = group.Wait()
	for i := range missing {
		if missing[i] {
			lost = append(lost, i)
		}
	}
	for p := 0; p < partitions && lost == nil; p++ {
		for i := 0; i < tasks && err == nil; i++ {
			batches, err = executor.AppendBatches(batches, parts[i][p])
		}
	}
	return batches, lost, err
}
