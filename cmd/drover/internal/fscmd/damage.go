package fscmd

import (
	"context"
	"slices"
	"strings"
	"time"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/tree"
	"example.com/drover/coordinator/api"
)

// damagePatience is how long a listing waits for what only the leader knows.
const damagePatience = time.Second

// watchDamage asks the server, beside a listing, which files lack replicas: a listing has only the number
// wanted. The function that it returns names those that are at or under what was listed.
func (s *session) watchDamage(listed []files.File) (tell func()) {
	server, _ := s.app.Client() // the listing has told of any failure
	listed = slices.DeleteFunc(slices.Clone(listed), func(f files.File) bool { return f.Entry == nil })
	if server == nil || len(listed) == 0 {
		return func() {}
	}
	answer := make(chan []api.Warning, 1)
	go func() {
		ctx, cancel := context.WithTimeout(s.ctx, damagePatience)
		defer cancel()
		warnings, _ := server.Warnings(ctx) // files can be listed while no coordinator leads
		answer <- warnings
	}()
	return func() {
		for _, w := range <-answer {
			for _, d := range w.Files {
				if slices.ContainsFunc(listed, func(f files.File) bool { return tree.Within(strings.TrimPrefix(d.Path, "dfs://"), f.At.Path) }) {
					d.Path = show(d.Path)
					_ = s.out.Flush() // its error is kept
					s.note("drover: %v", d)
				}
			}
		}
	}
}
