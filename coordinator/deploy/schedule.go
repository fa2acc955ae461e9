package deploy

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // a server may have no zone files

	cron "github.com/netresearch/go-cron"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/spec"
)

// A schedule is a cron expression in a time zone.
type schedule struct {
	cron cron.Schedule
	zone *time.Location
}

func parseSchedule(t api.Trigger) (s schedule, err error) {
	if strings.Contains(t.Schedule, "TZ=") {
		return s, fmt.Errorf("give the time zone as zone")
	}
	// As in crontab, a day of the month and a day of the week each suffice.
	parser := cron.MustNewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor | cron.DowOrDom)
	if s.cron, err = parser.WithMaxSearchYears(9).Parse(t.Schedule); err != nil {
		return s, fmt.Errorf("%.100q is not MINUTE HOUR DAY MONTH WEEKDAY, @daily or @every 10m: %w", t.Schedule, err)
	}
	if s.zone = spec.Zone(&t); s.next(time.Now()).IsZero() {
		return s, fmt.Errorf("%q never comes", t.Schedule)
	}
	return s, nil
}

// next returns the first tick after a time, or zero. Where clocks change, a schedule that names
// its hours ticks once for a time that comes twice, and at the change for any that are
// skipped. One for every hour goes by the clock as it is.
func (s schedule) next(after time.Time) time.Time {
	const everyHour = 1<<24 - 1
	fields, ok := s.cron.(*cron.SpecSchedule)
	if !ok {
		return s.cron.Next(after).In(s.zone)
	}
	named := fields.Hour&everyHour != everyHour
	// The library is asked about one offset at a time.
	for within := after.In(s.zone); ; {
		begin, end := within.ZoneBounds()
		if !end.IsZero() && !end.After(within) { // as on the last day of a leap year, past the zone's table
			end = within.Add(24 * time.Hour)
		}
		if repeated := -s.jump(begin); named && repeated > 0 && after.Before(begin.Add(repeated)) {
			after = begin.Add(repeated - time.Second)
		}
		tick := fields.Next(after.In(time.FixedZone(within.Zone())))
		if tick.IsZero() || end.IsZero() || tick.Before(end) {
			return tick.In(s.zone)
		} else if named && tick.Before(end.Add(s.jump(end))) {
			return end
		}
		within, after = end, end.Add(-time.Second)
	}
}

// jump returns how far the clocks go forward at a moment.
func (s schedule) jump(at time.Time) time.Duration {
	_, before := at.Add(-time.Second).In(s.zone).Zone()
	_, after := at.In(s.zone).Zone()
	return time.Duration(after-before) * time.Second
}

// last returns the latest tick up to now, given one that has come.
func (s schedule) last(first, now time.Time) time.Time {
	if every, ok := s.cron.(cron.ConstantDelaySchedule); ok {
		return first.Add(now.Sub(first).Truncate(every.Delay))
	}
	due := func(tick time.Time) bool { return !tick.IsZero() && !tick.After(now) }
	for step := now.Sub(first); due(s.next(first)); step /= 2 { // there may have been millions
		if tick := s.next(first.Add(step)); due(tick) {
			first = tick
		}
	}
	return first
}
