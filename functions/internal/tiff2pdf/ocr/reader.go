package ocr

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"example.com/drover/functions/mr/proc"
)

// A Reader reads sheets in the background. The readers of one worker share its
// slots, so that a long document takes the cores which other tasks leave idle.
type Reader struct {
	Languages string   // from [Languages]
	Env       []string // of Tesseract
	Slots     int
	Dir       string // for temporary files

	// Timeout, unless it is 0, is how long Tesseract may take over a sheet. Within
	// it Alive is called often, from any goroutine, and also while a sheet waits its turn.
	Timeout time.Duration
	Alive   func()
}

// A Reading is a sheet that is being read.
type Reading struct {
	Done chan struct{} // is closed once the rest is set
	Text *Text
	Err  error
}

// Unreadable is the error for a sheet on which Tesseract fails. Any other is the worker's fault.
type Unreadable struct{ error }

// seats has, by number of slots, a channel with an item for each sheet that is being read.
var seats sync.Map

// Start waits for a free slot, and begins to read a sheet, which must then not be changed.
func (r *Reader) Start(ctx context.Context, s Sheet) (*Reading, error) {
	shared, _ := seats.LoadOrStore(r.Slots, make(chan struct{}, max(r.Slots, 1)))
	seat, _ := shared.(chan struct{})
	defer r.tick(func() {})()
	select {
	case seat <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	reading := &Reading{Done: make(chan struct{})}
	go func() {
		defer close(reading.Done)
		reading.Text, reading.Err = r.readAnyWayUp(ctx, s)
		<-seat
	}()
	return reading, nil
}

// ticks is how many make a Timeout. Time is counted in them, so that a pause of the worker is no sheet's fault.
const ticks = 50

// tick shows that the reader is alive until it is stopped, and calls overdue once Timeout has passed.
func (r *Reader) tick(overdue func()) (stop func()) {
	if r.Timeout <= 0 {
		return func() {}
	}
	stopped, ticker := make(chan struct{}), time.NewTicker(max(r.Timeout/ticks, time.Millisecond))
	var ticking sync.WaitGroup
	ticking.Go(func() {
		for n := 1; ; n++ {
			select {
			case <-stopped:
				return
			case <-ticker.C:
			}
			if r.Alive(); n == ticks {
				overdue()
			}
		}
	})
	return func() {
		close(stopped)
		ticking.Wait()
	}
}

var errOverdue = errors.New("tesseract has not finished within --task-timeout")

func (r *Reader) read(ctx context.Context, s Sheet) (*Text, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer r.tick(func() { cancel(fmt.Errorf("%w, which is %v", errOverdue, r.Timeout)) })()
	path, err := s.save(r.Dir)
	defer func() { _ = os.Remove(path) }() // the worker removes what stays
	if err != nil {
		return nil, err
	}
	for {
		p, err := take(ctx, r.Env, r.Languages)
		if err != nil {
			return nil, err
		}
		hocr, err := p.read(ctx, path)
		exit, _ := errors.AsType[*proc.ExitError](err)
		switch {
		case err == nil:
			p.rest()
			text := &Text{Engine: p.engine, Languages: r.Languages, Width: s.Width, Height: s.Height}
			if text.Paragraphs, err = parsePage(hocr); err != nil {
				return nil, Unreadable{err}
			}
			return text, nil
		case errors.Is(err, errOverdue): // as on some pictures and dirt, which it takes for countless letters
			return nil, Unreadable{err}
		case ctx.Err() != nil:
			return nil, err
		case p.pages > 0: // an earlier page may have harmed it
		case exit != nil && (exit.Signal == syscall.SIGKILL || exit.Signal == syscall.SIGTERM):
			return nil, fmt.Errorf("tesseract was stopped, perhaps for want of memory: %w", err)
		default:
			return nil, Unreadable{fmt.Errorf("tesseract has failed: %w", err)}
		}
	}
}
