package ocr

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/proc"
)

const (
	// Loading a language takes a tenth of a page's time, so a process serves one task
	// after another. It ends when it has waited this long, or has read this many pages.
	maxIdle  = 2 * time.Second
	maxPages = 500
)

// A process is a Tesseract that reads names of files, and answers each with a page of hOCR.
type process struct {
	*proc.Process
	engine string // such as "tesseract 5.3.0"
	kind   string // its arguments and environment
	out    *bufio.Reader
	pages  int
	timer  *time.Timer // while it is idle
}

var idle struct {
	sync.Mutex
	list []*process
}

// take returns an idle process, or starts one.
func take(ctx context.Context, env []string, languages string) (*process, error) {
	args := []string{"stdin", "stdout", "-l", languages, "-c", "stream_filelist=1", "-c", "tessedit_create_hocr=1"}
	p := &process{kind: fmt.Sprintf("%q %q", args, env)}
	if found := claim(func(other *process) bool { return other.kind == p.kind }); found != nil {
		return found, nil
	}
	var err error
	if p.engine, err = inspect(ctx, env, languages); err != nil {
		return nil, err
	}
	if p.Process, err = proc.Start(context.WithoutCancel(ctx), command(env, args...)); err != nil {
		return nil, err
	}
	p.out = bufio.NewReader(p.Stdout)
	if _, err := p.readThrough(ctx, " <body>\n"); ctx.Err() != nil {
		_ = p.end()
		return nil, context.Cause(ctx)
	} else if err != nil {
		return nil, mr.Fatal(fmt.Errorf("tesseract cannot load %s: %w", languages, cmp.Or(p.Wait(), err)))
	}
	return p, nil
}

// claim takes the idle process that was last used among some, if there is one.
func claim(wanted func(*process) bool) *process {
	idle.Lock()
	defer idle.Unlock()
	for i, p := range slices.Backward(idle.list) {
		if wanted(p) {
			idle.list = slices.Delete(idle.list, i, i+1)
			p.timer.Stop()
			return p
		}
	}
	return nil
}

// rest leaves the process for the next page.
func (p *process) rest() {
	if p.pages++; p.pages == maxPages {
		_ = p.end()
		return
	}
	idle.Lock()
	defer idle.Unlock()
	idle.list = append(idle.list, p)
	p.timer = time.AfterFunc(maxIdle, func() {
		if claim(func(other *process) bool { return other == p }) != nil {
			_ = p.end()
		}
	})
}

func (p *process) end() error {
	p.Kill()
	return p.Wait()
}

// read returns the hOCR of a file's page. After an error the process has ended.
func (p *process) read(ctx context.Context, path string) ([]byte, error) {
	_, _ = io.WriteString(p.Stdin, path+"\n") // if it has ended, reading tells why
	hocr, err := p.readThrough(ctx, "  </div>\n")
	if ctx.Err() != nil {
		_ = p.end()
		return nil, context.Cause(ctx)
	} else if err != nil {
		return nil, cmp.Or(p.Wait(), err)
	}
	return hocr, nil
}

// readThrough returns what the process prints, up to the end of a line that is last.
func (p *process) readThrough(ctx context.Context, last string) (text []byte, _ error) {
	defer context.AfterFunc(ctx, p.Kill)()
	for {
		line, err := p.out.ReadBytes('\n')
		if text = append(text, line...); err != nil || bytes.Equal(line, []byte(last)) {
			return text, err
		}
	}
}
