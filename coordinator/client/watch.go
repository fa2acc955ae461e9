package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"time"

	"example.com/drover/coordinator/api"
)

// Watch yields a job's status now and as it changes, until it has ended. It
// connects again whenever the stream breaks.
func (c *Client) Watch(ctx context.Context, id string) iter.Seq2[api.Job, error] {
	return func(yield func(api.Job, error) bool) {
		for {
			resp, err := c.Do(ctx, Request{Path: jobPath(id) + "/events"})
			if err == nil {
				var done bool
				done, err = follow(resp.Body, yield)
				_ = resp.Body.Close()
				if done {
					return
				}
				if resp.Header.Get("Content-Type") != "text/event-stream" {
					err = fmt.Errorf("%s does not answer as a Drover server does", resp.Request.URL.Host)
				} else if err == nil || api.KindOf(err) == api.Unavailable {
					err = sleep(ctx, 50*time.Millisecond)
				}
			}
			if err != nil {
				yield(api.Job{}, err)
				return
			}
		}
	}
}

// follow yields the statuses of one stream. A stream that breaks off is neither
// done nor an error.
func follow(stream io.Reader, yield func(api.Job, error) bool) (done bool, err error) {
	lines := bufio.NewReader(stream)
	failed := false
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return false, nil
		}
		failed = failed || string(line) == "event: error\n"
		data, ok := bytes.CutPrefix(line, []byte("data: "))
		if !ok {
			continue
		}
		if failed {
			return false, statusError(0, data)
		}
		var job api.Job
		if err := json.Unmarshal(data, &job); err != nil {
			return false, fmt.Errorf("reading a job's status: %w", err)
		}
		if !yield(job, nil) || job.State.Ended() {
			return true, nil
		}
	}
}
