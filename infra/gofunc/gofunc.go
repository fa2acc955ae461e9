// Package gofunc builds a user's Go package into a function's executables. It
// needs the go command, and writes nothing into the user's folder.
package gofunc

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"example.com/drover/coordinator/api"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/child"
)

// Platform is that of this process.
const Platform = runtime.GOOS + "-" + runtime.GOARCH

// keepBuilds is how long an executable outlasts its successor, for the jobs that
// may be resumed with it.
const keepBuilds = 30 * 24 * time.Hour

// A Program is a user's package, built.
type Program struct {
	// Function describes the function and its options. It has no Plan.
	Function mr.Function

	name       string // the folder, as the user wrote it
	dir        string
	cache      string
	work       string // this package's folder in the cache
	executable string // for Platform
}

// Build builds the package in dir for this machine and asks it about itself. The
// package declares "var Function *mr.Function". Executables are kept under cache.
func Build(ctx context.Context, dir, cache string) (p *Program, err error) {
	p = &Program{name: dir}
	if p.dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if sources, _ := fs.Glob(os.DirFS(p.dir), "*.go"); len(sources) == 0 {
		return nil, fmt.Errorf("no Go files in %s; start a function with: drover new DIR", dir)
	}
	if p.dir, err = filepath.EvalSymlinks(p.dir); err != nil {
		return nil, err
	}
	if p.cache, err = filepath.Abs(cache); err != nil {
		return nil, err
	}
	p.work = filepath.Join(p.cache, digest([]byte(p.dir)))
	if p.executable, err = p.build(ctx, Platform); err != nil {
		return nil, err
	}
	d, err := child.Describe(ctx, p.executable, nil, io.Discard)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	if p.Function = d.Function; p.Function.Name == "" {
		p.Function.Name = filepath.Base(p.dir)
	}
	p.Function.Ships = true
	return p, nil
}

// Code asks for the plan, and builds for each platform, such as "linux-amd64",
// or for this one if none is named. The setup must have the options and reducers
// that tasks will get. The executables are local files that never change.
func (p *Program) Code(ctx context.Context, setup mr.Setup, platforms ...string) (*api.Code, error) {
	d, err := child.Describe(ctx, p.executable, &setup, io.Discard)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.name, err)
	}
	if d.Plan == nil {
		return nil, fmt.Errorf("%s: Plan returned no plan", p.name)
	}
	if len(platforms) == 0 {
		platforms = []string{Platform}
	}
	code := &api.Code{Function: p.Function, Plan: api.PlanOf(d.Plan), Executables: map[string]string{}, Folder: p.dir}
	for _, platform := range platforms {
		if platform == Platform {
			code.Executables[platform] = p.executable
		} else if code.Executables[platform], err = p.build(ctx, platform); err != nil {
			return nil, err
		}
	}
	if slices.ContainsFunc(d.Plan.Stages, func(s mr.Stage) bool { return s.Read != nil && s.Read.Documents != nil }) {
		code.Source, err = p.source(ctx)
	}
	return code, err
}

// lock keeps other processes out of the package's folder in the cache.
func (p *Program) lock(ctx context.Context) (unlock func(), err error) {
	lock := flock.New(filepath.Join(p.work, "lock"))
	_, err = lock.TryLockContext(ctx, 10*time.Millisecond)
	return func() { _ = lock.Close() }, err
}

// build returns an executable named by its content. The go command always builds
// to the same path, where it can see that nothing has changed.
func (p *Program) build(ctx context.Context, platform string) (string, error) {
	builds := filepath.Join(p.work, "builds")
	if err := os.MkdirAll(builds, 0o700); err != nil {
		return "", err
	}
	unlock, err := p.lock(ctx)
	if err != nil {
		return "", err
	}
	defer unlock()

	latest, err := p.compile(ctx, platform)
	if err != nil {
		return "", err
	}
	data, err := os.ReadFile(latest)
	if err != nil {
		return "", err
	}
	path := filepath.Join(builds, platform+"-"+digest(data))
	return path, createOnce(path, func(temp string) error {
		removeSuperseded(builds, platform)
		return os.WriteFile(temp, data, 0o700)
	})
}

// removeSuperseded removes the executables that were replaced long ago.
func removeSuperseded(builds, platform string) {
	entries, _ := os.ReadDir(builds)
	var old []os.FileInfo
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && strings.HasPrefix(info.Name(), platform) && time.Since(info.ModTime()) > keepBuilds {
			old = append(old, info)
		}
	}
	slices.SortFunc(old, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, info := range old[min(1, len(old)):] {
		_ = os.Remove(filepath.Join(builds, info.Name())) // the next build tries again
	}
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return fmt.Sprintf("%x", sum[:12])
}
