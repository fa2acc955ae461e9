package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"example.com/drover/coordinator/api"
)

// headway says how far a per-file job has come, or is empty.
func headway(job api.Job) string {
	var facts []string
	if p := job.Pages; p.Done > 0 {
		facts = append(facts, fmt.Sprintf("%s of about %s pages", humanize.Comma(p.Done), humanize.Comma(p.Expected)))
	}
	if left := time.Duration(job.SecondsLeft) * time.Second; left >= 10*time.Minute {
		facts = append(facts, strings.TrimSuffix(left.Round(time.Minute).String(), "0s")+" left")
	} else if left > 0 {
		facts = append(facts, left.String()+" left")
	}
	return strings.Join(facts, ", ")
}

// logEvery is how often a log, which has no bar, is told of a long job's pages.
const logEvery = time.Minute

func (d *display) noteHeadway(job api.Job) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if job.Pages.Done > 0 && time.Since(d.logged) >= logEvery {
		d.logged = time.Now()
		d.Say("job %s: %s", job.ID, headway(job))
	}
}
